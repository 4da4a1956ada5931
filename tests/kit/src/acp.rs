//! An ACP client, with or without files of its own.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::time::Instant;

use serde_json::{Value, json};

use crate::{PATIENCE, Scratch, Wire};

pub struct AcpClient {
    pub wire: Wire,
    pub session: Value,
    /// What `fs` serves in place of the disk, and where its writes go.
    pub buffers: HashMap<PathBuf, String>,
    /// With this it is like Zed: it keeps serving what it has once read, and formats and saves what it is written.
    pub formatter: Option<fn(&str) -> String>,
    questions: VecDeque<Value>,
    cwd: PathBuf,
}

impl AcpClient {
    /// Initialized, with no session. `fs` is the client's capability.
    pub fn connect(scratch: &Scratch, arguments: &[&str], fs: Value) -> Self {
        Self::over(scratch.pillion(&[&["acp"], arguments].concat()), scratch, fs)
    }

    /// The same with the agent that this command starts.
    pub fn over(command: std::process::Command, scratch: &Scratch, fs: Value) -> Self {
        let wire = Wire::start(command, false);
        let (buffers, questions) = Default::default();
        let cwd = scratch.project.clone();
        let mut client = Self { wire, session: Value::Null, buffers, formatter: None, questions, cwd };
        client.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": { "fs": fs } }));
        client
    }

    /// With a new session, and no `fs`.
    pub fn start(scratch: &Scratch, mode: &str) -> Self {
        let mut client = Self::connect(scratch, &["--mode", mode], json!({}));
        client.new_session();
        client
    }

    pub fn new_session(&mut self) -> Value {
        self.open(json!({}))
    }

    /// A new session, with these params in place of the usual ones.
    pub fn open(&mut self, mut params: Value) -> Value {
        let given = params.as_object_mut().unwrap();
        given.entry("cwd").or_insert(json!(self.cwd));
        given.entry("mcpServers").or_insert(json!([]));
        let response = self.call("session/new", params);
        self.session = response["result"]["sessionId"].clone();
        response
    }

    pub fn load(&mut self, id: &str) -> Value {
        self.session = id.into();
        self.call("session/load", json!({ "sessionId": id, "cwd": self.cwd, "mcpServers": [] }))
    }

    /// Returns the whole response.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.wire.request(method, params);
        self.finish(id)
    }

    pub fn begin(&mut self, text: &str) -> u64 {
        self.wire.request(
            "session/prompt",
            json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": text }] }),
        )
    }

    #[track_caller]
    pub fn finish(&mut self, id: u64) -> Value {
        self.until(|client| client.wire.response(id).is_some());
        self.wire.response(id).unwrap().clone()
    }

    /// A turn that must end well.
    #[track_caller]
    pub fn prompt(&mut self, text: &str) {
        let id = self.begin(text);
        let response = self.finish(id);
        assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");
    }

    pub fn cancel(&mut self) {
        self.wire.notify("session/cancel", json!({ "sessionId": self.session }));
    }

    /// Waits for the next permission request or elicitation.
    #[track_caller]
    pub fn question(&mut self) -> Value {
        self.until(|client| !client.questions.is_empty());
        self.questions.pop_front().unwrap()
    }

    pub fn choose(&mut self, question: &Value, kind: &str) {
        let option =
            question["params"]["options"].as_array().unwrap().iter().find(|option| option["kind"] == kind);
        let id = &option.unwrap_or_else(|| panic!("no {kind} in {question}"))["optionId"];
        self.wire.respond(question, json!({ "outcome": { "outcome": "selected", "optionId": id } }));
    }

    pub fn updates(&self, kind: &str) -> Vec<&Value> {
        let updates = self.wire.params("session/update").into_iter().map(|params| &params["update"]);
        updates.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    /// All that the agent has said.
    pub fn said(&self) -> String {
        self.text("agent_message_chunk")
    }

    #[track_caller]
    pub fn until(&mut self, done: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !done(self) {
            assert!(started.elapsed() < PATIENCE, "waited in vain after{}", self.wire.tail());
            let Some(message) = self.wire.receive() else { continue };
            let path = PathBuf::from(message["params"]["path"].as_str().unwrap_or_default());
            match message["method"].as_str() {
                Some("session/request_permission" | "elicitation/create") => {
                    self.questions.push_back(message)
                }
                Some("fs/read_text_file") => {
                    match self.buffers.get(&path).cloned().or(std::fs::read_to_string(&path).ok()) {
                        Some(content) => {
                            self.wire.respond(&message, json!({ "content": content }));
                            self.buffers.extend(self.formatter.map(|_| (path, content)));
                        }
                        None => self.wire.refuse(&message, "no such file"),
                    }
                }
                Some("fs/write_text_file") => {
                    let mut content = message["params"]["content"].as_str().unwrap().to_owned();
                    if let Some(format) = self.formatter {
                        content = format(&content);
                        std::fs::write(&path, &content).unwrap();
                    }
                    self.buffers.insert(path, content);
                    self.wire.respond(&message, json!({}));
                }
                _ => {}
            }
        }
    }
}
