//! A project's own settings, and whether the user trusts them.

use std::path::PathBuf;

/// A project's own settings, which take effect only while they are trusted. Its restrictions always hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The project's `.pillion/config.toml`, which may not exist.
    pub file: PathBuf,
    pub text: String,
    /// The names of the other files that the digest covers: the hooks and `.mcp.json`.
    pub others: Vec<String>,
    /// The text of `.mcp.json`.
    pub mcp: Option<String>,
    /// The project's folders of skills. The digest does not cover these, so they may change without a new question.
    pub skills: Vec<String>,
    /// Why the files cannot be read, in words for the user. Such a project cannot be trusted.
    pub problem: Option<String>,
    pub digest: String,
    /// The user trusts the files as they are now.
    pub is_trusted: bool,
    /// The user has trusted some version of the files, perhaps an earlier one.
    pub was_trusted: bool,
}
