//! Lists of files, for a message.

use std::path::PathBuf;

use pillion_text::one_line;
use pillion_workspace::Workspace;

const MOST_FILES_NAMED: usize = 30;

/// The files' names for a sentence, and of a long list only the first.
pub(crate) fn listed_files<'a>(
    workspace: &Workspace,
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> String {
    let mut paths = paths.into_iter();
    let names = paths.by_ref().take(MOST_FILES_NAMED).map(|path| one_line(&workspace.name(path), 200));
    let names = names.collect::<Vec<_>>().join(", ");
    match paths.count() {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
