//! One running command, seen from Pillion.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::process::Child;
use tokio::sync::{Notify, watch};

use crate::helper::Report;
use crate::launch::Launched;
use crate::output::Output;
use crate::trace::{Progress, Trace};
use crate::{Excerpt, Input, Raw, Spec, State, Status, streams};

const WRITE_LIMIT: Duration = Duration::from_secs(5);
const END_OF_FILE: u8 = 4;
/// What Linux keeps of a line that a terminal has yet to hand on.
const LONGEST_LINE: usize = 4095;

pub struct Task {
    pub id: String,
    pub command: String,
    pub folder: PathBuf,
    pub is_terminal: bool,
    /// Also marked as changed when output arrives.
    status: watch::Sender<Status>,
    output: Mutex<Output>,
    input: Mutex<Option<Arc<Sender>>>,
    /// Keeps what two writers send apart, and in order. It holds how much of a line has been typed.
    writing: tokio::sync::Mutex<usize>,
    stop: Notify,
}

/// Ends its task however the wait for it ends.
pub struct Owned(pub Arc<Task>);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Task {
    /// The running binary must call `helper::run` first thing.
    pub fn start(id: String, spec: Spec) -> io::Result<Arc<Self>> {
        let (streams, theirs) = streams::open(spec.input)?;
        let Launched { supervisor, mut control, order, trace } = spec.spawn(theirs)?;
        let is_terminal = spec.input == Input::Terminal;
        let task = Arc::new(Self {
            id,
            command: spec.command,
            folder: spec.folder,
            is_terminal,
            status: watch::Sender::default(),
            output: Mutex::new(Output::new(spec.limits, is_terminal).masking(spec.masks_output)),
            input: Mutex::new(streams.input.map(Arc::new)),
            writing: Default::default(),
            stop: Notify::new(),
        });
        let attended = task.clone();
        tokio::spawn(async move {
            // The sandbox ends with its last holder, and all that runs in it.
            let _confinement = spec.confinement;
            let _ = control.write_all(order.as_bytes()).await;
            attended.attend(supervisor, control, trace, streams.output, spec.lifetime).await;
        });
        Ok(task)
    }

    async fn attend(
        &self,
        mut child: Child,
        control: UnixStream,
        mut trace: Trace,
        mut output: Receiver,
        life: Duration,
    ) {
        let (reports, order) = control.into_split();
        // Dropping this half is the order to end everything.
        let mut order = Some(order);
        let mut reports = BufReader::new(reports).lines();
        let mut deadline = std::pin::pin!(tokio::time::sleep(life));
        let (mut ending, mut is_open, mut bytes) = (None, true, vec![0; 64 << 10]);
        let mut last_progress = Progress::Abandoned;
        loop {
            tokio::select! {
                read = output.read(&mut bytes), if is_open => match read {
                    Ok(count @ 1..) => {
                        self.output.lock().push(&bytes[..count]);
                        self.status.send_modify(|_| {});
                        // A flood of output must not keep the editor waiting.
                        tokio::task::yield_now().await;
                    }
                    _ => is_open = false,
                },
                () = self.stop.notified(), if order.is_some() => {
                    (order, ending) = (None, Some(State::Cancelled));
                }
                () = &mut deadline, if order.is_some() => (order, ending) = (None, Some(State::TimedOut)),
                line = reports.next_line() => {
                    streams::drain(&output, &mut bytes, |read| self.output.lock().push(read));
                    let Ok(Some(line)) = line else { break };
                    if let Ok(Report { exit_code, signal, leftovers }) = serde_json::from_str(&line) {
                        trace.catch_up(if leftovers { Progress::ProcessesLeft } else { Progress::Gone }).await;
                        last_progress = Progress::Gone;
                        let state = ending.unwrap_or(State::Exited);
                        // When stopping, the task has ended only once all of it has.
                        let state = if ending.is_some() && leftovers { State::Running } else { state };
                        if !leftovers {
                            self.output.lock().close();
                        }
                        self.status.send_replace(Status { state, exit_code, signal, leftovers });
                    }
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
        drop(order);
        let _ = child.wait().await;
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
        if self.is_terminal
            && lines.iter().any(|length| *length > LONGEST_LINE)
            && streams::reads_lines(&*stream)
        {
            return Err(io::Error::other(format!(
                "its terminal would cut a line after {LONGEST_LINE} bytes"
            )));
        }
        *typed = lines.pop().unwrap_or_default();
        let mut left = input;
        match tokio::time::timeout(WRITE_LIMIT, streams::write(&stream, &mut left)).await {
            Ok(written) => written.map_err(|_| io::Error::other(closed)),
            Err(_) => Err(io::Error::other(format!(
                "it is not reading its input, and took {} of {} bytes",
                input.len() - left.len(),
                input.len()
            ))),
        }
    }

    /// A terminal stays open, and gets the key that ends a file.
    pub async fn close_stdin(&self) -> io::Result<()> {
        let typed = self.writing.lock().await;
        if !self.is_terminal || !self.status().is_alive() {
            self.input.lock().take();
            return Ok(());
        }
        // In mid-line, the first only hands that line on.
        let keys = vec![END_OF_FILE; 1 + usize::from(*typed > 0)];
        drop(typed);
        self.write(&keys).await
    }

    pub fn resize(&self, columns: u16, rows: u16) -> io::Result<()> {
        let terminal = self.input.lock().clone().filter(|_| self.is_terminal);
        streams::resize(&*terminal.ok_or_else(|| io::Error::other("it has no terminal"))?, columns, rows)
    }

    /// How many bytes it has written.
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
