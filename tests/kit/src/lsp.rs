//! An LSP editor under the test's control, for the races and bad input that a real one cannot be made
//! to produce on demand. Its text handling shares no code with Pillion.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};
use url::Url;

use crate::{PATIENCE, Scratch, Wire, hosts, system};

type Splice = (usize, usize, String);

pub struct Editor {
    pub wire: Wire,
    /// While set, `workspace/applyEdit` requests wait in `held_edits`.
    pub holds_edits: bool,
    pub held_edits: VecDeque<Value>,
    /// While set, changes wait for `flush` or the next request, as Neovim's do for a moment.
    pub delays_changes: bool,
    /// It reports an edit's change before it answers, and not after.
    pub reports_first: bool,
    /// Like Emacs, the editor takes an edit for the version that it last reported, whatever has been typed since.
    /// The editor's own changes wait for `flush`.
    pub reports_late: bool,
    /// Like VS Code, it makes an edit as smaller ones, and reports those.
    pub cuts_edits_up: bool,
    /// Runs on the text in each save that the server asks for and allows it in.
    pub formatter: Option<fn(&str) -> String>,
    /// The documents that the server asked to show.
    pub shown: Vec<PathBuf>,
    /// Like Neovim, it skips a stale edit and says that it applied it.
    lies: bool,
    encoding: String,
    home: PathBuf,
    project: PathBuf,
    unsent: HashMap<PathBuf, Vec<Value>>,
    /// For each document with unsent changes, the version that the server has.
    reported_versions: HashMap<PathBuf, i64>,
    undo: Option<(PathBuf, Vec<Splice>)>,
    documents: HashMap<PathBuf, (String, i64)>,
    diagnostics: HashMap<PathBuf, Vec<Value>>,
    messages: VecDeque<String>,
}

impl Editor {
    pub fn start(scratch: &Scratch, mode: &str) -> Self {
        Self::start_with(scratch, mode, json!({}))
    }

    /// One that has announced itself as a plugin.
    pub fn plugin(scratch: &Scratch, mode: &str) -> Self {
        Self::start_with(scratch, mode, json!({ "capabilities": { "experimental": { "pillion": {} } } }))
    }

    /// `more` is laid over the params of `initialize`. The editor takes versioned edits and code action literals,
    /// unless `more` has capabilities for `workspace` or `textDocument`.
    pub fn start_with(scratch: &Scratch, mode: &str, more: Value) -> Self {
        Self::spawn(scratch, mode).initialized(more)
    }

    /// `more` is as for `start_with`.
    pub fn initialized(self, more: Value) -> Self {
        let mut editor = self;
        editor.lies = more["clientInfo"]["name"] == "Neovim";
        let mut params =
            json!({ "rootUri": editor.uri(""), "capabilities": { "window": { "workDoneProgress": true } } });
        params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let capabilities = params["capabilities"].as_object_mut().unwrap();
        let edits = json!({ "applyEdit": true, "workspaceEdit": { "documentChanges": true } });
        capabilities.entry("workspace").or_insert(edits);
        capabilities.entry("textDocument").or_insert(json!({
            "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["quickfix"] } } },
            "completion": { "completionItemKind": { "valueSet": Vec::from_iter(1..=25) } },
        }));
        let response = editor.call("initialize", params);
        assert!(response["error"].is_null(), "{response}");
        editor.encoding = response["result"]["capabilities"]["positionEncoding"].as_str().unwrap().to_owned();
        editor.wire.notify("initialized", json!({}));
        editor
    }

    /// Not yet initialized.
    pub fn spawn(scratch: &Scratch, mode: &str) -> Self {
        Self::spawn_with(scratch, &["lsp", "--stdio", "--mode", mode])
    }

    /// Not yet initialized.
    pub fn spawn_with(scratch: &Scratch, arguments: &[&str]) -> Self {
        Self::spawn_command(scratch, scratch.pillion(arguments))
    }

    /// Not yet initialized.
    pub fn spawn_command(scratch: &Scratch, command: std::process::Command) -> Self {
        let wire = Wire::start(command, true);
        let (held_edits, shown, documents, diagnostics, messages) = Default::default();
        let project = scratch.project.clone();
        Self {
            wire,
            holds_edits: false,
            held_edits,
            shown,
            delays_changes: false,
            reports_first: false,
            reports_late: false,
            cuts_edits_up: false,
            formatter: None,
            lies: false,
            encoding: String::new(),
            unsent: HashMap::new(),
            reported_versions: HashMap::new(),
            undo: None,
            home: scratch.home.clone(),
            project,
            documents,
            diagnostics,
            messages,
        }
    }

    /// Ends the server and its host with `kill -9`, so that neither notices the other's end.
    pub fn kill_pillion(&mut self) {
        let running = hosts::running(&self.home);
        running.iter().for_each(|&host| system::pause(host));
        self.wire.kill();
        running.into_iter().for_each(hosts::kill);
    }

