//! Tells whether a file is on a disk that other machines may be using too.

use std::io;
use std::path::{Component, Path, Prefix};

/// A mapped drive's real path is that of its share.
#[allow(clippy::disallowed_methods, reason = "the verbatim form is what tells a share")]
pub fn is_on_network(path: &Path) -> io::Result<bool> {
    let real = path.canonicalize()?;
    let Some(Component::Prefix(prefix)) = real.components().next() else { return Ok(false) };
    Ok(matches!(prefix.kind(), Prefix::VerbatimUNC(..)))
}
