//! What Pillion and the sandbox's helper processes tell each other.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use rustix::net::RecvFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::sandbox::layout::Layout;
use crate::system::unix::descriptors;

/// The role of the helper that holds a session's namespaces.
pub(super) const HOLD: &str = "__hold";
/// The role of a supervisor in the full sandbox. It is sent the namespaces, the tracer's socket, and its order.
pub(super) const SUPERVISE_IN_NAMESPACES: &str = "__sandbox";
/// The role of a supervisor under Landlock. It is sent the tracer's socket, and its order.
pub(super) const SUPERVISE_UNDER_LANDLOCK: &str = "__landlock";

/// The namespaces, in the order to join them. The mounts are only for a `/proc` that fits the process ids.
pub(super) const NAMESPACES: [&str; 5] = ["user", "mnt", "pid", "ipc", "net"];
/// Tells the holder that Pillion is letting go of it on purpose, and will remove the temporary folder itself.
pub(super) const KEEP_FOLDER: u8 = b'k';
/// Tells the holder that a `LayerOrder` follows. It answers with a `LayerAnswer`, and then sends the top of each new
/// mount in a message of its own.
pub(super) const CHANGE_LAYERS: u8 = b'l';

#[derive(Serialize, Deserialize)]
pub(super) enum LayerOrder {
    /// Replaces all overlays with these.
    Mount(Vec<Overlay>),
    Refresh,
}

/// The kernel's words, if the order has failed.
pub(super) type LayerAnswer = Result<(), String>;

/// The paths need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub(super) struct Overlay {
    pub folder: OsString,
    /// Where the layer's own files are.
    pub upper: OsString,
    /// A folder that the kernel needs beside that.
    pub work: OsString,
}

/// The part of a supervisor's order that says how to confine the command.
#[derive(Serialize, Deserialize)]
pub(super) enum Guard {
    Namespaces { layout: Layout, temporary: PathBuf },
    Landlock { layout: Layout, temporary: PathBuf, network: Network },
}

/// What a command under Landlock may connect to.
#[derive(Serialize, Deserialize)]
pub(super) enum Network {
    Open,
    /// These TCP ports of any host, since Landlock knows no addresses.
    Ports(Vec<u16>),
    Closed,
}

/// Receives open files, which no program that is started meanwhile can inherit.
pub(super) fn receive_files(socket: impl AsFd) -> io::Result<Vec<OwnedFd>> {
    descriptors::receive(socket, RecvFlags::CMSG_CLOEXEC)
}

/// Sends a value after its length, so that the reader takes nothing of the next message.
pub(super) fn send_value(socket: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(value)?;
    socket.write_all(&[&json.len().to_ne_bytes()[..], &json].concat())
}

pub(super) fn receive_value<Value: DeserializeOwned>(socket: &mut impl Read) -> io::Result<Value> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut json = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}
