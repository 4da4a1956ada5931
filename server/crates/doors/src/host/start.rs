//! Finds the host of a workspace, and starts it if there is none.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use pillion_config::folders::Folders;
use pillion_process::system::background;
use pillion_process::system::local_socket::Stream;

use super::address::Address;
use super::hello::Hello;
use super::surroundings;

/// A host that is ending may keep its address for this long, while it takes back a change to many files.
const START_LIMIT: Duration = Duration::from_secs(25);
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// Blocks until the host has welcomed this process. Of several hosts that are started at once, one gets the address
/// and the others end.
pub fn visit_host(folders: &Folders, workspace: &Path, hello: &Hello) -> io::Result<Stream> {
    let environment = hello.environment();
    let address = Address::of_host(folders, &environment, workspace);
    let arguments = ["host".as_ref(), "run".as_ref(), address.name.as_ref(), workspace.as_os_str()];
    let deadline = Instant::now() + START_LIMIT;
    let mut starts_left = 5;
    loop {
        let error = match address.visit(hello) {
            Ok(stream) => return Ok(stream),
            Err(error) => error,
        };
        let is_stuck = matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
        if is_stuck || starts_left == 0 || Instant::now() > deadline {
            return Err(error);
        } else if address.claim()?.is_none() {
            std::thread::sleep(RETRY_PAUSE);
            continue;
        }
        starts_left -= 1;
        let complaint = background::start(&arguments, &surroundings::of_host(folders, &environment))?;
        if !complaint.is_empty() {
            return Err(io::Error::other(complaint));
        }
    }
}
