//! Decides what a call may do. It only judges; the gate acts on the verdict.

mod bounds;
mod caches;
pub mod candidates;
mod command;
mod committed;
mod consent;
mod effects;
mod git_settings;
mod home;
mod listing;
mod losses;
pub mod mcp_names;
mod paths;
pub mod plain;
mod prefix;
mod reading;
mod repository;
mod rule;
mod secrets;
mod self_running;
mod service;
mod settings;
mod survey;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use pillion_protocol::Mode;
use pillion_store::record::Decider;
use pillion_workspace::{Workspace, expand_home, resolve, work_tree};

pub use command::Execution;
pub use committed::learn_committed_secrets;
pub use consent::Consent;
pub use git_settings::GitSettings;
pub use paths::PathRules;
pub use reading::VARIABLES as READ_ONLY_VARIABLES;
pub use rule::CommandUse;
pub use rule::Rule;
pub use secrets::Secrets;
pub use service::{Effect, Service, ServiceKind};
pub use settings::{Backend, Level, Permissions, PolicyConfig, Sandbox};
pub use survey::{Found, Survey, SurveyError, learn_from_text};

use self::rule::FileUse;

/// A file under both of its names. Either can forbid; only the resolved one can allow.
#[derive(Clone, Debug)]
pub struct Target {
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
pub enum Access {
    Read(Target),
    /// Never empty.
    Write(Vec<Target>),
    Execute(Execution),
    /// Input for a running command, which a shell would run like any other.
    Input {
        task_id: String,
        /// The task has more than the settings give a command.
        reaches_further: bool,
    },
    Service(Service),
    /// Nothing outside the session: its own tasks, its plan, or a question to its user.
    Session,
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
            Self::Execute(execution) => &execution.folder,
            _ => self.targets().first().map_or(Path::new(""), |target| &target.resolved),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// With the rule that allows it, if one does.
    Run(Decider, Option<String>),
    /// A write that the user reviews first.
    Propose,
    Ask(Ask),
    Forbidden(Decider, String),
}

pub const BY_MODE: Verdict = Verdict::Run(Decider::Mode, None);

#[derive(Debug, Default, PartialEq)]
pub struct Ask {
    /// What sets it apart from any other call of its kind.
    pub why: Vec<&'static str>,
    /// What it would destroy for good. If there is any, `why` ends with "cannot be undone".
    pub losses: Vec<String>,
    /// The rules that would stop this question for good, if any would.
    pub always: Vec<Rule>,
    /// The rules for this very command, if `always` covers more.
    pub exact: Vec<Rule>,
    pub is_open_to_reviewer: bool,
}

impl Ask {
    /// All that sets it apart, for the user.
    pub fn reason(&self) -> String {
        let why = self.why.join("; ");
        if self.losses.is_empty() {
            why
        } else {
            format!("{why}: it would destroy {}", self.losses.join(", and "))
        }
    }
}

impl Verdict {
    fn strictness(&self) -> u8 {
        match self {
            Self::Run(..) => 0,
            Self::Propose => 1,
            Self::Ask(_) => 2,
            Self::Forbidden(..) => 3,
        }
    }
}

pub struct Policy<'a> {
    pub permissions: &'a Permissions,
    pub mode: Mode,
    pub root: &'a Path,
    pub settings_file: &'a Path,
    pub paths: PathRules,
    /// Empty unless the gate has asked git for a call that may write.
    pub git: Arc<GitSettings>,
    /// Where the session's own oversized results are.
    pub spill_folder: &'a Path,
    /// One is wanted, and none works.
    pub lacks_sandbox: bool,
    pub places: Places,
}

/// What a session has or lacks besides its workspace.
#[derive(Default)]
pub struct Places {
    /// Those of the user's skills, which may be read.
    pub skills: Vec<PathBuf>,
    /// All that a subagent may write, if that is limited.
    pub scope: Option<Vec<PathBuf>>,
    /// What other subagents hold, with their names.
    pub held: Vec<(String, PathBuf)>,
}

fn ask(why: &'static str) -> Verdict {
    Verdict::Ask(Ask { why: vec![why], ..Ask::default() })
}

