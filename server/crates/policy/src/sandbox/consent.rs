//! The two questions that are about a project and not about one command: whether commands may read its secret
//! files, and whether they may run unasked where the sandbox cannot guard its files.

use std::path::{Path, PathBuf};

use crate::policy::Policy;
use crate::rule::{FileUse, Rule};
use crate::survey::Found;

/// A question's rules, and the files that it is about.
pub struct Consent {
    pub rules: Vec<Rule>,
    pub files: Vec<PathBuf>,
}

pub(crate) fn closed_files(policy: &Policy<'_>, found: &Found) -> Vec<PathBuf> {
    let is_closed = |path: &&PathBuf| !policy.paths.is_open_to_commands(&as_matched(path));
    found.secret.iter().filter(is_closed).cloned().collect()
}

pub(crate) fn rules_to_open(policy: &Policy<'_>, files: &[PathBuf]) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    for file in files {
        let path = as_matched(file);
        if policy.paths.names_secret(&rules, &path) {
            continue;
        }
        // A gitignore pattern is usually a glob that means the same.
        let pattern = policy.paths.secret_pattern(&path);
        let by_pattern = pattern.and_then(|pattern| format!("secrets({pattern})").parse().ok());
        let by_path = Rule::opening(&policy.paths.target_outside(file).unwrap_or(file.clone()));
        let mut candidates = by_pattern.into_iter().chain(by_path);
        rules.extend(candidates.find(|rule| policy.paths.names_secret(std::slice::from_ref(rule), &path)));
    }
    rules
}

pub(crate) fn consent_to_secrets(policy: &Policy<'_>, found: &Found, declined: &[Rule]) -> Option<Consent> {
    let declined = [&policy.paths.settings.declined, declined].concat();
    let is_answered = |path: &PathBuf| {
        policy.paths.first_catching(&policy.permissions.deny, FileUse::Open, &as_matched(path)).is_some()
            || policy.paths.names_secret(&declined, &as_matched(path))
    };
    let mut files = closed_files(policy, found);
    files.retain(|path| !is_answered(path));
    let rules = rules_to_open(policy, &files);
    (!rules.is_empty()).then_some(Consent { rules, files })
}

pub(crate) fn consent_to_landlock(policy: &Policy<'_>, found: &Found) -> Option<Consent> {
    let rule = Rule::landlock();
    if policy.permissions.allow.contains(&rule) || policy.paths.granted.contains(&rule) {
        return None;
    }
    let mut files = [&closed_files(policy, found)[..], &found.hidden, &found.read_only].concat();
    let control_files = policy.paths.roots().iter().map(|root| root.join(".git"));
    let unwritable = control_files.chain(policy.own_settings()).chain(policy.self_running());
    files.extend(unwritable.filter(|path| path.exists()));
    files.retain(|path| policy.paths.root_of(path).is_some());
    files.sort();
    files.dedup_by(|later, earlier| later.starts_with(earlier));
    (!files.is_empty()).then_some(Consent { rules: vec![rule], files })
}

/// The path to match against patterns. A pattern covers a folder only if it covers whatever may be in it, so a
/// folder is matched as a child with a name that no file can have.
fn as_matched(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("\0") } else { path.to_owned() }
}
