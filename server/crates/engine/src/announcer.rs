//! Tells a file, a webhook and the desktop of turns, as `[notify]` asks. None of them holds a turn up.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_config::Notify;
use pillion_process::system::{desktop, private};
use pillion_text::one_line;
use pillion_workspace::{expand_home, path_outside};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::{Session, TurnStatus, web};

const TIME_LIMIT: Duration = Duration::from_secs(2);

/// The last delivery, which first waits for the one before it.
#[derive(Default)]
pub(crate) struct Deliveries(Mutex<Option<JoinHandle<()>>>);

impl Deliveries {
    pub async fn done(&self) {
        let last = self.0.lock().take();
        futures_util::future::OptionFuture::from(last).await;
    }

    fn add(&self, delivery: impl Future<Output = ()> + Send + 'static) {
        let mut last = self.0.lock();
        let before = futures_util::future::OptionFuture::from(last.take());
        *last = Some(tokio::spawn(async move {
            before.await;
            delivery.await;
        }));
    }
}

impl Session {
    pub(crate) fn announce_start(self: &Arc<Self>, turn: u32) {
        self.announce(json!({ "event": "turn_start", "turn": turn }));
    }

    pub(crate) fn announce_end(self: &Arc<Self>, turn: u32, status: TurnStatus) {
        let cost = self.meter().turn.cost_usd().filter(|_| status != TurnStatus::Interrupted);
        self.announce(json!({ "event": "turn_end", "turn": turn, "status": status, "cost_usd": cost }));
        // The user knows of these, or is about to see the next.
        if ![TurnStatus::Cancelled, TurnStatus::Interrupted].contains(&status) && self.queued().is_empty() {
            self.tell_desktop(
                if status == TurnStatus::Done { "Pillion is done" } else { "Pillion has stopped" },
                &self.title(),
            );
        }
    }

    pub(crate) fn tell_desktop(self: &Arc<Self>, heading: &'static str, text: &str) {
        if !self.settings().notify.desktop || self.depth() > 0 {
            return;
        }
        let notice = desktop::notice(heading, &one_line(text, 200), &self.settings().key_variables());
        let mut notice = tokio::process::Command::from(notice);
        notice.env("PATH", path_outside(self.workspace().root())).kill_on_drop(true);
        self.deliver("notify.desktop", async move {
            let status = notice.status().await.map_err(|error| format!("cannot run notify-send: {error}"))?;
            status.success().then_some(()).ok_or(format!("notify-send ended with {status}"))
        });
    }

    /// It holds nothing that was said, since it may leave the machine.
    fn announce(self: &Arc<Self>, mut event: Value) {
        let settings = self.settings();
        let Notify { file, webhook, .. } = &settings.notify;
        if self.depth() > 0 || file.is_none() && webhook.is_none() {
            return;
        }
        (event["version"], event["time"]) = (json!(1), json!(jiff::Timestamp::now().to_string()));
        (event["session_id"], event["workspace"]) =
            (json!(self.id()), json!(self.workspace().root().to_string_lossy()));
        if let Some(file) = file.as_ref().map(|file| self.workspace().root().join(expand_home(file))) {
            let line = format!("{event}\n");
            // One write, so that the lines of several processes stay whole.
            let append = move || private::append_to(&file)?.write_all(line.as_bytes());
            self.deliver("notify.file", async move {
                tokio::task::spawn_blocking(append)
                    .await
                    .map_err(|error| error.to_string())?
                    .map_err(|error| error.to_string())
            });
        }
        if let Some(url) = webhook.clone() {
            self.deliver("notify.webhook", async move { Ok(web::post(&url, event.to_string()).await?) });
        }
    }

    fn deliver(
        self: &Arc<Self>,
        setting: &'static str,
        work: impl Future<Output = Result<(), String>> + Send + 'static,
    ) {
        let session = Arc::downgrade(self);
        self.engine.deliveries.add(async move {
            let outcome =
                tokio::time::timeout(TIME_LIMIT, work).await.unwrap_or(Err("it took too long".to_owned()));
            if let Some((why, session)) = outcome.err().zip(session.upgrade()) {
                session.warn_once(format!("`{setting}` failed: {why}."));
            }
        });
    }
}
