//! The `write` tool.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_text::with_endings_of;
use pillion_workspace::{FileChange, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Output, Tool, cannot};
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
    fn title(&self, workspace: &Workspace) -> String {
        format!("Write {}", workspace.name(&workspace.resolve(&self.path)))
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Write(Target::new(workspace, &self.path))
    }

    fn run<'a>(&'a self, session: &'a Arc<Session>) -> BoxFuture<'a, Result<Output, String>> {
        Box::pin(async move {
            let path = session.workspace().resolve(&self.path);
            let view =
                session.workspace().read(&path).await.map_err(|error| cannot("write", &self.path, &error))?;
            let Some(view) = view else {
                return Ok(Output::Change(FileChange { path, base: None, text: self.content.clone() }));
            };
            // The base is what the model read, so whatever the user has typed since is merged, not lost.
            let base = session.known_text(&path, &view.text).flatten();
            let base = base.ok_or_else(|| format!("{} exists. Read it before replacing it.", self.path))?;
            let text = with_endings_of(&base, &self.content);
            Ok(Output::Change(FileChange { path, base: Some(base.to_string()), text }))
        })
    }
}
