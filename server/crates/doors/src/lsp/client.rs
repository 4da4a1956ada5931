//! The editor: what it can do, worked out once, and the messages that it is sent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_text::{Columns, Edit, Rope, Span, one_line};
use pillion_workspace::{Editor, EditorReply, SaveReply};
use tower_lsp_server::ls_types::notification::{Notification, ShowMessage};
use tower_lsp_server::ls_types::request::{ApplyWorkspaceEdit, Request, ShowDocument};
use tower_lsp_server::ls_types::{self as lsp, MessageType, PositionEncodingKind, Uri};

use super::quirks::neovim;
use super::uris;
use crate::ranges::{range, span};
use crate::rpc::{self, Peer};

const MESSAGE_WIDTH: usize = 200;

pub struct Client {
    pub peer: Peer,
    pub columns: Columns,
    pub is_plugin: bool,
    pub shows_progress: bool,
    pub refreshes_lenses: bool,
    pub is_neovim: bool,
    documents: Mutex<Documents>,
}

/// Each open document with the editor's own name for it.
#[derive(Default)]
struct Documents {
    uris: HashMap<PathBuf, Uri>,
    paths: HashMap<String, PathBuf>,
}

impl Client {
    pub fn new(peer: Peer, params: &lsp::InitializeParams) -> Self {
        let capabilities = &params.capabilities;
        let offered =
            capabilities.general.iter().flat_map(|general| general.position_encodings.iter().flatten());
        let mut known = offered.flat_map(|kind| ENCODINGS.into_iter().filter(move |(name, _)| name == kind));
        Self {
            peer,
            columns: known.next().map(|(_, columns)| columns).unwrap_or_default(),
            is_plugin: capabilities.experimental.as_ref().is_some_and(|extra| extra["pillion"].is_object()),
            shows_progress: capabilities
                .window
                .as_ref()
                .is_some_and(|window| window.work_done_progress == Some(true)),
            refreshes_lenses: (capabilities
                .workspace
                .as_ref()
                .and_then(|workspace| workspace.code_lens.as_ref()))
            .is_some_and(|lenses| lenses.refresh_support == Some(true)),
            is_neovim: params.client_info.as_ref().is_some_and(|client| client.name == "Neovim"),
            documents: Mutex::default(),
        }
    }

    /// The plugin refuses a stale edit, and fits a message to the screen itself.
    fn is_stock_neovim(&self) -> bool {
        self.is_neovim && !self.is_plugin
    }

    pub fn encoding(&self) -> Option<PositionEncodingKind> {
        ENCODINGS.into_iter().find(|(_, columns)| *columns == self.columns).map(|(name, _)| name)
    }

    /// If one file is open under two names, through a link, only the first is followed.
    pub fn opened(&self, uri: Uri) -> Option<PathBuf> {
        let path = pillion_workspace::resolve(&uris::to_path(&uri)?);
        let mut documents = self.documents.lock();
        if *documents.uris.entry(path.clone()).or_insert(uri.clone()) != uri {
            return None;
        }
        documents.paths.insert(uri.as_str().to_owned(), path.clone());
        Some(path)
    }

    pub fn closed(&self, uri: &Uri) -> Option<PathBuf> {
        let mut documents = self.documents.lock();
        documents.paths.remove(uri.as_str()).inspect(|path| drop(documents.uris.remove(path)))
    }

    /// The path of an open document.
    pub fn path(&self, uri: &Uri) -> Option<PathBuf> {
        self.documents.lock().paths.get(uri.as_str()).cloned()
    }

    pub fn open_documents(&self) -> Vec<(PathBuf, Uri)> {
        self.documents.lock().uris.clone().into_iter().collect()
    }

    pub fn uri(&self, path: &Path) -> Option<Uri> {
        self.documents.lock().uris.get(path).cloned().or_else(|| uris::from_path(path))
    }

    pub fn range(&self, text: &Rope, span: Span) -> lsp::Range {
        range(text, span, self.columns)
    }

    /// Clamped to the text.
    pub fn span(&self, text: &Rope, range: lsp::Range) -> Span {
        span(text, range, self.columns)
    }

    pub fn notify<N: Notification>(&self, params: N::Params) {
        self.peer.notify(N::METHOD, params);
    }

    pub fn request<R: Request>(
        &self,
        params: R::Params,
    ) -> impl Future<Output = Result<R::Result, rpc::Error>> + Send + use<R> {
        self.peer.request(R::METHOD, params).1
    }

    /// Short enough not to get in the way of typing.
    pub fn tell(&self, text: &str) {
        self.show(
            MessageType::INFO,
            one_line(text, if self.is_stock_neovim() { neovim::MESSAGE_WIDTH } else { MESSAGE_WIDTH }),
        );
    }

