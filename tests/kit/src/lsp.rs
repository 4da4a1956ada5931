//! An LSP editor under the test's control, for the races and bad input that a real one cannot be made
//! to produce on demand. Its positions are UTF-16, and its text handling shares no code with Pillion.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};
use url::Url;

use crate::{PATIENCE, Scratch, Wire};

pub struct Editor {
    pub wire: Wire,
    /// While set, `workspace/applyEdit` requests wait in `held_edits`.
    pub holds_edits: bool,
    pub held_edits: VecDeque<Value>,
    /// The documents that the server asked to show.
    pub shown: Vec<PathBuf>,
    /// Like Neovim, it skips a stale edit and says that it applied it.
    lies: bool,
    project: PathBuf,
    documents: HashMap<PathBuf, (String, i64)>,
    diagnostics: HashMap<PathBuf, Vec<Value>>,
    messages: VecDeque<String>,
}

impl Editor {
    pub fn start(scratch: &Scratch, mode: &str) -> Self {
        Self::start_with(scratch, mode, json!({}))
    }

    /// `more` is laid over the params of `initialize`.
    pub fn start_with(scratch: &Scratch, mode: &str, more: Value) -> Self {
        let mut editor = Self::spawn(scratch, mode);
        editor.lies = more["clientInfo"]["name"] == "Neovim";
        let mut params =
            json!({ "rootUri": editor.uri(""), "capabilities": { "window": { "workDoneProgress": true } } });
        params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        assert!(editor.call("initialize", params)["result"].is_object());
        editor.wire.notify("initialized", json!({}));
        editor
    }

    /// Not yet initialized.
    pub fn spawn(scratch: &Scratch, mode: &str) -> Self {
        let wire = Wire::start(scratch.pillion(&["lsp", "--stdio", "--mode", mode]), true);
        let (held_edits, shown, documents, diagnostics, messages) = Default::default();
        let project = scratch.project.clone();
        Self {
            wire,
            holds_edits: false,
            held_edits,
            shown,
            lies: false,
            project,
            documents,
            diagnostics,
            messages,
        }
    }

    pub fn uri(&self, name: impl AsRef<Path>) -> String {
        Url::from_file_path(self.project.join(name)).unwrap().into()
    }

    pub fn open(&mut self, name: impl AsRef<Path>) {
        let path = self.project.join(name);
        let text = std::fs::read_to_string(&path).unwrap_or("\n".to_owned());
        let document = json!({ "uri": self.uri(&path), "languageId": "text", "version": 1, "text": text });
        self.wire.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.documents.insert(path, (text, 1));
    }

    pub fn text(&self, name: impl AsRef<Path>) -> &str {
        &self.documents[&self.project.join(name)].0
    }

    /// Types over the first `old`.
    #[track_caller]
    pub fn replace(&mut self, name: impl AsRef<Path>, old: &str, new: &str) {
        let start = self.text(&name).find(old).expect("the text is in the buffer");
        self.change(&self.project.join(name), &[(start, start + old.len(), new.to_owned())]);
    }

    /// Types at the end of the last line.
    pub fn append(&mut self, name: impl AsRef<Path>, new: &str) {
        let end = self.text(&name).len() - 1;
        self.change(&self.project.join(name), &[(end, end, new.to_owned())]);
    }

    pub fn save(&mut self, name: &str) {
        std::fs::write(self.project.join(name), self.text(name)).unwrap();
        self.wire.notify(
            "textDocument/didSave",
            json!({ "textDocument": { "uri": self.uri(name) }, "text": self.text(name) }),
        );
    }

    pub fn close(&mut self, name: impl AsRef<Path>) {
        self.documents.remove(&self.project.join(&name));
        self.wire.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// Returns the whole response.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.wire.request(method, params);
        self.until(|editor| editor.wire.response(id).is_some());
        self.wire.response(id).unwrap().clone()
    }

    #[track_caller]
    pub fn command(&mut self, command: &str, arguments: Value) {
        let response =
            self.call("workspace/executeCommand", json!({ "command": command, "arguments": arguments }));
        assert!(response["error"].is_null(), "{response}");
    }

    #[track_caller]
    pub fn prompt(&mut self, text: &str) {
        self.command("pillion.prompt", json!([text]));
    }

    /// Opens the chat file, and returns its path.
    pub fn open_chat(&mut self) -> PathBuf {
        self.command("pillion.chat", json!([]));
        self.next_shown()
    }

    pub fn next_shown(&mut self) -> PathBuf {
        self.until(|editor| !editor.shown.is_empty());
        self.shown.remove(0)
    }

