//! What `edit` and `apply_patch` share for moving and deleting a file.

use std::path::Path;

use pillion_policy::Target;
use pillion_workspace::{FileChange, View, Workspace, are_alike};

use crate::tools::{Changes, ToolContext, ToolError};

/// A link's path leads to its target, so moving or deleting it here would take the target.
pub(in crate::tools) fn refuse_link(target: &Target, name: &str) -> Result<(), ToolError> {
    if target.is_link() {
        return Err(ToolError::Refused(format!(
            "{name} is a symbolic link. Move or remove the link itself with `shell`."
        )));
    }
    Ok(())
}

/// A file, and the place that it moves to if it does.
pub(in crate::tools) fn targets(workspace: &Workspace, path: &str, move_to: Option<&str>) -> Vec<Target> {
    let from = Target::new(workspace, path);
    let to = move_to.map(|to| from.destination(workspace, to));
    [from].into_iter().chain(to).collect()
}

/// Where the disk ignores case, such a move would leave the file where it is.
pub(in crate::tools) fn refuse_respelled_folder(from: &Target, to: &Target) -> Result<(), ToolError> {
    if from.resolved == to.resolved && from.named != to.named && are_alike(&from.named, &to.named) {
        return Err(ToolError::refused(
            "Not moved: this disk takes the two paths for one. Rename the folder itself with `shell`.",
        ));
    }
    Ok(())
}

impl Changes {
    pub(in crate::tools) fn delete(&mut self, context: &ToolContext<'_>, path: &Path, view: View) {
        // What the user has added since the model looked is not the model's to delete.
        let known = context.knowledge(path, &view.text).filter(|known| !known.is_current);
        let base = known.and_then(|known| known.read).map_or(view.text, |read| read.to_string());
        self.files.push(FileChange { path: path.to_owned(), base: Some(base), ..FileChange::default() });
    }

    /// Adds a change that leaves the file's text as it is, for a file that only moves.
    pub(in crate::tools) fn keep_text(&mut self, path: &Path, view: View) {
        let base = Some(view.text.clone());
        self.files.push(FileChange {
            path: path.to_owned(),
            base,
            text: Some(view.text),
            ..FileChange::default()
        });
    }

    /// Makes the change that was added last a move too.
    pub(in crate::tools) fn move_last_to(&mut self, to: &Path) {
        if let Some(change) = self.files.last_mut().filter(|change| change.path != to) {
            change.from = Some(std::mem::replace(&mut change.path, to.to_owned()));
        }
    }
}
