//! What has passed between a stock editor and its host, as far as a new host needs it. Such an editor does not restart
//! its server, so the front brings the next host up to date, and clears away what the last one has left open.

use std::collections::{BTreeMap, BTreeSet};

use pillion_workspace::DocumentCopy;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tower_lsp_server::ls_types as lsp;

use crate::lsp::capabilities::Capabilities;
use crate::lsp::connection::HOST_STOPS;
use crate::lsp::initialize::Initialization;
use crate::lsp::life_cycle::LifeCycle;
use crate::lsp::stock::SHOWN_SESSION;
use crate::lsp::sync::read_changes;
use crate::rpc::{Call, Error, Incoming, Response};

/// The id of the requests that the front repeats for a new host. The editor has had their answers.
const REPEATED: &str = "pillion/repeated";

#[derive(Default)]
pub struct Memory {
    pub life_cycle: LifeCycle,
    /// The params of `initialize`, and what follows from them.
    initialization: Option<(Value, Capabilities)>,
    /// The open documents, by their URIs.
    documents: BTreeMap<String, DocumentCopy>,
    shown_session: Option<String>,
    of_host: OpenWithHost,
    /// The ids of an earlier host's requests that the editor has yet to answer. The next host uses the same ids.
    stale_requests: Vec<Value>,
}

#[derive(Default)]
struct OpenWithHost {
    editors_requests: Vec<Value>,
    hosts_requests: Vec<Value>,
    progress_tokens: Vec<Value>,
    /// The URIs that have diagnostics.
    diagnosed: BTreeSet<String>,
    has_stopped: bool,
}

/// The little that the front needs of a host's message. The rest is skipped, since each keystroke may bring hundreds
/// of diagnostics.
#[derive(Deserialize)]
struct FromHost {
    id: Option<Value>,
    method: Option<String>,
    params: Option<HostsParams>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct HostsParams {
    session_id: Option<String>,
    token: Value,
    value: Value,
    uri: String,
    diagnostics: Vec<IgnoredAny>,
}

fn remove_one(ids: &mut Vec<Value>, id: &Value) -> bool {
    ids.iter().position(|open| open == id).map(|index| ids.remove(index)).is_some()
}

fn notification(method: &str, params: &Value) -> Vec<u8> {
    serde_json::to_vec(&Call::new(None, method, params)).expect("plain data")
}

fn repeated_request(method: &str, params: &Value) -> Vec<u8> {
    json!({ "jsonrpc": "2.0", "id": REPEATED, "method": method, "params": params }).to_string().into_bytes()
}

impl Memory {
    pub fn is_plugin(&self) -> bool {
        self.initialization.as_ref().is_some_and(|(_, capabilities)| capabilities.is_plugin)
    }

    pub fn shown_session(&self) -> Option<String> {
        self.shown_session.clone()
    }

    pub fn host_has_stopped(&self) -> bool {
        self.of_host.has_stopped
    }

    /// Whether this is the editor's late answer to a host that is gone.
    pub fn answers_earlier_host(&mut self, body: &[u8]) -> bool {
        !self.stale_requests.is_empty()
            && matches!(Incoming::parse(body), Ok(Incoming::Response { id: Some(id), .. } | Incoming::Bare { id: Some(id) })
                if remove_one(&mut self.stale_requests, &id))
    }

    pub fn saw_from_editor(&mut self, body: &[u8]) {
        match Incoming::parse(body) {
            Ok(Incoming::Call { id, method, params }) => self.saw_call_from_editor(id, &method, params),
            Ok(Incoming::Response { id: Some(id), .. } | Incoming::Bare { id: Some(id) }) => {
                remove_one(&mut self.of_host.hosts_requests, &id);
            }
            Ok(_) => {}
            // It may have been a change to any document.
            Err(_) => self.documents.values_mut().for_each(DocumentCopy::distrust),
        }
    }

