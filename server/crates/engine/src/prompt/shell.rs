//! What the model is told of its shell.

use pillion_config::Config;
use pillion_process::system::Shell;
use pillion_protocol::ShellKind;
use pillion_text::PathStyle;

/// A line for the system prompt. It is empty for bash on Unix, which the `shell` tool names and every model expects.
pub(super) fn shell_line(settings: &Config) -> String {
    let is_on_windows = PathStyle::NATIVE == PathStyle::Windows;
    let is_wrapped = !settings.sandbox.wrapper.is_empty();
    let is_version_5 = || {
        let found = Shell::find_on_windows(Some(ShellKind::PowerShell), &settings.environment);
        found.is_ok_and(|shell| shell.program.ends_with("powershell.exe"))
    };
    let shell = match settings.agents_shell() {
        ShellKind::Bash if !is_on_windows => return String::new(),
        ShellKind::Bash if is_wrapped => "bash, in a Unix container",
        ShellKind::Bash => "Git Bash. Write paths with `/`, and `/dev/null` for `nul`.",
        ShellKind::PowerShell if is_on_windows && !is_wrapped && is_version_5() => {
            "Windows PowerShell 5, which has no `&&` or `||`"
        }
        ShellKind::PowerShell => "PowerShell 7",
        ShellKind::Cmd => "cmd. A command is one line, and only double quotes quote.",
    };
    format!("Shell: {shell}\n")
}

/// How a line for the model's shell names the folder for temporary files.
pub(crate) fn temporary_folder(settings: &Config) -> &'static str {
    if settings.agents_shell() == ShellKind::PowerShell { "$env:TMPDIR" } else { "$TMPDIR" }
}
