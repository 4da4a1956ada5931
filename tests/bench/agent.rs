//! Any ACP agent between a client and a model that both note the time of each message.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use pillion_scripted_model::{Model, Reply};
use pillion_testkit::{PATIENCE, Scratch};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::milliseconds;
use crate::peers::Peer;

/// One request to the model.
pub struct Step {
    pub arrived: Instant,
    pub bytes: usize,
    /// When each part of the reply was sent, and its end.
    pub sent: Vec<Instant>,
}

pub struct Turn {
    pub started: Instant,
    pub ended: Instant,
    pub steps: Vec<Step>,
    pub updates: Vec<(Instant, Value)>,
}

impl Turn {
    /// From the end of each reply to the next request.
    pub fn gaps(&self) -> Vec<f64> {
        self.steps
            .windows(2)
            .map(|pair| milliseconds(*pair[0].sent.last().unwrap(), pair[1].arrived))
            .collect()
    }

    pub fn text(&self) -> impl Iterator<Item = (Instant, &str)> {
        let chunks =
            self.updates.iter().filter(|(_, update)| update["sessionUpdate"] == "agent_message_chunk");
        chunks.map(|(at, update)| (*at, update["content"]["text"].as_str().unwrap_or_default()))
    }
}

pub struct Agent {
    pub spawned: Instant,
    pub initialized: Instant,
    pub opened: Instant,
    child: Child,
    session: Value,
    last_id: u64,
    lines: Receiver<(Instant, String)>,
    updates: Vec<(Instant, Value)>,
    script: Arc<Mutex<VecDeque<Reply>>>,
    requests: Receiver<(Instant, usize, Receiver<Instant>)>,
}

impl Agent {
    /// With a session in the scratch project.
    pub fn start(peer: Peer, scratch: &Scratch) -> Self {
        let (script, (requested, requests)) = (Arc::<Mutex<VecDeque<Reply>>>::default(), channel());
        let replies = script.clone();
        let model = Model::lenient(move |request| {
            let is_step = request.tools().contains(&peer.shell_tool());
            let Some(reply) = is_step.then(|| replies.lock().unwrap().pop_front()).flatten() else {
                return Reply::say("Aside");
            };
            let (clock, sent) = channel();
            requested.send((request.arrived, request.bytes, sent)).unwrap();
            reply.timed(clock)
        });
        let mut command = peer.command(scratch, &model.origin());
        let spawned = Instant::now();
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let (output, (line_sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).all(|line| line_sender.send((Instant::now(), line)).is_ok())
        });
        let (session, updates, initialized, opened) = (Value::Null, Vec::new(), spawned, spawned);
        let mut agent = Self {
            spawned,
            initialized,
            opened,
            child,
            session,
            last_id: 0,
            lines,
            updates,
            script,
            requests,
        };
        agent.initialized =
            agent.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} })).0;
        let (opened, session) =
            agent.call("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }));
        (agent.opened, agent.session) = (opened, session["sessionId"].clone());
        agent
    }

    /// The result, and when it came.
    pub fn call(&mut self, method: &str, params: Value) -> (Instant, Value) {
        self.request(method, params);
        loop {
            if let Some(answer) = self.receive() {
                return answer;
            }
        }
    }

    /// Each of the replies must be asked for, and no call may fail.
    pub fn turn(&mut self, replies: impl IntoIterator<Item = Reply>) -> Turn {
        let started = self.begin(replies);
        let (ended, _) = std::iter::repeat_with(|| self.receive()).flatten().next().unwrap();
        assert!(self.script.lock().unwrap().is_empty(), "the turn ended early: {:?}", self.updates.last());
        assert_eq!(self.updates.iter().find(|(_, update)| update["status"] == "failed"), None);
        let step = |(arrived, bytes, sent): (_, _, Receiver<_>)| Step {
            arrived,
            bytes,
            sent: sent.try_iter().collect(),
        };
        let steps = self.requests.try_iter().map(step).collect();
        Turn { started, ended, steps, updates: std::mem::take(&mut self.updates) }
    }

    pub fn compact(&mut self) {
        self.call(
            "session/prompt",
            json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": "/compact" }] }),
        );
    }

    /// From a cancel, sent once the reply has shown `word`, to the prompt's response.
    pub fn cancel_after(&mut self, reply: Reply, word: &str) -> f64 {
        self.begin([reply]);
        while !self.updates.last().is_some_and(|(_, update)| update.to_string().contains(word)) {
            self.receive();
        }
        let cancelled = Instant::now();
        self.send(json!({ "method": "session/cancel", "params": { "sessionId": self.session } }));
        let (ended, _) = std::iter::repeat_with(|| self.receive()).flatten().next().unwrap();
        self.requests.try_iter().for_each(drop);
        milliseconds(cancelled, ended)
    }

    /// The resident memory of all its processes.
    pub fn megabytes(&self) -> f64 {
        let resident = |pid: &u32| {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<f64>().ok()
        };
        self.processes().iter().filter_map(resident).sum::<f64>() * 1024.0 / 1e6
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    fn processes(&self) -> Vec<u32> {
        let (mut found, mut next) = (vec![self.id()], 0);
        while let Some(pid) = found.get(next) {
            for thread in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
                let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                found.extend(children.split_whitespace().flat_map(str::parse::<u32>));
            }
            next += 1;
        }
        found
    }

    fn begin(&mut self, replies: impl IntoIterator<Item = Reply>) -> Instant {
        self.script.lock().unwrap().extend(replies);
        self.updates.clear();
        let (prompt, started) = (json!([{ "type": "text", "text": "Go on, please." }]), Instant::now());
        self.request("session/prompt", json!({ "sessionId": self.session, "prompt": prompt }));
        started
    }

    fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Takes one message, and returns it if it is the result of the last request.
    fn receive(&mut self) -> Option<(Instant, Value)> {
        let (at, line) = self
            .lines
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| panic!("the agent has gone silent after {:?}", self.updates.last()));
        let mut message: Value = serde_json::from_str(&line).ok()?;
        match message["method"].as_str() {
            Some("session/update") => self.updates.push((at, message["params"]["update"].take())),
            Some("session/request_permission") => {
                let mut options = message["params"]["options"].as_array()?.iter();
                let once = &options.find(|option| option["kind"] == "allow_once")?["optionId"];
                self.send(json!({ "id": message["id"], "result": { "outcome": { "outcome": "selected", "optionId": once } } }));
            }
            None if message["id"] == self.last_id => {
                assert_eq!(message.get("error"), None);
                return Some((at, message["result"].take()));
            }
            _ => {}
        }
        None
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let processes = self.processes().into_iter().filter_map(|pid| Pid::from_raw(pid as i32));
        processes.for_each(|pid| _ = kill_process(pid, Signal::KILL));
        let _ = self.child.wait();
    }
}
