//! The seccomp filter that picks the system calls which the tracer hears of.

use libc::{BPF_JEQ, BPF_JSET, SECCOMP_RET_ALLOW, SECCOMP_RET_USER_NOTIF, sock_filter};

use super::calls::{CALLS, Call, WRITING_FLAGS};
use crate::system::linux::sandbox::seccomp::{answer, fail_with, for_each_architecture, load_argument, when};

/// The numbers that the calls in `CALLS` have in a 32-bit program. The tracer does not decode them, but must
/// know that it has lost track. These are the same for i386 and ARM.
const FOREIGN_CALLS: [u32; 14] = [5, 8, 9, 10, 14, 15, 38, 40, 83, 92, 94, 193, 437, 452];
/// A 32-bit program's numbers for `openat` and its relatives, which each architecture numbers differently.
#[cfg(target_arch = "x86_64")]
const FOREIGN_AT_CALLS: [u32; 8] = [295, 297, 301, 302, 303, 304, 306, 353];
#[cfg(target_arch = "aarch64")]
const FOREIGN_AT_CALLS: [u32; 8] = [322, 324, 328, 329, 330, 331, 333, 382];

pub(super) fn program() -> Vec<sock_filter> {
    let notify = [answer(SECCOMP_RET_USER_NOTIF)];
    let mut native = Vec::new();
    for (number, call) in CALLS {
        let rule = match call {
            Call::Open { flags, .. } => open_rule(*flags),
            _ => notify.to_vec(),
        };
        native.extend(when(BPF_JEQ, *number as u32, &rule));
    }
    // io_uring would open and rename files unseen. Programs fall back to plain calls where a kernel lacks it.
    native.extend(when(BPF_JEQ, libc::SYS_io_uring_setup as u32, &[fail_with(libc::ENOSYS)]));
    let foreign = FOREIGN_CALLS.into_iter().chain(FOREIGN_AT_CALLS);
    for_each_architecture(&native, &Vec::from_iter(foreign.flat_map(|number| when(BPF_JEQ, number, &notify))))
}

/// An `open` that only reads never leaves the kernel.
fn open_rule(flags_position: usize) -> Vec<sock_filter> {
    let mut rule = vec![load_argument(flags_position)];
    rule.extend(when(BPF_JSET, WRITING_FLAGS as u32, &[answer(SECCOMP_RET_USER_NOTIF)]));
    rule.push(answer(SECCOMP_RET_ALLOW));
    rule
}
