//! The real path of a file that exists.

use std::io;
use std::path::{Path, PathBuf};

use pillion_text::PathStyle;

/// `canonicalize`, without the `\\?\` that it puts first on Windows. With that a path equals no other spelling of
/// itself, and many programs refuse it.
#[allow(clippy::disallowed_methods, reason = "this is the function that takes its place")]
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    Ok(real.to_str().map(|text| PathStyle::NATIVE.plain(text).into_owned()).map_or(real, PathBuf::from))
}
