//! What a tool call would touch, which is all that the policy knows of it.

use std::path::{Component, Path, PathBuf};

use pillion_workspace::{Workspace, are_alike, expand_home, guarded};

use crate::execution::Execution;
use crate::service::Service;

/// A file, both by its real path and by the path that the call gave. A rule on either path can forbid the call,
/// but only a rule on the real path can allow it.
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
        Self { resolved: workspace.resolve(path), named: guarded(named) }
    }

    /// The place that this file is to move to. Another spelling of its own name stays as it was given.
    pub fn destination(&self, workspace: &Workspace, path: &str) -> Self {
        let mut to = Self::new(workspace, path);
        if let Some((given, own)) = to.named.file_name().zip(self.resolved.file_name())
            && to.resolved == self.resolved
            && are_alike(given, own)
            && !to.is_link()
        {
            to.resolved.set_file_name(given);
        }
        to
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
    /// A write to one or more files.
    Write(Vec<Target>),
    Execute(Execution),
    /// Input for a running command, which a shell would run like any other.
    Input {
        task_id: String,
        /// The task was granted more than the settings give a command, such as the network.
        reaches_further: bool,
        /// The task runs on the proposals.
        is_trial: bool,
        /// The task can reach `sandbox.host_ports`, so even a trial can act on real things.
        has_host_ports: bool,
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
