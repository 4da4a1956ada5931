//! The stored format. Released files must open for good, so a name or meaning here never changes:
//! add a field with a default, or add a migration.

pub use pillion_protocol::{CallStatus, ChangedFile, FileChange, Image, Standing, TurnStatus, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// What every request starts with, until the next epoch.
    Epoch {
        model: String,
        mode: String,
        system: String,
        tools: Vec<Tool>,
        /// The API, and whatever else a reply's `replay` is bound to.
        #[serde(default)]
        wire: String,
        /// How many of the newest images so far are still sent, if not all are.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        images: Option<usize>,
        /// Those that `system` has the latest on.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        topics: Vec<String>,
        /// The ids of the calls of whose results only the first line is sent from here on.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        cleared: Vec<String>,
    },
    /// Starts a turn. `context` is what came with the user's words, such as a selection.
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        context: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        seen: Vec<Seen>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// From here on the model is sent `preface` and `summary` in place of the conversation, but for the
    /// last `kept` prompts and replies with what followed them. An epoch comes next.
    Compaction {
        preface: String,
        summary: String,
        kept: usize,
    },
    /// A request that left no reply: a summary, or a try that broke off.
    Spent {
        usage: Usage,
    },
    /// Something that Pillion told the model. `mode` is set where it told of a new mode.
    Note {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Option<String>,
        /// What it is the whole of, such as one file of instructions, in place of any earlier note on that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        topic: Option<String>,
    },
    /// A subagent has started or ended. The model is not sent this.
    Agent(Agent),
    /// The result of a command that no call of the model's is waiting for: the user's own, a goal's check, or one
    /// that has outlasted its call.
    Command {
        command: String,
        result: CallResult,
        /// The command was the model's own, and the turn has waited for it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        awaited: bool,
    },
    Reply(Reply),
    Decision(Decision),
    Result(CallResult),
    /// Ends a turn.
    End {
        status: TurnStatus,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        changes: Vec<ChangedFile>,
        /// The files that the model knows to have changed or gone since it saw them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        told: Vec<ToldFile>,
    },
    /// Goes back to before a turn. Turns count from one, over every prompt and every rewind in the log,
    /// so undoing a rewind is a rewind to before it.
    Rewind {
        to: u32,
        files: bool,
        conversation: bool,
    },
}

impl Entry {
    pub fn note(text: impl Into<String>) -> Self {
        Self::Note { text: text.into(), mode: None, topic: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub name: String,
    /// Its session's id is its parent's, a dot, and this.
    pub key: String,
    pub model: String,
    /// The most that it may have. Its parent's may be less.
    pub mode: String,
    pub scope: Option<Vec<String>>,
    pub is_running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
}

/// A subagent's role, as its file was when the subagent began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub name: String,
    pub prompt: String,
    /// The only tools that it may call. `None` leaves it all of its parent's.
    pub tools: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied_tools: Vec<String>,
    /// The highest mode that it can be given.
    pub mode: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The provider's own fields, to be sent back within the epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The conversation's size in tokens, up to and with this reply, as the provider counted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<u64>,
    /// What the provider searched the web for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub searches: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub call_id: String,
    pub status: CallStatus,
    pub content: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    /// Where a call leaves the model knowing more files than one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_seen: Vec<Seen>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl CallResult {
    pub fn new(call_id: String, status: CallStatus, content: String) -> Self {
        Self { call_id, status, content, seen: None, also_seen: Vec::new(), images: Vec::new() }
    }
}

/// Who let a call go ahead or held it back. The model is not sent this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub call_id: String,
    pub ruling: Ruling,
    pub by: Decider,
    /// The rule, the reason, or the new input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The reviewer's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Allowed,
    Denied,
    Forbidden,
    Rewritten,
    /// From the reviewer to the user.
    PassedOn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    User,
    Reviewer,
    Hook,
    Rule,
    Mode,
    /// The list of read-only commands, or of secret files.
    BuiltIn,
    /// It needed the user, who could not be asked.
    Nobody,
}

