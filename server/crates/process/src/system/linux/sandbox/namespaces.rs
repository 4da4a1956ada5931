//! A session's own users, processes and network, seen from Pillion. `holder` is the other end.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags, openat};
use rustix::io::Errno;
use tokio::io::AsyncReadExt;
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};
use tokio::task::spawn_blocking;

use super::protocol::{self, CHANGE_LAYERS, KEEP_FOLDER, LayerAnswer, LayerOrder, NAMESPACES};
use crate::shortage::is_shortage;
use crate::system::unix::role;

/// How long the holder may take to answer.
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Namespaces {
    holder: Mutex<Holder>,
    process: Mutex<Child>,
    files: Vec<OwnedFd>,
    /// The holder's `/proc/self/net`, which has the tables of the sockets inside.
    network: OwnedFd,
}

/// The socket to the holder, which ends when this closes.
struct Holder(UnixStream);

impl Drop for Holder {
    fn drop(&mut self) {
        let _ = self.0.write_all(&[KEEP_FOLDER]);
    }
}

impl Namespaces {
    /// The holder removes `temporary` if Pillion is killed.
    pub async fn start(temporary: &Path) -> io::Result<Self> {
        let (holder, theirs) = UnixStream::pair()?;
        holder.set_read_timeout(Some(TIMEOUT))?;
        let holder = Holder(holder);
        let mut process = Command::from(role::command(protocol::HOLD)?)
            .arg(temporary)
            .env_clear()
            .envs(std::env::var_os("PILLION_HOME").map(|home| ("PILLION_HOME", home)))
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let (received, holder) = spawn_blocking(move || (protocol::receive_files(&holder.0), holder)).await?;
        match received {
            Ok(mut files) if files.len() == NAMESPACES.len() + 1 => {
                let network = files.remove(NAMESPACES.len());
                Ok(Self { holder: holder.into(), process: process.into(), files, network })
            }
            Err(error) if is_shortage(&error.to_string()) => {
                let _ = process.start_kill();
                Err(error)
            }
            _ => {
                drop(holder);
                Err(reason_for_failure(process).await)
            }
        }
    }

    pub fn are_held(&self) -> bool {
        matches!(self.process.lock().try_wait(), Ok(None))
    }

    pub fn to_join(&self, with_users_network: bool) -> &[OwnedFd] {
        &self.files[..self.files.len() - usize::from(with_users_network)]
    }

    /// A socket of the network inside.
    pub async fn socket(self: &Arc<Self>, is_version_6: bool) -> io::Result<TcpSocket> {
        let namespaces = self.clone();
        let made = spawn_blocking(move || {
            let mut holder = namespaces.holder.lock();
            holder.0.write_all(&[if is_version_6 { 6 } else { 4 }])?;
            protocol::receive_files(&holder.0)?.pop().ok_or(io::Error::other("the sandbox made no socket"))
        });
        let socket = std::net::TcpStream::from(made.await??);
        socket.set_nonblocking(true)?;
        Ok(TcpSocket::from_std_stream(socket))
    }

    /// Blocks until the holder has carried the order out. Returns the top of each new mount.
    pub fn change_layers(&self, order: &LayerOrder) -> io::Result<Vec<OwnedFd>> {
        let socket = &mut self.holder.lock().0;
        socket.write_all(&[CHANGE_LAYERS])?;
        protocol::send_value(socket, order)?;
        protocol::receive_value::<LayerAnswer>(socket)?.map_err(io::Error::other)?;
        let LayerOrder::Mount(overlays) = order else { return Ok(Vec::new()) };
        // Every message is read before a failure counts, or the next answer would be one of these.
        let tops = Vec::from_iter(overlays.iter().map(|_| protocol::receive_files(&*socket)));
        tops.into_iter().map(|files| files?.pop().ok_or(io::ErrorKind::InvalidData.into())).collect()
    }

    /// How many TCP sockets listen or are connected inside.
    pub fn socket_count(&self) -> io::Result<u32> {
        // The lines are "TCP: inuse 2 orphan 0 ..." and "TCP6: inuse 1".
        let count = |line: &str| match line.split_whitespace().take(3).collect::<Vec<_>>()[..] {
            ["TCP:" | "TCP6:", "inuse", count] => count.parse::<u32>().ok(),
            _ => None,
        };
        let counts: Vec<u32> =
            self.read_tables(["sockstat", "sockstat6"])?.lines().filter_map(count).collect();
        if counts.is_empty() { Err(io::ErrorKind::InvalidData.into()) } else { Ok(counts.iter().sum()) }
    }

    /// The TCP ports that something inside listens on.
    pub async fn listening(self: &Arc<Self>) -> io::Result<Vec<u16>> {
        // To make these tables, the kernel walks its table of the whole system's connections.
        if self.socket_count().is_ok_and(|count| count == 0) {
            return Ok(Vec::new());
        }
        let namespaces = self.clone();
        let text = spawn_blocking(move || namespaces.read_tables(["tcp", "tcp6"])).await??;
        // "slot: local-address:port remote-address:port state ...", in hexadecimal.
        let port = |line: &str| match line.split_whitespace().take(4).collect::<Vec<_>>()[..] {
            [_, local, _, "0A"] => u16::from_str_radix(local.rsplit(':').next()?, 16).ok(),
            _ => None,
        };
        Ok(text.lines().filter_map(port).collect())
    }

    /// A kernel without IPv6 lacks the tables for that.
    fn read_tables(&self, names: [&str; 2]) -> io::Result<String> {
        let mut text = String::new();
        for name in names {
            match openat(&self.network, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()) {
                Err(Errno::NOENT) => continue,
                table => File::from(table?).read_to_string(&mut text)?,
            };
        }
        Ok(text)
    }
}

/// Ends a holder that did not answer, and returns the first line of what it said.
async fn reason_for_failure(mut process: Child) -> io::Error {
    let _ = process.start_kill();
    let mut said = String::new();
    if let Some(mut errors) = process.stderr.take() {
        let _ = tokio::time::timeout(Duration::from_secs(1), errors.read_to_string(&mut said)).await;
    }
    io::Error::other(said.lines().next().unwrap_or("it did not start").to_owned())
}
