//! Tells an observer which files a command writes. It is evidence for the review: no fault in it may fail or
//! hang a command. It also refuses writes to the reserved places, which no mount can guard.

use std::io;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::task::{JoinHandle, spawn_blocking};

/// Hears of a command's writes. Its methods are never called on the thread that runs the engine, and may
/// block briefly. Paths are absolute, as the command sees them, and have no links in their folders. It is
/// dropped when no process of the task is left.
pub trait WriteObserver: Send + Sync {
    /// Called before the command changes, creates, removes or renames `path` (file, link or folder; both ends
    /// of a rename). The command's system call waits until this returns. Returns whether `after_write` is
    /// wanted for this write.
    fn before_write(&self, path: &Path) -> bool;

    /// Called exactly once for each `before_write` that returned true, when that write is over: the file was
    /// closed, or the rename, removal, link or mode change has been made (or is known to have failed, or the
    /// task is gone).
    fn after_write(&self, path: &Path);

    /// Some of the command's writes may go unreported (no tracing possible here, unreadable process memory, a
    /// foreign architecture's system calls, and so on).
    fn lost_track(&self);
}

/// How far a task has come when its observer is brought up to date.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    /// The command has ended, but processes that it started may still write.
    ProcessesLeft,
    /// No process of the task is left.
    Gone,
    /// The supervisor has died, so nothing is known of the task's processes.
    Abandoned,
}

/// A system's means of following one command's writes, which it reports to the command's observer.
pub trait Tracer: Send {
    /// Resolves once the observer has heard of every write that is over. It fails if the tracer has died.
    fn catch_up(&self, progress: Progress) -> BoxFuture<'_, io::Result<()>>;
}

/// The tracing of one task, as the task sees it.
pub(crate) enum Trace {
    /// The task has no observer, or the observer has been told everything.
    Finished,
    /// The task cannot be traced, and the job is telling the observer so. The observer is held until the
    /// task ends, since it counts the task as running until it is dropped.
    Impossible {
        telling: Option<JoinHandle<()>>,
        _observer: Arc<dyn WriteObserver>,
    },
    Running(Box<dyn Tracer>, Arc<dyn WriteObserver>),
}

impl Trace {
    pub fn new(observer: Option<Arc<dyn WriteObserver>>, tracer: Option<Box<dyn Tracer>>) -> Self {
        match (observer, tracer) {
            (Some(observer), Some(tracer)) => Self::Running(tracer, observer),
            (Some(observer), None) => Self::impossible(observer),
            (None, _) => Self::Finished,
        }
    }

    fn impossible(observer: Arc<dyn WriteObserver>) -> Self {
        let told = observer.clone();
        Self::Impossible { telling: Some(spawn_blocking(move || told.lost_track())), _observer: observer }
    }

    /// Resolves once the observer has heard of every write that is over.
    pub async fn catch_up(&mut self, progress: Progress) {
        if let Self::Running(tracer, observer) = self
            && tracer.catch_up(progress).await.is_err()
        {
            *self = Self::impossible(observer.clone());
        }
        if let Self::Impossible { telling, .. } = self
            && let Some(telling) = telling.take()
        {
            let _ = telling.await;
        }
        if progress != Progress::ProcessesLeft {
            *self = Self::Finished;
        }
    }
}
