//! Reads and writes `file:` URIs, for both protocols.

use std::path::{Path, PathBuf};

use url::Url;

/// `None` unless it names a local file.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub fn from_path(path: &Path) -> Option<String> {
    Url::from_file_path(path).ok().map(String::from)
}
