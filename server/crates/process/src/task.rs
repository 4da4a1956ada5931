//! One running command, seen from Pillion.

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::{Notify, watch};

use crate::output::{Excerpt, Output};
use crate::supervisor::{ARGUMENT, COMMAND_VARIABLE, Report};

/// Nobody is there to answer a pager, an editor or a password prompt.
const UNATTENDED: [(&str, &str); 8] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("PYTHONUNBUFFERED", "1"),
];
const WRITE_LIMIT: Duration = Duration::from_secs(5);

pub struct Spec {
    pub command: String,
    pub folder: PathBuf,
    pub keep_stdin: bool,
    pub lifetime: Duration,
    /// Variables that the command must not inherit.
    pub withheld: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Running,
    Exited,
    Cancelled,
    TimedOut,
    Failed,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Exited => "exited",
            Self::Cancelled => "cancelled",
            Self::TimedOut => "timed_out",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub state: State,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// The command has ended, but processes that it started still run.
    pub leftovers: bool,
}

impl Status {
    /// Whether there is anything left to stop.
    pub fn is_alive(self) -> bool {
        self.state == State::Running || self.leftovers
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.state, self.exit_code, self.signal) {
            (State::Running, ..) => out.write_str("is running"),
            (State::Cancelled, ..) => out.write_str("was stopped"),
            (State::TimedOut, ..) => out.write_str("timed out"),
            (State::Exited, Some(code), _) => write!(out, "exited with code {code}"),
            (State::Exited, _, Some(signal)) => write!(out, "was ended by signal {signal}"),
            _ => out.write_str("failed"),
        }?;
        if self.leftovers { out.write_str(", leaving processes running") } else { Ok(()) }
    }
}

pub struct Task {
    pub id: String,
    pub command: String,
    /// Also marked as changed when output arrives.
    status: watch::Sender<Status>,
    output: Mutex<Output>,
    stdin: tokio::sync::Mutex<Option<ChildStdin>>,
    stop: Notify,
}

impl Task {
    /// The running binary must hand `supervisor::ARGUMENT` to `supervisor::main`.
    pub fn start(id: String, spec: Spec) -> io::Result<Arc<Self>> {
        let output = Mutex::new(Output::new()?);
        let (control, their_control) = std::os::unix::net::UnixStream::pair()?;
        control.set_nonblocking(true)?;
        let (their_output, pipe) = pipe::pipe()?;
        // This link still works after an upgrade has replaced the file.
        let program =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = Command::new(program);
        command
            .arg0("pillion")
            .arg(ARGUMENT)
            .env(COMMAND_VARIABLE, &spec.command)
            .current_dir(&spec.folder)
            .envs(UNATTENDED);
        for name in &spec.withheld {
            command.env_remove(name);
        }
        let mut child = command
            .stdin(if spec.keep_stdin { Stdio::piped() } else { Stdio::null() })
            .stdout(their_output.into_blocking_fd()?)
            .stderr(OwnedFd::from(their_control))
            .spawn()?;
        let task = Arc::new(Self {
            id,
            command: spec.command,
            status: watch::Sender::default(),
            output,
            stdin: child.stdin.take().into(),
            stop: Notify::new(),
        });
        tokio::spawn(task.clone().attend(child, UnixStream::from_std(control)?, pipe, spec.lifetime));
        Ok(task)
    }

    async fn attend(
        self: Arc<Self>,
        mut child: Child,
        control: UnixStream,
        mut pipe: pipe::Receiver,
        life: Duration,
    ) {
        let (reports, order) = control.into_split();
        // Dropping this half is the order to end everything.
        let mut order = Some(order);
        let mut reports = BufReader::new(reports).lines();
        let mut deadline = std::pin::pin!(tokio::time::sleep(life));
        let (mut ending, mut pipe_open, mut bytes) = (None, true, vec![0; 64 << 10]);
        loop {
            tokio::select! {
                read = pipe.read(&mut bytes), if pipe_open => match read {
                    Ok(count @ 1..) => {
                        self.output.lock().push(&bytes[..count]);
                        self.status.send_modify(|_| {});
                        // A flood of output must not keep the editor waiting.
                        tokio::task::yield_now().await;
                    }
                    _ => pipe_open = false,
                },
                () = self.stop.notified(), if order.is_some() => {
                    (order, ending) = (None, Some(State::Cancelled));
                }
                () = &mut deadline, if order.is_some() => (order, ending) = (None, Some(State::TimedOut)),
                line = reports.next_line() => {
                    // A leftover may hold the pipe for good, so take what is there and wait for no more.
                    for _ in 0..32 {
                        let Ok(count @ 1..) = rustix::io::read(&pipe, &mut bytes[..]) else { break };
                        self.output.lock().push(&bytes[..count]);
                    }
                    let Ok(Some(line)) = line else { break };
                    if let Ok(Report { exit_code, signal, leftovers }) = serde_json::from_str(&line) {
                        let state = ending.unwrap_or(State::Exited);
                        // When stopping, the task has ended only once all of it has.
                        let state = if ending.is_some() && leftovers { State::Running } else { state };
                        self.status.send_replace(Status { state, exit_code, signal, leftovers });
                    }
                }
            }
        }
        self.status.send_modify(|status| {
            status.leftovers = false;
            if status.state == State::Running {
                status.state = ending.unwrap_or(State::Failed);
            }
        });
        drop(order);
        let _ = child.wait().await;
        self.close_stdin().await;
    }

    pub fn status(&self) -> Status {
        *self.status.borrow()
    }

    /// Changes with the status, and whenever output arrives.
    pub fn watch(&self) -> watch::Receiver<Status> {
        self.status.subscribe()
    }

    /// Resolves when the command itself has ended.
    pub async fn ended(&self) {
        let _ = self.watch().wait_for(|status| status.state != State::Running).await;
    }

    /// Resolves when no process of the task is left.
    pub async fn gone(&self) {
        let _ = self.watch().wait_for(|status| !status.is_alive()).await;
    }

    pub fn stop(&self) {
        self.stop.notify_one();
    }

    pub async fn write(&self, input: &str) -> io::Result<()> {
        let mut stdin = self.stdin.lock().await;
        let stdin = stdin.as_mut().ok_or_else(|| io::Error::other("its input is closed"))?;
        let written = tokio::time::timeout(WRITE_LIMIT, stdin.write_all(input.as_bytes())).await;
        written.unwrap_or_else(|_| Err(io::Error::other("it is not reading its input")))
    }

    pub async fn close_stdin(&self) {
        self.stdin.lock().await.take();
    }

    /// The output since the last call, within `limit` bytes.
    pub fn take_unread(&self, limit: usize) -> Excerpt {
        self.output.lock().take_unread(limit)
    }

    /// The end of the output.
    pub fn recent(&self) -> Excerpt {
        self.output.lock().recent()
    }

    /// A page of the whole output, and the offset of the next one.
    pub fn read_log(&self, offset: u64) -> io::Result<(Excerpt, Option<u64>)> {
        self.output.lock().page(offset)
    }
}
