//! The `list` tool.

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::CallKind;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::missing::search_failure;
use crate::tools::searching::{Place, why_no_files};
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
    fn place(&self, workspace: &Workspace) -> Place {
        Place::new(workspace, self.path.as_deref(), self.pattern.as_deref())
    }
}

impl BuiltIn for List {
    const NAME: &str = "list";
    const KIND: CallKind = CallKind::Search;
}

impl Tool for List {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        let name = workspace.name(access.path());
        match self.place(workspace).glob {
            Some(glob) => format!("Find `{}` in {name}", glob.trim_start_matches("./")),
            None => format!("List {name}"),
        }
    }

    fn access(&self, workspace: &Workspace) -> Access {
        self.place(workspace).access(workspace)
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let workspace = context.workspace();
            let place = self.place(workspace);
            let query = place.query(context, access, MOST_ENTRIES);
            let found = match workspace.list(query.clone()).await {
                Ok(found) => found,
                Err(error) => {
                    return Err(search_failure(context, "list", &place.path, &query.path, error).await);
                }
            };
            if found.items.is_empty() {
                let why = why_no_files(context, &query).await;
                return Ok(Output::Text(
                    why.map_or_else(|| "No files.".to_owned(), |why| format!("No files. {why}")),
                ));
            }
            let line = |(path, is_folder): &(std::path::PathBuf, bool)| {
                workspace.name(path) + if *is_folder { "/\n" } else { "\n" }
            };
            let mut content: String = found.items.iter().map(line).collect();
            if found.truncated {
                content += &format!("[Stopped at {MOST_ENTRIES} entries. Narrow the path or the pattern.]\n");
            }
            Ok(Output::Text(content))
        })
    }
}
