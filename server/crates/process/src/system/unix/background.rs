//! Starts a Pillion that outlives the one which starts it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use super::role;
use crate::environment::Environment;

/// Runs `pillion SUBCOMMAND ARGUMENT...` with only these variables. The process is nobody's child and has no
/// terminal, so neither an editor that kills its server's descendants nor a closed SSH connection ends it.
///
/// Returns when the process has called `report_ready` or has ended, with what it has printed until then.
pub fn start(arguments: &[&OsStr], environment: &Environment) -> io::Result<String> {
    let mut command = role::command(role::DETACH)?;
    command.args(arguments).env_clear().envs(environment.iter()).current_dir("/");
    let mut helper = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut printed = String::new();
    helper.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?.read_to_string(&mut printed)?;
    helper.wait()?;
    Ok(printed)
}

/// Lets the caller of `start` go on. From here on, stdout leads nowhere.
pub fn report_ready() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?)
}

/// The helper between the two. It starts the process in a new session, and ends at once.
pub(super) fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    // A descriptor that the editor has leaked could keep its terminal or its SSH connection from closing.
    close_fds::set_fds_cloexec(3, &[]);
    let mut arguments = std::env::args_os().skip(2);
    let subcommand = arguments.next().unwrap_or_default();
    role::command(&subcommand.to_string_lossy())?.args(arguments).process_group(0).spawn().map(drop)
}

/// Tells apart the machines and the containers that may share one home folder.
#[cfg(target_os = "linux")]
pub fn machine_identity() -> String {
    let namespace = |kind| std::fs::read_link(format!("/proc/self/ns/{kind}")).unwrap_or_default();
    format!("{:?} {:?}", rustix::system::uname().nodename(), ["mnt", "net", "pid"].map(namespace))
}

/// Tells apart the machines that may share one home folder. A Mac's name will not do, since it changes with the network.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
pub fn machine_identity() -> String {
    let mut uuid = [0; 16];
    let limit = libc::timespec { tv_sec: 1, tv_nsec: 0 };
    // SAFETY: the call writes 16 bytes, and only reads `limit`.
    unsafe { libc::gethostuuid(uuid.as_mut_ptr(), &raw const limit) };
    format!("{uuid:?}")
}

/// The line with which the user can kill such a process.
pub fn line_to_kill(id: u32) -> String {
    format!("kill -9 {id}")
}
