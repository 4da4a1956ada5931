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
    let files: Vec<_> = files.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() {
        extra.push(SendAncillaryMessage::ScmRights(&files));
    }
    retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(&[0])], &mut extra, SendFlags::empty()))?;
    Ok(())
}

/// Receives the files of one `send`. `flags` is for systems that can mark them as close-on-exec.
pub(crate) fn receive(socket: impl AsFd, flags: RecvFlags) -> io::Result<Vec<OwnedFd>> {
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
