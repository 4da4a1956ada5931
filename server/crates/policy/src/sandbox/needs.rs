//! What the sandbox must know of a command to work out its bounds.

use crate::execution::Execution;
use crate::policy::Policy;

pub(super) struct Needs {
    /// The line runs git, which may then write to `.git`, except for the hooks and the settings.
    pub runs_git: bool,
    /// The line runs nothing but git, which may then see the hidden files whose text it has anyway.
    pub runs_only_git: bool,
    /// Git may change any file of the work tree, as `git checkout` does.
    pub sweeps_work_tree: bool,
    /// Git writes or removes files of the work tree.
    pub restores_files: bool,
    /// Git changes the work tree only through its stash.
    pub only_stashes: bool,
    /// Git may write a branch's upstream to the repository's settings, and the user has approved that.
    pub records_upstream: bool,
    /// The line sets out to change a file that controls what runs. Such a line always asks first.
    pub changes_what_runs: bool,
}

impl Needs {
    pub fn of(policy: &Policy<'_>, execution: &Execution) -> Self {
        let candidates = execution.candidates();
        Self {
            runs_git: candidates.runs_git(),
            runs_only_git: candidates.runs_only_git(&execution.folder),
            sweeps_work_tree: candidates.sweeps_work_tree(),
            restores_files: candidates.restores_files(),
            only_stashes: candidates.only_stashes(),
            records_upstream: execution.is_approved && candidates.records_upstream(),
            changes_what_runs: policy.changes_what_runs(&candidates, &candidates.written(&execution.folder)),
        }
    }
}
