//! A session's own users, processes and network, seen from Pillion. `helper::holder` is the other end.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};
use tokio::task::spawn_blocking;

use crate::descriptors;
use crate::helper::Role;

/// In the order to join them. The mounts are only for a `/proc` that fits the process ids.
pub(crate) const NAMESPACES: [&str; 4] = ["user", "mnt", "pid", "net"];
const OPTIONS: &str = "--unshare-user --unshare-pid --unshare-net --as-pid-1 --new-session --dev-bind / / --proc /proc --chdir /";
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Namespaces {
    /// The holder ends when this closes.
    holder: Mutex<UnixStream>,
    process: Mutex<Child>,
    files: Vec<OwnedFd>,
    tables: Mutex<Vec<File>>,
}

impl Namespaces {
    pub async fn start(bubblewrap: &Path, temporary: &Path) -> io::Result<Self> {
        let (holder, theirs) = UnixStream::pair()?;
        holder.set_read_timeout(Some(PATIENCE))?;
        // Our own program goes along as its stdout, since an upgrade may have replaced the file.
        let mut process = Command::new(bubblewrap)
            .args(OPTIONS.split(' ').chain(["/proc/self/fd/1", Role::Hold.argument()]))
            .arg(temporary)
            .env_clear()
            .envs(["PATH", "PILLION_HOME"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .stdin(OwnedFd::from(theirs))
            .stdout(File::open("/proc/self/exe")?)
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let (holder, files) =
            spawn_blocking(move || descriptors::receive(&holder).map(|files| (holder, files)))
                .await?
                .map_or((None, Vec::new()), |(holder, files)| (Some(holder), files));
        let Some(holder) = holder.filter(|_| files.len() >= NAMESPACES.len()) else {
            let (mut said, _) = (String::new(), process.start_kill());
            if let Some(mut errors) = process.stderr.take() {
                let _ = tokio::time::timeout(Duration::from_secs(1), errors.read_to_string(&mut said)).await;
            }
            return Err(io::Error::other(said.lines().next().unwrap_or("it did not start").to_owned()));
        };
        let mut files = files;
        let tables = files.split_off(NAMESPACES.len()).into_iter().map(File::from).collect();
        Ok(Self { holder: holder.into(), process: process.into(), files, tables: Mutex::new(tables) })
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
            holder.write_all(&[if is_version_6 { 6 } else { 4 }])?;
            descriptors::receive(&*holder)?.pop().ok_or(io::Error::other("the sandbox made no socket"))
        });
        let socket = std::net::TcpStream::from(made.await??);
        socket.set_nonblocking(true)?;
        Ok(TcpSocket::from_std_stream(socket))
    }

    /// The TCP ports that something inside listens on.
    pub async fn listening(self: &Arc<Self>) -> Vec<u16> {
        let namespaces = self.clone();
        let text = spawn_blocking(move || {
            let mut text = String::new();
            for table in namespaces.tables.lock().iter_mut() {
                let _ = table.rewind().and_then(|()| table.read_to_string(&mut text));
            }
            text
        });
        // "slot: local-address:port remote-address:port state ...", in hexadecimal.
        let port = |line: &str| match line.split_whitespace().take(4).collect::<Vec<_>>()[..] {
            [_, local, _, "0A"] => u16::from_str_radix(local.rsplit(':').next()?, 16).ok(),
            _ => None,
        };
        text.await.unwrap_or_default().lines().filter_map(port).collect()
    }
}
