//! Pillion's own terminal, stdin and stdout.

use std::io::{IsTerminal, stdin};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use tokio::signal::unix::{SignalKind, signal};

/// Resolves on Ctrl-C, `kill`, or a closed terminal. They are caught from this call on.
pub fn interruption() -> impl Future<Output = ()> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let mut signals: Vec<_> = kinds.into_iter().flat_map(signal).collect();
    std::future::poll_fn(move |context| {
        match signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            true => std::task::Poll::Ready(()),
            false => std::task::Poll::Pending,
        }
    })
}

/// Whether a pipe or a file on stdin holds bytes that nobody has read.
pub fn has_unread_input() -> bool {
    !stdin().is_terminal() && rustix::io::ioctl_fionread(stdin()).is_ok_and(|unread| unread > 0)
}

/// Waits until the terminal on stdin has a line, or its end, to read. Unlike a read, it takes nothing
/// from stdin if it is cancelled.
pub async fn line_typed() {
    let wait = || retry_on_intr(|| poll(&mut [PollFd::new(&stdin(), PollFlags::IN)], None));
    let _ = tokio::task::spawn_blocking(wait).await;
}

/// Hides what is typed, until it is dropped.
pub struct Unechoed(Termios);

impl Unechoed {
    pub fn begin() -> Option<Self> {
        let usual = tcgetattr(stdin()).ok()?;
        let mut quiet = usual.clone();
        quiet.local_modes = (quiet.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        let _ = tcsetattr(stdin(), OptionalActions::Now, &quiet);
        Some(Self(usual))
    }
}

impl Drop for Unechoed {
    fn drop(&mut self) {
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}
