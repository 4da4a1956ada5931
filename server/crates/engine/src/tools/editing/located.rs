//! The edit that an inline edit comes to. Its place is known, and so is not looked for.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Target};
use pillion_text::Span;
use pillion_workspace::{FileChange, Workspace};

use crate::tools::{Changes, Output, Tool, ToolContext, ToolError};

pub(crate) struct LocatedEdit {
    pub name: String,
    pub change: FileChange,
    pub selection: Span,
    pub is_inline: bool,
}

impl Tool for LocatedEdit {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        format!("Edit {}", self.name)
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Write(vec![Target::new(workspace, &self.name)])
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let base = self.change.base.as_deref().unwrap_or_default();
            context.count_as_shown(&self.change.path, base, self.selection).await;
            let changes =
                Changes { files: vec![self.change.clone()], is_inline: self.is_inline, ..Changes::default() };
            changes.checked(context).await
        })
    }
}
