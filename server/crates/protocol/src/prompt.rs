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
    /// The prompt waits for the running turn to end, and does not steer it.
    pub is_for_later: bool,
}

#[derive(Clone, Debug, Default)]
pub enum PromptKind {
    /// An ordinary turn.
    #[default]
    Message,
    /// A turn that goes on until a check passes.
    Goal(Goal),
    /// One request with no tools, which rewrites a selection.
    Inline(Box<InlineEdit>),
    /// No turn, but a compaction. Its summary should dwell on `focus`.
    Compaction { focus: String },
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
