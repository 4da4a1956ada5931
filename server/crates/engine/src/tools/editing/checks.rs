//! The checks that every edit tool's changes pass before they go to the gate.

use std::path::Path;

use pillion_workspace::clashing_spellings;

use super::line_numbers::NumberCheck;
use super::markers::new_marker;
use super::syntax::Format;
use crate::tools::{Changes, Output, ToolContext, ToolError};

impl Changes {
    /// Refuses text that was copied from around a file's lines, and remarks on files that no longer parse.
    pub(crate) async fn checked(mut self, context: &ToolContext<'_>) -> Result<Output, ToolError> {
        if let Some(paths) = clashing_spellings(self.files.iter().map(|change| &*change.path)) {
            let [one, other] = paths.map(|path| context.workspace().name(path));
            return Err(ToolError::Refused(format!(
                "Not changed: this disk takes {one} and {other} for one name."
            )));
        }
        for change in &self.files {
            let Some(new) = change.text.as_deref() else { continue };
            let old = change.base.as_deref().unwrap_or_default();
            let name = context.workspace().name(&change.path);
            if let Some(from) = change.from.as_deref().filter(|from| uncovers(context, from, &change.path)) {
                return Err(ToolError::Refused(format!(
                    "Not moved: the user's rules keep {} from being read, and would not cover {name}.",
                    context.workspace().name(from)
                )));
            }
            if let Some(marker) = new_marker(old, new) {
                return Err(ToolError::Refused(format!(
                    "Not changed: `{marker}` is Pillion's own marker in a result, and no part of {name}. Send the \
                     text without it."
                )));
            }
            if let Some(mask) = pillion_secrets::masker().masks_in(new).find(|mask| !old.contains(mask)) {
                return Err(ToolError::Refused(format!(
                    "Not changed: {mask} is only the mask of a secret value, which {name} does not have. Have the \
                     code read it from its variable or its file, or leave that part to the user."
                )));
            }
            NumberCheck { path: &change.path, old, new }.refuse_copies(context, &name)?;
            if let Some((format, old)) = Format::of(&change.path).zip(change.base.clone()) {
                let new = new.to_owned();
                let breakage = tokio::task::spawn_blocking(move || format.breakage(&name, &old, &new)).await;
                // A parser that crashes has no opinion, and must not hold up the edit.
                self.remarks.extend(breakage.ok().flatten());
            }
        }
        Ok(Output::Change(self))
    }
}

/// Whether a move would let the model read a file that is kept from it, and that it has not been allowed to read.
fn uncovers(context: &ToolContext<'_>, from: &Path, to: &Path) -> bool {
    let rules = context.paths();
    let is_less_closed =
        rules.hides(from) && !rules.hides(to) || rules.is_denied(from) && !rules.is_denied(to);
    is_less_closed && context.knowledge(from, "").is_none()
}
