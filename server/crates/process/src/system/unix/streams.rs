//! Pillion's ends of a command's input and output: two pipes, or one terminal.

use std::io;
use std::os::fd::AsFd;
use std::process::Stdio;

use futures_util::future::BoxFuture;
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd, ioctl_fionbio};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::spawner::{Input, InputStream, OutputStream, USUAL_COLUMNS, USUAL_ROWS};

pub(super) struct Streams {
    pub input: Option<Sender>,
    pub output: Receiver,
}

/// Also returns the command's own stdin and stdout.
pub(super) fn open(input: Input) -> io::Result<(Streams, [Stdio; 2])> {
    if input == Input::Terminal {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
        grantpt(&ours).and_then(|()| unlockpt(&ours))?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        resize(&ours, USUAL_COLUMNS, USUAL_ROWS)?;
        ioctl_fionbio(&ours, true)?;
        let input = Some(Sender::from_owned_fd_unchecked(ours.try_clone()?)?);
        let streams = Streams { input, output: Receiver::from_owned_fd_unchecked(ours)? };
        return Ok((streams, [theirs.try_clone()?.into(), theirs.into()]));
    }
    let (output, stdout) = io::pipe()?;
    let output = Receiver::from_owned_fd(output.into())?;
    if input == Input::Closed {
        return Ok((Streams { input: None, output }, [Stdio::null(), stdout.into()]));
    }
    let (stdin, ours) = io::pipe()?;
    let input = Some(Sender::from_owned_fd(ours.into())?);
    Ok((Streams { input, output }, [stdin.into(), stdout.into()]))
}

fn resize(terminal: impl AsFd, columns: u16, rows: u16) -> io::Result<()> {
    Ok(tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}

impl InputStream for Sender {
    fn write<'a>(&'a self, bytes: &'a mut &[u8]) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(async move {
            while !bytes.is_empty() {
                // A terminal that nobody holds stays ready, and takes nothing.
                if self.ready(tokio::io::Interest::WRITABLE).await?.is_write_closed() {
                    return Err(io::ErrorKind::BrokenPipe.into());
                }
                match self.try_write(bytes) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    count => *bytes = &bytes[count?..],
                }
            }
            Ok(())
        })
    }

    fn buffers_lines(&self) -> bool {
        tcgetattr(self).is_ok_and(|state| state.local_modes.contains(LocalModes::ICANON))
    }

    fn resize(&self, columns: u16, rows: u16) -> io::Result<()> {
        resize(self, columns, rows)
    }
}

impl OutputStream for Receiver {
    fn drain(&self, buffer: &mut [u8], take: &mut dyn FnMut(&[u8])) {
        for _ in 0..32 {
            let Ok(count @ 1..) = rustix::io::read(self, &mut *buffer) else { break };
            take(&buffer[..count]);
        }
    }
}
