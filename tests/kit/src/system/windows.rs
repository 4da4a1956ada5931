//! Windows.

#![allow(unsafe_code, reason = "the standard library cannot reach a process by its id")]

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::os::windows::io::IntoRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;

use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::System::Console::{
    AttachConsole, CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
    SetConsoleCtrlHandler, SetStdHandle,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, OpenProcess, PROCESS_TERMINATE, TerminateProcess,
};

pub(crate) fn variables(home: &Path) -> Vec<(&'static str, OsString)> {
    let needed = ["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"];
    let needed = needed.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let quiet = [("POWERSHELL_TELEMETRY_OPTOUT", "1".into()), ("POWERSHELL_UPDATECHECK", "Off".into())];
    needed.chain(quiet).chain([("USERPROFILE", home.into())]).collect()
}

pub(crate) fn mode(file: &Metadata) -> u32 {
    if file.permissions().readonly() { 0o444 } else { 0o644 }
}

/// Prepares a program that will be interrupted. Ctrl-C reaches all that share a console, so it gets its own.
pub fn apart(command: &mut Command) -> &mut Command {
    // SAFETY: this only undoes a setting that children inherit, with which they would ignore Ctrl-C.
    unsafe { SetConsoleCtrlHandler(None, 0) };
    command.creation_flags(CREATE_NO_WINDOW)
}

/// Presses Ctrl-C in the console of a process that the test started. The caller moves to that console, so it should
/// be a process of its own.
pub fn interrupt(pid: u32) {
    // SAFETY: none of these calls takes a pointer.
    unsafe {
        FreeConsole();
        assert_ne!(AttachConsole(pid), 0);
        assert_ne!(GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0), 0);
    }
}

/// Wine gives a process in a pseudo-console that console, but not its streams. On Windows this does nothing.
pub fn open_console_streams_under_wine() {
    if !Path::new(r"C:\windows\system32\wineboot.exe").exists() {
        return;
    }
    for (stream, device) in [(STD_INPUT_HANDLE, "CONIN$"), (STD_OUTPUT_HANDLE, "CONOUT$")] {
        let console = File::options().read(true).write(true).open(device).unwrap();
        // SAFETY: the handle stays open for good.
        unsafe { SetStdHandle(stream, console.into_raw_handle()) };
    }
}

/// Windows has no documented way to pause a process.
pub(crate) fn pause(_pid: u32) {}

pub(crate) fn kill(pid: u32) {
    // SAFETY: both calls fail on the null handle of a process that has ended.
    unsafe {
        let process = OpenProcess(PROCESS_TERMINATE, 0, pid);
        TerminateProcess(process, 1);
        CloseHandle(process);
    }
}
