//! Layers as overlay mounts, seen from Pillion. `overlay` is the other end.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustix::fs::{
    AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, fgetxattr, fremovexattr, mkdirat, openat, openat2,
    renameat, statat, unlinkat,
};
use rustix::io::Errno;

use super::namespaces::Namespaces;
use super::protocol::{LayerOrder, Overlay};
use crate::sandbox::{LayerKind, LayerStatus, Layers, OwnFolder};
use crate::system::unix::owned_files::remove_folder;

/// The attribute with which the kernel marks a folder that hides the real one.
const OPAQUE: &str = "user.overlay.opaque";
/// The name of a file until it is whole.
const UNFINISHED: &str = ".pillion-placing";
const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

pub(super) struct Overlays {
    namespaces: Arc<Namespaces>,
    storage: PathBuf,
    mounted: Mutex<Vec<Mounted>>,
}

struct Mounted {
    folder: PathBuf,
    /// The folder as commands see it.
    merged: OwnedFd,
    /// What the layer itself holds.
    upper: OwnedFd,
}

#[derive(Clone, Copy)]
enum Side {
    Merged,
    Upper,
}

impl Overlays {
    pub fn new(namespaces: Arc<Namespaces>, storage: PathBuf) -> Self {
        Self { namespaces, storage, mounted: Mutex::default() }
    }

    /// Makes the folders that keep one folder's layer, unless an earlier mount has.
    fn overlay_for(&self, folder: &Path) -> io::Result<Overlay> {
        let name = pillion_text::stable_hash(folder.as_os_str().as_bytes());
        let [upper, work] = ["upper", "work"].map(|part| self.storage.join(&name).join(part));
        fs::create_dir_all(&upper)?;
        fs::create_dir_all(&work)?;
        // Commands find the mode of the upper folder at the top.
        fs::set_permissions(&upper, PermissionsExt::from_mode(folder.metadata()?.mode() | 0o700))?;
        Ok(Overlay { folder: folder.into(), upper: upper.into(), work: work.into() })
    }

    fn open(&self, side: Side, path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
        let mounted = self.mounted.lock();
        let found = mounted.iter().find_map(|one| Some((one, path.strip_prefix(&one.folder).ok()?)));
        let (one, inside) = found.ok_or(Errno::XDEV)?;
        let top = match side {
            Side::Merged => &one.merged,
            Side::Upper => &one.upper,
        };
        let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        openat2(top, Path::new(".").join(inside), flags, Mode::empty(), resolve)
    }

    /// A path's folder, and its name there.
    fn parent<'a>(&self, side: Side, path: &'a Path) -> Result<(OwnedFd, &'a OsStr), Errno> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        Ok((self.open(side, folder, FOLDER | OFlags::PATH)?, name))
    }

    /// A pipe of that name must not make this wait.
    fn open_file(&self, path: &Path) -> io::Result<File> {
        Ok(self.open(Side::Merged, path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC)?.into())
    }

    /// Opens a folder, and first makes what is missing of it. A file or a link in the way is removed.
    fn make_folder(&self, path: &Path) -> Result<OwnedFd, Errno> {
        match self.open(Side::Merged, path, FOLDER | OFlags::PATH) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {}
            opened => return opened,
        }
        let (above, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let above = self.make_folder(above)?;
        let _ = unlinkat(&above, name, AtFlags::empty());
        mkdirat(&above, name, Mode::from(0o777))?;
        openat(&above, name, FOLDER | OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())
    }
}

impl Layers for Overlays {
    fn mount(&self, folders: &[PathBuf]) -> io::Result<()> {
        let mut mounted = self.mounted.lock();
        mounted.clear();
        let overlays =
            folders.iter().map(|folder| self.overlay_for(folder)).collect::<io::Result<Vec<_>>>()?;
        let uppers =
            overlays.iter().map(|overlay| File::open(&overlay.upper)).collect::<io::Result<Vec<_>>>()?;
        let tops = self.namespaces.change_layers(&LayerOrder::Mount(overlays))?;
        for ((folder, merged), upper) in folders.iter().zip(tops).zip(uppers) {
            mounted.push(Mounted { folder: folder.clone(), merged, upper: upper.into() });
        }
        Ok(())
    }

    fn refresh(&self) -> io::Result<()> {
        self.namespaces.change_layers(&LayerOrder::Refresh).map(drop)
    }

    fn folders(&self) -> Vec<PathBuf> {
        self.mounted.lock().iter().map(|one| one.folder.clone()).collect()
    }

