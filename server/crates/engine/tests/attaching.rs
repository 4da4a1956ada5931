//! Several clients on one session.

use std::sync::{Arc, Mutex};

use pillion_config::folders::Folders;
use pillion_config::{ConfigLoader, Overrides};
use pillion_engine::{ClientKind, Hub, Session, Subscriber, tool_names};
use pillion_protocol::command::SetMode;
use pillion_protocol::{Event, Mode, NumberedEvent};
use pillion_store::Store;
use pillion_workspace::Workspace;

/// Keeps the modes that it is told of, with their events' numbers. It answers `plan` with `suggest`.
#[derive(Default)]
struct Client {
    objects_to_plan: bool,
    modes: Mutex<Vec<(u64, Mode)>>,
}

impl Subscriber for Client {
    fn event(&self, session: &Arc<Session>, NumberedEvent { number, event }: &NumberedEvent) {
        let Event::ModeChanged(mode) = event else { return };
        self.modes.lock().unwrap().push((*number, *mode));
        if self.objects_to_plan && *mode == Mode::Plan {
            session.send(SetMode(Mode::Suggest));
        }
    }
}

#[tokio::test]
async fn each_client_gets_what_follows_its_attaching_in_one_order() {
    let [home, project] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let folders = Folders::in_one(home.path().to_owned());
    let loader = ConfigLoader::new(&folders, Overrides::default(), Default::default(), tool_names());
    let hub = Hub::new(loader, Store::new(home.path().join("history.db")), ClientKind::Acp);
    let workspace = Workspace::new(pillion_process::real_path(project.path()).unwrap(), &Default::default());
    let first = Arc::new(Client { objects_to_plan: true, ..Client::default() });
    let session = hub.start("id".to_owned(), workspace, first.clone()).unwrap();
    session.send(SetMode(Mode::AutoEdit));

    let second = Arc::new(Client::default());
    hub.attach(&session, second.clone());
    session.send(SetMode(Mode::Plan));
    assert_eq!(*first.modes.lock().unwrap(), [(1, Mode::AutoEdit), (2, Mode::Plan), (3, Mode::Suggest)]);
    assert_eq!(*second.modes.lock().unwrap(), [(2, Mode::Plan), (3, Mode::Suggest)]);

    hub.detach(&session, &*first);
    assert!(hub.session("id").is_some());
    session.send(SetMode(Mode::Plan));
    assert_eq!(first.modes.lock().unwrap().len(), 3);
    assert_eq!(second.modes.lock().unwrap().last(), Some(&(4, Mode::Plan)));
    hub.detach(&session, &*second);
    assert!(hub.session("id").is_none());
}
