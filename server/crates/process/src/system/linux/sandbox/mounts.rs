//! Turns a layout into mounts, in a mount namespace that no command has entered yet.
//!
//! Each listed path gets a mount, outermost first. Then every mount is made read-only that is not to be
//! written. Only calls that Linux 4 has are used.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags, fstat, mkdirat, open, openat, symlinkat};
use rustix::io::Errno;
use rustix::mount::{MountFlags, mount, mount_bind, mount_bind_recursive, mount_remount};

use crate::sandbox::layout::{Layout, View};

const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
/// Is mounted over each hidden file. It is a regular file, so that a program fails to open it, and does not
/// pass over it as it would over a device.
const CLOSED_FILE: &str = "/dev/.closed";
/// Root needs no capability to write to these.
const KERNEL_CONTROLS: [&str; 4] = ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"];
const HARMLESS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
const PATH_ONLY: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// Mounts a `/proc` that shows only the sandbox's processes.
pub(super) fn replace_proc() -> io::Result<()> {
    let flags = HARMLESS | MountFlags::NOEXEC;
    mount("proc", "/proc", "proc", flags, None)?;
    for path in KERNEL_CONTROLS.into_iter().filter(|path| Path::new(path).exists()) {
        mount_bind(path, path)?;
        mount_remount(path, flags | MountFlags::BIND | MountFlags::RDONLY, "")?;
    }
    Ok(())
}

pub(super) fn build(layout: &Layout, temporary: &Path) -> io::Result<()> {
    // What a cover is about to hide must be opened first.
    let temporary = reach(temporary, None)?;
    let mut covered = HashMap::new();
    for (path, view) in layout.entries() {
        if matches!(view, View::ReadOnly | View::Writable | View::Hidden)
            && layout.view_above(path).is_cover()
        {
            covered.insert(path, unless_gone(reach(path, None)).map_err(at(path))?);
        }
    }
    replace_devices().map_err(at("/dev".as_ref()))?;
    for (path, view) in layout.entries().filter(|(path, _)| path.parent().is_some()) {
        let mounted = match (view, covered.remove(path)) {
            (View::Devices, _) | (_, Some(None)) => Ok(()),
            (View::Hidden, Some(Some(file))) => kind_of(&file).and_then(|kind| hide(path, Some(kind))),
            (_, Some(Some(source))) => bind(&source, path),
            (View::ReadOnly | View::Writable, None) => bind_in_place(path),
            (View::Temporary, _) => bind(&temporary, path),
            (View::Emptied | View::Concealed, _) => reach(path, Some(FileType::Directory)).and_then(cover),
            (View::Hidden, _) => hide(path, None),
            (View::Link(target), _) => link(path, target),
        };
        mounted.map_err(at(path))?;
    }
    restrict_mounts(layout)
}

fn replace_devices() -> io::Result<()> {
    let terminal = rustix::termios::ttyname(io::stdin(), Vec::new()).ok();
    let terminal = terminal.map(|name| open(name, PATH_ONLY, Mode::empty())).transpose()?;
    let mut devices = Vec::from_iter(terminal.map(|terminal| ("/dev/console", terminal)));
    for path in DEVICES {
        devices.push((path, open(path, PATH_ONLY, Mode::empty())?));
    }
    mount("tmpfs", "/dev", "tmpfs", HARMLESS, c"mode=755")?;
    for (path, device) in devices {
        fs::File::create(path)?;
        mount_bind(by_descriptor(&device), path)?;
    }
    DEVICE_LINKS.into_iter().try_for_each(|(path, target)| symlink(target, path))?;
    open(CLOSED_FILE, OFlags::CREATE | OFlags::CLOEXEC, Mode::empty())?;
    fs::create_dir("/dev/pts")?;
    let terminals = c"newinstance,ptmxmode=0666,mode=620";
    mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID | MountFlags::NOEXEC, terminals)?;
    fs::create_dir("/dev/shm")?;
    Ok(mount("tmpfs", "/dev/shm", "tmpfs", HARMLESS, None)?)
}

/// Mounts `source` at a place in a cover, which is made first.
fn bind(source: &OwnedFd, path: &Path) -> io::Result<()> {
    let target = reach(path, Some(kind_of(source)?))?;
    Ok(mount_bind_recursive(by_descriptor(source), by_descriptor(&target))?)
}

/// Makes a path a mount of its own, which can then have other flags than its folder.
fn bind_in_place(path: &Path) -> io::Result<()> {
    let Some(file) = unless_gone(reach(path, None))? else { return Ok(()) };
    Ok(mount_bind_recursive(by_descriptor(&file), by_descriptor(&file))?)
}

