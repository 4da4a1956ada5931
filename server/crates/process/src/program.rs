//! A supervised program that Pillion talks to over its stdin and stdout, with no shell and no sandbox.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::sync::{Notify, watch};

use crate::spawner::{
    Exit, OutputStream, Process, Program, ProgramInput, ProgramOutput, SpawnedProgram, Spawner,
};
use crate::system;
use pillion_protocol::{TaskState as State, TaskStatus as Status};

/// How much of the end of stderr is kept.
const TAIL_BYTES: usize = 8 << 10;

/// Dropping this ends the program and all of its descendants. So does the program's own end.
pub struct RunningProgram(Arc<Shared>);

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

impl Shared {
    /// Collects the end of stderr until no process of the program is left, and then sets the status.
    async fn follow(&self, mut process: Box<dyn Process>, mut errors: Box<dyn OutputStream>) {
        let mut status = Status { state: State::Failed, ..Status::default() };
        let mut is_stopping = false;
        let mut is_stderr_open = true;
        let mut bytes = vec![0; TAIL_BYTES];
        loop {
            tokio::select! {
                read = errors.read(&mut bytes), if is_stderr_open => match read {
                    Ok(count @ 1..) => self.errors.lock().push(&bytes[..count]),
                    _ => is_stderr_open = false,
                },
                () = self.stop.notified(), if !is_stopping => {
                    process.stop();
                    is_stopping = true;
                }
                exit = poll_fn(|context| process.poll_exit(context)) => {
                    let Some(Exit { exit_code, signal, .. }) = exit else { break };
                    let state = if is_stopping { State::Cancelled } else { State::Exited };
                    status = Status { state, exit_code, signal, leftovers: false };
                    process.stop();
                    is_stopping = true;
                }
            }
        }
        errors.drain(&mut bytes, &mut |read| self.errors.lock().push(read));
        process.reap().await;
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

impl RunningProgram {
    /// Also returns the program's stdin and stdout. The running binary must call `run_helper` first thing.
    pub fn start(program: &Program) -> io::Result<(Self, ProgramInput, ProgramOutput)> {
        let SpawnedProgram { mut process, input, output, errors } =
            system::spawner().spawn_program(program)?;
        let shared = Arc::new(Shared::default());
        let running = Self(shared.clone());
        tokio::spawn(async move {
            process.begin().await;
            shared.follow(process, errors).await;
        });
        Ok((running, input, output))
    }

    pub fn stop(&self) {
        self.0.stop.notify_one();
    }

    /// Resolves when none of its processes is left. `Failed` means that it never began, and `errors` says why.
    pub async fn gone(&self) -> Status {
        let _ = self.0.status.subscribe().wait_for(|status| !status.is_alive()).await;
        *self.0.status.borrow()
    }

    /// The last lines of the program's stderr. No line is cut, so a caller can still find a secret in them.
    pub fn errors(&self) -> String {
        let tail = self.0.errors.lock();
        let text = String::from_utf8_lossy(&tail.bytes);
        if tail.is_cut { text.split_once('\n').map_or("", |(_, rest)| rest) } else { &text }.to_owned()
    }
}

impl Drop for RunningProgram {
    fn drop(&mut self) {
        self.stop();
    }
}
