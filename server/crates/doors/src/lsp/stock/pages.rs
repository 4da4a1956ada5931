//! Files that Pillion writes for the user to look at. Editors do not reload a file by themselves, so
//! an open page is kept current through edits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pillion_engine::Engine;
use pillion_engine::past::Lease;
use pillion_process::system::private;
use pillion_text::{line_edits, stable_hash, to_lf};
use tokio::sync::Notify;

use super::chat;
use crate::lsp::LspDoor;
use crate::lsp::pause_after;

const PACE: Duration = Duration::from_millis(150);

type Render = Arc<dyn Fn(&LspDoor) -> String + Send + Sync>;

pub struct Pages {
    engine: Arc<Engine>,
    parent: PathBuf,
    /// Of this workspace's folder, the same in every run, so that an unsent draft is found again.
    name: String,
    claim: OnceLock<(PathBuf, Lease)>,
    shown: Mutex<HashMap<PathBuf, Render>>,
    pub changed: Arc<Notify>,
}

fn is_of_a_task(page: &Path) -> bool {
    page.file_name().is_some_and(|name| name.to_string_lossy().starts_with("task-"))
}

pub(in crate::lsp) fn folder_name(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    format!("{}-{}", &plain[..plain.len().min(32)], &stable_hash(root.as_os_str().as_encoded_bytes())[8..])
}

impl Pages {
    pub fn new(engine: Arc<Engine>, parent: PathBuf, root: &Path) -> Self {
        let name = folder_name(root);
        Self {
            engine,
            parent,
            name,
            claim: OnceLock::new(),
            shown: Mutex::default(),
            changed: Arc::default(),
        }
    }

    /// This process's folder of pages. A second editor on the same workspace gets another.
    pub fn claim(&self) -> Result<&Path, String> {
        for serial in 1.. {
            if let Some(folder) = self.claimed() {
                return Ok(folder);
            }
            let name = if serial == 1 { self.name.clone() } else { format!("{}-{serial}", self.name) };
            let Some(lease) =
                self.engine.lease(&format!("pages-{name}")).map_err(|error| error.to_string())?
            else {
                continue;
            };
            let folder = self.parent.join(name);
            private::create_folder(&folder)
                .map_err(|error| format!("Cannot create {}: {error}.", folder.display()))?;
            let left_over = std::fs::read_dir(&folder).into_iter().flatten().flatten();
            for page in left_over.filter(|page| is_of_a_task(&page.path())) {
                let _ = std::fs::remove_file(page.path());
            }
            let _ = self.claim.set((folder, lease));
        }
        unreachable!("some number is free")
    }

    pub fn claimed(&self) -> Option<&Path> {
        self.claim.get().map(|(folder, _)| folder.as_path())
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.parent)
    }
}

/// All of it or none, since the chat's file may hold the only copy of a draft.
pub fn write(path: &Path, text: &str) -> Result<(), String> {
    private::replace(path, text.as_bytes())
        .map_err(|error| format!("Cannot write {}: {error}.", path.display()))
}

impl LspDoor {
    /// Opens a page, at its top or its end, and keeps it as `render` has it.
    pub(in crate::lsp) async fn show_page(
        &self,
        name: &str,
        at_end: bool,
        render: Render,
    ) -> Result<(), String> {
        let (path, text) = (self.pages.claim()?.join(name), render(self));
        self.pages.shown.lock().insert(path.clone(), render);
        if !self.update_page(&path, &text).await {
            write(&path, &text)?;
        }
        self.client
            .show_document(&path, if at_end { text.lines().count().saturating_sub(1) } else { 0 })
            .await;
        Ok(())
    }

    pub(in crate::lsp) fn page_opened(&self, path: &Path) {
        // The editor may bring the chat back by itself, from its last run.
        if self.pages.holds(path)
            && path.ends_with(chat::FILE_NAME)
            && self.pages.claim().is_ok()
            && self.is_chat(path)
        {
            self.chat.reset();
        }
        self.pages.changed.notify_one();
    }

    pub(in crate::lsp) fn page_closing(&self, path: &Path) {
        if let Some(text) = self.buffers.text(path).filter(|_| self.is_chat(path)) {
            self.chat.closing(&text);
        }
        // It would keep the task's output for good.
        if is_of_a_task(path) {
            self.pages.shown.lock().remove(path);
        }
    }

    /// Runs for as long as the server does.
    pub(in crate::lsp) async fn keep_pages_current(self: Arc<Self>) {
        loop {
            self.pages.changed.notified().await;
            let pages = self.pages.shown.lock().clone();
            for (path, render) in pages.iter().filter(|(path, _)| self.buffers.text(path).is_some()) {
                let began = Instant::now();
                self.update_page(path, &render(&self)).await;
                pause_after(began).await;
                tokio::time::sleep(PACE).await;
            }
        }
    }

    /// Returns whether the page is open.
    async fn update_page(&self, path: &Path, text: &str) -> bool {
        let text = to_lf(text);
        let updated = self.buffers.edit(path, |shown| line_edits(&shown.to_string(), &text)).await;
        updated.inspect_err(|error| tracing::warn!(%error, "cannot update a page")).unwrap_or(true)
    }
}
