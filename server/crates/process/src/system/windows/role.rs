//! The roles in which Pillion starts its own binary as a helper process.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::Command;

use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

/// Starts a Pillion that is nobody's child.
pub(super) const DETACH: &str = "__detach";

/// Without these, Windows' own libraries fail to load or cannot find the user's folders. None is a secret.
const ESSENTIAL_VARIABLES: &str = "SystemRoot SystemDrive windir ComSpec PATHEXT TEMP TMP USERPROFILE APPDATA \
    LOCALAPPDATA ProgramData ProgramFiles ProgramFiles(x86) HOMEDRIVE HOMEPATH USERNAME COMPUTERNAME";

/// The command that starts a helper which the user's Ctrl-C does not reach. It has only the variables that Windows
/// needs, and holds no folder of the user's. It has a console with no window, so the programs that it starts open none.
pub(crate) fn command_apart(role: &str) -> io::Result<Command> {
    let essential = ESSENTIAL_VARIABLES.split(' ').filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(role).env_clear().envs(essential).creation_flags(CREATE_NO_WINDOW);
    command.current_dir(super::desktop::system_folder());
    Ok(command)
}
