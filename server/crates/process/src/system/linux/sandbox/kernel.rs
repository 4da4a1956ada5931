//! The system calls that a sandbox needs and that have no safe wrapper. Each unsafe block is one call.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::AsRawFd;

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::Pid;
use rustix::thread::UnshareFlags;

fn checked(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Returns the child's id in the parent, and None in the child. The caller must have started no thread.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: both callers have just entered a user namespace, which the kernel refuses to a process with
    // threads. So no lock is held that the child could wait for.
    let pid = unsafe { libc::fork() };
    checked(pid).map(|()| Pid::from_raw(pid))
}

pub(super) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    assert!(!namespaces.contains(UnshareFlags::FILES));
    // SAFETY: only `FILES` is unsafe, since it would take descriptors from other threads.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// A new network namespace has its loopback interface down.
pub(super) fn bring_up_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut name = [0; libc::IFNAMSIZ];
    name.iter_mut().zip(b"lo").for_each(|(place, byte)| *place = *byte as libc::c_char);
    let flags = libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short };
    let request = libc::ifreq { ifr_name: name, ifr_ifru: flags };
    // SAFETY: the kernel only reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) })
}

/// Puts the calling thread, and all that it starts, under a seccomp filter.
pub(super) fn install_filter(program: &[libc::sock_filter]) -> io::Result<()> {
    let length = u16::try_from(program.len()).map_err(io::Error::other)?;
    let program = libc::sock_fprog { len: length, filter: program.as_ptr().cast_mut() };
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the kernel only reads `program` and the `length` instructions that it points to.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    })
}
