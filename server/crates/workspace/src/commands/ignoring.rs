//! Which files are build output, and so are not kept: those that git ignores, or would if there were a repository.

use std::path::Path;
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::files::disk::{read_text, writing};
use crate::git;

pub(crate) const IGNORE_FILE: &str = ".gitignore";
/// Folders that tools fill, whether or not the project has said to ignore them.
const OUTPUT_FOLDERS: [&str; 2] = ["node_modules", "__pycache__"];
/// A folder that holds one of these is a cache or a Python environment.
const OUTPUT_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// One file of patterns, and those that it outranks.
pub(crate) struct Rules {
    patterns: Gitignore,
    outer: Option<Arc<Rules>>,
}

impl Rules {
    /// The user's own patterns and the repository's, which hold from the top of a work tree down.
    pub fn at_top(top: &Path) -> Arc<Self> {
        let users = Arc::new(Self { patterns: GitignoreBuilder::new(top).build_global().0, outer: None });
        match git::folder(top).filter(|_| top.join(".git").exists()) {
            Some(folder) => users.with_file(top, &git::common_folder(&folder).join("info/exclude")),
            None => users,
        }
    }

    /// The rules of the folders above a workspace, in the work tree at `top`. `None` if they ignore the
    /// whole workspace, which then is no part of that repository.
    pub fn above(root: &Path, top: &Path) -> Option<Arc<Self>> {
        let mut rules = Self::at_top(top);
        let mut folder = top.to_owned();
        for name in root.strip_prefix(top).ok()? {
            rules = rules.within(&folder);
            folder.push(name);
            if rules.ignores(&folder, true) {
                return None;
            }
        }
        Some(rules)
    }

    /// These rules, and over them those of a folder's own file.
    pub fn within(self: Arc<Self>, folder: &Path) -> Arc<Self> {
        self.with_file(folder, &folder.join(IGNORE_FILE))
    }

    fn with_file(self: Arc<Self>, folder: &Path, file: &Path) -> Arc<Self> {
        let Ok(Some(text)) = read_text(file) else { return self };
        self.with_patterns(folder, &text)
    }

    /// These rules, and over them those of a folder's file with this text.
    pub fn with_patterns(self: Arc<Self>, folder: &Path, text: &str) -> Arc<Self> {
        let mut builder = GitignoreBuilder::new(folder);
        for line in text.lines() {
            // Git passes over a faulty pattern too.
            let _ = builder.add_line(None, line);
        }
        match builder.build() {
            Ok(patterns) => Arc::new(Self { patterns, outer: Some(self) }),
            Err(_) => self,
        }
    }

    /// Only the path's last part is judged.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let all = std::iter::successors(Some(self), |rules| rules.outer.as_deref());
        match all.map(|rules| rules.patterns.matched(path, is_folder)).find(|found| !found.is_none()) {
            Some(found) => matches!(found, Match::Ignore(_)),
            None => is_folder && OUTPUT_FOLDERS.iter().any(|name| path.ends_with(name)),
        }
    }
}

/// Whether a tool can make this folder again, though git may not ignore it.
pub fn is_output_folder(path: &Path) -> bool {
    OUTPUT_FOLDERS.iter().any(|name| path.ends_with(name))
        || OUTPUT_MARKERS.iter().any(|marker| path.join(marker).exists())
}

pub(crate) fn is_output_marker(name: &std::ffi::OsStr) -> bool {
    OUTPUT_MARKERS.iter().any(|marker| name == *marker)
}

/// Git's own files, and those that Pillion writes beside a file for a moment.
pub(crate) fn is_never_watched(name: &std::ffi::OsStr) -> bool {
    name == ".git" || writing::is_temporary(name)
}
