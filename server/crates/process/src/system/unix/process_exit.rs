//! Waits for the end of a process that is not Pillion's child.

use std::time::Duration;

use rustix::process::{Pid, test_kill_process};

const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Resolves soon after the process has ended. `None` if there is no such process now, or it is another user's.
pub fn process_exit(id: u32) -> Option<impl Future<Output = ()> + Send> {
    let pid = Pid::from_raw(id.try_into().ok()?)?;
    // This sends no signal.
    let exists = move || test_kill_process(pid).is_ok();
    exists().then_some(async move {
        while exists() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    })
}
