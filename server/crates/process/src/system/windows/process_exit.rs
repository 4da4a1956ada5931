//! Waits for the end of a process that is not Pillion's child.

use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject};

use super::calls::own;

const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Resolves soon after the process has ended. `None` if there is no such process now, or it is another user's.
pub fn process_exit(id: u32) -> Option<impl Future<Output = ()> + Send> {
    // SAFETY: the handle is new.
    let process = unsafe { own(OpenProcess(PROCESS_SYNCHRONIZE, 0, id)) }.ok()?;
    // SAFETY: the closure owns the handle.
    let exists = move || unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } == WAIT_TIMEOUT;
    exists().then_some(async move {
        while exists() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    })
}
