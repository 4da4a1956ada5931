//! What an operating system must provide so that commands and programs can run on it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use pillion_protocol::ShellKind;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::environment::Environment;
use crate::trace::Tracer;

/// Starts processes outside any sandbox. Each comes with all of its descendants, and none outlives Pillion.
pub(crate) trait Spawner {
    /// `wrapper` is a program and its arguments, which run the words that follow them somewhere else.
    fn spawn_command(&self, command: &ShellCommand, wrapper: Option<&[String]>)
    -> io::Result<SpawnedCommand>;

    fn spawn_program(&self, program: &Program) -> io::Result<SpawnedProgram>;
}

/// The size that a command's terminal has at first.
pub(crate) const USUAL_COLUMNS: u16 = 120;
pub(crate) const USUAL_ROWS: u16 = 40;

/// What a command's stdin is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    #[default]
    Closed,
    Pipe,
    /// A pseudo-terminal, which is also the command's stdout.
    Terminal,
}

/// A line for the shell, and the surroundings in which it runs.
#[derive(Serialize, Deserialize)]
pub struct ShellCommand {
    pub line: String,
    /// The shell that the line is written for. None is `system::default_shell`.
    pub shell: Option<ShellKind>,
    pub folder: PathBuf,
    pub input: Input,
    /// Variables to set. Of two with the same name, the later counts.
    pub variables: Vec<(String, String)>,
    /// The variables that the command starts from.
    #[serde(skip)]
    pub inherited: Environment,
    /// A file for stderr, which is otherwise part of the output.
    pub errors: Option<PathBuf>,
}

/// A program that Pillion talks to over its stdin and stdout, with no shell and no sandbox.
#[derive(Serialize, Deserialize)]
pub struct Program {
    pub command: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub folder: PathBuf,
    /// The variables that the program starts from.
    #[serde(skip)]
    pub inherited: Environment,
}

pub struct SpawnedCommand {
    pub process: Box<dyn Process>,
    /// None if the command's input is closed.
    pub input: Option<Arc<dyn InputStream>>,
    pub output: Box<dyn OutputStream>,
    /// None if the command's writes are not traced.
    pub tracer: Option<Box<dyn Tracer>>,
}

pub type ProgramInput = Box<dyn AsyncWrite + Send + Unpin>;
pub type ProgramOutput = Box<dyn AsyncRead + Send + Unpin>;

pub(crate) struct SpawnedProgram {
    pub process: Box<dyn Process>,
    pub input: ProgramInput,
    pub output: ProgramOutput,
    pub errors: Box<dyn OutputStream>,
}

/// A spawned process, together with all that it starts. Dropping it ends them all.
pub trait Process: Send {
    /// The system's id of the process that all the others descend from, until that has been reaped.
    fn id(&self) -> Option<u32>;

    /// Lets the process run. It is called once, before the other methods.
    fn begin(&mut self) -> BoxFuture<'_, ()>;

    /// Gives an `Exit` when the first process ends, and then None when no descendant is left. If None comes
    /// first, the process never began, or nothing is known of it any more.
    fn poll_exit(&mut self, context: &mut Context) -> Poll<Option<Exit>>;

    /// Asks all of the processes to end, and kills those that do not. It does not wait for that.
    fn stop(&mut self);

    /// Frees what the system holds for the process, once `poll_exit` has given None.
    fn reap(&mut self) -> BoxFuture<'_, ()>;
}

/// How the first process of a command or a program ended.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exit {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// Whether processes that it started are still running.
    pub leftovers: bool,
}

/// Pillion's end of a command's stdin: a pipe or a terminal.
pub trait InputStream: Send + Sync {
    /// Takes what it has written off `bytes`, so that a caller who gives up knows how far it came.
    fn write<'a>(&'a self, bytes: &'a mut &[u8]) -> BoxFuture<'a, io::Result<()>>;

    /// Whether this is a terminal that holds typed text back until its line is complete.
    fn buffers_lines(&self) -> bool;

    fn resize(&self, columns: u16, rows: u16) -> io::Result<()>;
}

/// Pillion's end of a process's stdout or stderr.
pub trait OutputStream: AsyncRead + Send + Unpin {
    /// Passes what has arrived to `take`, and waits for no more. A leftover process may hold the stream open
    /// for good, so its end cannot be waited for.
    fn drain(&self, buffer: &mut [u8], take: &mut dyn FnMut(&[u8]));
}
