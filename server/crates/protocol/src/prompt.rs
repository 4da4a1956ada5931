//! What starts a turn.

use std::num::NonZeroU32;
use std::path::PathBuf;

use pillion_text::Span;

use crate::stored::Image;

#[derive(Clone, Debug, Default)]
pub struct Prompt {
    /// The id by which the prompt can be withdrawn. One is made up if there is none.
    pub id: Option<String>,
    pub kind: PromptKind,
    pub text: String,
    /// What the editor adds for the model. The user is not shown it.
    pub context: String,
    /// What a slash command stands for. The model gets it as it does `context`, and its mentions are attached.
    pub expansion: String,
    /// What the editor attaches, besides what the text names after an `@`.
    pub mentions: Vec<Mention>,
    pub images: Vec<Image>,
    /// The ids of the comments that go with the prompt. The session fills them in as the prompt is submitted.
    pub comments: Vec<u64>,
    /// The prompt waits for the running turn to end, and does not steer it.
    pub is_for_later: bool,
}

impl Prompt {
    /// The prompt behind `Send comments`.
    pub fn for_comments() -> Self {
        Self { kind: PromptKind::Comments, text: "Address my comments.".to_owned(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub enum PromptKind {
    /// An ordinary turn.
    #[default]
    Message,
    /// A turn that goes on until a check passes.
    Goal(Goal),
    /// A turn that has nothing to say but the comments that wait.
    Comments,
    /// A turn that reviews what differs from the merge base with a revision, or without one from HEAD.
    Review { base: Option<String> },
    /// One request with no tools, which rewrites a selection.
    Inline(Box<InlineEdit>),
    /// No turn, but a compaction. Its summary should dwell on `focus`.
    Compaction { focus: String },
}

impl PromptKind {
    /// Whether the prompt is something that the user says to the model at work. Only such a prompt steers a running turn,
    /// and takes the comments along.
    pub fn is_message(&self) -> bool {
        matches!(self, Self::Message | Self::Goal(_) | Self::Comments)
    }
}

#[derive(Clone, Debug)]
pub struct Goal {
    /// The command that must pass. Without one, it is the settings' `check.command`.
    pub check: Option<String>,
    pub max_steps: Option<NonZeroU32>,
    /// The most that the goal may cost, in US dollars.
    pub max_cost: Option<f64>,
}

/// A file or a folder that comes with a prompt.
#[derive(Clone, Debug)]
pub struct Mention {
    /// The path, with its links resolved.
    pub path: PathBuf,
    /// The part that the user means. Without it, they mean the whole file.
    pub excerpt: Option<String>,
}

#[derive(Clone, Debug)]
pub struct InlineEdit {
    pub path: PathBuf,
    /// The agent's view of the file when the user asked. What is typed after that is merged.
    pub base: String,
    /// The selection in `base`.
    pub span: Span,
    /// The last is the instruction to follow now. The others led to the selection as it is.
    pub instructions: Vec<String>,
    /// The `ai:` comment that holds the instruction, exactly as it stands in the selection.
    pub comment: Option<String>,
    /// What the selection was before the first of the instructions.
    pub replaced: String,
}
