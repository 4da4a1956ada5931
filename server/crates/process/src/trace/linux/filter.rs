//! The seccomp filter, a classic BPF program that picks the system calls which the tracer hears of.

use std::mem::offset_of;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF, seccomp_data, sock_filter,
};

use super::calls::{ARCHITECTURE, CALLS, Call, NUMBER_MASK, WRITING_FLAGS};

/// The numbers that the calls in `CALLS` have in a 32-bit program. The tracer does not decode them, but must
/// know that it has lost track. These are the same for i386 and ARM.
const FOREIGN_CALLS: [u32; 14] = [5, 8, 9, 10, 14, 15, 38, 40, 83, 92, 94, 193, 437, 452];
/// The same for `openat` and its relatives, which each architecture numbers differently.
#[cfg(target_arch = "x86_64")]
const FOREIGN_AT_CALLS: [u32; 8] = [295, 297, 301, 302, 303, 304, 306, 353];
#[cfg(target_arch = "aarch64")]
const FOREIGN_AT_CALLS: [u32; 8] = [322, 324, 328, 329, 330, 331, 333, 382];

pub(super) fn program() -> Vec<sock_filter> {
    let mut program = vec![load(offset_of!(seccomp_data, arch))];
    program.extend(when(BPF_JEQ, ARCHITECTURE, &native_rules()));
    program.push(load(offset_of!(seccomp_data, nr)));
    for number in FOREIGN_CALLS.into_iter().chain(FOREIGN_AT_CALLS) {
        program.extend(when(BPF_JEQ, number, &[answer(SECCOMP_RET_USER_NOTIF)]));
    }
    program.push(answer(SECCOMP_RET_ALLOW));
    program
}

fn native_rules() -> Vec<sock_filter> {
    let mut rules =
        vec![load(offset_of!(seccomp_data, nr)), statement(BPF_ALU | BPF_AND | BPF_K, NUMBER_MASK)];
    for (number, call) in CALLS {
        let rule = match call {
            Call::Open { flags, .. } => open_rule(*flags),
            _ => vec![answer(SECCOMP_RET_USER_NOTIF)],
        };
        rules.extend(when(BPF_JEQ, *number as u32, &rule));
    }
    // io_uring would open and rename files unseen. Programs fall back to plain calls where a kernel lacks it.
    let missing = answer(SECCOMP_RET_ERRNO | libc::ENOSYS as u32);
    rules.extend(when(BPF_JEQ, libc::SYS_io_uring_setup as u32, &[missing]));
    rules.push(answer(SECCOMP_RET_ALLOW));
    rules
}

/// An `open` that only reads never leaves the kernel. The flags are the low half of their argument, which
/// comes first on both architectures.
fn open_rule(flags_position: usize) -> Vec<sock_filter> {
    let mut rule = vec![load(offset_of!(seccomp_data, args) + flags_position * size_of::<u64>())];
    rule.extend(when(BPF_JSET, WRITING_FLAGS as u32, &[answer(SECCOMP_RET_USER_NOTIF)]));
    rule.push(answer(SECCOMP_RET_ALLOW));
    rule
}

/// Runs `body` if the loaded word passes the test against `value`, and otherwise jumps over it.
fn when(test: u32, value: u32, body: &[sock_filter]) -> Vec<sock_filter> {
    let length = u8::try_from(body.len()).expect("a jump spans at most 255 instructions");
    let jump = sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: 0, jf: length, k: value };
    [&[jump], body].concat()
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn answer(action: u32) -> sock_filter {
    statement(BPF_RET | BPF_K, action)
}

fn statement(code: u32, value: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: value }
}
