//! The reads of files that an editor has just opened or saved. They run on the pool of blocking threads, so
//! that the editor's next change never waits for the disk. Whoever compares a buffer with the disk waits instead.

use tokio::sync::watch;

use crate::blocking::off_thread;

#[derive(Default)]
pub(crate) struct DiskReads(watch::Sender<Counts>);

#[derive(Clone, Copy, Default)]
struct Counts {
    started: u64,
    applied: u64,
}

impl DiskReads {
    /// Starts `read` at once, and gives its result to `apply`. Results are applied in the order of these calls.
    pub fn start<T: Send + 'static>(
        &self,
        read: impl FnOnce() -> T + Send + 'static,
        apply: impl FnOnce(T) + Send + 'static,
    ) {
        let reading = tokio::task::spawn_blocking(read);
        let counts = self.0.clone();
        let earlier_reads = counts.borrow().started;
        counts.send_modify(|counts| counts.started += 1);
        tokio::spawn(async move {
            let found = reading.await;
            let _ = counts.subscribe().wait_for(|counts| counts.applied == earlier_reads).await;
            if let Ok(found) = found {
                apply(found);
            }
            counts.send_modify(|counts| counts.applied += 1);
        });
    }

    /// Resolves when every read has been applied, so that each buffer's baseline is up to date.
    pub async fn finished(&self) {
        let _ = self.0.subscribe().wait_for(|counts| counts.applied == counts.started).await;
    }

    /// Runs another read of the disk, whose result can then be compared with a buffer's baseline. It is repeated
    /// if the editor opens or saves a file meanwhile, since it could then be older than the baseline.
    pub async fn read_after<T: Send + 'static>(
        &self,
        read: impl FnOnce() -> T + Clone + Send + 'static,
    ) -> T {
        loop {
            self.finished().await;
            let started = self.0.borrow().started;
            let found = off_thread(read.clone()).await;
            if self.0.borrow().started == started {
                return found;
            }
        }
    }
}
