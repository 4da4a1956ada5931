//! What no real tool is known to do.

use futures_util::future::BoxFuture;
use pillion_config::{ConfigLoader, Overrides, folders::Folders};
use pillion_policy::Target;
use pillion_store::Store;
use pillion_workspace::Workspace;

use super::*;
use crate::{Engine, Unwatched, tool_names};

struct Faulty;

impl Tool for Faulty {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        String::new()
    }
    fn access(&self, workspace: &Workspace) -> Access {
        Access::Read(Target::new(workspace, "."))
    }
    fn run<'a>(&'a self, _: &'a Arc<Session>, _: &'a Access) -> BoxFuture<'a, Result<Output, String>> {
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
    let engine = Engine::new(loader, store, Mode::FullAuto);
    let workspace = Workspace::new(project.path().canonicalize().unwrap(), Arc::default(), None);
    let session = engine.start("id".to_owned(), workspace, Arc::new(Unwatched)).unwrap();
    let call = Call { id: "call".to_owned(), name: "list".to_owned(), arguments: "{}".to_owned() };
    let (sound, cancel) = (tools::parse(&call, session.workspace()), CancellationToken::new());
    let faulty =
        Parsed { card: sound.card.clone(), tool: Ok((Box::new(Faulty), Faulty.access(session.workspace()))) };

    let result = pass(&session, &faulty, &[], &cancel).await.result;
    assert_eq!(
        (result.status, &*result.content),
        (CallStatus::Failed, "The tool crashed, which is a bug in Pillion.")
    );
    assert_eq!(pass(&session, &sound, &[], &cancel).await.result.status, CallStatus::Done);
}
