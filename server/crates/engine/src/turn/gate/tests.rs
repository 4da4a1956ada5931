//! What no real tool is known to do.

use futures_util::future::BoxFuture;
use pillion_config::folders::Folders;
use pillion_config::{ConfigLoader, Overrides};
use pillion_policy::Target;
use pillion_store::Store;
use pillion_workspace::Workspace;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::client::{Client, ClientKind};
use crate::services::Services;
use crate::shared::Shared;
use crate::thread::Thread;
use crate::tool_names;
use crate::tools::{ToolContext, ToolError};

struct Faulty;

impl Tool for Faulty {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        String::new()
    }
    fn access(&self, workspace: &Workspace) -> Access {
        Access::Read(Target::new(workspace, "."))
    }
    fn run<'a>(&'a self, _: &'a ToolContext<'a>, _: &'a Access) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async { panic!("a bug") })
    }
}

#[tokio::test]
async fn a_panic_fails_only_its_call() {
    let [home, project] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let store = Store::new(home.path().join("history.db"));
    let loader = ConfigLoader::new(
        &Folders::in_one(home.path().to_owned()),
        Overrides::default(),
        Default::default(),
        tool_names(),
    );
    let loader = Arc::new(loader);
    let client = Client::new(Arc::new(Services::new(loader.clone(), store)), loader, ClientKind::Script);
    let workspace = Workspace::new(pillion_process::real_path(project.path()).unwrap(), &Default::default());
    let thread = Thread::new_main(Shared::new(client, "id".to_owned(), workspace).unwrap(), crate::turn::run);
    let call = Call { id: "call".to_owned(), name: "list".to_owned(), arguments: "{}".to_owned() };
    let sound = tools::parse(&call, thread.workspace());
    let cancel = CancellationToken::new();
    let turn = Turn::new(&thread, &cancel);
    let faulty =
        Parsed { card: sound.card.clone(), tool: Ok((Box::new(Faulty), Faulty.access(thread.workspace()))) };

    let result = pass(&turn, &faulty, &[]).await.result;
    assert_eq!(
        (result.status, &*result.content),
        (CallStatus::Failed, "The tool crashed, which is a bug in Pillion.")
    );
    assert_eq!(pass(&turn, &sound, &[]).await.result.status, CallStatus::Done);
}
