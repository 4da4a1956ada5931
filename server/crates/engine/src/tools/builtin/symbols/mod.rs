//! The `symbols` tool.
//!
//! The model names a symbol, and a language server wants a position. So a call first searches the text for the
//! name (`sources`), and works out which of those places are meant (`lookup`). `servers` then asks the editor, and
//! `mapping` carries each position between the model's view and the text that the servers have.

mod definition;
mod listing;
mod lookup;
mod mapping;
mod name;
mod references;
mod rename;
mod search;
mod servers;
mod sources;
mod verify;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_policy::{Access, Target};
use pillion_protocol::CallKind;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use self::lookup::Lookup;
use self::name::Name;
use crate::Model;
use crate::tools::{BuiltIn, Changes, Output, Tool, ToolContext, ToolError};

/// Ask the editor's language servers about a name such as `Parser.next`. `rename` changes its uses in all files.
/// If several share the name, add the `path` and `line` of one use.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Symbols {
    action: Action,
    name: String,
    path: Option<String>,
    line: Option<usize>,
    new_name: Option<String>,
    /// A rename's changes, while the gate judges the files that they are to.
    #[serde(skip)]
    planned: Mutex<Option<Changes>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Definition,
    References,
    Hover,
    Search,
    Rename,
}

impl BuiltIn for Symbols {
    const NAME: &str = "symbols";
    const KIND: CallKind = CallKind::Other;
    const DROPS_EMPTY_ARGUMENTS: bool = true;

    fn is_offered(model: &Model, _: &ToolContext<'_>) -> bool {
        !model.is_cramped()
    }
}

impl Tool for Symbols {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        let name = &self.name;
        match self.action {
            Action::Definition => format!("Find the definition of `{name}`"),
            Action::References => format!("Find the uses of `{name}`"),
            Action::Hover => format!("Look up `{name}`"),
            Action::Search => format!("Search for symbols like `{name}`"),
            Action::Rename => {
                format!("Rename `{name}` to `{}`", self.new_name.as_deref().unwrap_or_default())
            }
        }
    }

    fn kind(&self) -> Option<CallKind> {
        Some(if self.action == Action::Rename { CallKind::Edit } else { CallKind::Search })
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Read(Target::new(workspace, self.path.as_deref().unwrap_or(".")))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let planned = self.planned.lock().take();
            if let Some(changes) = planned {
                return changes.checked(context).await;
            }
            let name = Name::parse(&self.name)?;
            let line = self.line.filter(|line| *line > 0);
            let lookup = || Lookup::start(context, name.clone(), access.path(), line);
            Ok(Output::Text(match self.action {
                Action::Definition => definition::definition(&lookup().await?).await?,
                Action::References => references::references(&lookup().await?).await?,
                Action::Hover => definition::hover(&lookup().await?).await?,
                Action::Search => search::search(context, &name, access.path()).await?,
                Action::Rename => {
                    let new_name = name.successor(self.new_name.as_deref())?;
                    let changes = rename::rename(&lookup().await?, &new_name).await?;
                    let paths = changes.files.iter().map(|change| &change.path);
                    let targets =
                        paths.map(|path| Target { resolved: path.clone(), named: path.clone() }).collect();
                    *self.planned.lock() = Some(changes);
                    return Ok(Output::Further(Access::Write(targets)));
                }
            }))
        })
    }
}
