//! The programs of the user's desktop.

use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::environment::Environment;
use crate::system::quiet::quiet;

/// A toast must name an installed program, so it names PowerShell. The texts come in variables, and never become code.
const SHOW_TOAST: &str = r"
$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime];
$toast = $manager::GetTemplateContent('ToastText02');
$lines = $toast.GetElementsByTagName('text');
$lines.Item(0).InnerText = $env:PILLION_HEADING;
$lines.Item(1).InnerText = $env:PILLION_TEXT;
$sender = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe';
$manager::CreateToastNotifier($sender).Show([Windows.UI.Notifications.ToastNotification]::new($toast))";

pub(super) fn system_folder() -> PathBuf {
    std::env::var_os("SystemRoot").map_or_else(|| r"C:\Windows".into(), PathBuf::from).join("System32")
}

/// One of Windows' own programs, with no window.
fn system_program(name: &str, arguments: &[&str], inherited: &Environment) -> Command {
    let mut command = quiet(system_folder().join(name), arguments, inherited);
    command.creation_flags(CREATE_NO_WINDOW);
    command
}

pub fn notice(heading: &str, text: &str, inherited: &Environment) -> Command {
    let arguments = ["-NoProfile", "-NonInteractive", "-Command", SHOW_TOAST];
    let mut command = system_program(r"WindowsPowerShell\v1.0\powershell.exe", &arguments, inherited);
    command.env("PILLION_HEADING", heading).env("PILLION_TEXT", text);
    command
}

/// Returns whether it has started the opener. That would also run a program, so it is given only web pages.
pub fn open_page(url: &str, inherited: &Environment) -> bool {
    let is_page = url.starts_with("https://") || url.starts_with("http://");
    is_page
        && system_program("rundll32.exe", &["url.dll,FileProtocolHandler", url], inherited).spawn().is_ok()
}
