//! The glob of a rule for files, which an allow rule matches exactly and a restriction in any spelling.

use std::path::{Component, Path};

use globset::GlobMatcher;
use pillion_text::PathStyle;
use pillion_workspace::{Error, compile_glob, fold, fold_path};

#[derive(Clone, Debug)]
pub(crate) struct FileGlob {
    exact: GlobMatcher,
    /// The glob in its folded form, which folded paths are matched against.
    folded: GlobMatcher,
}

/// Whether a glob can match a name although its folded form does not match the folded name, as `[!a-z]` does.
pub(crate) fn depends_on_spelling(glob: &str) -> bool {
    glob.contains(['[', '?'])
}

impl FileGlob {
    pub fn new(pattern: &str) -> Result<Self, Error> {
        let exact = compile_glob(pattern)?;
        let folded = Some(fold(pattern)).filter(|folded| folded != pattern);
        // Folding can turn a range such as `[Z-a]` around.
        let folded = folded.and_then(|folded| compile_glob(&folded).ok()).unwrap_or_else(|| exact.clone());
        Ok(Self { exact, folded })
    }

    pub fn text(&self) -> &str {
        self.exact.glob().glob()
    }

    /// Whether it matches the path, or a folder above it.
    pub fn covers(&self, path: &Path, root: &Path) -> bool {
        self.part_of(path, root).ancestors().any(|path| self.exact.is_match(path))
    }

    /// `covers`, for any spelling of the path.
    pub fn catches(&self, path: &Path, root: &Path) -> bool {
        // On Windows, a pattern such as `/secrets/**` holds on every drive.
        let mut parts = path.components();
        let is_on_any_drive = self.text().starts_with('/') && !self.text().starts_with("//");
        let path = if is_on_any_drive && matches!(parts.next(), Some(Component::Prefix(_))) {
            parts.as_path()
        } else {
            path
        };
        fold_path(self.part_of(path, root)).ancestors().any(|path| self.folded.is_match(path))
            || depends_on_spelling(self.text()) && self.covers(path, root)
    }

    /// The part of a path that the glob is matched against.
    fn part_of<'a>(&self, path: &'a Path, root: &Path) -> &'a Path {
        if PathStyle::NATIVE.is_rooted(self.text()) { path } else { path.strip_prefix(root).unwrap_or(path) }
    }
}
