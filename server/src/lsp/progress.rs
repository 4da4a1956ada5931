//! What the agent is doing, as one `$/progress` for as long as any turn runs.
//!
//! It is sent at once rather than from a task, because Helix shows progress and messages on one line:
//! a late end would wipe the message that follows it.

use std::sync::Arc;

use parking_lot::Mutex;
use tower_lsp_server::ls_types::request::WorkDoneProgressCreate;
use tower_lsp_server::ls_types::{self as lsp, WorkDoneProgress, notification};

use super::client::Client;

pub struct Progress {
    client: Arc<Client>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    doing: Option<String>,
    /// Counts the stretches of work. Each has a token of its own.
    serial: u64,
    /// The editor has accepted the token, and has been sent its beginning.
    begun: bool,
}

impl Progress {
    pub fn new(client: Arc<Client>) -> Arc<Self> {
        Arc::new(Self { client, state: Mutex::default() })
    }

    /// `None` when the agent is idle.
    pub fn set(self: &Arc<Self>, doing: Option<String>) {
        let mut state = self.state.lock();
        if !self.client.shows_progress || state.doing == doing {
            return;
        }
        let was_idle = std::mem::replace(&mut state.doing, doing.clone()).is_none();
        match doing {
            Some(_) if was_idle => {
                state.serial += 1;
                tokio::spawn(self.clone().begin(state.serial));
            }
            _ if !state.begun => {}
            None => {
                state.begun = false;
                self.send(state.serial, WorkDoneProgress::End(Default::default()));
            }
            message => {
                let report =
                    lsp::WorkDoneProgressReport { cancellable: Some(true), message, percentage: None };
                self.send(state.serial, WorkDoneProgress::Report(report));
            }
        }
    }

    async fn begin(self: Arc<Self>, serial: u64) {
        let params = lsp::WorkDoneProgressCreateParams { token: token(serial) };
        let accepted = self.client.request::<WorkDoneProgressCreate>(params).await.is_ok();
        let mut state = self.state.lock();
        if accepted && state.serial == serial && state.doing.is_some() {
            state.begun = true;
            let (title, message) = ("Pillion".to_owned(), state.doing.clone());
            let begin =
                lsp::WorkDoneProgressBegin { title, cancellable: Some(true), message, percentage: None };
            self.send(serial, WorkDoneProgress::Begin(begin));
        }
    }

    fn send(&self, serial: u64, progress: WorkDoneProgress) {
        let value = lsp::ProgressParamsValue::WorkDone(progress);
        self.client.notify::<notification::Progress>(lsp::ProgressParams { token: token(serial), value });
    }
}

fn token(serial: u64) -> lsp::ProgressToken {
    lsp::ProgressToken::String(format!("pillion/{serial}"))
}
