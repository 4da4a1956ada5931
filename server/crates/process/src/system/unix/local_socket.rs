//! A socket in a private folder, through which one user's Pillions reach each other.

use std::fs::{File, Permissions};
use std::io;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use tokio::net::UnixListener;

pub struct Listener(UnixListener);

/// One end of a connection, for threads that may block. Clones share it.
#[derive(Clone)]
pub struct Stream(Arc<UnixStream>);

/// Calls `work` with a name for the socket that fits the hundred bytes of a socket's address. The name leads through
/// a link to the socket's folder, so the path may be of any length.
fn with_address<T>(path: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let opened = File::open(folder)?;
    let link = PathBuf::from(format!("/proc/self/fd/{}", opened.as_raw_fd()));
    if link.is_symlink() {
        work(&link.join(name))
    } else {
        with_short_link(folder, |link| work(&link.join(name)))
    }
}

/// For a system without `/proc`. The link is in a private folder, and not in `TMPDIR`, which is itself long on macOS.
fn with_short_link<T>(folder: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let private = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in("/tmp")?;
    let link = private.path().join("link");
    std::os::unix::fs::symlink(std::path::absolute(folder)?, &link)?;
    work(&link)
}

impl Listener {
    /// Replaces whatever is at `path`, so the caller must know that nobody listens there.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let _ = std::fs::remove_file(path);
        let listener = with_address(path, |address| UnixListener::bind(address))?;
        std::fs::set_permissions(path, Permissions::from_mode(0o600))?;
        Ok(Self(listener))
    }

    /// Waits for a connection from one of this user's processes. Those of other users are closed.
    pub async fn accept(&self) -> io::Result<Stream> {
        loop {
            let (stream, _) = self.0.accept().await?;
            // macOS no longer knows a peer that has hung up.
            if stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
                let stream = stream.into_std()?;
                stream.set_nonblocking(false)?;
                return Ok(Stream(Arc::new(stream)));
            }
        }
    }
}

impl Stream {
    pub fn connect(path: &Path) -> io::Result<Self> {
        with_address(path, |address| UnixStream::connect(address)).map(|stream| Self(Arc::new(stream)))
    }

    /// Makes a read fail after this long. `None` lifts the limit.
    pub fn set_read_limit(&self, limit: Option<Duration>) -> io::Result<()> {
        match self.0.set_read_timeout(limit) {
            // macOS refuses this once the peer has hung up. What that has sent can still be read, and no read waits.
            Err(error) if error.raw_os_error() == Some(Errno::INVAL.raw_os_error()) => Ok(()),
            outcome => outcome,
        }
    }

    /// Ends what this side sends. It can still read.
    pub fn finish_writing(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }

    /// Ends the connection, and wakes every thread that waits on it.
    pub fn close(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl io::Read for Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(bytes)
    }
}

impl io::Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_with_a_long_path_is_reached_through_a_short_link() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("Library/Application Support").join("x".repeat(120));
        std::fs::create_dir_all(&folder).unwrap();
        let bind = |folder: &Path| std::os::unix::net::UnixListener::bind(folder.join("host.socket"));
        assert!(bind(&folder).is_err());

        let listener = with_short_link(&folder, bind).unwrap();
        let connect = |link: &Path| UnixStream::connect(link.join("host.socket")).map(|_| link.to_owned());
        let link = with_short_link(&folder, connect).unwrap();
        listener.accept().unwrap();
        assert!(folder.join("host.socket").exists() && !link.is_symlink());
    }
}
