//! The `list` tool.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Target};
use pillion_protocol::CallKind;
use pillion_workspace::{Query, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::review::failure::FileError;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const MOST_ENTRIES: usize = 500;

/// List a folder, or find files at any depth by glob. Leaves out what git ignores.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    path: Option<String>,
    /// A glob such as `*.rs` or `src/**/test_*`.
    pattern: Option<String>,
}

impl List {
    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }
}

impl BuiltIn for List {
    const NAME: &str = "list";
    const KIND: CallKind = CallKind::Search;
}

impl Tool for List {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        let name = workspace.name(access.path());
        self.pattern
            .as_ref()
            .map_or_else(|| format!("List {name}"), |pattern| format!("Find `{pattern}` in {name}"))
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Read(Target::new(workspace, self.path()))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let workspace = context.workspace();
            let glob = self.pattern.clone().filter(|pattern| !pattern.is_empty());
            let query = Query { path: access.path().to_owned(), glob, limit: MOST_ENTRIES };
            let found =
                workspace.list(query).await.map_err(|error| FileError::new("list", self.path(), &error))?;
            let line = |(path, is_folder): &(std::path::PathBuf, bool)| {
                workspace.name(path) + if *is_folder { "/\n" } else { "\n" }
            };
            let mut content: String = found.items.iter().map(line).collect();
            if found.truncated {
                content += &format!("[Stopped at {MOST_ENTRIES} entries. Narrow the path or the pattern.]\n");
            }
            Ok(Output::Text(if content.is_empty() { "No files.".to_owned() } else { content }))
        })
    }
}
