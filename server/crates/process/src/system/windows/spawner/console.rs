//! A pseudo-console (ConPTY), which is a command's terminal.

use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use windows_sys::Win32::System::Console::{
    COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON, ResizePseudoConsole,
};
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
    PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
};

use super::launch::Launch;
use super::streams::Input;
use crate::spawner::{InputStream, USUAL_COLUMNS, USUAL_ROWS};
use crate::system::windows::calls::{check, own, wide};

const END_OF_FILE: u8 = 4;
/// A console's own keys for the end of a file: Ctrl-Z and Enter.
const CONSOLE_END_OF_FILE: &[u8] = b"\x1a\r";

pub(super) struct Console {
    /// `None` once it is closed.
    handle: Mutex<Option<HPCON>>,
    keys: Input,
    /// Git Bash's programs take Ctrl-D as the end of a file, as on Unix.
    has_unix_keys: bool,
}

fn size(columns: u16, rows: u16) -> COORD {
    COORD { X: columns.try_into().unwrap_or(i16::MAX), Y: rows.try_into().unwrap_or(i16::MAX) }
}

fn check_result(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::from_raw_os_error(result)) } else { Ok(()) }
}

impl Console {
    /// Also returns the pipe on which the console draws.
    pub fn open(has_unix_keys: bool) -> io::Result<(Arc<Self>, PipeReader)> {
        let (their_keys, keys) = io::pipe()?;
        let (screen, their_screen) = io::pipe()?;
        let keys = Input::start(keys)?;
        let mut handle = 0;
        let size = size(USUAL_COLUMNS, USUAL_ROWS);
        // SAFETY: the console makes its own copies of both pipes' handles.
        check_result(unsafe {
            CreatePseudoConsole(
                size,
                their_keys.as_raw_handle(),
                their_screen.as_raw_handle(),
                0,
                &mut handle,
            )
        })?;
        Ok((Arc::new(Self { handle: Mutex::new(Some(handle)), keys, has_unix_keys }), screen))
    }

    /// Creates a suspended process in this console, which the standard library cannot do.
    pub fn spawn(&self, launch: &Launch) -> io::Result<OwnedHandle> {
        let open = self.handle.lock();
        let console = open.ok_or(io::ErrorKind::BrokenPipe)?;
        let mut command_line = launch.command_line()?;
        let variables = launch.environment_block()?;
        let mut attribute_space = [0_usize; 32];
        let mut startup =
            STARTUPINFOEXW { lpAttributeList: attribute_space.as_mut_ptr().cast(), ..Default::default() };
        startup.StartupInfo.cb = size_of_val(&startup) as u32;
        // With this flag and no handles, the process gets the console's streams. Otherwise it would get Pillion's own.
        startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        let mut created = PROCESS_INFORMATION::default();
        // SAFETY: every string ends in a NUL, every buffer outlives the calls, and both handles are new.
        unsafe {
            let attributes = startup.lpAttributeList;
            check(InitializeProcThreadAttributeList(attributes, 1, 0, &mut size_of_val(&attribute_space)))?;
            let kind = PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE as usize;
            let added = UpdateProcThreadAttribute(
                attributes,
                0,
                kind,
                console as _,
                size_of::<HPCON>(),
                null_mut(),
                null(),
            );
            let spawned = check(added).and_then(|()| {
                check(CreateProcessW(
                    wide(&launch.program).as_ptr(),
                    command_line.as_mut_ptr(),
                    null(),
                    null(),
                    0,
                    CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                    variables.as_ptr().cast(),
                    wide(&launch.folder).as_ptr(),
                    &startup.StartupInfo,
                    &mut created,
                ))
            });
            DeleteProcThreadAttributeList(attributes);
            spawned?;
            drop(own(created.hThread));
            own(created.hProcess)
        }
    }

    /// This may block until the console's output has been read.
    pub fn close(&self) {
        let handle = self.handle.lock().take();
        if let Some(handle) = handle {
            // SAFETY: nothing has the handle any more.
            unsafe { ClosePseudoConsole(handle) };
        }
    }

    /// The keys that type this text. A console's Enter is a carriage return.
    fn keys_for(&self, text: &[u8]) -> Vec<u8> {
        let mut keys = Vec::with_capacity(text.len());
        for (at, byte) in text.iter().enumerate() {
            match *byte {
                b'\n' if at > 0 && text[at - 1] == b'\r' => {}
                b'\n' => keys.push(b'\r'),
                END_OF_FILE if !self.has_unix_keys => keys.extend(CONSOLE_END_OF_FILE),
                other => keys.push(other),
            }
        }
        keys
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.close();
    }
}

impl InputStream for Console {
    fn write<'a>(&'a self, bytes: &'a mut &[u8]) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(self.keys.send(bytes, |text| self.keys_for(text)))
    }

    fn buffers_lines(&self) -> bool {
        false
    }

    fn resize(&self, columns: u16, rows: u16) -> io::Result<()> {
        let open = self.handle.lock();
        let handle = open.ok_or(io::ErrorKind::BrokenPipe)?;
        // SAFETY: the lock keeps the console open.
        check_result(unsafe { ResizePseudoConsole(handle, size(columns, rows)) })
    }
}
