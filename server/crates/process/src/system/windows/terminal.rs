//! Pillion's own console, stdin and stdout.

use std::io::{stderr, stdin, stdout};
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;
use std::task::Poll;
use std::time::Duration;

use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileSizeEx, GetFileType};
use windows_sys::Win32::System::Console::{
    ENABLE_ECHO_INPUT, GetConsoleMode, INPUT_RECORD, KEY_EVENT, PeekConsoleInputW, SetConsoleMode,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use super::calls::check;

const KEY_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A child gets every handle that can be inherited, whatever its own streams are. A host or a command's server would
/// then hold the editor's pipes open after Pillion's end.
pub(super) fn keep_streams_from_children() {
    for stream in [stdin().as_raw_handle(), stdout().as_raw_handle(), stderr().as_raw_handle()] {
        // SAFETY: this changes only a flag, and fails for a stream that is missing.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Resolves on Ctrl-C, Ctrl-Break, or a closed console. They are caught from this call on.
pub fn interruption() -> impl Future<Output = ()> {
    let mut interrupt = ctrl_c().ok();
    let mut pause = ctrl_break().ok();
    let mut close = ctrl_close().ok();
    std::future::poll_fn(move |context| {
        let has_come = interrupt.as_mut().is_some_and(|signal| signal.poll_recv(context).is_ready())
            || pause.as_mut().is_some_and(|signal| signal.poll_recv(context).is_ready())
            || close.as_mut().is_some_and(|signal| signal.poll_recv(context).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// Whether a pipe or a file on stdin holds bytes.
pub fn has_unread_input() -> bool {
    let input = stdin().as_raw_handle();
    let mut in_file = 0;
    let mut in_pipe = 0;
    // SAFETY: each call writes one number, and leaves it alone if it fails.
    unsafe {
        if GetFileType(input) == FILE_TYPE_DISK {
            GetFileSizeEx(input, &mut in_file);
        } else {
            PeekNamedPipe(input, null_mut(), 0, null_mut(), &mut in_pipe, null_mut());
        }
    }
    in_file > 0 || in_pipe > 0
}

/// Waits until the user begins a line in the console on stdin. Unlike a read, it takes nothing from stdin if it
/// is cancelled. A console shows a line only while it is read, so this cannot wait for the line's end.
pub async fn line_typed() {
    while !has_typed_character() {
        tokio::time::sleep(KEY_POLL_INTERVAL).await;
    }
}

/// It is also true if stdin is no console, so that the read which follows can say what is there.
fn has_typed_character() -> bool {
    let mut events = [INPUT_RECORD::default(); 256];
    let mut count = 0;
    // SAFETY: the call fills at most the array, and a key's event has the fields of that kind.
    unsafe {
        let is_character = |event: &INPUT_RECORD| {
            u32::from(event.EventType) == KEY_EVENT
                && event.Event.KeyEvent.bKeyDown != 0
                && event.Event.KeyEvent.uChar.UnicodeChar != 0
        };
        PeekConsoleInputW(stdin().as_raw_handle(), events.as_mut_ptr(), events.len() as u32, &mut count) == 0
            || count as usize == events.len()
            || events[..count as usize].iter().any(is_character)
    }
}

/// Hides what is typed, until it is dropped.
pub struct Unechoed(u32);

impl Unechoed {
    pub fn begin() -> Option<Self> {
        let mut usual = 0;
        // SAFETY: both calls fail if stdin is no console.
        unsafe {
            check(GetConsoleMode(stdin().as_raw_handle(), &mut usual)).ok()?;
            SetConsoleMode(stdin().as_raw_handle(), usual & !ENABLE_ECHO_INPUT);
        }
        Some(Self(usual))
    }
}

impl Drop for Unechoed {
    fn drop(&mut self) {
        // SAFETY: the mode is the one that the console had.
        unsafe { SetConsoleMode(stdin().as_raw_handle(), self.0) };
        // The console has hidden the Enter too.
        eprintln!();
    }
}
