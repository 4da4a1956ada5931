//! The errors and warnings of the editor's other language servers, as a plugin forwards them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::watch;

use crate::Buffers;

const MOST_FILES: usize = 5000;
const MOST_IN_A_FILE: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// From one.
    pub line: usize,
    pub is_error: bool,
    pub message: String,
    pub source: Option<String>,
}

/// All of one file's problems.
#[derive(Clone, Debug)]
pub struct Report {
    pub problems: Arc<[Problem]>,
    /// Of the document that they were found in, if the editor said.
    pub version: Option<i32>,
    /// What `Reports::count` became with this one.
    pub serial: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Reports {
    pub files: BTreeMap<PathBuf, Report>,
    /// How many have come. While it is zero, nobody forwards any.
    pub count: u64,
}

impl Buffers {
    /// Replaces a file's problems.
    pub fn report(&self, path: PathBuf, version: Option<i32>, mut problems: Vec<Problem>) {
        problems.sort_by_key(|problem| (!problem.is_error, problem.line));
        problems.truncate(MOST_IN_A_FILE);
        self.reports.send_modify(|reports| {
            if reports.files.len() >= MOST_FILES {
                let oldest = reports
                    .files
                    .iter()
                    .min_by_key(|(_, report)| report.serial)
                    .map(|(path, _)| path.clone());
                oldest.and_then(|path| reports.files.remove(&path));
            }
            reports.count += 1;
            reports.files.insert(path, Report { problems: problems.into(), version, serial: reports.count });
        });
    }

    /// How many reports had come when an open document last changed. Later ones may be of its new text.
    pub fn reports_at_change(&self, path: &Path) -> Option<u64> {
        self.open.lock().get(path).map(|buffer| buffer.reports_at_change)
    }

    pub fn reports(&self) -> watch::Receiver<Reports> {
        self.reports.subscribe()
    }
}
