//! A named pipe through which one user's Pillions reach each other. A private file holds the pipe's name.
//!
//! Any user can list pipes, and can take the name of one that a killed Pillion has left in its file. So the pipe lets
//! in only its owner, and a guest checks who that is before it says anything.

mod pipe;
mod stream;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use tokio::sync::{Mutex, mpsc};

use self::pipe::{Event, Pipe};
pub use self::stream::Stream;
use super::owned_files;

pub struct Listener {
    connections: Mutex<mpsc::Receiver<io::Result<Stream>>>,
    /// Ends the thread that waits for connections.
    dropped: Arc<Event>,
}

impl Listener {
    /// Replaces whatever is at `path`, so the caller must know that nobody listens there.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let name = format!("pillion-{:016x}", RandomState::new().hash_one(path));
        let first = Pipe::create(&name, true)?;
        let mut file = owned_files::temporary_file_in(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        file.write_all(name.as_bytes())?;
        owned_files::persist(file, path)?;

        let (sender, connections) = mpsc::channel(1);
        let dropped = Arc::new(Event::new()?);
        let watched = dropped.clone();
        std::thread::Builder::new().spawn(move || {
            let mut waiting = first;
            while sender.blocking_send(accept(&mut waiting, &name, &watched)).is_ok() {}
        })?;
        Ok(Self { connections: Mutex::new(connections), dropped })
    }

    /// Waits for a connection from one of this user's processes.
    pub async fn accept(&self) -> io::Result<Stream> {
        self.connections.lock().await.recv().await.ok_or(io::ErrorKind::BrokenPipe)?
    }
}

/// Each connection uses up an instance of the pipe, so this puts a new one in `waiting`.
fn accept(waiting: &mut Pipe, name: &str, dropped: &Event) -> io::Result<Stream> {
    let connected = waiting.wait_for_client(dropped);
    let pipe = std::mem::replace(waiting, Pipe::create(name, false)?);
    connected.and_then(|()| Stream::new(pipe))
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.connections.get_mut().close();
        self.dropped.set();
    }
}
