//! The `edit` tool.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_text::{LocateError, merge, nearest, replace};
use pillion_workspace::{FileChange, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Output, Tool, cannot};
use crate::Session;
use crate::policy::{Access, Target};

/// Replace exact text in a file that you have read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    path: String,
    /// The text as it stands, with its indentation and enough around it to be unique.
    old_string: String,
    new_string: String,
    /// Replace every match.
    replace_all: Option<bool>,
}

impl Tool for Edit {
    fn title(&self, workspace: &Workspace) -> String {
        format!("Edit {}", workspace.name(&workspace.resolve(&self.path)))
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Write(Target::new(workspace, &self.path))
    }

    fn run<'a>(&'a self, session: &'a Arc<Session>) -> BoxFuture<'a, Result<Output, String>> {
        Box::pin(async move {
            if self.old_string.is_empty() {
                return Err("`old_string` is empty. To create or fill a file, use `write`.".to_owned());
            }
            if self.old_string == self.new_string {
                return Err("`old_string` and `new_string` are the same.".to_owned());
            }
            let path = session.workspace().resolve(&self.path);
            let view =
                session.workspace().read(&path).await.map_err(|error| cannot("edit", &self.path, &error))?;
            let current = view
                .ok_or_else(|| format!("There is no file {}. To create it, use `write`.", self.path))?
                .text;
            let known = session
                .known_text(&path, &current)
                .ok_or_else(|| format!("Read {} before editing it.", self.path))?;
            let replaced = |text: &str| {
                replace(text, &self.old_string, &self.new_string, self.replace_all == Some(true))
            };

            // The model means a place in the text that it read. Only if that has no match may it mean
            // newer text, which it could know from a search or a command.
            let (base, outcome) = match known.map(|known| (replaced(&known), known)) {
                None | Some((Err(LocateError::Missing), _)) => (current.clone(), replaced(&current)),
                Some((outcome, known)) => (known.to_string(), outcome),
            };
            let text = outcome.map_err(|error| self.explain(error, &current))?;
            if let Err(overlap) = merge(&base, &text, &current) {
                let advice = cannot("edit", &self.path, &overlap.into());
                return Err(advice + &self.nearest(&current).unwrap_or_default());
            }
            Ok(Output::Change(FileChange { path, base: Some(base), text }))
        })
    }
}

impl Edit {
    fn explain(&self, error: LocateError, text: &str) -> String {
        let path = &self.path;
        match error {
            LocateError::Ambiguous { lines } => format!(
                "`old_string` stands more than once in {path}. It starts on lines {lines:?}: add text around it, or set `replace_all`."
            ),
            LocateError::Missing => {
                let help = self.nearest(text).unwrap_or(" Read the file again.".to_owned());
                format!("`old_string` is not in {path}.{help}")
            }
        }
    }

    fn nearest(&self, text: &str) -> Option<String> {
        let (line, nearest) = nearest(text, &self.old_string)?;
        Some(format!(" The nearest text now, from line {line}, is:\n{nearest}"))
    }
}