    /// In full, since it names the cure.
    pub fn error(&self, text: &str) {
        self.show(MessageType::ERROR, one_line(text, 1000));
    }

    /// In full, for an answer that the user has just asked for.
    pub fn answer(&self, text: &str) {
        self.show(MessageType::INFO, pillion_text::plain_text(text));
    }

    fn show(&self, typ: MessageType, message: String) {
        self.notify::<ShowMessage>(lsp::ShowMessageParams { typ, message });
    }

    /// Only ever in direct answer to the user, since it moves their cursor. Helix does this without
    /// saying that it can, so it is always tried.
    pub async fn show_document(&self, path: &Path, line: usize) {
        let Some(uri) = self.uri(path) else { return };
        let at = lsp::Position::new(line as u32, 0);
        let params = lsp::ShowDocumentParams {
            uri,
            external: None,
            take_focus: Some(true),
            selection: Some(lsp::Range::new(at, at)),
        };
        if !self.request::<ShowDocument>(params).await.is_ok_and(|result| result.success) {
            self.answer(&format!("Open {}", path.display()));
        }
    }
}

const ENCODINGS: [(PositionEncodingKind, Columns); 3] = [
    (PositionEncodingKind::UTF8, Columns::Utf8),
    (PositionEncodingKind::UTF16, Columns::Utf16),
    (PositionEncodingKind::UTF32, Columns::Utf32),
];

impl Editor for Client {
    /// One document a request: Neovim checks the version of only the first.
    fn apply(
        &self,
        path: &Path,
        version: i32,
        text: &Rope,
        batch: &[Edit],
    ) -> BoxFuture<'static, EditorReply> {
        let Some(uri) = self.uri(path) else {
            return Box::pin(async { EditorReply::Refused("it has no URI".to_owned()) });
        };
        let version = if self.is_neovim { neovim::guarded(version) } else { version };
        let edits = batch.iter().map(|edit| {
            let edit = if self.is_neovim { neovim::without_final_newline(text, edit) } else { edit.clone() };
            lsp::OneOf::Left(lsp::TextEdit::new(self.range(text, edit.span), edit.text))
        });
        let document = lsp::TextDocumentEdit {
            text_document: lsp::OptionalVersionedTextDocumentIdentifier::new(uri, version),
            edits: edits.collect(),
        };
        let edit = lsp::WorkspaceEdit {
            document_changes: Some(lsp::DocumentChanges::Edits(vec![document])),
            ..Default::default()
        };
        // No label, which Neovim would print over the user's command line.
        let answer = self.request::<ApplyWorkspaceEdit>(lsp::ApplyWorkspaceEditParams { label: None, edit });
        let applied =
            if self.is_stock_neovim() { EditorReply::AppliedUnlessStale } else { EditorReply::Applied };
        Box::pin(async move {
            match answer.await {
                Ok(response) if response.applied => applied,
                Ok(response) => {
                    EditorReply::Refused(response.failure_reason.unwrap_or("it gave no reason".to_owned()))
                }
                Err(error) => EditorReply::Refused(error.message),
            }
        })
    }

    fn save(&self, path: &Path, version: i32, may_format: bool) -> Option<BoxFuture<'static, SaveReply>> {
        #[derive(serde::Deserialize)]
        struct Answer {
            saved: bool,
            formatted: Option<Versions>,
        }
        #[derive(serde::Deserialize)]
        struct Versions {
            from: i32,
            to: i32,
        }
        let uri = self.uri(path).filter(|_| self.is_plugin)?;
        let params = serde_json::json!({ "uri": uri, "version": version, "format": may_format });
        let (_, answer) = self.peer.request::<_, Option<Answer>>("_pillion/save", params);
        Some(Box::pin(async {
            match answer.await {
                Ok(None) => SaveReply::Saved(None),
                Ok(Some(Answer { saved: true, formatted })) => {
                    SaveReply::Saved(formatted.map(|Versions { from, to }| (from, to)))
                }
                Ok(Some(_)) => SaveReply::Failed("it was not saved".to_owned()),
                Err(error) => SaveReply::Failed(error.message),
            }
        }))
    }

    fn merged(&self, path: &Path, disk_text: &str) {
        if let Some(uri) = self.uri(path).filter(|_| self.is_plugin) {
            self.peer.notify("_pillion/merged", serde_json::json!({ "uri": uri, "text": disk_text }));
        }
    }

    fn warn(&self, text: &str) {
        self.show(MessageType::WARNING, one_line(text, 1000));
    }
}
