//! One running command, seen from Pillion.

use std::collections::HashSet;
use std::future::poll_fn;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::sync::{Notify, watch};

use crate::output::{Excerpt, Output, Raw};
use crate::spawner::{Exit, Input, InputStream, OutputStream, Process, SpawnedCommand};
use crate::spec::Spec;
use crate::system::{self, LONGEST_LINE};
use crate::trace::{Progress, Trace};
use pillion_protocol::{ShellKind, TaskState as State, TaskStatus as Status};

const WRITE_LIMIT: Duration = Duration::from_secs(5);
/// How long a socket must listen for its task to count as a server. A test opens and closes its sockets sooner.
const LEAST_LISTENING: Duration = Duration::from_secs(1);
const END_OF_FILE: u8 = 4;

pub struct Task {
    pub id: String,
    pub command: String,
    pub shell: ShellKind,
    pub folder: PathBuf,
    pub is_terminal: bool,
    supervisor: Option<u32>,
    /// The status, which is also marked as changed when output arrives.
    status: watch::Sender<Status>,
    output: Mutex<Output>,
    input: Mutex<Option<Arc<dyn InputStream>>>,
    /// Keeps what two writers send apart, and in order. It holds how much of a line has been typed.
    writing: tokio::sync::Mutex<usize>,
    stop: Notify,
}

/// Stops its task when it is dropped.
pub struct Owned(pub Arc<Task>);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Task {
    /// The running binary must call `run_helper` first thing.
    pub fn start(id: String, spec: Spec) -> io::Result<Arc<Self>> {
        let SpawnedCommand { mut process, input, output, tracer } = spec.spawn(&system::spawner())?;
        let trace = Trace::new(spec.observer.clone(), tracer);
        let is_terminal = spec.input == Input::Terminal;
        let task = Arc::new(Self {
            id,
            command: spec.command,
            shell: spec.shell.unwrap_or_else(|| system::default_shell(&spec.inherited)),
            folder: spec.folder,
            is_terminal,
            supervisor: process.id(),
            status: watch::Sender::default(),
            output: Mutex::new(Output::new(spec.limits, is_terminal).masking(spec.masks_output)),
            input: Mutex::new(input),
            writing: Default::default(),
            stop: Notify::new(),
        });
        let followed = task.clone();
        tokio::spawn(async move {
            // A sandbox ends when it is dropped, and so does all that runs in it.
            let _confinement = spec.confinement;
            process.begin().await;
            followed.follow(process, trace, output, spec.lifetime).await;
        });
        Ok(task)
    }

    /// Collects the output and keeps the status current, until no process of the task is left.
    async fn follow(
        &self,
        mut process: Box<dyn Process>,
        mut trace: Trace,
        mut output: Box<dyn OutputStream>,
        lifetime: Duration,
    ) {
        let mut deadline = std::pin::pin!(tokio::time::sleep(lifetime));
        // Why Pillion is stopping the task, if it is.
        let mut ending = None;
        let mut is_output_open = true;
        let mut bytes = vec![0; 64 << 10];
        let mut last_progress = Progress::Abandoned;
        loop {
            tokio::select! {
                read = output.read(&mut bytes), if is_output_open => match read {
                    Ok(count @ 1..) => {
                        self.output.lock().push(&bytes[..count]);
                        self.status.send_modify(|_| {});
                        // A flood of output must not keep the editor waiting.
                        tokio::task::yield_now().await;
                    }
                    _ => is_output_open = false,
                },
                () = self.stop.notified(), if ending.is_none() => {
                    process.stop();
                    ending = Some(State::Cancelled);
                }
                () = &mut deadline, if ending.is_none() => {
                    process.stop();
                    ending = Some(State::TimedOut);
                }
                exit = poll_fn(|context| process.poll_exit(context)) => {
                    output.drain(&mut bytes, &mut |read| self.output.lock().push(read));
                    let Some(Exit { exit_code, signal, leftovers }) = exit else { break };
                    trace.catch_up(if leftovers { Progress::ProcessesLeft } else { Progress::Gone }).await;
                    last_progress = Progress::Gone;
                    let state = match ending {
                        // A task that is being stopped has ended only once all of its processes have.
                        Some(_) if leftovers => State::Running,
                        ending => ending.unwrap_or(State::Exited),
                    };
                    if !leftovers {
                        self.output.lock().close();
                    }
                    self.status.send_replace(Status { state, exit_code, signal, leftovers });
                }
            }
        }
        trace.catch_up(last_progress).await;
        self.output.lock().close();
        self.input.lock().take();
        self.status.send_modify(|status| {
            if status.state == State::Running {
                status.state = ending.unwrap_or(State::Failed);
            } else if status.leftovers {
                status.state = ending.unwrap_or(status.state);
            }
            status.leftovers = false;
        });
        process.reap().await;
    }

