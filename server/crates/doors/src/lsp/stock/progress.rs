//! Reports what the agent is doing, as one `$/progress` for as long as any turn runs.
//!
//! A report is sent at once rather than from a task, because Helix shows progress and messages on one line: a
//! late end would wipe the message that follows it.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::Event;
use tower_lsp_server::ls_types::request::WorkDoneProgressCreate;
use tower_lsp_server::ls_types::{self as lsp, ProgressToken, WorkDoneProgress, notification};

use super::progress_line::ProgressLine;
use crate::live::Live;
use crate::lsp::client::Client;

pub struct Progress {
    live: Arc<Live>,
    client: Client,
    state: Mutex<State>,
}

struct State {
    line: ProgressLine,
    /// `None` while no turn runs.
    work: Option<Work>,
    tokens_made: u64,
}

/// One stretch of time in which some turn runs.
struct Work {
    token: ProgressToken,
    message: String,
    /// The editor has been sent the beginning.
    has_begun: bool,
}

impl Progress {
    pub fn new(live: &Arc<Live>, client: &Client) -> Self {
        let state =
            State { line: ProgressLine::new(!client.capabilities.is_plugin), work: None, tokens_made: 0 };
        Self { live: live.clone(), client: client.clone(), state: Mutex::new(state) }
    }

    pub fn event(self: &Arc<Self>, session: &Session, event: &Event) {
        if !self.client.capabilities.shows_progress {
            return;
        }
        if matches!(event, Event::TurnEnded(_)) && !self.live.shown().iter().any(|session| session.is_busy())
        {
            return self.end();
        }
        let mut state = self.state.lock();
        let Some(message) = state.line.after(session, event) else { return };
        match &mut state.work {
            Some(work) => self.report(work, message),
            None => {
                state.tokens_made += 1;
                state.work = Some(self.create(state.tokens_made, message));
            }
        }
    }

    /// Whether the token is that of the work that runs now.
    pub fn is_running(&self, token: &ProgressToken) -> bool {
        self.state.lock().work.as_ref().is_some_and(|work| work.token == *token)
    }

    /// Asks the editor to make a token. The work begins when it has, unless it is over by then.
    fn create(self: &Arc<Self>, serial: u64, message: String) -> Work {
        let token = ProgressToken::String(format!("pillion/{serial}"));
        let mut work = Work { token: token.clone(), message, has_begun: false };
        let params = lsp::WorkDoneProgressCreateParams { token: token.clone() };
        let created = self.client.request::<WorkDoneProgressCreate>(params);
        if self.client.capabilities.quirks.spins_from_token_creation {
            self.begin(&mut work);
            return work;
        }
        let progress = self.clone();
        tokio::spawn(async move {
            if created.await.is_ok()
                && let Some(work) = progress.state.lock().work.as_mut().filter(|work| work.token == token)
            {
                progress.begin(work);
            }
        });
        work
    }

    fn begin(&self, work: &mut Work) {
        work.has_begun = true;
        let begin = lsp::WorkDoneProgressBegin {
            title: "Pillion".to_owned(),
            cancellable: Some(true),
            message: Some(work.message.clone()),
            percentage: None,
        };
        self.send(work, WorkDoneProgress::Begin(begin));
    }

    fn report(&self, work: &mut Work, message: String) {
        if work.message != message {
            work.message.clone_from(&message);
            let report = lsp::WorkDoneProgressReport {
                cancellable: Some(true),
                message: Some(message),
                percentage: None,
            };
            self.send(work, WorkDoneProgress::Report(report));
        }
    }

    fn end(&self) {
        let mut state = self.state.lock();
        state.line.clear();
        if let Some(work) = state.work.take() {
            self.send(&work, WorkDoneProgress::End(Default::default()));
        }
    }

    /// Sends nothing for work that has not begun.
    fn send(&self, work: &Work, progress: WorkDoneProgress) {
        if work.has_begun {
            let value = lsp::ProgressParamsValue::WorkDone(progress);
            self.client
                .notify::<notification::Progress>(lsp::ProgressParams { token: work.token.clone(), value });
        }
    }
}
