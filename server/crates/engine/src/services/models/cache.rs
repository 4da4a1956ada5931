//! The JSON files in which answers of providers and catalogs are kept between runs.

use std::path::Path;
use std::time::Duration;

use pillion_process::system::private;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// How long a cached answer counts as recent.
pub(super) const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// A file's value, and whether the file is recent. `None` if it is missing or damaged.
pub(super) fn read_cache<T: DeserializeOwned>(file: &Path) -> Option<(T, bool)> {
    let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or(Duration::MAX);
    Some((serde_json::from_slice(&std::fs::read(file).ok()?).ok()?, age < LIFETIME))
}

pub(super) fn write_cache(file: &Path, value: &impl Serialize) {
    if let Err(error) = private::replace(file, serde_json::json!(value).to_string().as_bytes()) {
        tracing::warn!(%error, ?file, "not cached");
    }
}
