//! A model that follows a script. It speaks Chat Completions over real HTTP on loopback, releases
//! chunks when told to, and refuses a history whose calls and results do not pair up.

mod http;
mod pairing;
mod reply;
pub mod story;

use std::collections::VecDeque;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub use pairing::check_pairing;
pub use reply::{Gate, Reply};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub authorization: Option<String>,
    pub body: Value,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The contents of the messages with this role.
    pub fn contents(&self, role: &str) -> Vec<&str> {
        let of_role = self.messages().iter().filter(|message| message["role"] == role);
        of_role.filter_map(|message| message["content"].as_str()).collect()
    }

    /// The newest tool result.
    pub fn result(&self) -> &str {
        self.contents("tool").pop().unwrap_or_default()
    }

    /// The newest tool result, which must be JSON.
    pub fn report(&self) -> Value {
        serde_json::from_str(self.result()).unwrap_or_else(|_| panic!("not a report: {}", self.result()))
    }

    /// All that the user and Pillion have said.
    pub fn told(&self) -> String {
        self.contents("user").join("\n")
    }
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    /// Given when the script has run out. Without it, that is a fault.
    encore: Option<String>,
    requests: Vec<Request>,
    faults: Vec<String>,
}

pub struct Model {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback is up");
        let (port, state) = (listener.local_addr().unwrap().port(), Arc::<Mutex<State>>::default());
        let served = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = served.clone();
                std::thread::spawn(move || http::serve(stream, |request| answer(&state, request)));
            }
        });
        Self { port, state }
    }

    pub fn base_url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    /// Adds replies, one for each request to come.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(replies);
    }

    pub fn encore(&self, text: &str) {
        self.state.lock().unwrap().encore = Some(text.to_owned());
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn last(&self) -> Request {
        self.requests().pop().expect("the model has had a request")
    }
}

fn answer(state: &Mutex<State>, request: Request) -> Reply {
    let mut state = state.lock().unwrap();
    state.requests.push(request.clone());
    let next = check_pairing(request.messages()).and_then(|()| {
        let next = state.script.pop_front().or_else(|| state.encore.as_deref().map(Reply::say));
        next.ok_or_else(|| format!("the script has run out at {:?}", request.messages().last()))
    });
    match next {
        Ok(reply) => reply.resolve(&request, state.requests.len()),
        Err(fault) => {
            state.faults.push(fault.clone());
            Reply::error(400, &fault)
        }
    }
}

/// A test fails if the model was asked what it should not have been, or not asked what it should.
impl Drop for Model {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let state = self.state.lock().unwrap();
            assert_eq!(state.faults, [""; 0]);
            assert_eq!(state.script.len(), 0, "replies were left in the script");
        }
    }
}
