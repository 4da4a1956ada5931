//! A shell command that is to run.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_protocol::ShellKind;

use crate::losses::Losses;
use crate::rule::CommandUse;
use crate::shell::candidates::Candidates;
use crate::shell::exit_code::shows_failures;
use crate::survey::Found;

/// A command as the model asked for it, and what the gate has found out and granted since.
#[derive(Clone, Debug, Default)]
pub struct Execution {
    pub command: String,
    /// The shell that the command is judged for, and then runs in.
    pub shell: ShellKind,
    pub folder: PathBuf,
    pub network: bool,
    pub unsandboxed: bool,
    /// The reach that deny and ask rules judge the command by, if that is wider than `reach()`. For example, the
    /// settings may give every command the network, and a rule against `network(curl *)` must still hold.
    pub guarded_as: CommandUse,
    pub call_id: String,
    /// The line has only built-in read-only commands, on files that may be read.
    pub only_reads: bool,
    /// What the command would destroy that no rewind brings back.
    pub losses: Losses,
    /// The user typed the command, so it needs no approval.
    pub is_users: bool,
    /// The command is the check of the user's goal, which needs no approval and is waited for to its end.
    pub is_goal: bool,
    /// The command needed an approval, and has got it.
    pub is_approved: bool,
    /// The command cannot run as a trial, since it is about more than the files: see `Policy::needs_real_files`.
    pub needs_real_files: bool,
    /// The command runs on the proposals.
    pub is_trial: bool,
    /// The command is a trial that may reach `sandbox.host_ports`, since it would also run unasked for real.
    pub tries_with_host_ports: bool,
    /// The files to guard, if the gate has looked for them just before the command starts.
    pub found: Option<Found>,
    /// The environment variables that hooks have set for the command.
    pub variables: Vec<(String, String)>,
    pub parsed: ParseCache,
}

impl Execution {
    /// All that the command line might run.
    pub(crate) fn candidates(&self) -> Arc<Candidates> {
        let mut cached = self.parsed.0.lock();
        // `command` or `shell` may have been replaced since it was parsed.
        cached.take_if(|candidates| candidates.line != self.command || candidates.shell != self.shell);
        cached.get_or_insert_with(|| Arc::new(Candidates::in_shell(self.shell, &self.command))).clone()
    }

    /// Whether the command may change files as the agent's work. What the user's own command changes is the user's.
    pub fn may_write(&self) -> bool {
        !self.only_reads && !self.is_users
    }

    /// Whether the command may load the project's secret files without naming them, as a build or a test does.
    pub fn may_load_secrets(&self) -> bool {
        self.may_write() && !self.unsandboxed && self.runs_other_programs()
    }

    /// Whether the command runs more than git and the plain utilities, so that the line does not show all that it does.
    pub fn runs_other_programs(&self) -> bool {
        self.candidates().runs_other_programs()
    }

    /// Whether the line fails whenever a program in it does, so that its exit code says how a test or a build went.
    pub fn exit_code_tells(&self) -> bool {
        shows_failures(self.shell, &self.command)
    }

    /// Whether the command may print files as git's commits have them.
    pub fn shows_history(&self) -> bool {
        self.candidates().shows_history()
    }

    /// How far beyond the sandbox the command has asked to go.
    pub fn reach(&self) -> CommandUse {
        match self {
            Self { unsandboxed: true, .. } => CommandUse::Unsandboxed,
            Self { network: true, .. } => CommandUse::Network,
            Self { is_trial: true, .. } => CommandUse::Trial,
            _ => CommandUse::Shell,
        }
    }
}

/// Keeps a parsed command line, since the gate and the sandbox ask many questions of it. Clones share it.
#[derive(Clone, Default)]
pub struct ParseCache(Arc<Mutex<Option<Arc<Candidates>>>>);

impl std::fmt::Debug for ParseCache {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("ParseCache")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_parsed_once_and_a_changed_line_again() {
        let execution = Execution { command: "git status".to_owned(), ..Execution::default() };
        assert!(Arc::ptr_eq(&execution.candidates(), &execution.clone().candidates()));
        let changed = Execution { command: "make".to_owned(), ..execution.clone() };
        assert!(changed.runs_other_programs());
        assert!(!execution.runs_other_programs());
    }
}
