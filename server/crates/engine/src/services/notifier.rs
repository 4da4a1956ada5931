//! Tells a file, a webhook and the desktop of turns, as `[notify]` asks. None of them holds a turn up.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use pillion_config::Config;
use pillion_process::system::{desktop, private};
use pillion_store::record::TurnStatus;
use pillion_text::one_line;
use pillion_workspace::expand_home;
use pillion_workspace::off_thread;
use serde::Serialize;
use tokio::task::JoinHandle;

use crate::services::web;

const TIME_LIMIT: Duration = Duration::from_secs(2);

/// What is announced of a turn. It holds nothing that was said, since it may leave the machine.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum TurnNews {
    TurnStart { turn: u32 },
    TurnEnd { turn: u32, status: TurnStatus, cost_usd: Option<f64> },
}

#[derive(Serialize)]
struct Announcement<'a> {
    #[serde(flatten)]
    news: TurnNews,
    version: u32,
    time: String,
    session_id: &'a str,
    workspace: &'a str,
}

#[derive(Debug, thiserror::Error)]
enum DeliveryError {
    #[error("cannot run notify-send: {0}")]
    DesktopNotStarted(io::Error),
    #[error("notify-send ended with {0}")]
    DesktopFailed(ExitStatus),
    #[error(transparent)]
    File(io::Error),
    #[error(transparent)]
    Webhook(web::WebError),
    #[error("it took too long")]
    TimedOut,
}

/// Makes one delivery at a time, in order. Each method takes `warn`, which tells the user of a failure.
#[derive(Default)]
pub(crate) struct Notifier {
    /// The latest delivery, which first waits for the one before it.
    last: Mutex<Option<JoinHandle<()>>>,
}

impl Notifier {
    /// Waits for all deliveries so far.
    pub async fn done(&self) {
        let last = self.last.lock().take();
        OptionFuture::from(last).await;
    }

    pub fn tell_desktop(
        &self,
        config: &Config,
        heading: &'static str,
        text: &str,
        warn: impl FnOnce(String) + Send + 'static,
    ) {
        if !config.notify.desktop {
            return;
        }
        let notice = desktop::notice(heading, &one_line(text, 200), &config.environment_without_keys());
        let mut notice = tokio::process::Command::from(notice);
        notice.env("PATH", config.search_path_outside_project()).kill_on_drop(true);
        self.deliver("notify.desktop", warn, async move {
            let status = notice.status().await.map_err(DeliveryError::DesktopNotStarted)?;
            if status.success() { Ok(()) } else { Err(DeliveryError::DesktopFailed(status)) }
        });
    }

    /// Tells the file and the webhook.
    pub fn announce(
        &self,
        config: &Config,
        session_id: &str,
        news: TurnNews,
        warn: impl FnOnce(String) + Clone + Send + 'static,
    ) {
        if config.notify.file.is_none() && config.notify.webhook.is_none() {
            return;
        }
        let root: &Path = &config.workspace;
        let time = jiff::Timestamp::now().to_string();
        let announcement =
            Announcement { news, version: 1, time, session_id, workspace: &root.to_string_lossy() };
        let json = serde_json::to_string(&announcement).expect("plain data");
        if let Some(file) = &config.notify.file {
            let file = root.join(expand_home(file));
            let line = format!("{json}\n");
            // The line is one write, so that the lines of several processes stay whole.
            let append = move || private::append_to(&file)?.write_all(line.as_bytes());
            self.deliver("notify.file", warn.clone(), async {
                off_thread(append).await.map_err(DeliveryError::File)
            });
        }
        if let Some(url) = config.notify.webhook.clone() {
            self.deliver("notify.webhook", warn, async move {
                web::post(&url, json).await.map_err(DeliveryError::Webhook)
            });
        }
    }

    fn deliver(
        &self,
        setting: &'static str,
        warn: impl FnOnce(String) + Send + 'static,
        work: impl Future<Output = Result<(), DeliveryError>> + Send + 'static,
    ) {
        let mut last = self.last.lock();
        let before = OptionFuture::from(last.take());
        *last = Some(tokio::spawn(async move {
            before.await;
            let outcome = tokio::time::timeout(TIME_LIMIT, work).await;
            if let Err(error) = outcome.unwrap_or(Err(DeliveryError::TimedOut)) {
                warn(format!("`{setting}` failed: {error}."));
            }
        }));
    }
}