    pub fn uri(&self, name: impl AsRef<Path>) -> String {
        Url::from_file_path(self.project.join(name)).unwrap().into()
    }

    pub fn open(&mut self, name: impl AsRef<Path>) {
        let path = self.project.join(name);
        self.open_with(&path, std::fs::read_to_string(&path).unwrap_or("\n".to_owned()));
    }

    /// As when the editor has unsaved text from before.
    pub fn open_with(&mut self, name: impl AsRef<Path>, text: String) {
        let path = self.project.join(name);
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
        self.type_over(name, start..start + old.len(), new);
    }

    pub fn type_over(&mut self, name: impl AsRef<Path>, bytes: Range<usize>, new: &str) {
        self.change(&self.project.join(name), &[(bytes.start, bytes.end, new.to_owned())]);
    }

    pub fn version(&self, name: impl AsRef<Path>) -> i64 {
        self.documents[&self.project.join(name)].1
    }

    /// Types at the end of the last line.
    pub fn append(&mut self, name: impl AsRef<Path>, new: &str) {
        let end = self.text(&name).len() - 1;
        self.type_over(name, end..end, new);
    }

    pub fn save(&mut self, name: impl AsRef<Path>) {
        let name = name.as_ref();
        self.flush();
        std::fs::write(self.project.join(name), self.text(name)).unwrap();
        self.wire.notify(
            "textDocument/didSave",
            json!({ "textDocument": { "uri": self.uri(name) }, "text": self.text(name) }),
        );
    }

    pub fn close(&mut self, name: impl AsRef<Path>) {
        self.flush();
        self.documents.remove(&self.project.join(&name));
        self.wire.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// Returns the whole response.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.flush();
        let id = self.wire.request(method, params);
        self.until(|editor| editor.wire.response(id).is_some());
        self.wire.response(id).unwrap().clone()
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let response = self.call(method, params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].clone()
    }

    /// The file's hunks as a plugin gets them.
    pub fn hunks(&mut self, name: &str) -> Vec<Value> {
        let listed = self.ask("_pillion/review/list", json!({ "uri": self.uri(name) }));
        listed["files"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|file| file["hunks"].as_array().unwrap().clone())
            .collect()
    }

    #[track_caller]
    pub fn command(&mut self, command: &str, arguments: Value) {
        self.ask("workspace/executeCommand", json!({ "command": command, "arguments": arguments }));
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
        self.until(|editor| editor.has_heard(part));
        std::iter::from_fn(|| self.messages.pop_front()).find(|message| message.contains(part)).unwrap()
    }

