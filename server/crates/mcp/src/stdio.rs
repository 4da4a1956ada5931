//! A server that is a child process: one message a line, and what there is to say when it ends.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_process::{Program, ProgramOutput, RunningProgram, State};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

use crate::MESSAGE_BYTES;
use crate::config::split_command;
use crate::error::StartError;
use crate::handler::Signals;
use crate::secrets::Secrets;

/// Banners and stray log lines are common, and are skipped. This many in a row are not a server.
const MOST_JUNK_LINES: usize = 10_000;
const JUNK_BYTES: usize = 64 << 10;
const MOST_UNSENT: usize = 256;
/// How long a server that has closed its stdout gets to exit by itself, and so to give its own status.
const EXIT_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Child {
    program: String,
    running: RunningProgram,
    noticed: Arc<Mutex<Noticed>>,
}

#[derive(Default)]
struct Noticed {
    /// The first line since the last message that was not one.
    junk: Option<String>,
    /// Why Pillion stopped reading.
    fault: Option<BadOutput>,
}

/// Output after which a server's stdout is read no further.
#[derive(Debug, thiserror::Error)]
enum BadOutput {
    #[error("It wrote a line of more than {} MiB.", MESSAGE_BYTES >> 20)]
    LineTooLong,
    #[error("It wrote {MOST_JUNK_LINES} lines in a row that are not MCP.")]
    TooMuchJunk,
}

pub(crate) struct Pipes {
    unsent: mpsc::Sender<Vec<u8>>,
    output: BufReader<ProgramOutput>,
    /// Kept here because `receive` may be dropped in mid-line.
    line: Vec<u8>,
    junk_lines: usize,
    noticed: Arc<Mutex<Noticed>>,
    signals: Arc<Signals>,
}

pub(crate) fn start(program: &Program, signals: Arc<Signals>) -> Result<(Child, Pipes), StartError> {
    let name = split_command(&program.command).0.to_owned();
    let (running, mut input, output) = RunningProgram::start(program)
        .map_err(|source| StartError::Spawn { program: name.clone(), source })?;
    let (unsent, mut lines) = mpsc::channel::<Vec<u8>>(MOST_UNSENT);
    // One writer, so that no cancel can leave half a line.
    tokio::spawn(async move {
        while let Some(line) = lines.recv().await
            && input.write_all(&line).await.is_ok()
        {}
    });
    let noticed = Arc::<Mutex<Noticed>>::default();
    let output = BufReader::new(output);
    let pipes = Pipes { unsent, output, line: Vec::new(), junk_lines: 0, noticed: noticed.clone(), signals };
    Ok((Child { program: name, running, noticed }, pipes))
}

impl Child {
    pub async fn stop(&self) {
        self.running.stop();
        self.running.gone().await;
    }

    /// Ends it and says what went wrong. `cause` is what Pillion saw, if that was more than a closed pipe.
    pub async fn explain(&self, cause: Option<String>, secrets: &Secrets) -> String {
        let cause = self.noticed.lock().fault.take().map(|fault| fault.to_string()).or(cause);
        if cause.is_none() {
            let _ = tokio::time::timeout(EXIT_WAIT, self.running.gone()).await;
        }
        self.running.stop();
        let status = self.running.gone().await;
        let errors = secrets.quote_end(&self.running.errors());
        let mut text = match (cause, status.state) {
            (Some(cause), _) => cause,
            (None, State::Failed) if !errors.is_empty() => {
                return format!("Cannot start `{}`: {errors}. Check its command and PATH.", self.program);
            }
            (None, State::Cancelled) => "It closed its stdout.".into(),
            (None, _) => format!("It {status}."),
        };
        if let Some(junk) = &self.noticed.lock().junk {
            text += &format!(" Its stdout must carry only MCP, but had: {}", secrets.quote(junk));
        }
        if !errors.is_empty() {
            text += &format!("\nIts stderr ends with:\n{errors}");
        }
        text
    }
}

impl Pipes {
    /// `None` at the end of the output.
    async fn next_message(&mut self) -> Result<Option<ServerJsonRpcMessage>, BadOutput> {
        loop {
            let room = (MESSAGE_BYTES + 1).saturating_sub(self.line.len()) as u64;
            let read = (&mut self.output).take(room).read_until(b'\n', &mut self.line).await;
            let line = std::mem::take(&mut self.line);
            if read.is_err() || line.is_empty() {
                return Ok(None);
            } else if line.len() > MESSAGE_BYTES {
                return Err(BadOutput::LineTooLong);
            } else if let Ok(message) = serde_json::from_slice(&line) {
                self.junk_lines = 0;
                self.noticed.lock().junk = None;
                return Ok(Some(message));
            }
            let junk = String::from_utf8_lossy(line[..line.len().min(JUNK_BYTES)].trim_ascii());
            if !junk.is_empty() {
                self.noticed.lock().junk.get_or_insert_with(|| junk.into_owned());
            }
            self.junk_lines += 1;
            if self.junk_lines >= MOST_JUNK_LINES {
                return Err(BadOutput::TooMuchJunk);
            }
        }
    }
}

impl rmcp::transport::Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(serde_json::to_vec(&message).map_err(io::Error::from).and_then(|mut line| {
            line.push(b'\n');
            self.unsent.try_send(line).map_err(|_| io::Error::other("It is not reading its stdin."))
        }))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        // A flood of messages must not keep the editor waiting.
        tokio::task::coop::consume_budget().await;
        let fault = match self.next_message().await {
            Ok(Some(message)) => return Some(message),
            ended => ended.err(),
        };
        self.noticed.lock().fault = fault;
        self.signals.closed.notify_one();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
