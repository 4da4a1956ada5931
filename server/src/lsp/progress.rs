//! What the agent is doing, as one `$/progress` for as long as any turn runs.

use std::sync::Arc;

use tokio::sync::watch;
use tower_lsp_server::ls_types::request::WorkDoneProgressCreate;
use tower_lsp_server::ls_types::{self as lsp, WorkDoneProgress, notification};

use super::client::Client;

pub struct Progress(watch::Sender<Option<String>>);

impl Progress {
    pub fn start(client: Arc<Client>) -> Self {
        let (sender, receiver) = watch::channel(None);
        if client.shows_progress {
            tokio::spawn(report(client, receiver));
        }
        Self(sender)
    }

    /// `None` when the agent is idle.
    pub fn set(&self, doing: Option<String>) {
        self.0.send_if_modified(|shown| std::mem::replace(shown, doing.clone()) != doing);
    }
}

async fn report(client: Arc<Client>, mut doing: watch::Receiver<Option<String>>) {
    for serial in 1.. {
        let Ok(message) = doing.wait_for(Option::is_some).await.map(|doing| doing.clone()) else { return };
        let token = lsp::ProgressToken::String(format!("pillion/{serial}"));
        if client
            .request::<WorkDoneProgressCreate>(lsp::WorkDoneProgressCreateParams { token: token.clone() })
            .await
            .is_err()
        {
            return;
        }
        let send = |progress| {
            let value = lsp::ProgressParamsValue::WorkDone(progress);
            client.notify::<notification::Progress>(lsp::ProgressParams { token: token.clone(), value });
        };
        let (title, cancellable) = ("Pillion".to_owned(), Some(true));
        send(WorkDoneProgress::Begin(lsp::WorkDoneProgressBegin {
            title,
            cancellable,
            message,
            percentage: None,
        }));
        while doing.changed().await.is_ok()
            && let message @ Some(_) = doing.borrow_and_update().clone()
        {
            send(WorkDoneProgress::Report(lsp::WorkDoneProgressReport {
                cancellable,
                message,
                percentage: None,
            }));
        }
        send(WorkDoneProgress::End(lsp::WorkDoneProgressEnd::default()));
    }
}
