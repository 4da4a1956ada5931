//! A task's observer, as the tracer thread calls it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use crate::trace::WriteObserver;

/// Keeps an observer's panic from ending the thread that every traced command depends on.
pub(super) struct Observer {
    observer: Arc<dyn WriteObserver>,
    /// The id of the process that all of the task's processes descend from.
    pub supervisor: u32,
}

impl Observer {
    pub fn new(observer: Arc<dyn WriteObserver>, supervisor: u32) -> Self {
        Self { observer, supervisor }
    }

    pub fn before_write(&self, path: &Path) -> bool {
        catch_unwind(AssertUnwindSafe(|| self.observer.before_write(path))).unwrap_or_else(|_| {
            self.lost_track();
            false
        })
    }

    pub fn after_write(&self, path: &Path) {
        if catch_unwind(AssertUnwindSafe(|| self.observer.after_write(path))).is_err() {
            self.lost_track();
        }
    }

    /// The observer is told every time, since a task that lives long may have been accounted for meanwhile.
    pub fn lost_track(&self) {
        let _ = catch_unwind(AssertUnwindSafe(|| self.observer.lost_track()));
    }
}
