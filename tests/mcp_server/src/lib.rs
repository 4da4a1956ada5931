//! MCP servers for the tests, written without an SDK so that they are an independent check of the client.
//!
//! Beside `/mcp`, the HTTP server has `/moved`, which redirects to it, `/away?to=URL`, which redirects to
//! that, and `/sse`, which begins as the old HTTP+SSE transport does.

pub mod http;
mod methods;
mod oauth;
mod transport;

use std::collections::HashMap;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::Value;

pub use crate::http::{browse, redirect_of};
pub use crate::methods::PNG;

/// A stdio server, to run as `sh -c STDIO_SCRIPT` or from a file. Its first lines say what it does.
pub const STDIO_SCRIPT: &str = include_str!("stdio.sh");

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Options {
    /// Tools beside `echo`, `fail`, `hang` and `image`, named `filler_0` and so on.
    pub fillers: usize,
    /// Further tools, as `tools/list` gives them. Each answers with its own name.
    pub more_tools: Vec<Value>,
    /// A request without this header gets a 401.
    pub header: Option<(String, String)>,
    /// A request without a token from its own authority gets a 401.
    pub oauth: bool,
    /// Tokens come with `expires_in: 0`, though they work.
    pub short_tokens: bool,
    /// Speaks only 2026-07-28. Otherwise it knows only the `initialize` handshake.
    pub modern: bool,
}

/// One HTTP request.
#[derive(Clone, Debug)]
pub struct Asked {
    /// The JSON-RPC method, or else such as `GET /mcp` and `POST /token`. A client that hangs up on `hang`
    /// is recorded as `hung up`.
    pub method: String,
    pub params: Value,
    /// With names in lower case.
    pub headers: HashMap<String, String>,
}

/// Serves until it is dropped. Its port stays taken, so that a client's late request reaches nobody else.
pub struct McpServer(Arc<Shared>);

struct Shared {
    origin: String,
    state: Mutex<State>,
    asked: Condvar,
}

#[derive(Default)]
struct State {
    options: Options,
    is_stopped: bool,
    asked: Vec<Asked>,
    connections: HashMap<usize, TcpStream>,
    sessions: Vec<String>,
    /// Open event streams, each with the `params` of its notifications.
    listeners: Vec<(TcpStream, Value)>,
    /// A change that no stream was open for.
    is_unannounced: bool,
    grants: oauth::Grants,
    serial: usize,
}

impl State {
    fn fresh(&mut self, kind: &str) -> String {
        self.serial += 1;
        format!("{kind}-{}", self.serial)
    }
}

impl Shared {
    fn record(&self, asked: Asked) {
        self.state.lock().asked.push(asked);
        self.asked.notify_all();
    }

    fn accept(self: Arc<Self>, listener: TcpListener) {
        for (number, stream) in listener.incoming().flatten().enumerate() {
            let mut state = self.state.lock();
            if !state.is_stopped {
                state.connections.insert(number, stream.try_clone().unwrap());
                let shared = self.clone();
                std::thread::spawn(move || {
                    let _ = transport::serve(&shared, &stream);
                    let _ = stream.shutdown(Shutdown::Both);
                    shared.state.lock().connections.remove(&number);
                });
            }
        }
    }
}

impl McpServer {
    pub fn start(options: Options) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let state = Mutex::new(State { options, ..State::default() });
        let shared = Arc::new(Shared { origin, state, asked: Condvar::new() });
        let server = Self(shared.clone());
        std::thread::spawn(move || shared.accept(listener));
        server
    }

    pub fn origin(&self) -> &str {
        &self.0.origin
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.0.origin)
    }

    /// Cuts every connection, old and new, and forgets its sessions. It keeps the port, which another
    /// test could otherwise take.
    pub fn stop(&self) {
        let mut state = self.0.state.lock();
        state.is_stopped = true;
        state.sessions.clear();
        state.listeners.clear();
        state.connections.drain().for_each(|(_, stream)| drop(stream.shutdown(Shutdown::Both)));
    }

    pub fn resume(&self) {
        self.0.state.lock().is_stopped = false;
    }

    /// Also announces the change.
    pub fn set_fillers(&self, count: usize) {
        let mut state = self.0.state.lock();
        state.options.fillers = count;
        transport::announce(&mut state);
    }

    /// Takes these tokens as if it had granted them.
    pub fn honour_tokens(&self, access: &str, refresh: &str) {
        let grants = &mut self.0.state.lock().grants;
        grants.access.insert(access.to_owned());
        grants.refresh.insert(refresh.to_owned());
    }

    /// The access tokens stop working. The refresh tokens go on.
    pub fn expire_tokens(&self) {
        self.0.state.lock().grants.access.clear();
    }

    pub fn revoke_tokens(&self) {
        self.0.state.lock().grants = oauth::Grants::default();
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.0.state.lock().asked.clone()
    }

    pub fn asked_for(&self, method: &str) -> Vec<Asked> {
        self.asked().into_iter().filter(|asked| asked.method == method).collect()
    }

    /// Blocks until `method` has been asked `count` times, and gives the last of those.
    pub fn wait_for(&self, method: &str, count: usize) -> Asked {
        let (mut state, deadline) = (self.0.state.lock(), Instant::now() + PATIENCE);
        loop {
            if let Some(asked) = state.asked.iter().filter(|asked| asked.method == method).nth(count - 1) {
                return asked.clone();
            }
            let is_late = self.0.asked.wait_until(&mut state, deadline).timed_out();
            assert!(!is_late, "`{method}` was not asked {count} times: {:#?}", state.asked);
        }
    }
}

impl Drop for McpServer {
    fn drop(&mut self) {
        self.stop();
    }
}
