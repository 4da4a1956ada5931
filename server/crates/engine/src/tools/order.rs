//! Which of a reply's calls may run together, and when their edits must be saved.

use std::path::PathBuf;

use pillion_protocol::CallKind;
use pillion_store::record::Call;
use pillion_workspace::Workspace;

use super::parse::parse;
use super::registry::find;

pub(crate) fn only_reads(name: &str) -> bool {
    find(name).is_some_and(|entry| matches!(entry.kind, CallKind::Read | CallKind::Search | CallKind::Fetch))
}

/// Whether a call may start a program, which sees only what is saved. An MCP server's tool may.
pub(crate) fn may_use_disk(name: &str) -> bool {
    find(name).is_none_or(|entry| entry.may_use_disk)
}

/// For each call of a reply, the files that it edits, or `None` if the edits before it must be saved first.
pub(crate) struct EditedFiles(Vec<Option<Vec<PathBuf>>>);

impl EditedFiles {
    pub fn of(calls: &[Call], workspace: &Workspace) -> Self {
        let edited = |(at, call): (usize, &Call)| match &*call.name {
            name if may_use_disk(name) => None,
            name if at == 0 || only_reads(name) => Some(Vec::new()),
            _ => Some(parse(call, workspace).card.paths),
        };
        Self(calls.iter().enumerate().map(edited).collect())
    }

    /// The files that are edited after the first `count` calls, before the next save.
    pub fn after(&self, count: usize) -> Vec<PathBuf> {
        self.0[count..].iter().map_while(Option::as_ref).flatten().cloned().collect()
    }
}

/// Whether two neighbouring calls run at the same time.
pub(crate) fn run_together(a: &Call, b: &Call) -> bool {
    only_reads(&a.name) && only_reads(&b.name)
        || a.name == b.name && find(&a.name).is_some_and(|entry| entry.runs_with_itself)
}
