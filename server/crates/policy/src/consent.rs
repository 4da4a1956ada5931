//! The two questions that are about a project and not about one command: whether commands may read its secret
//! files, and whether they may run unasked where the sandbox cannot guard its files.

use std::path::{Path, PathBuf};

use super::rule::FileUse;
use super::{Found, Policy, Rule};

/// A question's rules, and the files that it is about.
pub struct Consent {
    pub rules: Vec<Rule>,
    pub files: Vec<PathBuf>,
}

impl Policy<'_> {
    /// The workspace's secret files that commands cannot open.
    pub fn closed_files(&self, found: &Found) -> Vec<PathBuf> {
        let is_closed = |path: &&PathBuf| !self.paths.is_open_to_commands(&as_matched(path));
        found.secret.iter().filter(is_closed).cloned().collect()
    }

    /// The rules that would open these files.
    pub fn rules_to_open(&self, files: &[PathBuf]) -> Vec<Rule> {
        let mut rules: Vec<Rule> = Vec::new();
        for file in files {
            let path = as_matched(file);
            if self.paths.names_secret(&rules, &path) {
                continue;
            }
            // A gitignore pattern is usually a glob that means the same.
            let pattern = self.paths.secret_pattern(&path);
            let by_pattern = pattern.and_then(|pattern| format!("secrets({pattern})").parse().ok());
            let by_path = Rule::opening(&self.paths.target_outside(file).unwrap_or(file.clone()));
            let mut candidates = by_pattern.into_iter().chain(by_path);
            rules.extend(candidates.find(|rule| self.paths.names_secret(std::slice::from_ref(rule), &path)));
        }
        rules
    }

    /// None once the user has answered for all of the closed files. `declined` are the rules that were not
    /// allowed in this session.
    pub fn consent_to_secrets(&self, found: &Found, declined: &[Rule]) -> Option<Consent> {
        let declined = [&self.paths.settings.declined, declined].concat();
        let is_answered = |path: &PathBuf| {
            self.paths.first_covering(&self.permissions.deny, FileUse::Open, &as_matched(path)).is_some()
                || self.paths.names_secret(&declined, &as_matched(path))
        };
        let mut files = self.closed_files(found);
        files.retain(|path| !is_answered(path));
        let rules = self.rules_to_open(&files);
        (!rules.is_empty()).then_some(Consent { rules, files })
    }

    /// None if the user has accepted Landlock, or if the project has nothing that only the full sandbox guards.
    pub fn consent_to_landlock(&self, found: &Found) -> Option<Consent> {
        let rule = Rule::landlock();
        if self.permissions.allow.contains(&rule) || self.paths.granted.contains(&rule) {
            return None;
        }
        let mut files = [&self.closed_files(found)[..], &found.hidden, &found.read_only].concat();
        let authority = self.paths.roots().iter().map(|root| root.join(".git"));
        let unwritable = authority.chain(self.own_settings()).chain(self.self_running());
        files.extend(unwritable.filter(|path| path.exists()));
        files.retain(|path| self.paths.root_of(path).is_some());
        files.sort();
        files.dedup_by(|later, earlier| later.starts_with(earlier));
        (!files.is_empty()).then_some(Consent { rules: vec![rule], files })
    }
}

/// A pattern covers a folder if it covers whatever may be in it.
fn as_matched(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("\0") } else { path.to_owned() }
}
