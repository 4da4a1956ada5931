//! What `pillion doctor` has found, and how it is printed.

use serde::Serialize;

use crate::terminal::{out, out_json};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    message: String,
}

/// Prints each finding as it comes, or all of them at the end as JSON.
pub struct Findings {
    as_json: bool,
    all: Vec<Finding>,
}

impl Findings {
    pub fn new(as_json: bool) -> Self {
        Self { as_json, all: Vec::new() }
    }

    pub fn add(&mut self, check: &'static str, found: impl IntoIterator<Item = (Status, String)>) {
        for (status, message) in found {
            let mark = match status {
                Status::Ok => '✓',
                Status::Warning => '!',
                Status::Failed => '✗',
            };
            if !self.as_json {
                out(&format!("{mark} {check}: {message}\n"));
            }
            self.all.push(Finding { check, status, message });
        }
    }

    /// Returns whether no check has failed.
    pub fn finish(self) -> bool {
        if self.as_json {
            out_json(&self.all);
        }
        self.all.iter().all(|finding| finding.status != Status::Failed)
    }
}
