//! The system calls that change a file by name, and what their arguments mean.

use std::path::{Path, PathBuf};

use rustix::fs::{FileType, ResolveFlags};
use rustix::io::{Errno, Result};

use super::kernel::{Notification, read_memory};
use super::paths::{self, Found};
use crate::system::linux::sandbox::seccomp::{ARCHITECTURE, NUMBER_MASK};

/// An `open` with none of these flags changes nothing.
pub(super) const WRITING_FLAGS: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// Which of a call's arguments name a file.
#[derive(Clone, Copy)]
pub(super) enum Name {
    /// A path, which may be relative to the working folder.
    Path(usize),
    /// A folder's descriptor, and in the next argument a path that may be relative to that folder.
    At(usize),
    Descriptor(usize),
}

/// What a call does. Each `flags` is the position of an argument.
#[derive(Clone, Copy)]
pub(super) enum Call {
    Open {
        name: Name,
        flags: usize,
    },
    /// `openat2`, whose flags are in the caller's memory.
    OpenHow,
    #[cfg(target_arch = "x86_64")]
    Creat,
    Truncate,
    Rename {
        from: Name,
        to: Name,
    },
    Remove(Name),
    /// Makes a link or a node.
    Make(Name),
    ChangeMode {
        name: Name,
        flags: Option<usize>,
    },
}

