//! Decides what a call may do. It only judges; the gate acts on the verdict.

mod command;
mod plain;
mod rule;
mod secrets;

use std::path::{Component, Path, PathBuf};

use pillion_workspace::{Workspace, expand_home, resolve};

pub use rule::Rule;
pub(crate) use secrets::Secrets;

use self::command::Candidates;
use self::rule::FileUse;
use crate::Mode;
use crate::settings::Permissions;

/// A file under both of its names. Either can forbid; only the resolved one can allow.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub resolved: PathBuf,
    pub named: PathBuf,
}

impl Target {
    pub fn new(workspace: &Workspace, path: &str) -> Self {
        let mut named = workspace.root().to_owned();
        for part in expand_home(Path::new(path)).components() {
            match part {
                Component::ParentDir => drop(named.pop()),
                Component::CurDir => {}
                part => named.push(part),
            }
        }
        Self { resolved: workspace.resolve(path), named }
    }

    /// Whether the name that was given is a symbolic link itself.
    pub fn is_link(&self) -> bool {
        self.named.is_symlink()
    }
}

/// What a call would touch.
#[derive(Clone, Debug)]
pub(crate) enum Access {
    Read(Target),
    /// Never empty.
    Write(Vec<Target>),
    Execute {
        command: String,
        folder: PathBuf,
    },
    /// Input for a running command, which a shell would run like any other.
    Input,
    /// Looking at or stopping the session's own tasks.
    Tasks,
}

impl Access {
    pub fn targets(&self) -> &[Target] {
        match self {
            Self::Read(target) => std::slice::from_ref(target),
            Self::Write(targets) => targets,
            _ => &[],
        }
    }

    /// The file or folder that was judged, for a call that names one.
    pub fn path(&self) -> &Path {
        match self {
            Self::Execute { folder, .. } => folder,
            _ => self.targets().first().map_or(Path::new(""), |target| &target.resolved),
        }
    }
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

impl Verdict {
    fn strictness(&self) -> u8 {
        match self {
            Self::Run => 0,
            Self::Propose => 1,
            Self::Ask { .. } => 2,
            Self::Forbidden(_) => 3,
        }
    }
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
            Access::Write(paths) => {
                let verdicts = paths.iter().map(|path| self.file(FileUse::Write, path));
                verdicts.max_by_key(Verdict::strictness).unwrap_or(Verdict::Run)
            }
            Access::Execute { command, folder } => self.command(command, folder),
            Access::Input => match self.mode {
                Mode::Plan => forbidden_in_plan(),
                Mode::FullAuto => Verdict::Run,
                Mode::Suggest | Mode::AutoEdit => Verdict::Ask { why: None, always: Vec::new() },
            },
            Access::Tasks => Verdict::Run,
        }
    }

    fn file(&self, using: FileUse, target: &Target) -> Verdict {
        let (path, names) = (&target.resolved, [&target.resolved, &target.named]);
        let Permissions { allow, ask: asked, deny, secrets, read_roots } = self.permissions;
        let first = |rules: &[Rule]| {
            rules
                .iter()
                .find(|rule| names.iter().any(|name| rule.covers_file(using, name, self.root)))
                .cloned()
        };
        let writes = using == FileUse::Write;
        let readable_root =
            || read_roots.iter().any(|root| path.starts_with(resolve(&self.root.join(expand_home(root)))));
        if let Some(rule) = first(deny) {
            forbidden_by(&rule)
        } else if names.iter().any(|name| secrets.cover(name, self.root)) {
            Verdict::Forbidden("this file may hold secrets, so it is hidden from you".to_owned())
        } else if writes && self.mode == Mode::Plan {
            forbidden_in_plan()
        } else if !path.starts_with(self.root) && (writes || !readable_root()) {
            ask("outside the workspace")
        } else if writes && names.iter().any(|name| self.grants_authority(name)) {
            ask("this file controls what may run")
        } else if first(asked).is_some() {
            ask("an ask rule covers it")
        } else if writes
            && self.mode == Mode::Suggest
            && !allow.iter().any(|rule| rule.covers_file(using, path, self.root))
        {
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
        let candidates = if guarded { Candidates::of(command) } else { Candidates::default() };
        let caught = |rules: &[Rule]| rules.iter().find(|rule| rule.catches(&candidates)).cloned();
        // `None` if the line is more than simple commands, which no narrow rule can cover.
        let uncovered = plain::commands(command).map(|mut commands| {
            commands.retain(|words| !allow.iter().any(|rule| rule.covers_words(words)));
            commands
        });
        if let Some(rule) = caught(deny) {
            forbidden_by(&rule)
        } else if self.mode == Mode::Plan {
            forbidden_in_plan()
        } else if !folder.starts_with(self.root) {
            ask("outside the workspace")
        } else if caught(asked).is_some() {
            ask("an ask rule covers it")
        } else if candidates.obscure || deny.iter().chain(asked).any(|rule| rule.might_catch(&candidates)) {
            ask("the rules cannot tell what it runs")
        } else if self.mode == Mode::FullAuto
            || allow.iter().any(Rule::covers_every_command)
            || uncovered.as_ref().is_some_and(Vec::is_empty)
        {
            Verdict::Run
        } else {
            let exact =
                uncovered.and_then(|commands| commands.iter().map(|words| Rule::exactly(words)).collect());
            Verdict::Ask { why: None, always: exact.unwrap_or_default() }
        }
    }
}

/// Whether a file must be kept from the model where nobody is asked about it, as in a search. An ask
/// rule that covers `approved` has had its answer.
pub(crate) fn hides(permissions: &Permissions, root: &Path, path: &Path, approved: Option<&Path>) -> bool {
    let covers = |rule: &Rule, path| rule.covers_file(FileUse::Read, path, root);
    let unanswered =
        permissions.ask.iter().filter(|rule| !approved.is_some_and(|approved| covers(rule, approved)));
    permissions.secrets.cover(path, root)
        || permissions.deny.iter().chain(unanswered).any(|rule| covers(rule, path))
}

fn forbidden_by(rule: &Rule) -> Verdict {
    Verdict::Forbidden(format!("the user's rule `{rule}` denies it"))
}

fn forbidden_in_plan() -> Verdict {
    Verdict::Forbidden("plan mode allows no edits or commands".to_owned())
}

#[cfg(test)]
mod tests;
