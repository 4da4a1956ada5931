//! Pillion's ends of a command's input and output: two pipes, or one terminal.

use std::io;
use std::os::fd::AsFd;
use std::process::Stdio;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd, ioctl_fionbio};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tokio::net::unix::pipe::{Receiver, Sender};

const USUAL_SIZE: (u16, u16) = (120, 40);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    Closed,
    Pipe,
    Terminal,
}

pub(crate) struct Streams {
    pub input: Option<Sender>,
    pub output: Receiver,
}

/// Also returns the command's own stdin and stdout.
pub(crate) fn open(input: Input) -> io::Result<(Streams, [Stdio; 2])> {
    if input == Input::Terminal {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
        grantpt(&ours).and_then(|()| unlockpt(&ours))?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = rustix::fs::open(ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        resize(&ours, USUAL_SIZE.0, USUAL_SIZE.1)?;
        ioctl_fionbio(&ours, true)?;
        let input = Some(Sender::from_owned_fd_unchecked(ours.try_clone()?)?);
        let streams = Streams { input, output: Receiver::from_owned_fd_unchecked(ours)? };
        return Ok((streams, [theirs.try_clone()?.into(), theirs.into()]));
    }
    let (output, stdout) = io::pipe()?;
    let (mut stdin, mut streams) =
        (Stdio::null(), Streams { input: None, output: Receiver::from_owned_fd(output.into())? });
    if input == Input::Pipe {
        let (theirs, ours) = io::pipe()?;
        (stdin, streams.input) = (theirs.into(), Some(Sender::from_owned_fd(ours.into())?));
    }
    Ok((streams, [stdin, stdout.into()]))
}

/// Takes what it has written off `bytes`, so that a caller who gives up knows how far it came.
pub(crate) async fn write(input: &Sender, bytes: &mut &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // A terminal that nobody holds stays ready, and takes nothing.
        if input.ready(tokio::io::Interest::WRITABLE).await?.is_write_closed() {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        match input.try_write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            count => *bytes = &bytes[count?..],
        }
    }
    Ok(())
}

/// Otherwise its program takes each key as it comes.
pub(crate) fn reads_lines(terminal: impl AsFd) -> bool {
    tcgetattr(terminal).is_ok_and(|state| state.local_modes.contains(LocalModes::ICANON))
}

pub(crate) fn resize(terminal: impl AsFd, columns: u16, rows: u16) -> io::Result<()> {
    Ok(tcsetwinsize(terminal, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}

/// A leftover process may hold the pipe for good, so this takes what is there and waits for no more.
pub(crate) fn drain(pipe: &Receiver, bytes: &mut [u8], mut take: impl FnMut(&[u8])) {
    for _ in 0..32 {
        let Ok(count @ 1..) = rustix::io::read(pipe, &mut *bytes) else { break };
        take(&bytes[..count]);
    }
}
