//! Reads a `file:` URI, for both protocols.

use std::path::PathBuf;

use url::Url;

/// `None` unless it names a local file.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}
