//! The `write` tool.

use std::path::Path;

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Target};
use pillion_protocol::CallKind;
use pillion_text::{with_endings_of, with_final_newline_of, with_tabs_of};
use pillion_workspace::{FileChange, View, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::review::failure::FileError;
use crate::tools::editing::line_numbers::NumberCheck;
use crate::tools::editing::notebooks::{self, text_as_read, written_json};
use crate::tools::editing::unseen::{refuse_blind_write, with_cut_lines_restored};
use crate::tools::{BuiltIn, Changes, Output, Tool, ToolContext, ToolError};

/// Create a file, or replace one that you have read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    path: String,
    content: String,
}

impl BuiltIn for Write {
    const NAME: &str = "write";
    const KIND: CallKind = CallKind::Edit;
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
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let view = context
                .workspace()
                .read(access.path())
                .await
                .map_err(|error| FileError::new("write", &self.path, &error))?;
            let mut changes = Changes::default();
            changes.replace_whole(context, access.path(), view, &self.content)?;
            changes.checked(context).await
        })
    }
}

impl Changes {
    /// Adds the change that gives a file this text, in the file's own manner.
    pub(in crate::tools) fn replace_whole(
        &mut self,
        context: &ToolContext<'_>,
        path: &Path,
        view: Option<View>,
        content: &str,
    ) -> Result<(), ToolError> {
        let name = context.workspace().name(path);
        let Some(view) = view else {
            let text =
                self.without_line_numbers(context, NumberCheck { path, old: "", new: content }, &name)?;
            let text = written_json(path, None, &text).unwrap_or(Ok(text));
            let text = text.map_err(|error| notebooks::refusal(&name, &error))?;
            self.files.push(FileChange { path: path.to_owned(), text: Some(text), ..FileChange::default() });
            return Ok(());
        };
        // The base is what the model read, so whatever the user has typed since is merged, not lost.
        let known = context.knowledge(path, &view.text).filter(|known| !known.holds_unread_changes);
        let (base, shown) = known
            .and_then(|known| Some((known.read?, known.shown)))
            .ok_or_else(|| ToolError::Refused(format!("{name} exists. Read it before replacing it.")))?;

        let content = content.strip_prefix('\u{feff}').unwrap_or(content);
        let content = &pillion_secrets::masker().restore(content, &base);
        let old = text_as_read(path, &base);
        let mut text =
            self.without_line_numbers(context, NumberCheck { path, old: &old, new: content }, &name)?;
        if let Some(restored) = with_cut_lines_restored(&old, &text) {
            self.remarks.push(format!("The lines of {name} that `read` had cut were kept whole."));
            text = restored;
        }
        let text = match written_json(path, Some(&base), &text) {
            Some(json) => {
                let json = json.map_err(|error| notebooks::refusal(&name, &error))?;
                if !shown.others_lost_in(&base, &json).is_empty() {
                    return Err(ToolError::Refused(format!(
                        "Not changed: no one `read` has shown you all of {name}. Change its cells with `edit`."
                    )));
                }
                self.remarks.push(format!(
                    "The cells of {name} were replaced. Their outputs and the metadata are kept."
                ));
                json
            }
            None => {
                let text = self.in_manner_of(&base, text, &name);
                refuse_blind_write(&name, &base, &text, &shown)?;
                text
            }
        };

        self.remarks.extend(context.remark_on(path, &view));
        self.files.push(FileChange {
            path: path.to_owned(),
            base: Some(base.to_string()),
            text: Some(text),
            ..FileChange::default()
        });
        Ok(())
    }

    /// The text with the indentation and the line endings of `base`.
    fn in_manner_of(&mut self, base: &str, mut text: String, name: &str) -> String {
        if let Some(with_tabs) = with_tabs_of(base, &text) {
            self.remarks.push(format!("{name} is indented with tabs, so your spaces became tabs."));
            text = with_tabs;
        }
        with_endings_of(base, &with_final_newline_of(base, &text))
    }

    fn without_line_numbers(
        &mut self,
        context: &ToolContext<'_>,
        check: NumberCheck<'_>,
        name: &str,
    ) -> Result<String, ToolError> {
        if let Some(stripped) = check.stripped(context) {
            self.remarks
                .push(format!("The line numbers of `read` are no part of {name}, so they were taken off."));
            return Ok(stripped);
        }
        check.refuse_copies(context, name)?;
        Ok(check.new.to_owned())
    }
}