impl Policy<'_> {
    /// The order is: a deny rule, forbidden by the mode, an ask rule, an allow rule, the mode's default.
    pub fn judge(&self, access: &Access) -> Verdict {
        match access {
            Access::Read(path) => self.file(FileUse::Read, path),
            Access::Write(paths) => {
                let verdicts = paths.iter().map(|path| self.file(FileUse::Write, path));
                verdicts.max_by_key(Verdict::strictness).unwrap_or(BY_MODE)
            }
            Access::Execute(execution) => self.command(execution),
            Access::Input { reaches_further, .. } => match self.mode {
                Mode::Plan => forbidden_in_plan(),
                _ if *reaches_further => ask("that task reaches beyond the sandbox"),
                _ if self.lacks_sandbox => ask("no sandbox is available"),
                Mode::FullAuto => BY_MODE,
                Mode::Suggest | Mode::AutoEdit => {
                    Verdict::Ask(Ask { is_open_to_reviewer: true, ..Ask::default() })
                }
            },
            Access::Service(service) => self.service(service),
            Access::Session => BY_MODE,
        }
    }

    /// Why a subagent may not write there.
    pub fn trespass(&self, path: &Path) -> Option<String> {
        let Places { scope, held, .. } = &self.places;
        let holder = held.iter().find(|(_, place)| path.starts_with(place));
        let is_outside =
            scope.as_ref().is_some_and(|scope| !scope.iter().any(|place| path.starts_with(place)));
        let held = holder.map(|(name, _)| format!("the subagent {name} is working on that file"));
        is_outside.then(|| "that file is outside of your scope".to_owned()).or(held)
    }

    fn file(&self, using: FileUse, target: &Target) -> Verdict {
        let path = &target.resolved;
        let names = [&target.resolved, &target.named];
        let Permissions { allow, ask: asked, deny, .. } = self.permissions;
        let first = |rules| names.iter().find_map(|name| self.paths.first_covering(rules, using, name));
        let writes = using == FileUse::Write;
        let is_pillions = self.paths.is_pillions(path);
        let is_outside = self.paths.root_of(path).is_none() || is_pillions && !writes;
        let is_readable = || {
            path.starts_with(self.spill_folder)
                || self.places.skills.iter().any(|folder| path.starts_with(folder))
                || !is_pillions && self.paths.read_roots().any(|root| path.starts_with(root))
        };
        if let Some(rule) = first(deny) {
            forbidden_by(rule)
        } else if names.iter().any(|name| self.paths.holds_secrets(name)) {
            forbidden_secret()
        } else if writes && self.mode == Mode::Plan {
            forbidden_in_plan()
        } else if let Some(why) = self.trespass(path).filter(|_| writes) {
            Verdict::Forbidden(Decider::BuiltIn, why)
        } else if is_outside && (writes || !is_readable()) {
            let is_open_to_reviewer = !writes && first(asked).is_none() && !is_pillions;
            Verdict::Ask(Ask { why: vec!["outside the workspace"], is_open_to_reviewer, ..Ask::default() })
        } else if writes && names.iter().any(|name| self.grants_authority(name)) {
            ask("this file controls what may run")
        } else if first(asked).is_some() {
            ask("an ask rule covers it")
        } else if !writes || self.mode != Mode::Suggest {
            BY_MODE
        } else {
            let rule = self.paths.first_covering(allow, using, path);
            rule.map_or(Verdict::Propose, |rule| Verdict::Run(Decider::Rule, Some(rule.to_string())))
        }
    }

    /// Git runs its hooks and config, Pillion obeys its settings and its list of trusted projects, and other
    /// programs run some files by themselves.
    fn grants_authority(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(self.paths.root_of(path).unwrap_or(self.root)).unwrap_or(path);
        let is_named = |part: &std::ffi::OsStr| {
            [".git", ".pillion", ".mcp.json"].iter().any(|name| part.eq_ignore_ascii_case(name))
        };
        let in_lower_case = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        let is_at = |place: PathBuf| in_lower_case(path).starts_with(in_lower_case(&place));
        inside.iter().any(is_named)
            || path == resolve(self.settings_file)
            || self.paths.is_pillions(path)
            || self.self_running().into_iter().any(is_at)
    }

    /// The settings that Pillion itself obeys.
    fn own_settings(&self) -> Vec<PathBuf> {
        let in_roots =
            self.paths.roots().iter().flat_map(|root| [root.join(".pillion"), root.join(".mcp.json")]);
        in_roots.chain([self.settings_file.to_owned()]).collect()
    }

    /// The files and folders that run by themselves, whether or not they exist.
    fn self_running(&self) -> Vec<PathBuf> {
        let top = work_tree(self.root).filter(|top| *top != self.root);
        let folders = self.paths.roots().iter().map(PathBuf::as_path).chain(top);
        folders.flat_map(self_running::places_in).chain(self.git.self_running.iter().cloned()).collect()
    }
}

fn forbidden_by(rule: &Rule) -> Verdict {
    Verdict::Forbidden(Decider::Rule, format!("the user's rule `{rule}` denies it"))
}

fn forbidden_in_plan() -> Verdict {
    Verdict::Forbidden(
        Decider::Mode,
        "plan mode allows no edits, and only read-only commands such as ls and git status".to_owned(),
    )
}

fn forbidden_secret() -> Verdict {
    Verdict::Forbidden(Decider::BuiltIn, "this file may hold secrets, so it is hidden from you".to_owned())
}

#[cfg(test)]
mod tests;
