//! Finds the files and the text that a request's URIs and ranges stand for.

use std::path::{Path, PathBuf};

use pillion_protocol::wire;
use pillion_text::Rope;
use pillion_workspace::{Selection, read_text, resolve_chosen};

use super::error::Error;
use crate::live::Door;
use crate::{file_uri, ranges};

/// The resolved path of the file that a URI names.
pub fn path(uri: &str) -> Result<PathBuf, Error> {
    let path = file_uri::to_path(uri).ok_or_else(|| Error::NotALocalFile(uri.to_owned()))?;
    Ok(resolve_chosen(&path))
}

/// The text in a range of an open document, or else of the file on disk. An empty range selects nothing.
pub fn selection(door: &dyn Door, path: &Path, range: wire::Range) -> Option<Selection> {
    if range.start == range.end {
        return None;
    }
    let text = door.buffers().text(path).or_else(|| read_text(path).ok().flatten().map(Rope::from))?;
    Some(ranges::selection(path, &text, ranges::from_wire(range), door.columns()))
}