fn cover(folder: OwnedFd) -> io::Result<()> {
    Ok(mount("tmpfs", by_descriptor(&folder), "tmpfs", HARMLESS, c"mode=755")?)
}

fn hide(path: &Path, create: Option<FileType>) -> io::Result<()> {
    let Some(file) = unless_gone(reach(path, create))? else { return Ok(()) };
    if kind_of(&file)?.is_dir() { cover(file) } else { Ok(mount_bind(CLOSED_FILE, by_descriptor(&file))?) }
}

fn link(path: &Path, target: &OsString) -> io::Result<()> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    match symlinkat(target, reach(folder, Some(FileType::Directory))?, name) {
        Err(Errno::EXIST) => Ok(()),
        made => Ok(made?),
    }
}

/// Opens a path without following any link, since a running command may have put one in its way. With
/// `create`, it makes what is missing: the folders, and at the end a file of that kind.
fn reach(path: &Path, create: Option<FileType>) -> io::Result<OwnedFd> {
    let mut reached = open("/", PATH_ONLY, Mode::empty())?;
    let mut names = path.iter().skip(1).peekable();
    while let Some(name) = names.next() {
        let is_folder = names.peek().is_some() || create == Some(FileType::Directory);
        let flags =
            PATH_ONLY | OFlags::NOFOLLOW | if is_folder { OFlags::DIRECTORY } else { OFlags::empty() };
        reached = match openat(&reached, name, flags, Mode::empty()) {
            Err(Errno::NOENT) if create.is_some() => {
                let new_file = OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                // Another command may be making the same. If neither did, opening it fails.
                let _ = match is_folder {
                    true => mkdirat(&reached, name, Mode::from(0o755)),
                    false => openat(&reached, name, new_file, Mode::from(0o444)).map(drop),
                };
                openat(&reached, name, flags, Mode::empty())?
            }
            opened => opened?,
        };
    }
    if kind_of(&reached)?.is_symlink() { Err(Errno::LOOP.into()) } else { Ok(reached) }
}

fn unless_gone(file: io::Result<OwnedFd>) -> io::Result<Option<OwnedFd>> {
    match file {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some),
    }
}

fn kind_of(file: &OwnedFd) -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(fstat(file)?.st_mode))
}

fn by_descriptor(file: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::other(format!("mounting {}: {error}", path.display()))
}

/// Gives each mount the flags that its place in the layout calls for, those of the system too.
fn restrict_mounts(layout: &Layout) -> io::Result<()> {
    for (path, flags) in mounted()? {
        let (listed, view) = layout.entry_of(&path);
        let wanted = match view {
            _ if path.starts_with("/proc") => continue,
            View::Writable | View::Temporary | View::Emptied => flags | HARMLESS,
            View::Devices | View::Concealed | View::Hidden if listed != path => continue,
            _ => flags | HARMLESS | MountFlags::RDONLY,
        };
        if wanted == flags {
            continue;
        }
        match mount_remount(&path, wanted | MountFlags::BIND, "") {
            // Another mount covers it, or the user cannot reach it. Either way no command can.
            Err(Errno::NOENT | Errno::INVAL | Errno::ACCESS | Errno::NOTDIR) if listed != path => {}
            remounted => remounted.map_err(io::Error::from).map_err(at(&path))?,
        }
    }
    Ok(())
}

/// Each mount point, with the flags that a remount must repeat. Of two mounts at one path, the later is listed.
fn mounted() -> io::Result<HashMap<PathBuf, MountFlags>> {
    let flag = |option: &[u8]| match option {
        b"ro" => MountFlags::RDONLY,
        b"nosuid" => MountFlags::NOSUID,
        b"nodev" => MountFlags::NODEV,
        b"noexec" => MountFlags::NOEXEC,
        _ => MountFlags::empty(),
    };
    // A line is "id parent device root path options ...".
    let mount = |line: &[u8]| {
        let mut fields = line.split(|byte| *byte == b' ').skip(4);
        let path = unescaped(fields.next()?);
        Some((path, fields.next()?.split(|byte| *byte == b',').map(flag).collect()))
    };
    Ok(fs::read("/proc/self/mountinfo")?.split(|byte| *byte == b'\n').filter_map(mount).collect())
}

/// The kernel writes a space, a tab, a newline and a backslash as a backslash and three octal digits.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0, |value, digit| value << 3 | (digit & 7)));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}
