//! The `grep` tool.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Target};
use pillion_protocol::CallKind;
use pillion_workspace::{Match, Query, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::review::failure::FileError;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const MOST_MATCHES: usize = 200;

/// Search file contents, unsaved changes included. Gives `path:line:text`. Leaves out what git ignores.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// A regular expression in ripgrep's syntax; `(?i)` ignores case.
    pattern: String,
    path: Option<String>,
    /// Only files that match, such as `*.{ts,tsx}`.
    glob: Option<String>,
}

impl Grep {
    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }
}

impl BuiltIn for Grep {
    const NAME: &str = "grep";
    const KIND: CallKind = CallKind::Search;
}

impl Tool for Grep {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        match workspace.name(access.path()).as_str() {
            "." => format!("Search for `{}`", self.pattern),
            name => format!("Search {name} for `{}`", self.pattern),
        }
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
            let rules = context.paths();
            let path = access.path().to_owned();
            let query = Query {
                path: path.clone(),
                glob: self.glob.clone().filter(|glob| !glob.is_empty()),
                limit: MOST_MATCHES,
            };
            // The gate has judged the path itself, but not what lies under it.
            let hidden = move |file: &std::path::Path| rules.hides_in_search(file, &path);
            let found = workspace.grep(&self.pattern, query, hidden).await;
            let found = found.map_err(|error| FileError::new("search", self.path(), &error))?;
            let line =
                |Match { path, line, text }: &Match| format!("{}:{line}:{text}\n", workspace.name(path));
            let mut content: String = found.items.iter().map(line).collect();
            if found.truncated {
                content +=
                    &format!("[Stopped at {MOST_MATCHES} matches. Narrow the pattern, path or glob.]\n");
            }
            Ok(Output::Text(if content.is_empty() { "No matches.".to_owned() } else { content }))
        })
    }
}
