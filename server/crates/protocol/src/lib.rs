//! The plain data that passes between the engine, the doors and the plugins. Nothing here does any I/O.
//!
//! A door sends a session a `command`, and gets a `Snapshot` and then `Event`s. `wire` is what the doors and the
//! plugins say to each other.

mod annotation;
mod call;
pub mod command;
mod effort;
mod event;
mod mode;
mod prompt;
mod question;
mod review;
mod shell;
mod stored;
mod task;
mod usage;
pub mod wire;

pub use annotation::{Annotation, AnnotationKind};
pub use call::{CallKind, Card, ErrorKind, Outcome, PlanStatus, PlanStep};
pub use effort::{Effort, UnknownEffort};
pub use event::{Ending, Event, NumberedEvent, Queued};
pub use mode::{Mode, UnknownMode};
pub use prompt::{Goal, InlineEdit, Mention, Prompt, PromptKind};
pub use question::{Answer, Approval, Project, Question, TrialOffer};
pub use review::{Decision, Diff, RewindScope, RewindTo};
pub use shell::ShellKind;
pub use stored::{CallStatus, ChangedFile, FileChange, Image, SessionState, Standing, TurnStatus, Usage};
pub use task::{EndedTask, LastRun, Origin, TaskState, TaskStatus};
pub use usage::{Meter, Totals, dollars, tokens};
