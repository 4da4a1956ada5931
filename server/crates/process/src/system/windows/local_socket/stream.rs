//! A connection over a named pipe, which behaves like a Unix socket's.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::pipe::{Event, Pipe};

/// One end of a connection, for threads that may block. Clones share it.
#[derive(Clone)]
pub struct Stream(Arc<Shared>);

struct Shared {
    closed: Event,
    state: Mutex<State>,
}

struct State {
    /// `None` once the connection is closed. The pipe itself closes when the last read or write has let go of it.
    pipe: Option<Arc<Pipe>>,
    read_limit: Option<Duration>,
    /// The other side has said that it will send no more.
    has_read_all: bool,
}

impl Stream {
    pub(super) fn new(pipe: Pipe) -> io::Result<Self> {
        let state = State { pipe: Some(Arc::new(pipe)), read_limit: None, has_read_all: false };
        Ok(Self(Arc::new(Shared { closed: Event::new()?, state: Mutex::new(state) })))
    }

    pub fn connect(path: &Path) -> io::Result<Self> {
        Self::new(Pipe::open(&std::fs::read_to_string(path)?)?)
    }

    /// Makes a read fail after this long. `None` lifts the limit.
    pub fn set_read_limit(&self, limit: Option<Duration>) -> io::Result<()> {
        self.0.state.lock().read_limit = limit;
        Ok(())
    }

    /// Ends what this side sends. It can still read.
    pub fn finish_writing(&self) {
        let _ = self.send(&[]);
    }

    /// Ends the connection, and wakes every thread that waits on it.
    pub fn close(&self) {
        self.0.state.lock().pipe = None;
        self.0.closed.set();
    }

    fn send(&self, message: &[u8]) -> io::Result<usize> {
        let pipe = self.0.state.lock().pipe.clone().ok_or(io::ErrorKind::BrokenPipe)?;
        pipe.write(message, &self.0.closed)
    }
}

impl io::Read for Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let state = self.0.state.lock();
        let limit = state.read_limit;
        let Some(pipe) = state.pipe.clone().filter(|_| !state.has_read_all && !bytes.is_empty()) else {
            return Ok(0);
        };
        drop(state);
        let count = match pipe.read(bytes, &self.0.closed, limit) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => 0,
            read => read?,
        };
        self.0.state.lock().has_read_all |= count == 0;
        Ok(count)
    }
}

impl io::Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // An empty message would end the stream.
        if bytes.is_empty() { Ok(0) } else { self.send(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
