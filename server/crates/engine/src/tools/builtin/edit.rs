//! The `edit` tool.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Target};
use pillion_protocol::CallKind;
use pillion_secrets::masker;
use pillion_text::{EditShape, replace};
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::review::failure::FileError;
use crate::tools::editing::matching::Miss;
use crate::tools::{BuiltIn, Changes, Output, Tool, ToolContext, ToolError};

/// Replace exact text in a file that you have read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    path: String,
    /// The text as it stands, with its indentation and enough around it to be unique.
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

impl BuiltIn for Edit {
    const NAME: &str = "edit";
    const KIND: CallKind = CallKind::Edit;

    fn is_offered(model: &Model, _: &ToolContext<'_>) -> bool {
        model.edit_tool.name() == Self::NAME
    }
}

impl Tool for Edit {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        format!("Edit {}", workspace.name(access.path()))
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
            let Self { path: name, old_string, new_string, replace_all } = self;
            if old_string.is_empty() {
                return Err(ToolError::refused(
                    "`old_string` is empty. To create or fill a file, use `write`.",
                ));
            }
            if old_string == new_string {
                return Err(ToolError::refused("`old_string` and `new_string` are the same."));
            }
            let view = context
                .workspace()
                .read(access.path())
                .await
                .map_err(|error| FileError::new("edit", name, &error))?;
            let view = view.ok_or_else(|| {
                ToolError::Refused(format!("There is no file {name}. To create it, use `write`."))
            })?;
            let [old_string, new_string] =
                [old_string, new_string].map(|text| masker().restore(text, &view.text));
            let make = |text: &str| {
                replace(text, &old_string, &new_string, *replace_all == Some(true)).map_err(|error| Miss {
                    what: "`old_string`".to_owned(),
                    sought: old_string.clone(),
                    error,
                    cure: "add text around it, or set `replace_all`",
                })
            };
            let has_several_matches =
                *replace_all == Some(true) && replace(&view.text, &old_string, &new_string, false).is_err();
            let shape = match has_several_matches {
                true => EditShape::EveryMatch { lines: old_string.lines().count() },
                false => EditShape::Passages,
            };
            let mut changes = Changes::default();
            changes.locate(context, access.path(), view, &old_string, shape, make)?;
            changes.checked(context).await
        })
    }
}
