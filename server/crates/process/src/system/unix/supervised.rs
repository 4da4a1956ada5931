//! A supervisor process, seen from Pillion. `helper::supervisor` is the other end, and describes the protocol.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::process::Stdio;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::Child;

use super::streams::{self, Streams};
use super::{descriptors, role};
use crate::environment::Environment;
use crate::spawner::{Exit, Input, InputStream, Process, SpawnedCommand};
use crate::trace::Tracer;

/// A supervisor that has been started, and waits for its order.
pub(crate) struct WaitingSupervisor {
    pub process: Child,
    /// Pillion's end of the control socket.
    pub control: UnixStream,
    streams: Streams,
}

impl WaitingSupervisor {
    /// `files`, if there are any, are the first message on the control socket.
    pub fn start(role: &str, input: Input, files: &[impl AsFd], inherited: &Environment) -> io::Result<Self> {
        let (streams, [stdin, stdout]) = streams::open(input)?;
        let (control, their_control) = std::os::unix::net::UnixStream::pair()?;
        if !files.is_empty() {
            descriptors::send(&control, files)?;
        }
        let mut command = tokio::process::Command::from(role::command(role)?);
        command.env_clear().envs(inherited.iter());
        let their_control = Stdio::from(OwnedFd::from(their_control));
        let process = command.stdin(stdin).stdout(stdout).stderr(their_control).spawn()?;
        control.set_nonblocking(true)?;
        Ok(Self { process, control: UnixStream::from_std(control)?, streams })
    }

    /// The order is sent by `Process::begin`.
    pub(super) fn with_order(self, order: &impl Serialize) -> io::Result<(Box<dyn Process>, Streams)> {
        let order = serde_json::to_string(order)? + "\n";
        let (reports, control) = self.control.into_split();
        let reports = BufReader::new(reports).lines();
        let supervisor = Supervisor { process: self.process, order, control: Some(control), reports };
        Ok((Box::new(supervisor), self.streams))
    }

    pub fn into_command(
        self,
        order: &impl Serialize,
        tracer: Option<Box<dyn Tracer>>,
    ) -> io::Result<SpawnedCommand> {
        let (process, streams) = self.with_order(order)?;
        let input = streams.input.map(|input| Arc::new(input) as Arc<dyn InputStream>);
        Ok(SpawnedCommand { process, input, output: Box::new(streams.output), tracer })
    }
}

struct Supervisor {
    process: Child,
    order: String,
    /// Dropping this half of the control socket tells the supervisor to end everything.
    control: Option<OwnedWriteHalf>,
    reports: Lines<BufReader<OwnedReadHalf>>,
}

impl Process for Supervisor {
    fn id(&self) -> Option<u32> {
        self.process.id()
    }

    fn begin(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let order = std::mem::take(&mut self.order);
            if let Some(control) = &mut self.control {
                // If the supervisor has ended, its output says why.
                let _ = control.write_all(order.as_bytes()).await;
            }
        })
    }

    fn poll_exit(&mut self, context: &mut Context) -> Poll<Option<Exit>> {
        while let Ok(Some(line)) = ready!(Pin::new(&mut self.reports).poll_next_line(context)) {
            // The socket is the supervisor's stderr, so it can carry other lines too.
            if let Ok(exit) = serde_json::from_str(&line) {
                return Poll::Ready(Some(exit));
            }
        }
        Poll::Ready(None)
    }

    fn stop(&mut self) {
        self.control = None;
    }

    fn reap(&mut self) -> BoxFuture<'_, ()> {
        self.stop();
        Box::pin(async {
            let _ = self.process.wait().await;
        })
    }
}
