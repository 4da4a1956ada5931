//! The pieces of a seccomp filter, which is a classic BPF program.

use std::mem::offset_of;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, seccomp_data, sock_filter,
};

/// `AUDIT_ARCH_X86_64`.
#[cfg(target_arch = "x86_64")]
pub(crate) const ARCHITECTURE: u32 = 0xc000_003e;
/// `AUDIT_ARCH_AARCH64`.
#[cfg(target_arch = "aarch64")]
pub(crate) const ARCHITECTURE: u32 = 0xc000_00b7;

/// Clears the bit that marks a call of the x32 ABI, which otherwise has the same numbers and arguments.
pub(crate) const NUMBER_MASK: u32 = !0x4000_0000;

/// A whole filter. Both lists of rules start with the call's number loaded, and a call that they do not answer
/// is allowed. `foreign` is for the calls of a 32-bit program.
pub(crate) fn for_each_architecture(native: &[sock_filter], foreign: &[sock_filter]) -> Vec<sock_filter> {
    let number = load(offset_of!(seccomp_data, nr));
    let allow = [answer(SECCOMP_RET_ALLOW)];
    let mut program = vec![load(offset_of!(seccomp_data, arch))];
    program.extend(when(
        BPF_JEQ,
        ARCHITECTURE,
        &[&[number, keep_bits(NUMBER_MASK)], native, &allow].concat(),
    ));
    program.extend([&[number], foreign, &allow].concat());
    program
}

/// Runs `body` if the loaded word passes the test against `value`, and otherwise jumps over it.
pub(crate) fn when(test: u32, value: u32, body: &[sock_filter]) -> Vec<sock_filter> {
    let length = u8::try_from(body.len()).expect("a jump spans at most 255 instructions");
    let jump = sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: 0, jf: length, k: value };
    [&[jump], body].concat()
}

/// Loads the low half of an argument, which comes first on both architectures.
pub(crate) fn load_argument(position: usize) -> sock_filter {
    load(offset_of!(seccomp_data, args) + position * size_of::<u64>())
}

pub(crate) fn keep_bits(mask: u32) -> sock_filter {
    statement(BPF_ALU | BPF_AND | BPF_K, mask)
}

pub(crate) fn answer(action: u32) -> sock_filter {
    statement(BPF_RET | BPF_K, action)
}

pub(crate) fn fail_with(error: i32) -> sock_filter {
    answer(SECCOMP_RET_ERRNO | error as u32)
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn statement(code: u32, value: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k: value }
}
