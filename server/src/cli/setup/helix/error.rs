//! Why the lines for Helix cannot be printed.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "Neither `hx` nor `helix` is on PATH, and its default language servers must be kept. \
         Install Helix, or put it on PATH, and run this again."
    )]
    NotInstalled,
    #[error("Cannot run {program}: {source}.")]
    CannotRun { program: PathBuf, source: io::Error },
    #[error("Cannot find the default languages in {0}. Add Pillion by hand, as docs/helix.md shows.")]
    NoDefaults(PathBuf),
    #[error("Cannot read {file}: {source}.")]
    CannotRead { file: PathBuf, source: io::Error },
    /// `complaint` is the TOML parser's, or Helix's own.
    #[error("Helix cannot use {file}. Mend it, and run this again.\n{complaint}")]
    Broken { file: PathBuf, complaint: String },
    #[error(
        "Nothing can be appended to {0}, since it has `language` or `language-server` as one value. \
         Write them as [[language]] and [language-server.NAME], and run this again."
    )]
    InlineTables(PathBuf),
}