    pub fn status(&self) -> Status {
        *self.status.borrow()
    }

    /// Changes with the status, and whenever output arrives.
    pub fn watch(&self) -> watch::Receiver<Status> {
        self.status.subscribe()
    }

    /// Resolves when the command itself has ended, and its observer has heard of every write that is over.
    pub async fn ended(&self) {
        let _ = self.watch().wait_for(|status| status.state != State::Running).await;
    }

    /// Resolves when no process of the task is left.
    pub async fn gone(&self) {
        let _ = self.watch().wait_for(|status| !status.is_alive()).await;
    }

    /// Whether the command listens on a socket, and still does so on the same one a moment later.
    pub async fn is_server(&self) -> bool {
        let before = self.listening_sockets().await;
        !before.is_empty()
            && tokio::time::timeout(LEAST_LISTENING, self.ended()).await.is_err()
            && !before.is_disjoint(&self.listening_sockets().await)
    }

    /// Resolves once the command is a server. Nothing announces a new listener, so this looks every second.
    pub async fn until_server(&self) {
        while !self.is_server().await {
            tokio::time::sleep(LEAST_LISTENING).await;
        }
    }

    async fn listening_sockets(&self) -> HashSet<u64> {
        let Some(supervisor) = self.supervisor.filter(|_| self.status().is_alive()) else {
            return HashSet::new();
        };
        tokio::task::spawn_blocking(move || system::listening_sockets(supervisor)).await.unwrap_or_default()
    }

    pub fn stop(&self) {
        self.stop.notify_one();
    }

    pub fn takes_input(&self) -> bool {
        self.status().is_alive() && self.input.lock().is_some()
    }

    pub async fn write(&self, input: &[u8]) -> io::Result<()> {
        let mut typed = self.writing.lock().await;
        if !self.status().is_alive() {
            return Err(io::Error::other("it has ended"));
        }
        let closed = "its input is closed";
        let stream = self.input.lock().clone().ok_or_else(|| io::Error::other(closed))?;
        let mut lines: Vec<usize> =
            input.split(|byte| b"\r\n\x03\x04".contains(byte)).map(<[u8]>::len).collect();
        lines[0] += *typed;
        if self.is_terminal && lines.iter().any(|length| *length > LONGEST_LINE) && stream.buffers_lines() {
            return Err(io::Error::other(format!(
                "its terminal would cut a line after {LONGEST_LINE} bytes"
            )));
        }
        *typed = lines.pop().unwrap_or_default();
        let mut left = input;
        match tokio::time::timeout(WRITE_LIMIT, stream.write(&mut left)).await {
            Ok(written) => written.map_err(|_| io::Error::other(closed)),
            Err(_) => Err(io::Error::other(format!(
                "it is not reading its input, and took {} of {} bytes",
                input.len() - left.len(),
                input.len()
            ))),
        }
    }

    /// Ends the command's input. A terminal stays open, and gets the key that ends a file.
    pub async fn close_stdin(&self) -> io::Result<()> {
        let typed = self.writing.lock().await;
        if !self.is_terminal || !self.status().is_alive() {
            self.input.lock().take();
            return Ok(());
        }
        // In the middle of a line, the first such key only passes that line to the command.
        let keys = vec![END_OF_FILE; 1 + usize::from(*typed > 0)];
        drop(typed);
        self.write(&keys).await
    }

    pub fn resize(&self, columns: u16, rows: u16) -> io::Result<()> {
        let terminal = self.input.lock().clone().filter(|_| self.is_terminal);
        terminal.ok_or_else(|| io::Error::other("it has no terminal"))?.resize(columns, rows)
    }

    /// How many bytes the command has written.
    pub fn output_bytes(&self) -> u64 {
        self.output.lock().total()
    }

    /// The output since the last call, within `limit` bytes.
    pub fn take_unread(&self, limit: usize) -> Excerpt {
        self.output.lock().take_unread(limit)
    }

    /// The end of the output, within `limit` bytes.
    pub fn recent(&self, limit: usize) -> Excerpt {
        self.output.lock().recent(limit)
    }

    /// A page of the whole output, and the offset of the next one.
    pub fn read_log(&self, offset: u64) -> io::Result<(Excerpt, Option<u64>)> {
        self.output.lock().page(offset)
    }

    /// Frees the log's descriptor and its space on disk. `read_log` then says what is missing.
    pub fn discard_log(&self) {
        self.output.lock().discard_log();
    }

    /// Up to `limit` bytes as they were written, for a terminal to draw.
    pub fn read_raw(&self, offset: u64, limit: usize) -> io::Result<Raw> {
        self.output.lock().raw(offset, limit)
    }
}
