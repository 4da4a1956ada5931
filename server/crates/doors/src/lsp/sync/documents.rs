//! The editor's open documents. Each notification is applied at once, and none waits for anything.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::Hub;
use pillion_text::{Edit, Rope};
use pillion_workspace::{Buffers, Change};
use tower_lsp_server::ls_types::request::ShowDocument;
use tower_lsp_server::ls_types::{self as lsp, Uri};

use super::edits::EditSender;
use super::names::Names;
use crate::lsp::client::Client;
use crate::ranges::position;

/// Clones share the documents.
#[derive(Clone)]
pub struct Documents {
    client: Client,
    names: Arc<Names>,
    buffers: Arc<Buffers>,
}

impl Documents {
    pub fn new(client: Client, hub: &Hub) -> Self {
        let names = Arc::new(Names::default());
        let editor = EditSender { client: client.clone(), names: names.clone() };
        Self { client, names, buffers: Buffers::connect(hub.editors.clone(), hub.id, Some(Arc::new(editor))) }
    }

    pub fn buffers(&self) -> &Arc<Buffers> {
        &self.buffers
    }

    /// The path of an open document.
    pub fn path(&self, uri: &Uri) -> Option<PathBuf> {
        self.names.path(uri)
    }

    /// The editor's own URI for an open file, and the usual one for any other.
    pub fn uri(&self, path: &Path) -> Option<Uri> {
        self.names.uri(path)
    }

    pub fn all(&self) -> Vec<(PathBuf, Uri)> {
        self.names.all()
    }

    /// The text of an open document.
    pub fn text(&self, path: &Path) -> Option<Rope> {
        self.buffers.text(path)
    }

    /// Returns the document's path, or `None` if it is not followed.
    pub fn open(&self, document: lsp::TextDocumentItem) -> Option<PathBuf> {
        let path = self.names.add(document.uri)?;
        self.buffers.open(path.clone(), &document.text, document.version);
        Some(path)
    }

    pub fn change(&self, path: &Path, version: i32, changes: Vec<lsp::TextDocumentContentChangeEvent>) {
        if !self.buffers.change(path, version, read_changes(changes), self.client.capabilities.columns) {
            self.ask_to_reopen(path);
        }
    }

    /// `text` is what the editor says that it has saved.
    pub fn save(&self, path: &Path, text: Option<String>) {
        self.buffers.save(path, text.as_deref());
        if let Some(text) = text.filter(|_| self.client.capabilities.quirks.saves_in_foreground) {
            self.buffers.heal(path, text);
        }
    }

    pub fn close(&self, path: &Path) {
        self.names.remove(path);
        self.buffers.close(path);
    }

    /// A change could not be read. This distrusts the documents whose URIs are in the message's JSON, or all of
    /// them if none is.
    pub fn lose_change(&self, message: &str) {
        let open = self.all();
        let is_named = |uri: &Uri| message.contains(&format!("{}\"", uri.as_str()));
        let any_named = open.iter().any(|(_, uri)| is_named(uri));
        for (path, _) in open.iter().filter(|(_, uri)| !any_named || is_named(uri)) {
            self.buffers.distrust(path);
            self.ask_to_reopen(path);
        }
    }

    /// Whether the document is open in an editor that takes edits.
    pub fn can_edit(&self, path: &Path) -> bool {
        self.client.capabilities.applies_edits && self.text(path).is_some()
    }

    /// Changes a document. `plan` gives the edits for its current text, and is asked again whenever typing gets
    /// there first. Returns false, and does nothing, unless `can_edit`.
    pub async fn edit(
        &self,
        path: &Path,
        plan: impl FnMut(&Rope) -> Vec<Edit>,
    ) -> Result<bool, pillion_workspace::Error> {
        Ok(self.can_edit(path) && self.buffers.edit(path, plan).await?)
    }

    /// Opens a file at a line, or failing that names it. This moves the user's cursor, so call it only in direct
    /// answer to them. Helix can do it without saying so, which is why it is always tried.
    pub async fn show(&self, path: &Path, line: usize) {
        let Some(uri) = self.uri(path) else { return };
        let at = lsp::Position::new(line as u32, 0);
        let selection = Some(lsp::Range::new(at, at));
        let params = lsp::ShowDocumentParams { uri, external: None, take_focus: Some(true), selection };
        if !self.client.request::<ShowDocument>(params).await.is_ok_and(|result| result.success) {
            self.client.answer(&format!("Open {}", path.display()));
        }
    }

    fn ask_to_reopen(&self, path: &Path) {
        let name = path.file_name().unwrap_or_default().display();
        self.client.tell(&format!("Reopen {name}: lost track of its text."));
    }
}

pub fn read_changes(changes: Vec<lsp::TextDocumentContentChangeEvent>) -> Vec<Change> {
    let convert = |change: lsp::TextDocumentContentChangeEvent| Change {
        range: change.range.map(|range| (position(range.start), position(range.end))),
        text: change.text,
    };
    changes.into_iter().map(convert).collect()
}
