//! Passes a question about a symbol to a plugin, which asks the editor's other language servers.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::future::BoxFuture;
use pillion_protocol::wire::{self, methods};
use pillion_text::{Columns, Span, plain_text};
use pillion_workspace::{
    SymbolAnswer, SymbolAnswers, SymbolPlace, SymbolQuestion, SymbolRequest, SymbolTopic, off_thread, resolve,
};

use super::names::Names;
use crate::api::send;
use crate::lsp::capabilities::columns_named;
use crate::lsp::client::Client;
use crate::rpc::Peer;
use crate::{file_uri, ranges};

/// Tells the plugin to stop if it is dropped before the answer has come.
struct OpenRequest {
    peer: Peer,
    id: u32,
    is_answered: bool,
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        if !self.is_answered {
            send::notification::<methods::CancelSymbols>(
                &self.peer,
                wire::CancelSymbolsParams { id: self.id },
            );
        }
    }
}

pub(super) fn ask(
    client: &Client,
    names: &Names,
    request: SymbolRequest,
) -> BoxFuture<'static, SymbolAnswers> {
    static NEXT_ID: AtomicU32 = AtomicU32::new(1);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let uri = |path: &Path| names.uri(path).map(|uri| uri.as_str().to_owned()).unwrap_or_default();
    let question = match request.question {
        SymbolQuestion::Search(query) => wire::SymbolQuestion::Search { query },
        SymbolQuestion::At { path, text, offset, topic } => {
            let uri = uri(&path);
            let position = ranges::to_wire(client.range(&text, Span::at(offset))).start;
            match topic {
                SymbolTopic::Definition => wire::SymbolQuestion::Definition { uri, position },
                SymbolTopic::References => wire::SymbolQuestion::References { uri, position },
                SymbolTopic::Hover => wire::SymbolQuestion::Hover { uri, position },
                SymbolTopic::Rename(new_name) => wire::SymbolQuestion::Rename { uri, position, new_name },
            }
        }
    };
    let closed = request.closed.iter();
    let closed =
        closed.map(|(path, text)| wire::ClosedFile { uri: uri(path), text: text.to_string() }).collect();
    let (_, result) =
        send::request::<methods::Symbols>(&client.peer, wire::SymbolsParams { id, question, closed });
    let open = OpenRequest { peer: client.peer.clone(), id, is_answered: false };
    let agreed = client.capabilities.columns;
    Box::pin(async move {
        let mut open = open;
        let result = result.await;
        open.is_answered = true;
        match result {
            Ok(wire::SymbolsResult { answers, is_busy }) => {
                // Resolving the paths reads the disk.
                let read = move || answers.into_iter().map(|answer| read_answer(answer, agreed)).collect();
                SymbolAnswers { answers: off_thread(read).await, is_busy: is_busy == Some(true) }
            }
            Err(error) => {
                let answer = SymbolAnswer { error: Some(error.message), ..SymbolAnswer::default() };
                SymbolAnswers { answers: vec![answer], is_busy: false }
            }
        }
    })
}

fn read_answer(answer: wire::SymbolAnswer, agreed: Columns) -> SymbolAnswer {
    let columns = answer.position_encoding.as_deref().and_then(columns_named).unwrap_or(agreed);
    let all = answer.places.unwrap_or_default();
    let count = all.len();
    let local = |place: wire::SymbolPlace| {
        let range = ranges::from_wire(place.range);
        Some(SymbolPlace {
            path: resolve(&file_uri::to_path(&place.uri)?),
            start: ranges::position(range.start),
            end: ranges::position(range.end),
            columns,
            text: place.text.unwrap_or_default(),
        })
    };
    let places: Vec<_> = all.into_iter().filter_map(local).collect();
    SymbolAnswer {
        foreign_places: count - places.len(),
        places,
        text: plain_text(answer.text.unwrap_or_default().trim()),
        changes_files: answer.changes_files == Some(true),
        error: answer.error,
    }
}
