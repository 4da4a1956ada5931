//! What the agent is doing, as one `$/progress` for as long as any turn runs.
//!
//! It is sent at once rather than from a task, because Helix shows progress and messages on one line:
//! a late end would wipe the message that follows it.

use std::sync::Arc;

use parking_lot::Mutex;
use tower_lsp_server::ls_types::request::WorkDoneProgressCreate;
use tower_lsp_server::ls_types::{self as lsp, WorkDoneProgress, notification};

use crate::lsp::client::Client;

pub struct Progress {
    client: Arc<Client>,
    /// Helix starts its spinner as it makes a token, and stops it only at that token's end. So even work that is
    /// over before its answer comes needs a beginning and an end.
    begins_at_once: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    doing: Option<String>,
    /// Counts the stretches of work. Each has a token of its own.
    serial: u64,
    /// The editor has been sent its beginning.
    begun: bool,
}

impl Progress {
    pub fn new(client: Arc<Client>, begins_at_once: bool) -> Arc<Self> {
        Arc::new(Self { client, begins_at_once, state: Mutex::default() })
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
                let (progress, serial) = (self.clone(), state.serial);
                let params = lsp::WorkDoneProgressCreateParams { token: token(serial) };
                let created = self.client.request::<WorkDoneProgressCreate>(params);
                if self.begins_at_once {
                    self.begin(&mut state, serial);
                }
                tokio::spawn(async move {
                    if created.await.is_ok() {
                        progress.begin(&mut progress.state.lock(), serial);
                    }
                });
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

    fn begin(&self, state: &mut State, serial: u64) {
        if !state.begun && state.serial == serial && state.doing.is_some() {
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
