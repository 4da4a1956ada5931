//! Waits for a file that another program holds for a moment.

use std::io;
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{ERROR_DELETE_PENDING, ERROR_SHARING_VIOLATION};

use super::calls::has_code;

/// How long a virus scanner, or a process that has just removed a file, may keep that file's name busy.
const BUSY_LIMIT: Duration = Duration::from_millis(500);

/// Repeats `attempt` while it fails as it would on such a file.
pub fn while_busy<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let is_busy = |error: &io::Error| {
        error.kind() == io::ErrorKind::PermissionDenied
            || has_code(error, ERROR_SHARING_VIOLATION)
            || has_code(error, ERROR_DELETE_PENDING)
    };
    let started = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_busy(&error) && started.elapsed() < BUSY_LIMIT => {
                std::thread::sleep(Duration::from_millis(5));
            }
            result => return result,
        }
    }
}
