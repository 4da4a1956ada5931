//! A JSON-RPC connection to a child process. Every ACP message on it is checked against the schema.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::schema;

pub struct Wire {
    pub child: Child,
    /// All that the server has sent.
    pub received: Vec<Value>,
    is_lsp: bool,
    incoming: Receiver<String>,
    methods: HashMap<u64, String>,
}

impl Wire {
    pub fn start(mut command: Command, is_lsp: bool) -> Self {
        let mut child = command.stderr(Stdio::inherit()).spawn().unwrap();
        let (mut output, (sender, incoming)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            while let Some(body) = read(&mut output, is_lsp)
                && sender.send(body).is_ok()
            {}
        });
        Self { child, received: Vec::new(), is_lsp, incoming, methods: HashMap::new() }
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// Frames the body, whatever it is.
    pub fn send_body(&mut self, body: &str) {
        let frame = if self.is_lsp {
            format!("Content-Length: {}\r\n\r\n{body}", body.len())
        } else {
            format!("{body}\n")
        };
        self.send_bytes(frame.as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_body(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    pub fn request(&mut self, method: &str, params: Value) -> u64 {
        let id = self.methods.len() as u64 + 1;
        self.methods.insert(id, method.to_owned());
        self.send_body(
            &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string(),
        );
        id
    }

    pub fn respond(&mut self, request: &Value, result: Value) {
        let response = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
        self.check(&response, request["method"].as_str());
        self.send_body(&response.to_string());
    }

    pub fn refuse(&mut self, request: &Value, message: &str) {
        let error = json!({ "code": -32603, "message": message });
        self.send_body(&json!({ "jsonrpc": "2.0", "id": request["id"], "error": error }).to_string());
    }

    /// The next message, if one comes soon.
    pub fn receive(&mut self) -> Option<Value> {
        let body = self.incoming.recv_timeout(Duration::from_millis(15)).ok()?;
        let message: Value =
            serde_json::from_str(&body).unwrap_or_else(|_| panic!("stdout carried {body:?}"));
        self.check(&message, message["id"].as_u64().and_then(|id| self.methods.get(&id)).map(String::as_str));
        self.received.push(message.clone());
        Some(message)
    }

    pub fn response(&self, id: u64) -> Option<&Value> {
        self.received.iter().find(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The params of every message with this method.
    pub fn params(&self, method: &str) -> Vec<&Value> {
        self.received
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| &message["params"])
            .collect()
    }

    /// The last few messages, for a failure's report.
    pub fn tail(&self) -> String {
        self.received[self.received.len().saturating_sub(12)..]
            .iter()
            .map(|message| format!("\n{message}"))
            .collect()
    }

    /// Closes stdin and returns the exit code.
    pub fn close(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.close();
    }

    fn check(&self, message: &Value, answers: Option<&str>) {
        let method = message["method"].as_str().or(answers).unwrap_or_default();
        if !self.is_lsp || method.starts_with("session/") {
            schema::check(message, answers).unwrap_or_else(|problem| panic!("{problem}"));
        }
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read(output: &mut BufReader<ChildStdout>, is_lsp: bool) -> Option<String> {
    let line = output.lines().next()?.ok()?;
    let Some(length) = line.strip_prefix("Content-Length: ").filter(|_| is_lsp) else { return Some(line) };
    let mut body = vec![0; length.parse::<usize>().ok()? + 2];
    output.read_exact(&mut body).ok()?;
    String::from_utf8(body).ok()
}
