//! The seccomp filters that close the network where a command cannot have a network namespace.

use libc::{BPF_JEQ, BPF_JSET, SECCOMP_RET_ALLOW, sock_filter};

use super::seccomp::{answer, fail_with, for_each_architecture, keep_bits, load_argument, when};

/// The numbers of `socket` and `socketcall` in a 32-bit program, which gets no socket at all.
#[cfg(target_arch = "x86_64")]
const FOREIGN_SOCKET_CALLS: [u32; 2] = [359, 102];
#[cfg(target_arch = "aarch64")]
const FOREIGN_SOCKET_CALLS: [u32; 1] = [281];
/// The bits of a socket's type that are no flags.
const TYPE_BITS: u32 = 0xf;

/// Lets a command make only sockets that stay on this machine.
pub(super) fn closed() -> Vec<sock_filter> {
    program(&[], Vec::new())
}

/// Lets it make TCP sockets too, whose ports Landlock limits. The ways around Landlock are closed: listening on a
/// port that the kernel picks, and connecting by sending.
pub(super) fn only_tcp() -> Vec<sock_filter> {
    let allow = [answer(SECCOMP_RET_ALLOW)];
    let mut stream = vec![load_argument(2)];
    stream.extend([0, libc::IPPROTO_TCP as u32].iter().flat_map(|protocol| when(BPF_JEQ, *protocol, &allow)));
    stream.push(unreachable());
    let mut internet = vec![load_argument(1), keep_bits(TYPE_BITS)];
    internet.extend(when(BPF_JEQ, libc::SOCK_STREAM as u32, &stream));
    internet.push(unreachable());
    let families = [libc::AF_INET, libc::AF_INET6].map(|family| when(BPF_JEQ, family as u32, &internet));

    let mut others = when(BPF_JEQ, libc::SYS_listen as u32, &[unreachable()]);
    for (call, flags_position) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        let fast_open = when(BPF_JSET, libc::MSG_FASTOPEN as u32, &[unreachable()]);
        others.extend(when(
            BPF_JEQ,
            call as u32,
            &[&[load_argument(flags_position)], &fast_open[..], &allow].concat(),
        ));
    }
    program(&families.concat(), others)
}

/// `more_families` is run with the family of a new socket loaded, and `native` with the number of any other call.
fn program(more_families: &[sock_filter], mut native: Vec<sock_filter>) -> Vec<sock_filter> {
    let mut socket = vec![load_argument(0)];
    for family in [libc::AF_UNIX, libc::AF_NETLINK] {
        socket.extend(when(BPF_JEQ, family as u32, &[answer(SECCOMP_RET_ALLOW)]));
    }
    socket.extend(more_families);
    socket.push(unreachable());
    native.extend(when(BPF_JEQ, libc::SYS_socket as u32, &socket));
    let mut foreign: Vec<_> =
        FOREIGN_SOCKET_CALLS.iter().flat_map(|number| when(BPF_JEQ, *number, &[unreachable()])).collect();
    // io_uring can make sockets too. Its number is the same on every architecture.
    let no_io_uring = when(BPF_JEQ, libc::SYS_io_uring_setup as u32, &[fail_with(libc::ENOSYS)]);
    native.extend(&no_io_uring);
    foreign.extend(no_io_uring);
    for_each_architecture(&native, &foreign)
}

fn unreachable() -> sock_filter {
    fail_with(libc::ENETUNREACH)
}
