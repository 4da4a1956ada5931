//! Decides what a call may do. It only judges; the gate acts on the verdict.

mod command;
mod rule;
mod secrets;

use std::path::{Path, PathBuf};

use pillion_workspace::{expand_home, resolve};

pub use rule::Rule;
pub(crate) use secrets::Secrets;

use self::command::Parsed;
use self::rule::FileUse;
use crate::Mode;
use crate::settings::Permissions;

/// What a call would touch. Paths are resolved.
#[derive(Clone, Debug)]
pub(crate) enum Access {
    Read(PathBuf),
    Write(PathBuf),
    Execute {
        command: String,
        folder: PathBuf,
    },
    /// Input for a running command, which a shell would run like any other.
    Input,
    /// Looking at or stopping the session's own tasks.
    Tasks,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Run,
    /// A write that the user reviews first.
    Propose,
    /// `always` holds the rules that would stop this question for good, if any would.
    Ask {
        why: Option<&'static str>,
        always: Vec<Rule>,
    },
    Forbidden(String),
}

pub(crate) struct Policy<'a> {
    pub permissions: &'a Permissions,
    pub mode: Mode,
    pub root: &'a Path,
    pub settings_file: &'a Path,
}

fn ask(why: &'static str) -> Verdict {
    Verdict::Ask { why: Some(why), always: Vec::new() }
}

impl Policy<'_> {
    /// The order is: a deny rule, forbidden by the mode, an ask rule, an allow rule, the mode's default.
    pub fn judge(&self, access: &Access) -> Verdict {
        match access {
            Access::Read(path) => self.file(FileUse::Read, path),
            Access::Write(path) => self.file(FileUse::Write, path),
            Access::Execute { command, folder } => self.command(command, folder),
            Access::Input => match self.mode {
                Mode::Plan => forbidden_in_plan(),
                Mode::FullAuto => Verdict::Run,
                Mode::Suggest | Mode::AutoEdit => Verdict::Ask { why: None, always: Vec::new() },
            },
            Access::Tasks => Verdict::Run,
        }
    }

    fn file(&self, using: FileUse, path: &Path) -> Verdict {
        let Permissions { allow, ask: asked, deny, secrets, read_roots } = self.permissions;
        let first =
            |rules: &[Rule]| rules.iter().find(|rule| rule.covers_file(using, path, self.root)).cloned();
        let writes = using == FileUse::Write;
        let readable_root =
            || read_roots.iter().any(|root| path.starts_with(resolve(&self.root.join(expand_home(root)))));
        if let Some(rule) = first(deny) {
            forbidden_by(&rule)
        } else if secrets.cover(path, self.root) {
            Verdict::Forbidden("this file may hold secrets, so it is hidden from you".to_owned())
        } else if writes && self.mode == Mode::Plan {
            forbidden_in_plan()
        } else if !path.starts_with(self.root) && (writes || !readable_root()) {
            ask("outside the workspace")
        } else if writes && self.grants_authority(path) {
            ask("this file controls what may run")
        } else if first(asked).is_some() {
            ask("an ask rule covers it")
        } else if writes && self.mode == Mode::Suggest && first(allow).is_none() {
            Verdict::Propose
        } else {
            Verdict::Run
        }
    }

    /// Git runs its hooks and config, and Pillion obeys its settings.
    fn grants_authority(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(self.root).unwrap_or(path);
        inside.iter().any(|part| part.eq_ignore_ascii_case(".git") || part.eq_ignore_ascii_case(".pillion"))
            || path == resolve(self.settings_file)
    }

    fn command(&self, command: &str, folder: &Path) -> Verdict {
        let Permissions { allow, ask: asked, deny, .. } = self.permissions;
        let guarded = deny.iter().chain(asked).any(Rule::is_for_shell);
        let parsed =
            if guarded || self.mode != Mode::FullAuto { Parsed::new(command) } else { Parsed::default() };
        let caught = |rules: &[Rule]| rules.iter().find(|rule| rule.catches(&parsed)).cloned();
        let uncovered =
            || parsed.commands.iter().filter(|words| !allow.iter().any(|rule| rule.covers_words(words)));
        if let Some(rule) = caught(deny) {
            forbidden_by(&rule)
        } else if self.mode == Mode::Plan {
            forbidden_in_plan()
        } else if !folder.starts_with(self.root) {
            ask("outside the workspace")
        } else if caught(asked).is_some() {
            ask("an ask rule covers it")
        } else if guarded && parsed.obscure {
            ask("the rules cannot tell what it runs")
        } else if self.mode == Mode::FullAuto
            || allow.iter().any(Rule::covers_every_command)
            || (parsed.plain && uncovered().next().is_none())
        {
            Verdict::Run
        } else {
            let exact: Option<Vec<Rule>> = uncovered().map(|words| Rule::exactly(words)).collect();
            Verdict::Ask { why: None, always: exact.filter(|_| parsed.plain).unwrap_or_default() }
        }
    }
}

/// Whether a search must pass over this file, since reading it would be forbidden or would ask.
pub(crate) fn hides(permissions: &Permissions, root: &Path, path: &Path) -> bool {
    permissions.secrets.cover(path, root)
        || permissions
            .deny
            .iter()
            .chain(&permissions.ask)
            .any(|rule| rule.covers_file(FileUse::Read, path, root))
}

fn forbidden_by(rule: &Rule) -> Verdict {
    Verdict::Forbidden(format!("the user's rule `{rule}` denies it"))
}

fn forbidden_in_plan() -> Verdict {
    Verdict::Forbidden("plan mode allows no edits or commands".to_owned())
}

#[cfg(test)]
mod tests;
