//! Passes open files from one process to another, over a Unix socket.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

const SPACE: usize = rustix::cmsg_space!(ScmRights(8));

/// Sends one byte, with up to eight files.
pub(crate) fn send(socket: impl AsFd, files: &[impl AsFd]) -> io::Result<()> {
    let (files, mut space): (Vec<_>, _) =
        (files.iter().map(AsFd::as_fd).collect(), [MaybeUninit::uninit(); SPACE]);
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        extra.push(SendAncillaryMessage::ScmRights(&files));
    }
    retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(&[0])], &mut extra, SendFlags::empty()))?;
    Ok(())
}

pub(crate) fn receive(socket: impl AsFd) -> io::Result<Vec<OwnedFd>> {
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    let message = retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut extra, flags))?;
    if message.bytes == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // The kernel drops the files for which this process has no descriptor left.
    if message.flags.contains(ReturnFlags::CTRUNC) {
        return Err(Errno::MFILE.into());
    }
    let mut files = Vec::new();
    for message in extra.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = message {
            files.extend(received);
        }
    }
    Ok(files)
}