    pub fn actions_in(&mut self, name: impl AsRef<Path>, range: [u32; 4], context: Value) -> Vec<Value> {
        let range = json!({ "start": { "line": range[0], "character": range[1] }, "end": { "line": range[2], "character": range[3] } });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "range": range, "context": context });
        self.call("textDocument/codeAction", params)["result"].as_array().unwrap().clone()
    }

    pub fn titles(&mut self, name: impl AsRef<Path>, line: u32) -> Vec<String> {
        let actions = self.actions_in(name, [line, 0, line, 0], json!({ "diagnostics": [] }));
        actions.iter().map(|action| action["title"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn action(&mut self, name: impl AsRef<Path>, line: u32, start: &str) -> Value {
        let actions = self.actions_in(name, [line, 0, line, 0], json!({ "diagnostics": [] }));
        let found = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(start));
        found.unwrap_or_else(|| panic!("no {start:?} in {actions:#?}")).clone()
    }

    pub fn run(&mut self, action: &Value) {
        self.command(action["command"]["command"].as_str().unwrap(), action["command"]["arguments"].clone());
    }

    #[track_caller]
    pub fn pick(&mut self, name: impl AsRef<Path>, line: u32, start: &str) {
        let action = self.action(name, line, start);
        self.run(&action);
    }

    /// Waits for a message with this in it, passing over those before.
    #[track_caller]
    pub fn hear(&mut self, part: &str) -> String {
        self.until(|editor| editor.messages.iter().any(|message| message.contains(part)));
        std::iter::from_fn(|| self.messages.pop_front()).find(|message| message.contains(part)).unwrap()
    }

    /// Waits until the file's diagnostics start on these lines, and returns their messages.
    #[track_caller]
    pub fn hunks_at(&mut self, name: &str, lines: &[u64]) -> Vec<String> {
        let path = self.project.join(name);
        let found = |editor: &Self| editor.diagnostics.get(&path).cloned().unwrap_or_default();
        self.until(|editor| {
            found(editor)
                .iter()
                .map(|hunk| hunk["range"]["start"]["line"].as_u64().unwrap())
                .eq(lines.iter().copied())
        });
        assert!(found(self).iter().all(|hunk| hunk["source"] == "pillion"));
        found(self).iter().map(|hunk| hunk["message"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn until_text_has(&mut self, name: impl AsRef<Path>, part: &str) {
        self.until(|editor| editor.text(&name).contains(part));
    }

    #[track_caller]
    pub fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !done(self) {
            assert!(
                started.elapsed() < PATIENCE,
                "waited in vain with {:#?} after{}",
                self.documents,
                self.wire.tail()
            );
            let Some(message) = self.wire.receive() else { continue };
            let params = &message["params"];
            match message["method"].as_str().unwrap_or_default() {
                "workspace/applyEdit" if self.holds_edits => self.held_edits.push_back(message),
                "workspace/applyEdit" => self.apply(&message),
                "window/showMessage" => {
                    self.messages.push_back(params["message"].as_str().unwrap().to_owned())
                }
                "window/workDoneProgress/create" => self.wire.respond(&message, Value::Null),
                "textDocument/publishDiagnostics" => {
                    self.diagnostics
                        .insert(path(&params["uri"]), params["diagnostics"].as_array().unwrap().clone());
                }
                "window/showDocument" => {
                    let path = path(&params["uri"]);
                    if !self.documents.contains_key(&path) {
                        self.open(&path);
                    }
                    self.shown.push(path);
                    self.wire.respond(&message, json!({ "success": true }));
                }
                _ => {}
            }
        }
    }

    /// Waits for the next edit, lets `meanwhile` happen, and only then takes the edit.
    pub fn race_next_edit(&mut self, meanwhile: impl FnOnce(&mut Self)) {
        assert!(self.holds_edits);
        self.until(|editor| !editor.held_edits.is_empty());
        meanwhile(self);
        let edit = self.held_edits.pop_front().unwrap();
        self.apply(&edit);
    }

    fn apply(&mut self, request: &Value) {
        let [change] = &request["params"]["edit"]["documentChanges"].as_array().unwrap()[..] else {
            panic!("{request}")
        };
        let path = path(&change["textDocument"]["uri"]);
        let fresh =
            self.documents.get(&path).filter(|(_, version)| change["textDocument"]["version"] == *version);
        let edits = fresh.map(|(text, _)| {
            let edit = |edit: &Value| {
                let range = &edit["range"];
                (
                    offset(text, &range["start"]),
                    offset(text, &range["end"]),
                    edit["newText"].as_str().unwrap().to_owned(),
                )
            };
            change["edits"].as_array().unwrap().iter().rev().map(edit).collect::<Vec<_>>()
        });
        self.wire.respond(request, json!({ "applied": edits.is_some() || self.lies }));
        if let Some(edits) = edits {
            self.change(&path, &edits);
        }
    }

    fn change(&mut self, path: &Path, edits: &[(usize, usize, String)]) {
        let uri = self.uri(path);
        let (text, version) = self.documents.get_mut(path).unwrap();
        let mut changes = Vec::new();
        for (start, end, new) in edits {
            changes.push(json!({ "range": { "start": position(text, *start), "end": position(text, *end) }, "text": new }));
            text.replace_range(*start..*end, new);
        }
        *version += 1;
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": changes });
        self.wire.notify("textDocument/didChange", params);
    }
}

fn path(uri: &Value) -> PathBuf {
    Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap()
}

fn position(text: &str, offset: usize) -> Value {
    let before = &text[..offset];
    json!({ "line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().encode_utf16().count() })
}

fn offset(text: &str, wanted: &Value) -> usize {
    let start: usize =
        text.split_inclusive('\n').take(wanted["line"].as_u64().unwrap() as usize).map(str::len).sum();
    let mut boundaries = (start..=text.len()).filter(|at| text.is_char_boundary(*at));
    boundaries
        .find(|at| position(text, *at) == *wanted)
        .unwrap_or_else(|| panic!("{wanted} is not in {text:?}"))
}
