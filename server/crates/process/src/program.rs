//! A supervised program that Pillion talks to over its stdin and stdout, with no shell and no sandbox.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::process::Child;
use tokio::sync::{Notify, watch};

use crate::helper::{Report, Role};
use crate::{Input, State, Status, streams};

/// How much of the end of stderr is kept.
const TAIL_BYTES: usize = 8 << 10;

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub command: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
    /// Variables that it must not inherit.
    pub withheld: Vec<String>,
}

pub type ProgramOutput = Receiver;

/// Dropping it ends the program and all of its descendants, and so does the program's own end.
pub struct Running(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// Set once no process is left. It is `Failed` if the program never began.
    status: watch::Sender<Status>,
    errors: Mutex<Tail>,
    stop: Notify,
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Program {
    /// Also returns its stdin and stdout. The running binary must call `helper::run` first thing.
    pub fn start(&self) -> io::Result<(Running, Sender, ProgramOutput)> {
        let order = serde_json::to_string(self)? + "\n";
        let (streams, theirs) = streams::open(Input::Pipe)?;
        let input = streams.input.ok_or(io::ErrorKind::BrokenPipe)?;
        let (errors, their_errors) = io::pipe()?;
        let errors = Receiver::from_owned_fd(errors.into())?;
        let (child, mut control) = Role::SuperviseProgram.start(&[their_errors], &self.withheld, theirs)?;
        let shared = Arc::new(Shared::default());
        let running = Running(shared.clone());
        tokio::spawn(async move {
            let _ = control.write_all(order.as_bytes()).await;
            shared.attend(child, control, errors).await;
        });
        Ok((running, input, streams.output))
    }

    /// The supervisor's part.
    pub(crate) fn spawn(&self, errors: File) -> io::Result<std::process::Child> {
        if !self.folder.is_dir() {
            return Err(io::Error::other(format!("the folder {} does not exist", self.folder.display())));
        }
        let mut command = std::process::Command::new(&self.command);
        command.args(&self.arguments).envs(self.variables.iter().cloned()).current_dir(&self.folder);
        command.stderr(errors).process_group(0).spawn()
    }
}

impl Shared {
    async fn attend(&self, mut child: Child, control: UnixStream, mut errors: Receiver) {
        let (reports, order) = control.into_split();
        // Dropping this half is the order to end everything.
        let mut order = Some(order);
        let mut reports = BufReader::new(reports).lines();
        let mut status = Status { state: State::Failed, ..Status::default() };
        let (mut is_open, mut bytes) = (true, vec![0; TAIL_BYTES]);
        loop {
            tokio::select! {
                read = errors.read(&mut bytes), if is_open => match read {
                    Ok(count @ 1..) => self.errors.lock().push(&bytes[..count]),
                    _ => is_open = false,
                },
                () = self.stop.notified(), if order.is_some() => order = None,
                line = reports.next_line() => {
                    let Ok(Some(line)) = line else { break };
                    if let Ok(Report { exit_code, signal, .. }) = serde_json::from_str(&line) {
                        let state = if order.take().is_some() { State::Exited } else { State::Cancelled };
                        status = Status { state, exit_code, signal, leftovers: false };
                    }
                }
            }
        }
        streams::drain(&errors, &mut bytes, |read| self.errors.lock().push(read));
        drop(order);
        let _ = child.wait().await;
        self.status.send_replace(status);
    }
}

impl Tail {
    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        let excess = self.bytes.len().saturating_sub(TAIL_BYTES);
        self.bytes.drain(..excess);
        self.is_cut |= excess > 0;
    }
}

impl Running {
    pub fn stop(&self) {
        self.0.stop.notify_one();
    }

    /// Resolves when none of its processes is left. `Failed` means that it never began, and `errors` says why.
    pub async fn gone(&self) -> Status {
        let _ = self.0.status.subscribe().wait_for(|status| !status.is_alive()).await;
        *self.0.status.borrow()
    }

    /// The last lines of its stderr. None lacks its start, so a caller can find a secret in them whole.
    pub fn errors(&self) -> String {
        let tail = self.0.errors.lock();
        let text = String::from_utf8_lossy(&tail.bytes);
        if tail.is_cut { text.split_once('\n').map_or("", |(_, rest)| rest) } else { &text }.to_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}
