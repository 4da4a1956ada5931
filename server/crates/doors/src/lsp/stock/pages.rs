//! Shows the pages other than the chat. Editors do not reload a file by themselves, so an open page is kept
//! current through edits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pillion_protocol::Event;
use pillion_text::{line_edits, to_lf};
use tokio::sync::Notify;

use super::error::Error;
use super::pace::pause_after;
use crate::lsp::sync::Documents;
use crate::page_files::{self, PageFolder};

const PACE: Duration = Duration::from_millis(150);

/// Gives a page's current text.
type Render = Arc<dyn Fn() -> String + Send + Sync>;

/// Where the cursor is put as a page opens.
pub enum Cursor {
    AtTop,
    AtEnd,
}

pub struct Pages {
    documents: Documents,
    folder: Arc<PageFolder>,
    shown: Mutex<HashMap<PathBuf, Render>>,
    /// Wakes `keep_current`.
    changed: Notify,
}

impl Pages {
    pub fn new(documents: &Documents, folder: &Arc<PageFolder>) -> Self {
        Self {
            documents: documents.clone(),
            folder: folder.clone(),
            shown: Mutex::default(),
            changed: Notify::new(),
        }
    }

    /// Opens a page, and keeps it as `render` has it.
    pub async fn show(
        &self,
        name: &str,
        cursor: Cursor,
        render: impl Fn() -> String + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let path = self.folder.claim().await?.join(name);
        let text = render();
        let line = match cursor {
            Cursor::AtTop => 0,
            Cursor::AtEnd => text.lines().count().saturating_sub(1),
        };
        self.shown.lock().insert(path.clone(), Arc::new(render));
        if !self.update_buffer(&path, &text).await {
            page_files::write(&path, text).await?;
        }
        self.documents.show(&path, line).await;
        Ok(())
    }

    /// Has the open pages drawn again soon.
    pub fn refresh(&self) {
        self.changed.notify_one();
    }

    pub fn event(&self, event: &Event) {
        if !matches!(event, Event::Text(_) | Event::Reasoning(_)) {
            self.refresh();
        }
    }

    pub fn document_closing(&self, path: &Path) {
        // A task's page would otherwise keep the task's output in memory for good.
        if page_files::is_task_page(path) {
            self.shown.lock().remove(path);
        }
    }

    /// Redraws the open pages after each `refresh`, for as long as the server runs.
    pub async fn keep_current(self: Arc<Self>) {
        loop {
            self.changed.notified().await;
            let pages = self.shown.lock().clone();
            for (path, render) in pages.iter().filter(|(path, _)| self.documents.can_edit(path)) {
                let began = Instant::now();
                self.update_buffer(path, &render()).await;
                pause_after(began).await;
                tokio::time::sleep(PACE).await;
            }
        }
    }

    /// Returns false if the page has no buffer that can be edited.
    async fn update_buffer(&self, path: &Path, text: &str) -> bool {
        let text = to_lf(text);
        let updated = self.documents.edit(path, |shown| line_edits(&shown.to_string(), &text)).await;
        updated.inspect_err(|error| tracing::warn!(%error, "cannot update a page")).unwrap_or(true)
    }
}
