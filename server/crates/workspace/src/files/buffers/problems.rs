//! The errors and warnings of the editor's other language servers, as a plugin forwards them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

const MOST_FILES: usize = 5000;
const MOST_IN_A_FILE: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The line, counted from one.
    pub line: usize,
    pub is_error: bool,
    pub message: String,
    pub source: Option<String>,
}

/// All of one file's problems.
#[derive(Clone, Debug)]
pub struct Report {
    pub problems: Arc<[Problem]>,
    /// The version of the document that they were found in, if the editor gave one.
    pub version: Option<i32>,
    /// What `Reports::count` became with this one.
    pub serial: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Reports {
    pub files: BTreeMap<PathBuf, Report>,
    /// How many reports had come with the latest, counting those of other editors. While it is zero, no plugin forwards any.
    pub count: u64,
}

impl Reports {
    /// Replaces a file's problems.
    pub(super) fn insert(
        &mut self,
        serial: u64,
        path: PathBuf,
        version: Option<i32>,
        mut problems: Vec<Problem>,
    ) {
        problems.sort_by_key(|problem| (!problem.is_error, problem.line));
        problems.truncate(MOST_IN_A_FILE);
        if self.files.len() >= MOST_FILES {
            let oldest =
                self.files.iter().min_by_key(|(_, report)| report.serial).map(|(path, _)| path.clone());
            oldest.and_then(|path| self.files.remove(&path));
        }
        self.count = serial;
        self.files.insert(path, Report { problems: problems.into(), version, serial: self.count });
    }
}
