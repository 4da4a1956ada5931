//! Starts a Pillion that outlives the one which starts it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::windows::io::IntoRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};

use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW};

use super::calls::check;
use super::{role, user};
use crate::environment::Environment;

/// What the process prints when it is ready.
const READY: u8 = 0;

/// Runs `pillion SUBCOMMAND ARGUMENT...` with only these variables, and those that Windows needs. The process is
/// nobody's child, so an editor that kills its server's descendants does not end it.
///
/// Returns when the process has called `report_ready` or has ended, with what it has printed until then.
pub fn start(arguments: &[&OsStr], environment: &Environment) -> io::Result<String> {
    let mut command = role::command_apart(role::DETACH)?;
    command.args(arguments).envs(environment.iter());
    let mut helper = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    // The pipe's end is not waited for, since the process's console may hold it too.
    let mut printed = Vec::new();
    BufReader::new(helper.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?).read_until(READY, &mut printed)?;
    helper.wait()?;
    printed.pop_if(|last| *last == READY);
    Ok(String::from_utf8_lossy(&printed).into_owned())
}

/// Lets the caller of `start` go on. From here on, stdout leads nowhere.
pub fn report_ready() -> io::Result<()> {
    let nowhere = File::options().write(true).open("NUL")?;
    // The caller may have been killed.
    let _ = io::stdout().write_all(&[READY]).and_then(|()| io::stdout().flush());
    // SAFETY: the handle stays open for good.
    check(unsafe { SetStdHandle(STD_OUTPUT_HANDLE, nowhere.into_raw_handle()) })
}

/// The helper between the two. It starts the process, and ends at once.
pub(super) fn detach() -> ExitCode {
    let start = |flags| {
        Command::new(std::env::current_exe()?).args(std::env::args_os().skip(2)).creation_flags(flags).spawn()
    };
    // An editor may keep its servers in a job that none may leave. Then the process ends with that editor.
    match start(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).or_else(|_| start(CREATE_NO_WINDOW)) {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            println!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Tells apart the machines that may share one profile. An editor that runs as administrator counts as being on
/// another, so that no other editor's commands get its rights.
pub fn machine_identity() -> String {
    format!("{:?} {:?}", std::env::var_os("COMPUTERNAME"), user::is_elevated().ok())
}

/// The line with which the user can kill such a process.
pub fn line_to_kill(id: u32) -> String {
    format!("taskkill /F /PID {id}")
}