/// A file as the model knows it from here on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub path: String,
    /// The 64-bit FNV-1a hash of the text as UTF-8, in hexadecimal.
    pub hash: String,
    /// The lines of that text which the model has been shown, as ranges from zero that exclude their end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<(usize, usize)>,
}

/// A file as the model last heard of it, without having read it so.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToldFile {
    pub path: String,
    /// The hash of its text, as in `Seen`, or none if the file is gone.
    pub hash: Option<String>,
}

/// What a process had begun to do with a session's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntentKind {
    Edit,
    Decisions,
    Rewind,
    /// A command runs, and may change the watched files.
    Command,
    /// The files are watched, and no command runs.
    Watch,
}

/// What waits for a decision in one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    /// The text that the hunks stand in.
    pub text: String,
    pub hunks: Vec<Hunk>,
    /// From format 1, in place of `hunks`: the text with its proposals in place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outline: Option<String>,
    /// What the proposed hunks, and the applied ones, do to the file itself.
    pub proposed: Option<Fate>,
    pub applied: Option<Fate>,
    pub form: Option<Form>,
    /// When the oldest applied hunk was made, in seconds since 1970.
    pub applied_at: u64,
    /// `text` is that of a buffer which held an unsaved edit of the agent's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unsaved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    pub applied: bool,
    /// The swap: where it stands, the other text, and the first turn whose work is in it.
    pub swap: Splice,
    pub original: String,
    pub conflicted: bool,
    pub whole_file: bool,
    pub orphaned: bool,
    /// The file's hunks with the same number are decided together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<u64>,
}

/// The start and end in bytes of UTF-8, the text to put there, and a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splice(pub usize, pub usize, pub String, pub u32);

/// With a path, it is one end of a move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "fate", rename_all = "snake_case")]
pub enum Fate {
    Created { from: Option<String> },
    Deleted { to: Option<String> },
}

/// What is needed, besides its text, to bring a file back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Form {
    /// Its name in the WHATWG Encoding Standard.
    pub encoding: String,
    pub byte_order_mark: bool,
    pub mode: u32,
}

/// One change to a file, or for the causes up to `Withdrawal`, to its text with its proposals in place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub cause: Cause,
    /// Where a moved file was.
    pub from: Option<String>,
    /// The steps of one file in one turn and one process. Only the first holds the whole text.
    pub chain: String,
    /// Turns the text that the chain's last step left, or no text, into the text before this one.
    pub drift: Vec<Splice>,
    /// Each with the turn whose work it makes, revises or unmakes, or 0 for the user's own.
    pub edits: Vec<Splice>,
    /// The same for making, moving or deleting the file.
    pub owner: u32,
    pub existed: bool,
    pub exists: bool,
    pub form: Option<Form>,
    /// The file had applied hunks.
    pub was_in_review: bool,
    /// How many of the folders above a new file were made with it.
    #[serde(default)]
    pub made_folders: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Proposal,
    Acceptance,
    Rejection,
    Withdrawal,
    Edit,
    Reversion,
    /// A change that came while a command ran. Somebody else may have made it.
    Command,
    /// A change that a command is known to have made.
    KnownCommand,
    Rewind,
    Rename,
}

/// What the user has chosen for one session, and what its meter needs before its next turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// The name of the mode, if the user has changed it.
    pub mode: Option<String>,
    /// The run of Pillion in which the mode was chosen. In any other, it can only lower the usual mode.
    pub mode_chosen_in: String,
    pub effort: Option<String>,
    /// The size of the last model's window, in tokens.
    pub window: u64,
    pub window_is_assumed: bool,
    /// The comments that wait for the next prompt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<Comment>,
}

/// A remark of the user's on lines of a file, which has not been sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub path: String,
    /// The first line and the last, counted from one.
    pub lines: (usize, usize),
    /// The start of the first line's text, by which it is found in a file that has changed.
    pub first_line: String,
    pub text: String,
    /// The hunks and the lines that the comment was made on, as the model is shown them.
    pub subject: String,
}

/// A message that the user has sent, and whose turn has not begun.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unsent {
    pub id: String,
    pub text: String,
}