pub(super) const CALLS: &[(libc::c_long, Call)] = &[
    (libc::SYS_openat, Call::Open { name: Name::At(0), flags: 2 }),
    (libc::SYS_openat2, Call::OpenHow),
    (libc::SYS_truncate, Call::Truncate),
    (libc::SYS_renameat, Call::Rename { from: Name::At(0), to: Name::At(2) }),
    (libc::SYS_renameat2, Call::Rename { from: Name::At(0), to: Name::At(2) }),
    (libc::SYS_unlinkat, Call::Remove(Name::At(0))),
    (libc::SYS_linkat, Call::Make(Name::At(2))),
    (libc::SYS_symlinkat, Call::Make(Name::At(1))),
    (libc::SYS_mknodat, Call::Make(Name::At(0))),
    (libc::SYS_fchmod, Call::ChangeMode { name: Name::Descriptor(0), flags: None }),
    (libc::SYS_fchmodat, Call::ChangeMode { name: Name::At(0), flags: None }),
    (libc::SYS_fchmodat2, Call::ChangeMode { name: Name::At(0), flags: Some(3) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Call::Open { name: Name::Path(0), flags: 1 }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Call::Creat),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Call::Rename { from: Name::Path(0), to: Name::Path(1) }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Call::Remove(Name::Path(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Call::Remove(Name::Path(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Call::Make(Name::Path(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Call::Make(Name::Path(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Call::Make(Name::Path(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Call::ChangeMode { name: Name::Path(0), flags: None }),
];

/// What a call is about to do to one path.
pub(super) struct Change {
    pub path: PathBuf,
    pub effect: Effect,
}

impl Change {
    /// Whether it changes something at or below `place`, also by moving a folder in that holds such a thing.
    pub fn reaches(&self, place: &Path) -> bool {
        match (&self.effect, place.strip_prefix(&self.path)) {
            _ if self.path.starts_with(place) => true,
            (Effect::MovedHere { from }, Ok(rest)) => from.join(rest).exists(),
            _ => false,
        }
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Effect {
    OpenedForWriting,
    Created,
    Truncated,
    Removed,
    MovedAway,
    MovedHere { from: PathBuf },
    ModeChanged,
}

/// What the call would change. That is nothing if it is bound to fail, as the removal of a missing file is.
/// An error means that the tracer cannot tell.
pub(super) fn changes(notification: &Notification) -> Result<Vec<Change>> {
    if notification.architecture != ARCHITECTURE {
        return Err(Errno::NOSYS);
    }
    let number = libc::c_long::from(notification.number as u32 & NUMBER_MASK);
    let (_, call) = CALLS.iter().find(|(known, _)| *known == number).ok_or(Errno::NOSYS)?;
    match decode(notification, *call) {
        // The caller has been killed, or has passed an address that the kernel will refuse too.
        Err(Errno::SRCH | Errno::FAULT) => Ok(Vec::new()),
        decoded => decoded,
    }
}

fn decode(notification: &Notification, call: Call) -> Result<Vec<Change>> {
    let argument = |position: usize| notification.arguments[position] as i32;
    let existing = |name, follows_link| -> Result<Option<PathBuf>> {
        let found = find(notification, name, follows_link)?;
        Ok(found.filter(|found| found.kind.is_some()).map(|found| found.path))
    };
    let change = |path: Option<PathBuf>, effect| Vec::from_iter(path.map(|path| Change { path, effect }));
    match call {
        Call::Open { name, flags } => open(notification, name, argument(flags)),
        Call::OpenHow => open_how(notification),
        #[cfg(target_arch = "x86_64")]
        Call::Creat => open(notification, Name::Path(0), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC),
        Call::Truncate => Ok(change(existing(Name::Path(0), true)?, Effect::Truncated)),
        Call::Remove(name) => Ok(change(existing(name, false)?, Effect::Removed)),
        Call::Make(name) => {
            let missing = find(notification, name, false)?.filter(|found| found.kind.is_none());
            Ok(change(missing.map(|found| found.path), Effect::Created))
        }
        Call::ChangeMode { name, flags } => {
            let follows_link = flags.is_none_or(|flags| argument(flags) & libc::AT_SYMLINK_NOFOLLOW == 0);
            Ok(change(existing(name, follows_link)?, Effect::ModeChanged))
        }
        Call::Rename { from, to } => match (existing(from, false)?, find(notification, to, false)?) {
            (Some(from), Some(to)) => Ok(vec![
                Change { path: from.clone(), effect: Effect::MovedAway },
                Change { path: to.path, effect: Effect::MovedHere { from } },
            ]),
            _ => Ok(Vec::new()),
        },
    }
}

fn open(notification: &Notification, name: Name, flags: i32) -> Result<Vec<Change>> {
    if flags & WRITING_FLAGS == 0 || flags & libc::O_PATH != 0 {
        return Ok(Vec::new());
    }
    let creates = flags & libc::O_CREAT != 0;
    let must_be_new = creates && flags & libc::O_EXCL != 0;
    let can_write = flags & libc::O_ACCMODE != libc::O_RDONLY;
    let follows_link = flags & libc::O_NOFOLLOW == 0 && !must_be_new;
    let Some(Found { path, kind }) = find(notification, name, follows_link)? else { return Ok(Vec::new()) };
    let effect = match kind {
        None if creates && can_write => Effect::OpenedForWriting,
        None if creates => Effect::Created,
        Some(FileType::RegularFile) if must_be_new => return Ok(Vec::new()),
        Some(FileType::RegularFile) if can_write => Effect::OpenedForWriting,
        Some(FileType::RegularFile) if flags & libc::O_TRUNC != 0 => Effect::Truncated,
        // A pipe or a device keeps no bytes, and the file that `O_TMPFILE` makes in a folder has no name yet.
        _ => return Ok(Vec::new()),
    };
    Ok(vec![Change { path, effect }])
}

fn open_how(notification: &Notification) -> Result<Vec<Change>> {
    // The fields of `struct open_how`.
    let mut how = [[0; 8]; 3];
    read_memory(notification.thread, notification.arguments[2], how.as_flattened_mut())?;
    let [flags, _mode, resolve] = how.map(u64::from_ne_bytes);
    let flags = flags as i32;
    if flags & WRITING_FLAGS != 0 && resolve & ResolveFlags::IN_ROOT.bits() != 0 {
        // The path and its links are relative to a root of the caller's choice.
        return Err(Errno::NOTSUP);
    }
    open(notification, Name::At(0), flags)
}

fn find(notification: &Notification, name: Name, follows_link: bool) -> Result<Option<Found>> {
    let Notification { thread, arguments, .. } = *notification;
    let (descriptor, path) = match name {
        Name::Path(position) => (libc::AT_FDCWD, paths::read(thread, arguments[position])?),
        Name::At(position) => (arguments[position] as i32, paths::read(thread, arguments[position + 1])?),
        Name::Descriptor(position) => (arguments[position] as i32, PathBuf::new()),
    };
    let names_descriptor = descriptor != libc::AT_FDCWD;
    if path.as_os_str().is_empty() && !names_descriptor {
        return Ok(None);
    }
    paths::find(thread, names_descriptor.then_some(descriptor), &path, follows_link)
}
