//! A file as it was at one moment, and where its bytes can be had again.

use std::path::Path;
use std::sync::Arc;

use crate::files::disk::{self, DiskStamp, Raw, stand_in};
use crate::files::platform::{self, FileStatus, Kind};
use crate::files::spelling::listed_otherwise;
use crate::git::blob_id;

#[derive(Clone, Debug)]
pub(super) struct Version {
    pub stamp: DiskStamp,
    pub mode: u32,
    pub content: Content,
    /// The blob that git takes the file for, where a filter or its line endings make that other bytes.
    pub converted_blob: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    /// The id of a blob with these very bytes.
    InGit(Box<str>),
    /// The hash under which the history has the bytes.
    Stored(Box<str>),
    InMemory(Arc<[u8]>),
    /// The file was too large or could not be read, or has not been read yet.
    NotKept,
}

impl Version {
    pub fn unread(found: FileStatus, looked_at: i64) -> Self {
        let stamp = DiskStamp::new(Some(found.identity), looked_at);
        Self { stamp, mode: found.mode, content: Content::NotKept, converted_blob: None }
    }

    /// `None` if there is no file of this very spelling.
    pub fn look_at(path: &Path) -> Option<Self> {
        let now = disk::nanoseconds_now();
        let found = platform::look_at(path).filter(|found| found.kind == Kind::File)?;
        listed_otherwise(path).is_none().then(|| Self::unread(found, now))
    }

    pub fn of_raw(raw: Raw) -> Self {
        let content = Content::InMemory(raw.bytes);
        Self { stamp: DiskStamp::new(None, 0), mode: raw.mode, content, converted_blob: None }
    }

    pub fn length(&self) -> u64 {
        self.stamp.identity.map_or(0, |identity| identity.length)
    }

    /// This version, with the bytes that the file holds now as its content. `None` if the file is gone, which FUSE may
    /// admit only when it is opened.
    pub fn read(self, path: &Path) -> Option<Self> {
        match disk::read_raw(path) {
            Ok(raw) => Some(Self { content: Content::InMemory(raw?.bytes), ..self }),
            Err(_) => Some(self),
        }
    }

    /// Whether the file is as it was, given its new status. It is read only if its stamp cannot tell.
    pub fn still_holds(&self, path: &Path, now: &Self) -> bool {
        if self.stamp.identity != now.stamp.identity {
            return false;
        }
        let has_same_bytes = || match (&self.content, disk::read_raw(path)) {
            (Content::InGit(id), Ok(Some(raw))) => blob_id(&raw.bytes, id) == **id,
            (Content::Stored(hash), Ok(Some(raw))) => stand_in::hash(&raw.bytes) == **hash,
            (Content::InMemory(bytes), Ok(Some(raw))) => *bytes == raw.bytes,
            _ => true,
        };
        self.stamp.still_holds(now.stamp) || has_same_bytes()
    }

    /// Whether git would find no difference between this and a blob. `bytes` are this version's, if at hand.
    pub fn is_blob(&self, id: &str, bytes: Option<&[u8]>) -> bool {
        match &self.content {
            Content::InGit(own) => **own == *id,
            _ => {
                self.converted_blob.as_deref() == Some(id)
                    || bytes.is_some_and(|bytes| blob_id(bytes, id) == id)
            }
        }
    }
}