    fn saw_call_from_editor(&mut self, id: Option<Value>, method: &str, params: Value) {
        match method {
            "initialize" if self.initialization.is_none() && id.is_some() => {
                let capabilities = Initialization::read(&params).capabilities;
                self.initialization = Some((params.clone(), capabilities));
            }
            "shutdown" => self.life_cycle.got_shutdown |= self.initialization.is_some(),
            "exit" => self.life_cycle.got_exit = true,
            _ => {}
        }
        if self.is_plugin() {
            return;
        }
        self.of_host.editors_requests.extend(id);
        let Some((_, capabilities)) = &self.initialization else { return };
        let document = &params["textDocument"];
        let Some(uri) = document["uri"].as_str() else { return };
        let version = i32::deserialize(&document["version"]).unwrap_or_default();
        match (method, self.documents.get_mut(uri)) {
            ("textDocument/didOpen", _) => {
                self.documents.insert(
                    uri.to_owned(),
                    DocumentCopy::new(document["text"].as_str().unwrap_or_default(), version),
                );
            }
            ("textDocument/didChange", Some(copy)) => {
                match Vec::<lsp::TextDocumentContentChangeEvent>::deserialize(&params["contentChanges"]) {
                    Ok(changes) => copy.change(version, read_changes(changes), capabilities.columns),
                    Err(_) => copy.distrust(),
                }
            }
            ("textDocument/didClose", _) => drop(self.documents.remove(uri)),
            _ => {}
        }
    }

    /// Returns false for a message that is meant for the front alone.
    pub fn saw_from_host(&mut self, body: &[u8]) -> bool {
        // A plugin is sent every token, and ignores a notification that it does not know.
        if self.is_plugin() {
            return true;
        }
        let Ok(FromHost { id, method, params }) = serde_json::from_slice(body) else { return true };
        let params = params.unwrap_or_default();
        let open = &mut self.of_host;
        match (id, method.as_deref()) {
            (Some(id), None) if id == REPEATED => return false,
            (Some(id), None) => drop(remove_one(&mut open.editors_requests, &id)),
            (Some(id), Some(method)) => {
                open.hosts_requests.push(id);
                open.progress_tokens
                    .extend((method == "window/workDoneProgress/create").then_some(params.token));
            }
            (None, Some(SHOWN_SESSION)) => {
                self.shown_session = params.session_id;
                return false;
            }
            (None, Some(HOST_STOPS)) => {
                open.has_stopped = true;
                return false;
            }
            (None, Some("$/progress")) if params.value["kind"] == "end" => {
                remove_one(&mut open.progress_tokens, &params.token);
            }
            (None, Some("textDocument/publishDiagnostics")) if params.diagnostics.is_empty() => {
                open.diagnosed.remove(&params.uri);
            }
            (None, Some("textDocument/publishDiagnostics")) => drop(open.diagnosed.insert(params.uri)),
            _ => {}
        }
        true
    }

    /// The host is gone. Returns the messages that close, for the editor, all that it has left open.
    pub fn forget_host(&mut self) -> Vec<Vec<u8>> {
        let open = std::mem::take(&mut self.of_host);
        self.stale_requests.extend(open.hosts_requests);
        let failure = Err(Error::new(Error::INTERNAL, "Pillion's host has ended. Try again."));
        let answers = open
            .editors_requests
            .iter()
            .map(|id| serde_json::to_vec(&Response::new(id, &failure)).expect("plain data"));
        let ends = open
            .progress_tokens
            .iter()
            .map(|token| notification("$/progress", &json!({ "token": token, "value": { "kind": "end" } })));
        let cleared = open.diagnosed.iter().map(|uri| {
            notification("textDocument/publishDiagnostics", &json!({ "uri": uri, "diagnostics": [] }))
        });
        answers.chain(ends).chain(cleared).collect()
    }

    /// The messages that bring a new host to where the editor believes its server to be.
    pub fn introduction(&self) -> Vec<Vec<u8>> {
        let Some((params, _)) = &self.initialization else { return Vec::new() };
        let mut messages =
            vec![repeated_request("initialize", params), notification("initialized", &json!({}))];
        for (uri, copy) in &self.documents {
            let document =
                json!({ "uri": uri, "languageId": "", "version": copy.version(), "text": copy.text() });
            messages.push(notification("textDocument/didOpen", &json!({ "textDocument": document })));
            if !copy.is_trusted() {
                // A change that cannot be read makes the host distrust the document too.
                messages
                    .push(notification("textDocument/didChange", &json!({ "textDocument": { "uri": uri } })));
            }
        }
        messages.extend(self.life_cycle.got_shutdown.then(|| repeated_request("shutdown", &Value::Null)));
        messages
    }
}
