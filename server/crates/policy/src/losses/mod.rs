//! Finds what a command line would destroy that no rewind brings back.
//!
//! It reads the line as it is written, so it guards against a careless command and not a hidden one: a
//! script can do any of this unseen.

mod arguments;
mod find;
mod git;
mod glob;
mod removals;
mod script;
mod unkept;

use std::path::{Path, PathBuf};

use pillion_protocol::ShellKind;

use self::removals::Removal;
use self::script::{Command, Script};
use crate::rule::Rule;
use crate::shell::candidates::is_one_of;

/// The programs whose very purpose is to delete. Sending output to an ignored file needs no warning.
const DELETERS: &str = "find rm shred truncate unlink";

/// What a command line would destroy for good.
#[derive(Clone, Debug, Default)]
pub struct Losses {
    /// The losses that make the command ask in every mode.
    pub(crate) irreversible: Vec<Loss>,
    /// The line also removes files that are not kept and need no question, such as build output, or files that
    /// cannot be told from the line.
    pub(crate) removes_unkept_files: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Loss {
    /// What would be lost, worded to follow "it would destroy".
    pub what: String,
    /// The simple command that causes the loss, as it is written. Empty for a redirect.
    pub words: Vec<String>,
    /// The top-level command that runs that one, such as `sh -c '…'`. Often the same as `words`.
    outer_words: Vec<String>,
    /// The words that make the command destroy this, such as `branch` and `-D`.
    destructive_words: Vec<String>,
}

impl Loss {
    fn new(what: String, command: &Command, destructive_words: Vec<String>) -> Self {
        Self { what, words: command.written.clone(), outer_words: command.outer.clone(), destructive_words }
    }

    /// Whether whoever wrote this allow rule must have had this loss in mind.
    pub fn is_named_by(&self, rule: &Rule) -> bool {
        let mut forms = [&self.words, &self.outer_words].into_iter().filter(|words| !words.is_empty());
        forms.any(|words| {
            rule.is_exactly(words) || rule.covers_words(words) && rule.spells_out(&self.destructive_words)
        })
    }
}

/// What a command line would destroy if it ran in `folder`. `roots` are the workspace and its further folders.
pub(crate) async fn of_line(
    shell: ShellKind,
    line: String,
    folder: PathBuf,
    root: &Path,
    roots: Vec<PathBuf>,
) -> Losses {
    let found = tokio::task::spawn_blocking(move || find_losses(shell, &line, folder, &roots)).await;
    let (mut losses, cleanings) = found.expect("the search for losses does not panic");
    for command in cleanings {
        losses.irreversible.extend(git::large_file_cleaned(&command).await.map(|path| {
            let name = pillion_text::name_in(root, &path);
            Loss::new(unkept::large_file(&name), &command, vec![name])
        }));
    }
    losses
}

/// Finds the losses that need no help from git. Also returns the `git clean` commands, since only git can say which files they remove.
fn find_losses(shell: ShellKind, line: &str, folder: PathBuf, roots: &[PathBuf]) -> (Losses, Vec<Command>) {
    let mut losses = Losses::default();
    let mut cleanings = Vec::new();
    let search = unkept::Search::new(roots);
    for command in Script::read(shell, line, folder) {
        for (what, destructive_words) in git::destroying_forms(&command) {
            losses.irreversible.push(Loss::new(what.to_owned(), &command, destructive_words));
        }
        for removal in Removal::all_of(&command, roots) {
            let found = search.in_removal(&removal);
            losses.removes_unkept_files |= found.has_unkept_files && is_one_of(DELETERS, &command.program);
            losses
                .irreversible
                .extend(found.irreversible.map(|what| Loss::new(what, &command, removal.destructive_words)));
        }
        if git::is_cleaning(&command) {
            cleanings.push(command);
        }
    }
    (losses, cleanings)
}
