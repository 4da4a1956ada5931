//! Mounts overlays over the user's folders, in the holder's namespace.
//!
//! Each command's mounts begin as a copy of the holder's, so all commands share one overlay of a folder. They must:
//! two overlays with the same upper folder would not see each other's changes, nor each other's locks.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{MountFlags, UnmountFlags, mount, mount_remount, unmount};

use super::protocol::{LayerAnswer, LayerOrder, Overlay, receive_value, send_value};
use crate::system::unix::descriptors;
use crate::system::unix::owned_files::remove_folder;

const HARMLESS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
/// `userxattr` is what lets an ordinary user mount it, from Linux 5.11 on. Without `volatile`, each copy and each
/// unmount would wait for the disk. With an index, the kernel would refuse an upper folder that it has yet to let go.
const OPTIONS: &str = "userxattr,volatile,index=off";

/// The folders that have an overlay.
#[derive(Default)]
pub(super) struct MountedOverlays(Vec<PathBuf>);

impl MountedOverlays {
    pub fn take_order(&mut self, pillion: &mut UnixStream) -> io::Result<()> {
        let outcome = match receive_value(pillion)? {
            LayerOrder::Mount(overlays) => self.replace(&overlays),
            LayerOrder::Refresh => self.refresh().map(|()| Vec::new()),
        };
        let answer: LayerAnswer = outcome.as_ref().map(drop).map_err(ToString::to_string);
        send_value(pillion, &answer)?;
        outcome.iter().flatten().try_for_each(|top| descriptors::send(&*pillion, &[top]))
    }

    /// Returns the top of each new mount.
    fn replace(&mut self, overlays: &[Overlay]) -> io::Result<Vec<OwnedFd>> {
        for folder in self.0.drain(..) {
            // The mount has gone with its folder, if that was removed or renamed.
            let _ = unmount(folder, UnmountFlags::DETACH);
        }
        overlays.iter().map(|overlay| self.add(overlay)).collect()
    }

    fn add(&mut self, Overlay { folder, upper, work }: &Overlay) -> io::Result<OwnedFd> {
        // The last mount has left a mark there, which keeps a volatile layer from being used after a crash.
        remove_folder(&Path::new(work).join("work"));
        // By descriptors, since a comma or a colon in a path would need escapes.
        let parts = [open_folder(folder)?, open_folder(upper)?, open_folder(work)?];
        let [lower, upper, work] = parts.each_ref().map(|part| format!("/proc/self/fd/{}", part.as_raw_fd()));
        let options = CString::new(format!("{OPTIONS},lowerdir={lower},upperdir={upper},workdir={work}"))?;
        mount("overlay", folder, "overlay", HARMLESS, &*options).map_err(at(folder))?;
        self.0.push(folder.into());
        open_folder(folder)
    }

    /// A remount makes the kernel forget the names that it has looked up, unless they are in use.
    fn refresh(&self) -> io::Result<()> {
        self.0.iter().try_for_each(|folder| mount_remount(folder, HARMLESS, "").map_err(at(folder)))
    }
}

fn open_folder(path: impl AsRef<Path>) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    open(path.as_ref(), flags, Mode::empty()).map_err(at(&path))
}

fn at(path: impl AsRef<Path>) -> impl FnOnce(rustix::io::Errno) -> io::Error {
    move |error| io::Error::other(format!("{}: {error}", path.as_ref().display()))
}
