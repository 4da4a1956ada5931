//! What a code action or a lens does when it is picked.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tower_lsp_server::ls_types as lsp;

use crate::review::Verb;

/// The argument of the `pillion.action` command. It names exactly what the user was shown, so an
/// action that has gone stale does nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Decide {
        verb: Verb,
        hunks: Vec<u64>,
    },
    /// Answers an approval. `answer` is an index into the answers that it takes.
    Answer {
        approval: u64,
        answer: usize,
    },
    ShowChat,
    ShowPending,
    ShowTask {
        id: String,
    },
    /// Starts a `/type` in the chat.
    TypeIntoTask {
        id: String,
    },
    StopTask {
        id: String,
    },
    Rewind {
        preview: u64,
        files: bool,
        conversation: bool,
        commands: bool,
    },
    CancelRewind,
    /// Sends the chat's draft.
    Send,
    /// Cancels the running turns.
    Cancel,
    /// Carries out an `ai:` comment. It is about the block around it unless lines are `selected`.
    DoComment {
        path: PathBuf,
        line: usize,
        instruction: String,
        selected: Option<(usize, usize)>,
    },
    /// Starts an `/edit` in the chat, for the user to add the instruction.
    BeginEdit {
        path: PathBuf,
        range: lsp::Range,
    },
    /// Starts a `/comment` in the chat, for the user to add the text.
    BeginComment {
        path: PathBuf,
        range: lsp::Range,
    },
    /// Sends the comments that wait, each in its session.
    SendComments,
    /// Removes comments, or dismisses findings.
    RemoveAnnotations {
        ids: Vec<u64>,
    },
    /// Sends a prompt about a place in a file.
    Ask {
        topic: Topic,
        path: PathBuf,
        range: lsp::Range,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Selection,
    Diagnostic(String),
}
