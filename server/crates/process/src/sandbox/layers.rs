//! Copy-on-write layers over the user's folders, in which a trial's commands run.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Sandbox;

/// A sandbox whose commands write to layers, and never to the folders below those.
#[derive(Clone)]
pub struct LayeredSandbox {
    pub sandbox: Arc<dyn Sandbox>,
    pub layers: Arc<dyn Layers>,
}

/// Pillion's own way into the layers. Every method blocks. Paths are those that commands use, and no link in one is
/// followed, since a command may have made it.
pub trait Layers: Send + Sync {
    /// Lays a layer over each of these folders, none of which is in another. Each still has what was written to it
    /// before. No command may be running.
    fn mount(&self, folders: &[PathBuf]) -> io::Result<()>;

    /// Has the layers look at the real folders again, while commands may be running. A file that one of those holds
    /// open may stay as it was.
    fn refresh(&self) -> io::Result<()>;

    /// The folders that have a layer.
    fn folders(&self) -> Vec<PathBuf>;

    /// What commands find at this path.
    fn look_at(&self, path: &Path) -> Option<LayerStatus>;

    /// The names that commands find in a folder.
    fn names_in(&self, folder: &Path) -> Vec<OsString>;

    /// The first bytes of a regular file, as commands find it.
    fn read(&self, path: &Path, most_bytes: u64) -> io::Result<Vec<u8>>;

    /// Makes or replaces a file, with its folders. Its time of modification is now.
    fn write(&self, path: &Path, bytes: &[u8], mode: u32) -> io::Result<()>;

    /// Sets a file's time of modification to now.
    fn touch(&self, path: &Path) -> io::Result<()>;

    /// Removes a file or an empty folder from the commands' view.
    fn remove(&self, path: &Path) -> io::Result<()>;

    /// What the layer itself holds in a folder. That is nothing if no command has changed anything there.
    fn own_folder(&self, folder: &Path) -> OwnFolder;

    /// Drops all that the layer itself holds at or below a path. No command may be running, and `mount` must follow.
    fn forget(&self, path: &Path) -> io::Result<()>;

    /// Ends `OwnFolder::hides_real`. No command may be running, and `mount` must follow.
    fn uncover(&self, folder: &Path) -> io::Result<()>;

    /// How much of the disk all layers take.
    fn bytes_used(&self) -> u64;
}

#[derive(Default)]
pub struct OwnFolder {
    /// The folder was made in the layer, so nothing of a real folder of its name shows in it.
    pub hides_real: bool,
    pub entries: Vec<(OsString, LayerStatus)>,
}

/// Two looks at a file give equal statuses unless it has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayerStatus {
    pub kind: LayerKind,
    pub mode: u32,
    pub length: u64,
    /// Both times are in nanoseconds since 1970. A program can set only the first.
    pub modified_at: i64,
    pub changed_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayerKind {
    File,
    Folder,
    Link,
    /// A socket or a pipe.
    Special,
    /// The layer's mark that the real file or folder of this name has been removed.
    Removal,
}
