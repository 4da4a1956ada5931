//! The roles of the sandbox's helper processes.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use super::protocol::{self, Guard, receive_files};
use super::{holder, isolation, landlock, trace};
use crate::system::linux::descendants::Descendants;
use crate::system::unix::helper::{shell, supervisor};
use crate::system::unix::role::exit_code;

/// None if `role` is no role of the sandbox's.
pub(crate) fn run_helper(role: &str) -> Option<ExitCode> {
    match role {
        protocol::HOLD => Some(hold()),
        protocol::SUPERVISE_IN_NAMESPACES => Some(exit_code(supervise_in_namespaces())),
        protocol::SUPERVISE_UNDER_LANDLOCK => Some(exit_code(supervise())),
        _ => None,
    }
}

/// Pillion reads from the holder's stderr why it failed.
fn hold() -> ExitCode {
    let Err(error) = holder::hold() else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn supervise_in_namespaces() -> io::Result<()> {
    isolation::enter_namespaces(receive_files(io::stderr())?)?;
    supervise()
}

fn supervise() -> io::Result<()> {
    let trace_socket = receive_files(io::stderr())?.pop().map(UnixStream::from);
    supervisor::supervise_command::<Descendants, Guard>(|command, guard| {
        // In the full sandbox, the supervisor confines itself. Landlock confines only the shell's thread.
        if let Guard::Namespaces { layout, temporary } = &guard {
            isolation::confine(layout, temporary)?;
        }
        let start = || match &guard {
            Guard::Namespaces { .. } => shell::start(command),
            Guard::Landlock { layout, temporary, network } => {
                landlock::under_landlock(layout, temporary, network, || shell::start(command))
            }
        };
        match trace_socket {
            Some(socket) => trace::with_filter(socket, start),
            None => start(),
        }
    })
}
