//! What a task runs, and how it is confined.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pillion_protocol::ShellKind;

use crate::environment::Environment;
use crate::output::Limits;
use crate::sandbox::{Bounds, Sandbox};
use crate::spawner::{Input, ShellCommand, SpawnedCommand, Spawner};
use crate::trace::WriteObserver;

/// Nobody is there to answer a pager, an editor or a password prompt.
const UNATTENDED: [(&str, &str); 13] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("PSQL_PAGER", "cat"),
    ("AWS_PAGER", ""),
    ("SYSTEMD_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

/// With these, tools fail at once or use what they have, and do not wait for a network that is not there.
const OFFLINE: [(&str, &str); 7] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("PIP_RETRIES", "0"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("UV_OFFLINE", "1"),
    ("GOPROXY", "off"),
];
const LOOPBACK: &str = "localhost,127.0.0.1,::1";

#[derive(Default)]
pub struct Spec {
    /// The line to run.
    pub command: String,
    /// The shell that the line is written for. None is `system::default_shell`. On Unix, sh stands in for a missing bash.
    pub shell: Option<ShellKind>,
    pub folder: PathBuf,
    pub input: Input,
    /// How long the task may run before it is stopped.
    pub lifetime: Duration,
    pub limits: Limits,
    /// The variables that the command starts from. It gets none of this process's own.
    pub inherited: Environment,
    pub variables: Vec<(String, String)>,
    /// A file for stderr, which is otherwise part of the output.
    pub errors: Option<PathBuf>,
    /// Whether secret values in the output are masked as it arrives, before anything can cut one in two.
    pub masks_output: bool,
    pub confinement: Confinement,
    /// Hears which files the command writes. Only a command in a sandbox can be traced.
    pub observer: Option<Arc<dyn WriteObserver>>,
}

#[derive(Default)]
pub enum Confinement {
    #[default]
    None,
    /// A program and its arguments, which run the words that follow them somewhere else.
    Wrapper(Vec<String>),
    Sandbox(Arc<dyn Sandbox>, Bounds),
}

impl Spec {
    /// None unless the command runs in Pillion's own sandbox.
    pub fn bounds(&self) -> Option<&Bounds> {
        if let Confinement::Sandbox(_, bounds) = &self.confinement { Some(bounds) } else { None }
    }

    pub(crate) fn spawn(&self, spawner: &impl Spawner) -> io::Result<SpawnedCommand> {
        // cmd would run the line in the Windows folder instead.
        if self.shell == Some(ShellKind::Cmd) && self.folder.to_string_lossy().starts_with(r"\\") {
            return Err(io::Error::other(
                "cmd cannot work in a folder on a network share. Choose another shell in the settings",
            ));
        }
        let command = self.shell_command();
        match &self.confinement {
            Confinement::None => spawner.spawn_command(&command, None),
            Confinement::Wrapper(words) => spawner.spawn_command(&command, Some(words)),
            Confinement::Sandbox(sandbox, bounds) => sandbox.spawn(&command, bounds, self.observer.clone()),
        }
    }

    fn shell_command(&self) -> ShellCommand {
        let terminal = ("TERM", if self.input == Input::Terminal { "xterm-256color" } else { "dumb" });
        let mut variables: Vec<_> = UNATTENDED
            .into_iter()
            .chain([terminal])
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        if let Confinement::Sandbox(sandbox, bounds) = &self.confinement {
            variables.extend(sandbox_variables(&sandbox.temporary_path(), bounds));
        }
        variables.extend(self.variables.iter().cloned());
        ShellCommand {
            line: self.command.clone(),
            shell: self.shell,
            folder: self.folder.clone(),
            input: self.input,
            variables,
            inherited: self.inherited.clone(),
            errors: self.errors.clone(),
        }
    }
}

/// The variables that help ordinary tools to work in a sandbox.
fn sandbox_variables(temporary: &str, bounds: &Bounds) -> Vec<(String, String)> {
    let mut variables = vec![("TMPDIR", temporary.to_string())];
    // Go builds nothing, and uv runs nothing, without a cache that it can write to.
    variables.push(("GOCACHE", format!("{temporary}/go-build")));
    if !bounds.network {
        variables.push(("UV_CACHE_DIR", format!("{temporary}/uv")));
        let direct = [("no_proxy", LOOPBACK), ("NO_PROXY", LOOPBACK)];
        variables.extend(OFFLINE.into_iter().chain(direct).map(|(name, value)| (name, value.to_owned())));
    }
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
