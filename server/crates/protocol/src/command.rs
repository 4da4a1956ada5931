//! The commands that change a session. A door gives one to `Session::send`, which has a type of reply for each.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use pillion_text::{HunkId, HunkKind};

use crate::effort::Effort;
use crate::mode::Mode;
use crate::prompt::Prompt;
use crate::question::Answer;
use crate::review::{Decision, RewindScope, RewindTo};

/// Starts a turn, after the one that is running.
pub struct Submit(pub Prompt);

/// Runs a `!command` of the user's.
pub struct RunCommand(pub String);

/// Stops the running turn, and the user's own commands that are not yet tasks. A waiting turn then starts. Hunks
/// and background tasks stay.
pub struct Cancel;

/// Like `Cancel`, and stops the waiting turns too.
pub struct CancelAll;

/// Stops the running turn, the waiting ones and every task.
pub struct StopAll;

/// Lets the session's work run to its end, even once no editor shows it.
pub struct Detach;

/// Stops the prompt with this id, whether it runs or waits.
pub struct CancelPrompt(pub String);

/// Takes back the waiting prompt with this id, or with `None` all of them.
pub struct Withdraw(pub Option<String>);

/// Answers the question with this id.
pub struct AnswerQuestion(pub u64, pub Answer);

/// Changes the mode, from the next tool call on.
pub struct SetMode(pub Mode);

/// Changes the model, from the next turn on. It is checked against the settings as they were last read.
pub struct SetModel(pub String);

/// Changes how hard the model reasons, from the next turn on. `None` goes back to the settings.
pub struct SetEffort(pub Option<Effort>);

impl std::str::FromStr for SetEffort {
    type Err = <Effort as std::str::FromStr>::Err;

    /// Reads an effort's name, or `default`.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if name == "default" { Ok(Self(None)) } else { name.parse().map(|effort| Self(Some(effort))) }
    }
}

/// Names further folders that count as the workspace for one client's prompts, with their links resolved.
pub struct SetOtherFolders(pub Vec<PathBuf>);

/// Accepts, rejects, keeps or reverts hunks of one kind, in every file.
pub struct Decide {
    pub kind: HunkKind,
    pub decision: Decision,
    /// The user's reason, for the model.
    pub reason: Option<String>,
    /// The ids of the hunks, or `None` for all of this kind.
    pub hunks: Option<HashSet<HunkId>>,
}

/// Attaches a remark of the user's to lines of a file, which count from one. It goes with the next prompt.
pub struct AddComment {
    pub path: PathBuf,
    pub lines: RangeInclusive<usize>,
    pub text: String,
}

/// Removes the comments and the findings with these ids.
pub struct RemoveAnnotations(pub Vec<u64>);

/// Works out a rewind, and keeps it for `ConfirmRewind`.
pub struct PreviewRewind(pub RewindTo, pub RewindScope);

/// Does what the preview with this id showed, or nothing.
pub struct ConfirmRewind(pub u64, pub RewindScope);

/// Drops the preview of a rewind.
pub struct CancelRewind;

/// Saves an allow rule for the project.
pub struct Allow(pub String);

/// Takes an allow rule back, wherever it was saved.
pub struct Revoke(pub String);

/// Lets the project's own settings take effect, as they are now.
pub struct Trust;

/// Stops the subagent of this name.
pub struct StopSubagent(pub String);

/// Sends the user's own words to a subagent, which reads them at its next step.
pub struct MessageSubagent {
    pub name: String,
    pub text: String,
}

/// Stops the task with this id, with all of its processes.
pub struct StopTask(pub String);

/// Types into the task with this id.
pub struct WriteToTask(pub String, pub Vec<u8>);

/// Closes the input of the task with this id.
pub struct CloseTaskInput(pub String);

/// Gives a task's terminal another size.
pub struct ResizeTask {
    pub id: String,
    pub columns: u16,
    pub rows: u16,
}

/// Starts the MCP server of this name anew.
pub struct RestartMcpServer(pub String);

/// Ends the main thread's Python process.
pub struct StopRepl;

/// Begins a login to the MCP server of this name.
pub struct LogInToMcpServer(pub String);

/// The editor has opened, saved or closed this file.
pub struct FileTouched(pub PathBuf);

/// The user has renamed a file or a folder.
pub struct FileRenamed {
    pub from: PathBuf,
    pub to: PathBuf,
}

/// A formatter has made a document's changes between two versions, in a save that Pillion did not ask for.
pub struct FileFormatted {
    pub path: PathBuf,
    pub from_version: i32,
    pub to_version: i32,
}

/// The user has turned away from the session, so it gives up its processes as soon as it is idle.
pub struct Leave;