    fn look_at(&self, path: &Path) -> Option<LayerStatus> {
        let (folder, name) = self.parent(Side::Merged, path).ok()?;
        status_in(&folder, name)
    }

    fn names_in(&self, folder: &Path) -> Vec<OsString> {
        self.open(Side::Merged, folder, FOLDER).map(|folder| names_in(&folder)).unwrap_or_default()
    }

    fn read(&self, path: &Path, most_bytes: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_file(path)?.take(most_bytes).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write(&self, path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let folder = self.make_folder(folder)?;
        let _ = unlinkat(&folder, UNFINISHED, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(&folder, UNFINISHED, flags, Mode::from(0o600))?);
        file.write_all(bytes)?;
        file.set_permissions(PermissionsExt::from_mode(mode))?;
        // The clock that stamps files is coarse, and the file must be newer than all that has been built.
        file.set_modified(SystemTime::now())?;
        if status_in(&folder, name).is_some_and(|found| found.kind == LayerKind::Folder) {
            remove_folder(&by_descriptor(&folder, name));
        }
        Ok(renameat(&folder, UNFINISHED, &folder, name)?)
    }

    fn touch(&self, path: &Path) -> io::Result<()> {
        self.open_file(path)?.set_modified(SystemTime::now())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let (folder, name) = self.parent(Side::Merged, path)?;
        match unlinkat(&folder, name, AtFlags::empty()) {
            Err(Errno::ISDIR) => Ok(unlinkat(&folder, name, AtFlags::REMOVEDIR)?),
            removed => Ok(removed?),
        }
    }

    fn own_folder(&self, folder: &Path) -> OwnFolder {
        let Ok(folder) = self.open(Side::Upper, folder, FOLDER) else { return OwnFolder::default() };
        let mut mark = [0];
        let hides_real = fgetxattr(&folder, OPAQUE, &mut mark).is_ok() && mark == *b"y";
        let entry = |name: OsString| status_in(&folder, &name).map(|status| (name, status));
        OwnFolder { hides_real, entries: names_in(&folder).into_iter().filter_map(entry).collect() }
    }

    fn forget(&self, path: &Path) -> io::Result<()> {
        let removed = self.parent(Side::Upper, path).and_then(|(folder, name)| {
            match unlinkat(&folder, name, AtFlags::empty()) {
                Err(Errno::ISDIR) => remove_folder(&by_descriptor(&folder, name)),
                removed => removed?,
            }
            Ok(())
        });
        match removed {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(()),
            removed => Ok(removed?),
        }
    }

    fn uncover(&self, folder: &Path) -> io::Result<()> {
        match self.open(Side::Upper, folder, FOLDER).and_then(|folder| fremovexattr(folder, OPAQUE)) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NODATA) => Ok(()),
            removed => Ok(removed?),
        }
    }

    fn bytes_used(&self) -> u64 {
        let mut bytes = 0;
        let mut waiting = vec![self.storage.clone()];
        while let Some(folder) = waiting.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let Ok(found) = entry.metadata() else { continue };
                let names = if found.is_dir() { 1 } else { found.nlink().max(1) };
                bytes += found.blocks() * 512 / names;
                waiting.extend(found.is_dir().then(|| entry.path()));
            }
        }
        bytes
    }
}

fn by_descriptor(folder: &OwnedFd, name: &OsStr) -> PathBuf {
    Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name)
}

fn names_in(folder: &OwnedFd) -> Vec<OsString> {
    let entries = Dir::read_from(folder).into_iter().flatten().map_while(Result::ok);
    let names = entries.map(|entry| OsStr::from_bytes(entry.file_name().to_bytes()).to_owned());
    names.filter(|name| name != "." && name != "..").collect()
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between processors")]
fn status_in(folder: &OwnedFd, name: &OsStr) -> Option<LayerStatus> {
    let found = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    let kind = match FileType::from_raw_mode(found.st_mode) {
        FileType::RegularFile => LayerKind::File,
        FileType::Directory => LayerKind::Folder,
        FileType::Symlink => LayerKind::Link,
        FileType::CharacterDevice if found.st_rdev == 0 => LayerKind::Removal,
        _ => LayerKind::Special,
    };
    let nanoseconds = |seconds: i64, more: i64| seconds.saturating_mul(1_000_000_000).saturating_add(more);
    Some(LayerStatus {
        kind,
        mode: found.st_mode as u32 & 0o7777,
        length: found.st_size as u64,
        modified_at: nanoseconds(found.st_mtime as i64, found.st_mtime_nsec as i64),
        changed_at: nanoseconds(found.st_ctime as i64, found.st_ctime_nsec as i64),
    })
}
