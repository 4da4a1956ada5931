//! An LSP editor that keeps no text and reports each edit back as it came, so that it costs next to nothing.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use pillion_testkit::{PATIENCE, Scratch, Wire};
use serde_json::{Value, json};
use url::Url;

use crate::milliseconds;

/// How often the server is asked something while it works.
const PACE: Duration = Duration::from_millis(20);
/// Work is over once the server has used no processor time for this long.
const QUIET: Duration = Duration::from_millis(400);

pub struct EchoingEditor {
    pub wire: Wire,
    processes: Vec<u32>,
    /// By URI.
    versions: HashMap<String, i64>,
}

/// What a piece of work has cost, in milliseconds.
#[derive(Clone, Copy)]
pub struct Cost {
    pub processor_time: f64,
    /// The longest that a request has waited for its answer meanwhile.
    pub longest_wait: f64,
}

/// In nanoseconds, by thread. The processes that it has waited for count as a thread of their own.
pub type ProcessorTimes = HashMap<String, u64>;

impl EchoingEditor {
    pub fn start(scratch: &Scratch, mode: &str) -> Self {
        let wire = Wire::start(scratch.pillion(&["lsp", "--stdio", "--mode", mode]), true);
        let mut editor = Self { wire, processes: Vec::new(), versions: HashMap::new() };
        let root = Url::from_file_path(&scratch.project).unwrap();
        let capabilities = json!({
            "workspace": { "applyEdit": true, "workspaceEdit": { "documentChanges": true } },
            "textDocument": { "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } } },
        });
        editor.ask("initialize", json!({ "rootUri": root.as_str(), "capabilities": capabilities }));
        editor.processes = crate::server_processes(scratch, &editor.wire);
        editor.wire.notify("initialized", json!({}));
        editor
    }

    pub fn open(&mut self, uri: &str) {
        let text = std::fs::read_to_string(Url::parse(uri).unwrap().to_file_path().unwrap()).unwrap();
        let document = json!({ "uri": uri, "languageId": "text", "version": 1, "text": text });
        self.wire.notify("textDocument/didOpen", json!({ "textDocument": document }));
        self.versions.insert(uri.to_owned(), 1);
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let (id, started) = (self.wire.request(method, params), Instant::now());
        loop {
            assert!(started.elapsed() < PATIENCE * 5, "no answer to {method}");
            if let Some((_, result)) = self.serve().filter(|(answered, _)| *answered == id) {
                return result;
            }
        }
    }

    /// Takes one message, and returns it if it is an answer.
    fn serve(&mut self) -> Option<(u64, Value)> {
        let mut message = self.wire.receive()?;
        self.wire.received.clear();
        match message["method"].as_str() {
            None => {
                assert_eq!(message.get("error"), None);
                return Some((message["id"].as_u64()?, message["result"].take()));
            }
            Some("workspace/applyEdit") => {
                self.wire.respond(&message, json!({ "applied": true }));
                let change = &message["params"]["edit"]["documentChanges"][0];
                let uri = change["textDocument"]["uri"].as_str()?;
                let version = self.versions.get_mut(uri)?;
                *version += 1;
                let edits = change["edits"].as_array()?.iter().rev();
                let changes = edits.map(|edit| json!({ "range": edit["range"], "text": edit["newText"] }));
                let document = json!({ "uri": uri, "version": *version });
                let params = json!({ "textDocument": document, "contentChanges": Vec::from_iter(changes) });
                self.wire.notify("textDocument/didChange", params);
            }
            Some("window/showDocument") => {
                self.open(message["params"]["uri"].as_str()?);
                self.wire.respond(&message, json!({ "success": true }));
            }
            Some(_) => {}
        }
        None
    }

    pub fn processor_times(&self) -> ProcessorTimes {
        self.processes.iter().flat_map(|&pid| Self::processor_times_of(pid)).collect()
    }

    fn processor_times_of(pid: u32) -> ProcessorTimes {
        let process = format!("/proc/{pid}");
        let of_thread = |thread: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(thread.path().join("schedstat")).ok()?;
            Some((thread.file_name().into_string().ok()?, stat.split(' ').next()?.parse().ok()?))
        };
        let stat = std::fs::read_to_string(format!("{process}/stat")).unwrap();
        // The 14th and 15th fields after the name are the children's time, in ticks of 10 ms.
        let fields = stat.rsplit(')').next().unwrap().split_whitespace();
        let ticks: u64 = fields.skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
        let threads = std::fs::read_dir(format!("{process}/task")).unwrap().flatten().filter_map(of_thread);
        threads.chain([(format!("children of {pid}"), ticks * 10_000_000)]).collect()
    }

    fn processor_time_since(&self, before: &ProcessorTimes) -> f64 {
        let times = self.processor_times();
        times.iter().map(|(thread, time)| time - before.get(thread).unwrap_or(&0)).sum::<u64>() as f64 / 1e6
    }

    /// Serves the editor until the server has gone quiet. Returns its processor time since `before`.
    pub fn settle(&mut self, before: &ProcessorTimes) -> f64 {
        loop {
            let (times, started) = (self.processor_times(), Instant::now());
            while started.elapsed() < QUIET {
                self.serve();
            }
            if self.processor_time_since(&times) < 1.0 {
                return self.processor_time_since(before);
            }
        }
    }

    /// Sends a request, and goes on asking for code lenses until it is answered.
    pub fn measure(&mut self, method: &str, params: Value) -> Cost {
        self.settle(&ProcessorTimes::new());
        let before = self.processor_times();
        let id = self.wire.request(method, params);
        let (mut asked, mut asked_at, mut longest_wait, mut is_done) = (None, Instant::now(), 0f64, false);
        while !is_done || asked.is_some() {
            if asked.is_none() && asked_at.elapsed() > PACE {
                let params = json!({ "textDocument": { "uri": "file:///other" } });
                (asked, asked_at) =
                    (Some(self.wire.request("textDocument/codeLens", params)), Instant::now());
            }
            match self.serve() {
                Some((answered, _)) if answered == id => is_done = true,
                Some(_) => {
                    longest_wait = longest_wait.max(milliseconds(asked_at, Instant::now()));
                    asked = None;
                }
                None => {}
            }
        }
        Cost { processor_time: self.settle(&before), longest_wait }
    }
}
