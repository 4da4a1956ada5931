//! Asks the editor to change or save a document, on behalf of the workspace.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_protocol::wire::{MergedParams, SaveParams, SaveResult, methods};
use pillion_text::{Edit, Rope};
use pillion_workspace::{Editor, EditorReply, SaveReply, SymbolAnswers, SymbolRequest};
use tower_lsp_server::ls_types::request::ApplyWorkspaceEdit;
use tower_lsp_server::ls_types::{self as lsp, Uri};

use super::names::Names;
use super::symbols;
use crate::api::send;
use crate::lsp::client::Client;
use crate::lsp::quirks::neovim;

pub struct EditSender {
    pub client: Client,
    pub names: Arc<Names>,
}

impl EditSender {
    fn text_edit(&self, text: &Rope, edit: &Edit) -> lsp::TextEdit {
        let hides_final_newline = self.client.capabilities.quirks.hides_final_newline;
        let edit = if hides_final_newline { neovim::without_final_newline(text, edit) } else { edit.clone() };
        lsp::TextEdit::new(self.client.range(text, edit.span), edit.text)
    }

    /// It holds only one document, since Neovim checks the version of only the first.
    fn workspace_edit(&self, uri: Uri, version: i32, edits: Vec<lsp::TextEdit>) -> lsp::WorkspaceEdit {
        let capabilities = &self.client.capabilities;
        if !capabilities.takes_versioned_edits {
            // With no version the editor cannot refuse a stale edit. The workspace sees in the editor's own
            // changes whether typing came first, and then undoes the edit and sends it anew.
            return lsp::WorkspaceEdit::new(HashMap::from([(uri, edits)]));
        }
        let version = if capabilities.quirks.skips_check_of_version_zero {
            neovim::checked_version(version)
        } else {
            version
        };
        let document = lsp::TextDocumentEdit {
            text_document: lsp::OptionalVersionedTextDocumentIdentifier::new(uri, version),
            edits: edits.into_iter().map(lsp::OneOf::Left).collect(),
        };
        lsp::WorkspaceEdit {
            document_changes: Some(lsp::DocumentChanges::Edits(vec![document])),
            ..Default::default()
        }
    }

    /// `None` unless the editor has a plugin.
    fn uri_for_plugin(&self, path: &Path) -> Option<String> {
        let uri = self.names.uri(path).filter(|_| self.client.capabilities.is_plugin)?;
        Some(uri.as_str().to_owned())
    }
}

impl Editor for EditSender {
    fn takes_edits(&self) -> bool {
        self.client.capabilities.applies_edits
    }

    fn apply(
        &self,
        path: &Path,
        version: i32,
        text: &Rope,
        batch: &[Edit],
    ) -> BoxFuture<'static, EditorReply> {
        let Some(uri) = self.names.uri(path) else {
            return Box::pin(async { EditorReply::Refused("it has no URI".to_owned()) });
        };
        let edit =
            self.workspace_edit(uri, version, batch.iter().map(|edit| self.text_edit(text, edit)).collect());
        // It has no label, which Neovim would print over the user's command line.
        let answer =
            self.client.request::<ApplyWorkspaceEdit>(lsp::ApplyWorkspaceEditParams { label: None, edit });
        let confirms_stale_edits = self.client.capabilities.quirks.confirms_stale_edits;
        Box::pin(async move {
            match answer.await {
                Ok(response) if response.applied && confirms_stale_edits => EditorReply::AppliedUnlessStale,
                Ok(response) if response.applied => EditorReply::Applied,
                Ok(response) => {
                    EditorReply::Refused(response.failure_reason.unwrap_or("it gave no reason".to_owned()))
                }
                Err(error) => EditorReply::Refused(error.message),
            }
        })
    }

    fn save(&self, path: &Path, version: i32, may_format: bool) -> Option<BoxFuture<'static, SaveReply>> {
        let params = SaveParams { uri: self.uri_for_plugin(path)?, version, format: may_format };
        let (_, answer) = send::request::<methods::Save>(&self.client.peer, params);
        Some(Box::pin(async {
            match answer.await {
                Ok(None) => SaveReply::Saved(None),
                Ok(Some(SaveResult { saved: true, formatted })) => {
                    SaveReply::Saved(formatted.map(|versions| (versions.from, versions.to)))
                }
                Ok(Some(_)) => SaveReply::Failed("it was not saved".to_owned()),
                Err(error) => SaveReply::Failed(error.message),
            }
        }))
    }

    fn merged(&self, path: &Path, disk_text: &str) {
        if let Some(uri) = self.uri_for_plugin(path) {
            let params = MergedParams { uri, text: disk_text.to_owned() };
            send::notification::<methods::Merged>(&self.client.peer, params);
        }
    }

    fn respelled(&self, from: &Path, to: &Path) {
        self.names.respell(from, to);
    }

    fn warn(&self, message: &str) {
        self.client.warn(message);
    }

    fn has_language_servers(&self) -> bool {
        self.client.capabilities.answers_symbols
    }

    fn ask_language_servers(&self, request: SymbolRequest) -> BoxFuture<'static, SymbolAnswers> {
        symbols::ask(&self.client, &self.names, request)
    }
}
