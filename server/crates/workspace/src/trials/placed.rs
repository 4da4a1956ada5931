//! What Pillion knows of the files in a layer that are not output.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_process::{LayerKind, LayerStatus, Layers};

use super::freshness::forget_compiled_python;
use crate::files::disk::{DiskStamp, Raw};
use crate::files::platform::{self, Identity};
use crate::limits::MOST_FILE_BYTES;

#[derive(Default)]
pub(super) struct LayerFiles {
    pub placed: BTreeMap<PathBuf, Placed>,
    /// The changes of trials that cannot be proposals, such as binary files. Each stays until its real file changes.
    pub left_out: BTreeMap<PathBuf, LeftOut>,
    /// The folders that hide their real ones, and the marks of removed files. The user may make a file at such a place,
    /// so these are cleared away before each new mount.
    pub hiding_folders: Vec<PathBuf>,
    pub removals: Vec<PathBuf>,
}

pub(super) struct Placed {
    /// What the layer has. `None` if it has no such file.
    pub raw: Option<Raw>,
    /// The text that the agent saw for that, where it may differ from the bytes in its line endings.
    pub text: Option<Arc<str>>,
    pub status: Option<LayerStatus>,
    /// The stamp of the real file, if this is a copy of that.
    pub copy_of: Option<DiskStamp>,
}

pub(super) struct LeftOut {
    pub status: Option<LayerStatus>,
    pub real: Option<Identity>,
}

pub(super) fn real_identity(path: &Path) -> Option<Identity> {
    platform::look_at(path).map(|found| found.identity)
}

/// What commands find at a path, where a folder counts as no file.
pub(super) fn file_status(layers: &dyn Layers, path: &Path) -> Option<LayerStatus> {
    layers.look_at(path).filter(|status| status.kind != LayerKind::Folder)
}

/// `None` unless it is a regular file that is not too large.
pub(super) fn read_file(layers: &dyn Layers, path: &Path, status: LayerStatus) -> Option<Raw> {
    let is_fit = status.kind == LayerKind::File && status.length <= MOST_FILE_BYTES;
    let bytes = is_fit.then(|| layers.read(path, MOST_FILE_BYTES).ok())??;
    Some(Raw { bytes: bytes.into(), mode: status.mode })
}

impl LayerFiles {
    /// Whether the layer has these bytes already. A mode that a trial has set does not count.
    pub fn holds(&self, layers: &dyn Layers, path: &Path, raw: Option<&Raw>) -> bool {
        let status = file_status(layers, path);
        let found = match self.placed.get(path).filter(|placed| placed.status == status) {
            Some(placed) => placed.raw.clone(),
            None => status.and_then(|status| read_file(layers, path, status)),
        };
        status.is_some() == raw.is_some()
            && found.as_ref().map(|found| &found.bytes) == raw.map(|raw| &raw.bytes)
    }
}

/// Makes the layer's file this one, or removes it.
pub(super) fn put(layers: &dyn Layers, path: &Path, raw: Option<&Raw>) -> io::Result<()> {
    let before = file_status(layers, path);
    match raw {
        Some(raw) => layers.write(path, &raw.bytes, raw.mode)?,
        None if before.is_none() => {}
        None => {
            layers.remove(path)?;
            // The folders that were made for a proposed file go with it.
            for folder in path.ancestors().skip(1) {
                if platform::look_at(folder).is_some() || layers.remove(folder).is_err() {
                    break;
                }
            }
        }
    }
    forget_compiled_python(layers, path, before.map(|before| before.modified_at));
    Ok(())
}
