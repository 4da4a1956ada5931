//! The two threads that pass messages between the editor and the host, and the change to a new host.

use std::io::{self, BufReader, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pillion_config::folders::Folders;
use pillion_process::system::local_socket::Stream;
use serde_json::Value;
use tokio::sync::mpsc;

use super::memory::Memory;
use crate::host::{Hello, visit_host};
use crate::lsp::life_cycle::LifeCycle;
use crate::rpc::{Error, Framing, Response};

/// A host that dies more often than this within `CRASH_WINDOW` is given up.
const MOST_CRASHES: usize = 5;
const CRASH_WINDOW: Duration = Duration::from_secs(60);

pub enum Ending {
    /// The editor has sent `exit`, or has closed the connection.
    EditorLeft,
    /// The host is gone, and this process does not go on with another.
    HostLost,
}

pub struct Passing {
    folders: Folders,
    workspace: PathBuf,
    hello: Hello,
    endings: mpsc::UnboundedSender<Ending>,
    /// Held while a message is sent to the host, so that `Memory` has exactly what that host has got.
    state: Mutex<State>,
    life_cycle: Mutex<LifeCycle>,
}

#[derive(Default)]
struct State {
    /// `None` after a host has stopped on purpose, until the editor's next message.
    host: Option<Stream>,
    /// The thread that reads from that host.
    reader: Option<JoinHandle<()>>,
    memory: Memory,
    crashes: Vec<Instant>,
    is_leaving: bool,
}

/// Blocks until the editor's next whole message, and answers a broken one itself. `None` at the end of the input.
pub fn next_from_editor() -> Option<Vec<u8>> {
    loop {
        let frame = Framing::Headers.read(&mut io::stdin().lock()).ok()??;
        match frame {
            Ok(body) => return Some(body),
            Err(broken) => {
                let refusal = Err(Error::new(Error::PARSE, broken));
                send_to_editor(&serde_json::to_vec(&Response::new(&Value::Null, &refusal)).ok()?).ok()?;
            }
        }
    }
}

fn send(output: &mut impl Write, body: &[u8]) -> io::Result<()> {
    let mut frame = Vec::new();
    Framing::Headers.write(body, &mut frame);
    output.write_all(&frame).and_then(|()| output.flush())
}

fn send_to_editor(body: &[u8]) -> io::Result<()> {
    send(&mut io::stdout().lock(), body)
}

impl Passing {
    pub fn connect(
        folders: Folders,
        workspace: PathBuf,
        hello: Hello,
    ) -> io::Result<(Arc<Self>, mpsc::UnboundedReceiver<Ending>)> {
        let (endings, receiver) = mpsc::unbounded_channel();
        let passing = Arc::new(Self {
            folders,
            workspace,
            hello,
            endings,
            state: Mutex::default(),
            life_cycle: Mutex::default(),
        });
        passing.find_host(&mut passing.state.lock())?;
        Ok((passing, receiver))
    }

    /// Starts to pass on the editor's messages, of which `first` has been read already.
    pub fn start(self: &Arc<Self>, first: Vec<u8>) {
        let passing = self.clone();
        std::thread::spawn(move || {
            let mut messages = std::iter::once(first).chain(std::iter::from_fn(next_from_editor));
            let ending = messages.find_map(|body| passing.pass_to_host(&body));
            let _ = passing.endings.send(ending.unwrap_or(Ending::EditorLeft));
        });
    }

    pub fn life_cycle(&self) -> LifeCycle {
        *self.life_cycle.lock()
    }

    /// Tells the host that the editor is gone, and blocks until the host has said its last.
    pub fn leave(&self) {
        let mut state = self.state.lock();
        state.is_leaving = true;
        state.host.iter().for_each(Stream::finish_writing);
        let reader = state.reader.take();
        drop(state);
        reader.map(JoinHandle::join);
    }

    /// Connects to a host, and tells it all that the editor has told the last.
    fn find_host(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        let mut hello = self.hello.clone();
        hello.shown_session = state.memory.shown_session();
        let mut host = visit_host(&self.folders, &self.workspace, &hello)?;
        let passing = self.clone();
        let input = host.clone();
        state.reader = Some(std::thread::spawn(move || passing.pass_to_editor(input)));
        // If this host is gone already, its reader finds that out.
        let _ = state.memory.introduction().iter().try_for_each(|body| send(&mut host, body));
        state.host = Some(host);
        Ok(())
    }

    fn pass_to_host(self: &Arc<Self>, body: &[u8]) -> Option<Ending> {
        let mut state = self.state.lock();
        if state.host.is_none() && self.find_host(&mut state).is_err() {
            return Some(Ending::HostLost);
        }
        let State { host, memory, .. } = &mut *state;
        if !memory.answers_earlier_host(body) {
            host.iter_mut().for_each(|host| drop(send(host, body)));
            memory.saw_from_editor(body);
        }
        *self.life_cycle.lock() = memory.life_cycle;
        memory.life_cycle.got_exit.then_some(Ending::EditorLeft)
    }

    fn pass_to_editor(self: Arc<Self>, host: Stream) {
        let mut input = BufReader::new(host);
        while let Ok(Some(body)) = Framing::read_from_host(&mut input) {
            let is_for_editor = self.state.lock().memory.saw_from_host(&body);
            if is_for_editor && send_to_editor(&body).is_err() {
                let _ = self.endings.send(Ending::EditorLeft);
            }
        }
        if !self.replace_host() {
            let _ = self.endings.send(Ending::HostLost);
        }
    }

    /// The connection to the host has ended. Returns false if this process should end too.
    fn replace_host(self: &Arc<Self>) -> bool {
        let mut state = self.state.lock();
        state.host = None;
        if state.is_leaving || state.memory.life_cycle.got_exit {
            return true;
        }
        state.crashes.retain(|crash| crash.elapsed() < CRASH_WINDOW);
        if !state.memory.host_has_stopped() {
            state.crashes.push(Instant::now());
        }
        // A plugin has sessions of its own to open again, which it does when it restarts its server.
        if state.memory.is_plugin() || state.crashes.len() > MOST_CRASHES {
            return false;
        }
        let is_needed_now = !state.memory.host_has_stopped() && !state.memory.life_cycle.got_shutdown;
        let _ = state.memory.forget_host().iter().try_for_each(|body| send_to_editor(body));
        !is_needed_now || self.find_host(&mut state).is_ok()
    }
}
