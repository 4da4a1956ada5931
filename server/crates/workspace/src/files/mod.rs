//! The real files: the disk, the editor's buffers over it, and an ACP client's copies.
//!
//! `Files`, in `access`, is a session's way to all three. Nothing here knows of proposals or reviews.

pub(crate) mod access;
pub(crate) mod buffers;
pub(crate) mod client;
pub(crate) mod disk;
pub(crate) mod glob;
pub(crate) mod known_writes;
pub(crate) mod lock_files;
pub(crate) mod made_folders;
pub(crate) mod paths;
pub(crate) mod platform;
pub(crate) mod reach;
pub(crate) mod source;
pub(crate) mod spelling;
pub(crate) mod unsaved;
pub(crate) mod watcher;
