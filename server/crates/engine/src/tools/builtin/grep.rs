//! The `grep` tool.

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::CallKind;
use pillion_workspace::{Query, Workspace, off_thread};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::missing::search_failure;
use crate::tools::searching::{MOST_FILES_COUNTED, Place, files_report, lines_report, why_no_files};
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// Search files, unsaved changes included. Gives `path:line:text` under `[symbol lines]`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// A ripgrep regex; `(?i)` ignores case.
    pattern: String,
    path: Option<String>,
    /// Such as `*.{ts,tsx}`.
    glob: Option<String>,
    /// Lines around each match.
    context: Option<usize>,
    files_only: Option<bool>,
    /// Also search what git ignores.
    ignored: Option<bool>,
}

impl Grep {
    fn place(&self, workspace: &Workspace) -> Place {
        Place::new(workspace, self.path.as_deref(), self.glob.as_deref())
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
            let takes_ignored = self.ignored == Some(true);
            let query = Query { takes_ignored, ..place.query(context, access, MOST_FILES_COUNTED) };
            let matches = match workspace.grep(&self.pattern, query.clone()).await {
                Ok(matches) => matches,
                Err(error) => {
                    return Err(search_failure(context, "search", &place.path, &query.path, error).await);
                }
            };
            let reason = match (matches.has_searched, matches.has_met_ignore_file && !takes_ignored) {
                (false, _) if let Some(why) = why_no_files(context, &query).await => format!(" {why}"),
                (false, _) if query.glob.is_some() => " No file fits the glob.".to_owned(),
                (true, true) => " Ignored files were left out.".to_owned(),
                _ => String::new(),
            };
            let names: Vec<_> = matches.files.items.iter().map(|(path, _)| workspace.name(path)).collect();
            let lines_around = self.context;
            let report = match self.files_only {
                Some(true) => files_report(&matches, &names),
                _ => off_thread(move || lines_report(&matches, &names, lines_around)).await,
            };
            Ok(Output::Text(if report.is_empty() { format!("No matches.{reason}") } else { report }))
        })
    }
}
