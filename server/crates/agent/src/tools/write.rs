//! The `write` tool.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_text::{with_endings_of, with_final_newline_of, with_tabs_of};
use pillion_workspace::{FileChange, View, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Changes, Output, Tool, cannot};
use crate::Session;
use crate::policy::{Access, Target};

/// Create a file, with its folders, or replace the whole text of one that you have read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    path: String,
    content: String,
}

impl Tool for Write {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        format!("Write {}", workspace.name(access.path()))
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Write(vec![Target::new(workspace, &self.path)])
    }

    fn run<'a>(
        &'a self,
        session: &'a Arc<Session>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, String>> {
        Box::pin(async move {
            let view = session
                .workspace()
                .read(access.path())
                .await
                .map_err(|error| cannot("write", &self.path, &error))?;
            let mut changes = Changes::default();
            changes.replace_whole(session, access.path(), view, &self.content)?;
            Ok(Output::Change(changes))
        })
    }
}

impl Changes {
    /// Adds the change that gives a file this text, in the file's own manner.
    pub(super) fn replace_whole(
        &mut self,
        session: &Arc<Session>,
        path: &Path,
        view: Option<View>,
        content: &str,
    ) -> Result<(), String> {
        let mut change =
            FileChange { path: path.to_owned(), text: Some(content.to_owned()), ..FileChange::default() };
        if let Some(view) = view {
            // The base is what the model read, so whatever the user has typed since is merged, not lost.
            let name = session.workspace().name(path);
            let base = session
                .knowledge(path, &view.text)
                .filter(|known| known.is_whole)
                .and_then(|known| known.read);
            let base = base.ok_or_else(|| format!("{name} exists. Read it before replacing it."))?;
            let content = content.strip_prefix('\u{feff}').unwrap_or(content);
            let with_tabs = with_tabs_of(&base, content);
            self.remarks.extend(
                with_tabs
                    .as_ref()
                    .map(|_| format!("{name} is indented with tabs, so your spaces became tabs.")),
            );
            self.remarks.extend(session.pass_on(path, &view));
            let text = with_final_newline_of(&base, with_tabs.as_deref().unwrap_or(content));
            (change.text, change.base) = (Some(with_endings_of(&base, &text)), Some(base.to_string()));
        }
        self.files.push(change);
        Ok(())
    }
}
