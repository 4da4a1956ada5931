//! What libproc tells of the user's processes. Each unsafe block is one call.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use crate::system::macos::family::{Identity, ProcessEntry, ProcessTable};
use crate::system::macos::sockets::{Listener, RECORD_BYTES};

/// `PROC_PIDFDSOCKETINFO`, which the crate `libc` lacks.
const SOCKET_RECORD: i32 = 3;
/// Room for the processes or descriptors that are added between counting and listing them.
const SPARE: usize = 64;

pub(crate) struct Processes;

impl ProcessTable for Processes {
    fn ids() -> Vec<i32> {
        // SAFETY: with no buffer, the call only counts.
        let count = unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) };
        let mut ids = vec![0; count.max(0) as usize + SPARE];
        let bytes = size_of_val(&ids[..]) as i32;
        // SAFETY: the call writes at most `bytes` bytes.
        let count = unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), bytes) };
        ids.truncate(count.max(0) as usize);
        ids
    }

    fn entry(id: i32) -> Option<ProcessEntry> {
        let mut info = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
        let bytes = size_of::<libc::proc_bsdinfo>() as i32;
        // SAFETY: the call writes at most `bytes` bytes.
        let written =
            unsafe { libc::proc_pidinfo(id, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), bytes) };
        // SAFETY: the structure holds only numbers, so zeros are a valid value too.
        let info = unsafe { info.assume_init() };
        // SAFETY: the call touches no memory. That of rustix assumes a session's id is never 0, which the kernel's is.
        let session = unsafe { libc::getsid(id) };
        (written == bytes && info.pbi_status != libc::SZOMB && session > 0).then(|| ProcessEntry {
            identity: Identity { id, started_at: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec },
            parent: info.pbi_ppid as i32,
            session,
        })
    }
}

/// The sockets on which a process listens.
pub(super) fn listeners(id: i32) -> impl Iterator<Item = Listener> {
    let sockets =
        descriptors(id).into_iter().filter(|open| open.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32);
    sockets.filter_map(move |socket| {
        let mut record = [0; RECORD_BYTES];
        let bytes = RECORD_BYTES as i32;
        // SAFETY: the call writes at most `bytes` bytes.
        let written = unsafe {
            libc::proc_pidfdinfo(id, socket.proc_fd, SOCKET_RECORD, record.as_mut_ptr().cast(), bytes)
        };
        Listener::from_record(&record).filter(|_| written == bytes)
    })
}

fn descriptors(id: i32) -> Vec<libc::proc_fdinfo> {
    let count = |bytes: i32| bytes.max(0) as usize / size_of::<libc::proc_fdinfo>();
    // SAFETY: with no buffer, the call only measures.
    let needed = unsafe { libc::proc_pidinfo(id, libc::PROC_PIDLISTFDS, 0, std::ptr::null_mut(), 0) };
    let mut open = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; count(needed) + SPARE];
    let bytes = size_of_val(&open[..]) as i32;
    // SAFETY: the call writes at most `bytes` bytes.
    let written =
        unsafe { libc::proc_pidinfo(id, libc::PROC_PIDLISTFDS, 0, open.as_mut_ptr().cast(), bytes) };
    open.truncate(count(written));
    open
}
