//! The system calls that tracing needs and `rustix` does not offer. Each unsafe block is one call, which is
//! given pointers to local values that outlive it.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, which `libc` lacks.
const WAKE_ON_SAME_PROCESSOR: libc::c_ulong = 1;

/// A system call that waits to be let through.
pub(super) struct Notification {
    pub id: u64,
    /// The calling thread, numbered as the receiving process sees it.
    pub thread: u32,
    pub architecture: u32,
    pub number: i32,
    pub arguments: [u64; 6],
}

/// Where a filter's notifications arrive. Once every copy is closed, the filtered calls fail with `ENOSYS`.
pub(super) struct Listener(pub OwnedFd);

impl Listener {
    /// Puts the calling thread, and all that it starts, under a filter.
    pub fn install(program: &[libc::sock_filter], flags: libc::c_ulong) -> io::Result<Self> {
        let length = u16::try_from(program.len()).map_err(io::Error::other)?;
        let program = libc::sock_fprog { len: length, filter: program.as_ptr().cast_mut() };
        let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        // SAFETY: the kernel only reads `program` and the `length` instructions that it points to.
        let result = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
        };
        if result < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: with `NEW_LISTENER`, the result is a new descriptor that nothing else owns.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(result as RawFd) }))
    }

    /// Makes the hand-over between a caller and the tracer quicker. Kernels before 6.6 refuse, harmlessly.
    pub fn wake_on_same_processor(&self) {
        // SAFETY: this request takes its argument by value.
        unsafe {
            libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_SAME_PROCESSOR)
        };
    }

    /// Blocks unless `poll` has found the listener readable. Fails if the caller has since been interrupted.
    pub fn receive(&self) -> io::Result<Notification> {
        let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
        let mut received = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
        // SAFETY: the request's number encodes the size of `seccomp_notif`, and the kernel writes one of those.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut received) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Notification {
            id: received.id,
            thread: received.pid,
            architecture: received.data.arch,
            number: received.data.nr,
            arguments: received.data.args,
        })
    }

    /// Lets the call go on as if there were no filter. Nothing happens if its caller has been killed.
    pub fn let_through(&self, notification: &Notification) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        self.respond(libc::seccomp_notif_resp { id: notification.id, val: 0, error: 0, flags });
    }

    /// Makes the call fail as it would on a read-only file system.
    pub fn refuse(&self, notification: &Notification) {
        self.respond(libc::seccomp_notif_resp { id: notification.id, val: 0, error: -libc::EROFS, flags: 0 });
    }

    fn respond(&self, mut response: libc::seccomp_notif_resp) {
        // SAFETY: the request's number encodes the size of `seccomp_notif_resp`, and the kernel reads one.
        while unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut response) }
            < 0
        {
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return;
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Copies another thread's memory into `buffer`. The count is short if the mapped memory ends first.
pub(super) fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> rustix::io::Result<usize> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote =
        libc::iovec { iov_base: std::ptr::without_provenance_mut(address as usize), iov_len: buffer.len() };
    // SAFETY: the kernel writes at most `buffer.len()` bytes to `buffer`, and checks the other address itself.
    let count = unsafe { libc::process_vm_readv(thread as libc::pid_t, &local, 1, &remote, 1, 0) };
    usize::try_from(count).map_err(|_| {
        rustix::io::Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(rustix::io::Errno::IO)
    })
}
