//! The supervisor's part in tracing: it starts the shell under the filter, and hands Pillion the listener.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread::Builder;

use libc::{
    SECCOMP_FILTER_FLAG_SPEC_ALLOW, SECCOMP_FILTER_FLAG_TSYNC_ESRCH, SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use super::filter;
use super::kernel::Listener;
use crate::system::unix::descriptors;

/// Calls `start` in a thread that is filtered, as are the processes that it starts. If that cannot be done,
/// `start` is called all the same, and Pillion learns of it because `pillion` closes with no listener sent.
pub(crate) fn with_filter<T: Send>(
    pillion: UnixStream,
    start: impl Fn() -> io::Result<T> + Sync,
) -> io::Result<T> {
    let (installed, installation) = mpsc::channel();
    let standing_by = Builder::new().spawn(move || {
        if let Ok((listener, pillion)) = installation.recv() {
            stand_by(&listener, pillion);
        }
    });
    if standing_by.is_err() {
        drop(pillion);
        return start();
    }
    let start = &start;
    let filtered_start = move || {
        match install() {
            Ok(listener) => {
                if descriptors::send(&pillion, &[&listener]).is_err() {
                    let _ = pillion.shutdown(Shutdown::Both);
                }
                let _ = installed.send((listener, pillion));
            }
            Err(_) => drop(pillion),
        }
        start()
    };
    std::thread::scope(|scope| match Builder::new().spawn_scoped(scope, filtered_start) {
        Ok(thread) => thread.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())),
        Err(_) => start(),
    })
}

fn install() -> io::Result<Listener> {
    rustix::thread::set_no_new_privs(true)?;
    let program = filter::program();
    // Without `SPEC_ALLOW`, some kernels slow a filtered process down to guard it against Spectre.
    // `TSYNC_ESRCH` does nothing here, but a kernel before 5.7 refuses it. That rules out the kernels which
    // would hold a call without being able to let it through.
    let flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    // From Linux 5.19 on, a signal need not interrupt a call that the tracer has begun to handle.
    Listener::install(&program, flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| Listener::install(&program, flags))
}

/// Lets every call through once Pillion no longer does. A command that is ended because Pillion was killed
/// must still be able to remove its lock files.
fn stand_by(listener: &Listener, mut pillion: UnixStream) {
    let _ = pillion.read_to_end(&mut Vec::new());
    while wait_for_notification(listener) {
        if let Ok(notification) = listener.receive() {
            listener.let_through(&notification);
        }
    }
}

/// Returns false once no filtered process is left.
fn wait_for_notification(listener: &Listener) -> bool {
    let mut polled = [PollFd::new(listener, PollFlags::IN)];
    retry_on_intr(|| poll(&mut polled, None)).is_ok() && !polled[0].revents().contains(PollFlags::HUP)
}
