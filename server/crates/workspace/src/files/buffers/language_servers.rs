//! Questions to the language servers that an editor runs beside Pillion.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_text::Rope;

use super::documents::Buffers;
use super::editor::{ClientId, Editor};
use super::editors::Editors;
use super::symbols::{SymbolAnswers, SymbolRequest};
use crate::blocking::off_thread;

/// The language servers of one editor. They see that editor's buffers over the disk, and no proposals.
#[derive(Clone)]
pub struct LanguageServers {
    editors: Arc<Editors>,
    client: ClientId,
    editor: Arc<dyn Editor>,
}

impl LanguageServers {
    /// Those of each editor that passes questions on, starting with the editor that the session works for.
    pub fn of_each_editor(buffers: &Buffers) -> Vec<Self> {
        let editors = buffers.editors();
        let mut all = editors.all();
        all.retain(|(_, editor)| editor.has_language_servers());
        all.sort_by_key(|(client, _)| (*client != buffers.client(), *client));
        all.into_iter().map(|(client, editor)| Self { editors: editors.clone(), client, editor }).collect()
    }

    /// The text of a file as these servers should have it. `None` if there is no such text file.
    pub async fn text(&self, path: &Path) -> Option<Rope> {
        if let Some(text) = self.buffer_text(path) {
            return Some(text);
        }
        let encodings = self.editors.encodings.clone();
        let path = path.to_owned();
        off_thread(move || Some(Rope::from_str(&encodings.read_text(&path).ok()??))).await
    }

    pub fn is_open(&self, path: &Path) -> bool {
        self.buffer_text(path).is_some()
    }

    /// Dropping the future cancels the request.
    pub fn ask(&self, request: SymbolRequest) -> BoxFuture<'static, SymbolAnswers> {
        self.editor.ask_language_servers(request)
    }

    fn buffer_text(&self, path: &Path) -> Option<Rope> {
        let open = self.editors.open.lock();
        open.get(path)?.iter().find(|buffer| buffer.owner == self.client).map(|buffer| buffer.text.clone())
    }
}
