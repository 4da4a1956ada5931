//! One instance of a named pipe, on which one thread can read while another writes.
//!
//! It carries messages and not plain bytes, since an empty message is how one side says that it will send no more.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_IO_PENDING, ERROR_MORE_DATA, ERROR_OPERATION_ABORTED, ERROR_PIPE_BUSY, ERROR_PIPE_CONNECTED,
    HANDLE, WAIT_OBJECT_0, WAIT_TIMEOUT,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile,
    SECURITY_IDENTIFICATION, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, PIPE_READMODE_MESSAGE, PIPE_REJECT_REMOTE_CLIENTS, PIPE_TYPE_MESSAGE,
    PIPE_UNLIMITED_INSTANCES, SetNamedPipeHandleState,
};
use windows_sys::Win32::System::Threading::{CreateEventW, INFINITE, SetEvent, WaitForMultipleObjects};
use windows_sys::core::BOOL;

use crate::system::windows::calls::{check, has_code, own, wide};
use crate::system::windows::user::{self, Descriptor};

const BUFFER_BYTES: u32 = 256 << 10;
/// How long a guest waits while other guests take each new instance of the pipe.
const BUSY_LIMIT: Duration = Duration::from_secs(10);

/// Once it is set, it stays so.
pub(super) struct Event(OwnedHandle);

impl Event {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the handle is new.
        unsafe { own(CreateEventW(null(), 1, 0, null())) }.map(Self)
    }

    pub fn set(&self) {
        // SAFETY: the handle is an event's.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }
}

pub(super) struct Pipe(OwnedHandle);

fn address(name: &str) -> String {
    format!(r"\\.\pipe\{name}")
}

impl Pipe {
    pub fn create(name: &str, is_first: bool) -> io::Result<Self> {
        let user = user::identifier()?;
        // An administrator's Pillion is closed to the same user's ordinary programs.
        let integrity = if user::is_elevated()? { "S:(ML;;NWNR;;;HI)" } else { "" };
        let descriptor = Descriptor::parse(&format!("O:{user}D:P(A;;GA;;;{user}){integrity}"))?;
        let first = if is_first { FILE_FLAG_FIRST_PIPE_INSTANCE } else { 0 };
        // SAFETY: the name ends in a NUL, the descriptor outlives the call, and the handle is new.
        let pipe = unsafe {
            own(CreateNamedPipeW(
                wide(address(name)).as_ptr(),
                PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | first,
                PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS,
                PIPE_UNLIMITED_INSTANCES,
                BUFFER_BYTES,
                BUFFER_BYTES,
                0,
                &descriptor.attributes(),
            ))
        };
        pipe.map(Self)
    }

    pub fn open(name: &str) -> io::Result<Self> {
        let mut options = File::options();
        options
            .read(true)
            .write(true)
            .custom_flags(FILE_FLAG_OVERLAPPED)
            .security_qos_flags(SECURITY_IDENTIFICATION);
        let started = Instant::now();
        let pipe = loop {
            match options.open(address(name)) {
                Err(error) if has_code(&error, ERROR_PIPE_BUSY) && started.elapsed() < BUSY_LIMIT => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                opened => break OwnedHandle::from(opened?),
            }
        };
        if user::owner_of(pipe.as_handle())? != user::identifier()? {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the pipe is another user's"));
        }
        // SAFETY: the handle is a pipe's.
        check(unsafe {
            SetNamedPipeHandleState(pipe.as_raw_handle(), &PIPE_READMODE_MESSAGE, null(), null())
        })?;
        Ok(Self(pipe))
    }

    pub fn wait_for_client(&self, cancel: &Event) -> io::Result<()> {
        // SAFETY: `complete` keeps the operation's state until the operation has ended.
        match self.complete(cancel, None, |pipe, state| unsafe { ConnectNamedPipe(pipe, state) }) {
            Err(error) if has_code(&error, ERROR_PIPE_CONNECTED) => Ok(()),
            connected => connected.map(drop),
        }
    }

    pub fn read(&self, bytes: &mut [u8], cancel: &Event, limit: Option<Duration>) -> io::Result<usize> {
        let length = bytes.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: `complete` returns only once the operation has ended, so the bytes outlive it.
        self.complete(cancel, limit, |pipe, state| unsafe {
            ReadFile(pipe, bytes.as_mut_ptr(), length, null_mut(), state)
        })
    }

    pub fn write(&self, bytes: &[u8], cancel: &Event) -> io::Result<usize> {
        let length = bytes.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: `complete` returns only once the operation has ended, so the bytes outlive it.
        self.complete(cancel, None, |pipe, state| unsafe {
            WriteFile(pipe, bytes.as_ptr(), length, null_mut(), state)
        })
    }

    /// Begins an operation and blocks until it has ended. Returns how many bytes it has moved. It fails as a broken
    /// pipe once `cancel` is set.
    fn complete(
        &self,
        cancel: &Event,
        limit: Option<Duration>,
        begin: impl FnOnce(HANDLE, *mut OVERLAPPED) -> BOOL,
    ) -> io::Result<usize> {
        let pipe = self.0.as_raw_handle();
        let done = Event::new()?;
        let mut state = OVERLAPPED { hEvent: done.0.as_raw_handle(), ..OVERLAPPED::default() };
        let state = &raw mut state;
        let mut woken_by = WAIT_OBJECT_0;
        match check(begin(pipe, state)) {
            // SAFETY: both events are open, and `state` is that of the pending operation.
            Err(error) if has_code(&error, ERROR_IO_PENDING) => unsafe {
                let events = [done.0.as_raw_handle(), cancel.0.as_raw_handle()];
                let milliseconds = limit.map_or(INFINITE, |limit| limit.as_millis() as u32);
                woken_by = WaitForMultipleObjects(2, events.as_ptr(), 0, milliseconds);
                if woken_by != WAIT_OBJECT_0 {
                    CancelIoEx(pipe, state);
                }
            },
            // The rest of a long message is left for the next read.
            Err(error) if has_code(&error, ERROR_MORE_DATA) => {}
            begun => begun?,
        }
        let mut count = 0;
        // SAFETY: this waits for the operation's end, after which Windows uses neither its state nor its bytes.
        match check(unsafe { GetOverlappedResult(pipe, state, &mut count, 1) }) {
            Err(error) if has_code(&error, ERROR_OPERATION_ABORTED) => Err(if woken_by == WAIT_TIMEOUT {
                io::ErrorKind::TimedOut
            } else {
                io::ErrorKind::BrokenPipe
            }
            .into()),
            Err(error) if !has_code(&error, ERROR_MORE_DATA) => Err(error),
            _ => Ok(count as usize),
        }
    }
}