    pub fn has_heard(&self, part: &str) -> bool {
        self.messages.iter().any(|message| message.contains(part))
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

    /// Waits until the messages of a file's hunks are these.
    #[track_caller]
    pub fn until_hunks_say(&mut self, name: &str, messages: &[&str]) {
        let path = self.project.join(name);
        self.until(|editor| {
            let hunks = editor.diagnostics.get(&path).into_iter().flatten();
            hunks.map(|hunk| hunk["message"].as_str().unwrap()).eq(messages.iter().copied())
        });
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
                "_pillion/save" => self.save_when_asked(&message),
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

    fn save_when_asked(&mut self, request: &Value) {
        let (params, path) = (&request["params"], path(&request["params"]["uri"]));
        let from = self.version(&path);
        if params["version"] != from {
            return self.wire.respond(request, json!({ "saved": false }));
        }
        if params["format"] == true {
            self.format(&path);
        }
        self.save(&path);
        let formatted = json!({ "from": from, "to": self.version(&path) });
        self.wire.respond(request, json!({ "saved": true, "formatted": formatted }));
    }

    /// Runs the formatter, which replaces the whole text.
    pub fn format(&mut self, name: impl AsRef<Path>) {
        let text = self.text(&name).to_owned();
        if let Some(formatted) = self.formatter.map(|format| format(&text)).filter(|new| *new != text) {
            self.type_over(name, 0..text.len(), &formatted);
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

    /// Answers a `workspace/applyEdit`.
    pub fn apply(&mut self, request: &Value) {
        let change = &self.only_change(&request["params"]["edit"]);
        let path = path(&change["textDocument"]["uri"]);
        let reported = self.reported_versions.get(&path).filter(|_| self.reports_late);
        let is_fresh =
            |(_, version): &&(String, i64)| change["textDocument"]["version"] == *reported.unwrap_or(version);
        let fresh = self.documents.get(&path).filter(is_fresh);
        let edits = fresh.map(|(text, _)| {
            let edit = |edit: &Value| {
                let [start, end] = match self.reports_late || request["params"]["edit"]["changes"].is_object()
                {
                    true => ["start", "end"].map(|side| self.nearest_offset(text, &edit["range"][side])),
                    false => self.span(text, &edit["range"]),
                };
                (start, end, edit["newText"].as_str().unwrap().to_owned())
            };
            let edits = change["edits"].as_array().unwrap().iter().rev().map(edit);
            let pieces = |edit| if self.cuts_edits_up { pieces_of(text, edit) } else { vec![edit] };
            edits.flat_map(pieces).collect::<Vec<_>>()
        });
        let answer = json!({ "applied": edits.is_some() || self.lies });
        if !self.reports_first {
            self.wire.respond(request, answer.clone());
        }
        if let Some(edits) = edits {
            self.change(&path, &edits);
        }
        if self.reports_first {
            self.flush();
            self.wire.respond(request, answer);
        }
    }

    /// The edit's one document, as an entry of `documentChanges`. An edit with no version fits any.
    fn only_change(&self, edit: &Value) -> Value {
        if let Some(changes) = edit["changes"].as_object() {
            let [(uri, edits)] = Vec::from_iter(changes)[..] else { panic!("{edit}") };
            let document = json!({ "uri": uri, "version": self.version(path(&json!(uri))) });
            return json!({ "textDocument": document, "edits": edits });
        }
        let [change] = &edit["documentChanges"].as_array().unwrap()[..] else { panic!("{edit}") };
        change.clone()
    }

    /// Takes back the last change, whoever made it.
    pub fn undo(&mut self) {
        let (path, edits) = self.undo.take().expect("there is a change to undo");
        self.change(&path, &edits);
    }

    /// Each edit is in the offsets that the one before it leaves.
    fn change(&mut self, path: &Path, edits: &[Splice]) {
        let (mut text, version) = self.documents.remove(path).unwrap();
        let (mut changes, mut undo) = (Vec::new(), Vec::new());
        for (start, end, new) in edits {
            let range = json!({ "start": self.position(&text, *start), "end": self.position(&text, *end) });
            changes.push(json!({ "range": range, "text": new }));
            undo.insert(0, (*start, start + new.len(), text[*start..*end].to_owned()));
            text.replace_range(*start..*end, new);
        }
        self.documents.insert(path.to_owned(), (text, version + 1));
        self.unsent.entry(path.to_owned()).or_default().extend(changes);
        self.reported_versions.entry(path.to_owned()).or_insert(version);
        self.undo = Some((path.to_owned(), undo));
        if !self.delays_changes && !self.reports_late {
            self.flush();
        }
    }

    pub fn has_unsent_changes(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Sends the changes that were held back, each document's in one notification.
    pub fn flush(&mut self) {
        self.reported_versions.clear();
        for (path, changes) in std::mem::take(&mut self.unsent) {
            let document = json!({ "uri": self.uri(&path), "version": self.documents[&path].1 });
            self.wire.notify(
                "textDocument/didChange",
                json!({ "textDocument": document, "contentChanges": changes }),
            );
        }
    }

    fn position(&self, text: &str, offset: usize) -> Value {
        let before = &text[..offset];
        let line = before.rsplit('\n').next().unwrap();
        let column = match &*self.encoding {
            "utf-8" => line.len(),
            "utf-32" => line.chars().count(),
            _ => line.encode_utf16().count(),
        };
        json!({ "line": before.matches('\n').count(), "character": column })
    }

    /// A position past the end of its line means that end, and one past the last line the end of the text.
    fn nearest_offset(&self, text: &str, wanted: &Value) -> usize {
        let key = |position: &Value| (position["line"].as_u64(), position["character"].as_u64());
        let is_place = |at: &usize| text.is_char_boundary(*at) && !text[..*at].ends_with('\r');
        let places = (0..=text.len()).filter(is_place);
        places.take_while(|at| key(&self.position(text, *at)) <= key(wanted)).last().unwrap_or(0)
    }

    /// The byte offsets of a range, which must lie in the text.
    pub fn span(&self, text: &str, range: &Value) -> [usize; 2] {
        [&range["start"], &range["end"]].map(|wanted| {
            let start: usize = text
                .split_inclusive('\n')
                .take(wanted["line"].as_u64().unwrap() as usize)
                .map(str::len)
                .sum();
            let mut boundaries = (start..=text.len()).filter(|at| text.is_char_boundary(*at));
            boundaries
                .find(|at| self.position(text, *at) == *wanted)
                .unwrap_or_else(|| panic!("{wanted} is not in {text:?}"))
        })
    }
}

/// An edit that keeps the length becomes one for each changed letter, and any other a removal and an insertion.
fn pieces_of(text: &str, (start, end, new): Splice) -> Vec<Splice> {
    let old = &text[start..end];
    if old.len() != new.len() || !old.is_ascii() || !new.is_ascii() {
        return vec![(start, end, String::new()), (start, start, new)];
    }
    let changed = (0..old.len()).rev().filter(|&at| old.as_bytes()[at] != new.as_bytes()[at]);
    changed.map(|at| (start + at, start + at + 1, new[at..=at].to_owned())).collect()
}

fn path(uri: &Value) -> PathBuf {
    Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap()
}
