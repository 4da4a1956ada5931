//! What the other crates need of the operating system, besides running tasks. Only this crate and
//! `workspace`'s `platform` know which system that is.

pub mod desktop;
mod network_disk;
pub mod private;
mod process_exit;
pub mod terminal;
mod user_namespaces;

use std::process::Command;

pub use self::network_disk::is_on_network;
pub use self::process_exit::process_exit;
pub use self::user_namespaces::cure_for_refused_namespaces;

/// Runs a line that the user wrote, with no supervisor. Further arguments are its `$1` and so on.
pub fn shell(line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", line, "sh"]);
    shell
}
