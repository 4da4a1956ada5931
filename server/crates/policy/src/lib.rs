//! Decides what a tool call may do, and what the sandbox lets a command reach. The policy only judges: the
//! engine's gate acts on the verdict.
//!
//! A tool describes its call as an [`Access`]. [`Policy::judge`] turns that into a [`Verdict`], from the user's
//! [`Rule`]s and the mode. For a command that is to run, [`Policy::bounds`] then gives the sandbox its limits.

mod access;
mod committed_secrets;
mod execution;
mod file_glob;
mod git;
mod home;
mod judge;
mod listing;
mod losses;
pub mod mcp_names;
mod paths;
mod policy;
mod rule;
mod sandbox;
mod secrets;
mod self_running;
mod service;
mod settings;
pub mod shell;
mod survey;
#[cfg(test)]
mod tests;
mod verdict;

use std::path::PathBuf;

use pillion_process::Bounds;

pub use self::access::{Access, Target};
pub use self::committed_secrets::learn_committed_secrets;
pub use self::execution::{Execution, ParseCache};
pub use self::git::settings::GitSettings;
pub use self::losses::Losses;
pub use self::paths::PathRules;
pub use self::policy::{Places, Policy};
use self::rule::FileUse;
pub use self::rule::{CommandUse, Rule, RuleError};
pub use self::sandbox::consent::Consent;
use self::sandbox::{bounds, consent};
pub use self::secrets::{LoginFiles, Secrets};
pub use self::service::{Effect, Service, ServiceKind};
pub use self::settings::{Backend, Level, Permissions, PolicyConfig, Sandbox, UnknownLevel};
pub use self::shell::read_only::VARIABLES as READ_ONLY_VARIABLES;
pub use self::survey::{Found, Survey, SurveyError, learn_from_text};
use self::verdict::BY_MODE;
pub use self::verdict::{Ask, Verdict};

/// The questions that the engine asks of the policy.
impl Policy<'_> {
    /// The first of these decides: a deny rule, what the mode forbids, an ask rule, an allow rule, the mode's default.
    pub fn judge(&self, access: &Access) -> Verdict {
        match access {
            Access::Read(target) => judge::file::judge(self, FileUse::Read, target),
            Access::Write(targets) => {
                let verdicts = targets.iter().map(|target| judge::file::judge(self, FileUse::Write, target));
                verdicts.max_by_key(Verdict::strictness).unwrap_or(BY_MODE)
            }
            Access::Execute(execution) => judge::command::judge(self, execution),
            Access::Input { reaches_further, is_trial, has_host_ports, .. } => {
                judge::input::judge(self, *reaches_further, *is_trial && !has_host_ports)
            }
            Access::Service(service) => judge::service::judge(self, service),
            Access::Session => BY_MODE,
        }
    }

    /// Whether every part of a command line is a built-in read-only command that a `read` could stand in for.
    pub async fn only_reads(&self, execution: &Execution) -> bool {
        judge::command::only_reads(self, execution).await
    }

    /// Whether a command is about more than the files' text, so that a trial could not stand in for it. That is so if it
    /// asks to leave the sandbox, writes to the repository, publishes, or changes what runs by itself.
    pub fn needs_real_files(&self, execution: &Execution) -> bool {
        judge::command::needs_real_files(self, execution)
    }

    /// The folders that get a layer in a trial: the workspace's, and those of `sandbox.writable`. None is in another.
    pub async fn layered_folders(&self) -> Vec<PathBuf> {
        bounds::layered_folders(self).await
    }

    /// What a command would destroy that no rewind brings back.
    pub async fn losses(&self, execution: &Execution) -> Losses {
        let roots = self.paths.roots().to_vec();
        losses::of_line(
            execution.shell,
            execution.command.clone(),
            execution.folder.clone(),
            self.root,
            roots,
        )
        .await
    }

    /// What the sandbox lets a command reach. `found` is what the sandbox is to guard within the workspace.
    pub async fn bounds(&self, execution: &Execution, found: Found) -> Bounds {
        bounds::bounds(self, execution, found).await
    }

    /// The guarded files at which git would stop half way. Git may change those only on a line that runs nothing
    /// else, since another program on the line could change them too.
    pub async fn files_in_gits_way(&self, execution: &Execution, found: &Found) -> Vec<PathBuf> {
        bounds::files_in_gits_way(self, execution, found).await
    }

    /// The workspace's secret files that commands cannot open.
    pub fn closed_files(&self, found: &Found) -> Vec<PathBuf> {
        consent::closed_files(self, found)
    }

    /// The rules that would open these secret files to commands.
    pub fn rules_to_open(&self, files: &[PathBuf]) -> Vec<Rule> {
        consent::rules_to_open(self, files)
    }

    /// The question whether commands may read the secret files. `None` once the user has answered for all of them.
    /// `declined` are the rules that the user has said no to in this session.
    pub fn consent_to_secrets(&self, found: &Found, declined: &[Rule]) -> Option<Consent> {
        consent::consent_to_secrets(self, found, declined)
    }

    /// The question whether commands may run under Landlock alone. `None` if the user has accepted that, or if the
    /// project has nothing that only the full sandbox guards.
    pub fn consent_to_landlock(&self, found: &Found) -> Option<Consent> {
        consent::consent_to_landlock(self, found)
    }
}
