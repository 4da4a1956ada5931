//! The `shell` tool.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Execution};
use pillion_process::{Input, State};
use pillion_protocol::CallKind;
use pillion_text::{exact_line, exactly};
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use super::task::after;
use crate::shared::task_report::Report;
use crate::tools::shell_patch::gives_patch;
use crate::tools::task_report::report_on;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// Linux takes no longer argument.
const MOST_COMMAND_BYTES: usize = 120 << 10;
const ON_SERVERS: &str =
    "It listens like a server, so your turn will not wait for it. If it is none, `wait` for it.";

/// Run bash in a fresh shell. After `wait_ms` (10000) it goes on as a `task`, whose result you get before your
/// turn ends.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    command: String,
    cwd: Option<String>,
    wait_ms: Option<u64>,
    timeout_ms: Option<u64>,
    max_output_bytes: Option<usize>,
    /// For a server or watcher.
    background: Option<bool>,
    /// Let `task` write to it.
    stdin: Option<bool>,
    tty: Option<bool>,
    /// Ask for it, as for an install.
    network: Option<bool>,
    /// Only after it failed in the sandbox.
    unsandboxed: Option<bool>,
    env_keys: Option<Vec<String>>,
}

impl BuiltIn for Shell {
    const NAME: &str = "shell";
    const KIND: CallKind = CallKind::Execute;
}

impl Tool for Shell {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        let verb = if self.background == Some(true) { "Start" } else { "Run" };
        let command = exact_line(self.command.trim());
        match workspace.name(access.path()).as_str() {
            "." => format!("{verb} `{command}`"),
            folder => format!("{verb} `{command}` in {}", exactly(folder, 100)),
        }
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Execute(Execution {
            command: self.command.clone(),
            folder: workspace.resolve(self.cwd.as_deref().unwrap_or(".")),
            network: self.network == Some(true),
            unsandboxed: self.unsandboxed == Some(true),
            ..Execution::default()
        })
    }

    fn check(&self, context: &ToolContext<'_>, access: &Access) -> Result<(), ToolError> {
        let listed = &context.config().permissions.env_keys;
        let is_proposed =
            || context.files_with_proposals().iter().any(|file| file.starts_with(access.path()));
        if !access.path().is_dir() && !is_proposed() {
            Err(ToolError::Refused(format!(
                "There is no folder {}.",
                context.workspace().name(access.path())
            )))
        } else if self.command.len() > MOST_COMMAND_BYTES || self.command.contains('\0') {
            Err(ToolError::refused(
                "A command can hold at most 120 KiB, and no NUL. Write it to a file first.",
            ))
        } else if gives_patch(&self.command) {
            Err(ToolError::refused(
                "Nothing ran: `apply_patch` is no program here. Send the patch alone in a here-document, or use \
                 your edit tool, and run the rest in a call of its own.",
            ))
        } else if let Some(key) = self.env_keys.iter().flatten().find(|key| !listed.contains(key)) {
            Err(ToolError::Refused(format!(
                "`{key}` is not in the user's `permissions.env_keys`, which lists {listed:?}."
            )))
        } else {
            Ok(())
        }
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let Access::Execute(execution) = access else { unreachable!("`access` made it") };
            let workspace = context.workspace();
            let commands = context.commands();
            let limits = &context.config().tasks;
            let keys = self.env_keys.as_deref().unwrap_or_default();
            let (usual_wait, longest_life) = match self.background == Some(true) {
                true => (0, limits.background_timeout_ms.get()),
                // The user can see and stop their own, which may be a server.
                false if execution.is_users => (limits.wait_ms, limits.background_timeout_ms.get()),
                false => (limits.wait_ms, limits.timeout_ms.get()),
            };
            let mut spec = commands.spec(execution).await?;

            let mut withheld = context.config().key_variables();
            withheld.retain(|name| !keys.contains(name));
            spec.inherited = context.config().environment.without(&withheld);
            spec.lifetime = Duration::from_millis(
                self.timeout_ms.filter(|ms| *ms > 0).unwrap_or(u64::MAX).min(longest_life),
            );
            spec.input = match (self.tty, self.stdin) {
                (Some(true), _) => Input::Terminal,
                (_, Some(true)) => Input::Pipe,
                _ => Input::Closed,
            };
            let names = |paths: Vec<_>| paths.iter().map(|path: &PathBuf| workspace.name(path)).collect();
            let mut unsaved = Vec::from_iter(workspace.unsaved().await.into_iter().map(|file| file.path));
            let mut proposed = context.files_with_proposals();
            if execution.is_trial {
                let paths = context.paths();
                let has_no_layer = |path: &PathBuf| !paths.roots().iter().any(|root| path.starts_with(root));
                unsaved.retain(has_no_layer);
                proposed.retain(has_no_layer);
            }
            let unsaved_files = names(unsaved);
            let proposed_files = names(proposed);
            let task = commands.start(spec, execution)?;
            let wait = self.wait_ms.unwrap_or(usual_wait).min(limits.max_wait_ms);
            let wait = if execution.is_goal { longest_life.saturating_mul(2) } else { wait };
            let enough = async {
                // Past the usual wait, neither the user nor a server may be kept waiting.
                let cut_short = async {
                    after(limits.wait_ms).await;
                    tokio::select! {
                        () = context.until_steered() => {}
                        () = task.until_server() => {}
                    }
                };
                tokio::select! {
                    biased;
                    () = after(wait) => {}
                    () = cut_short, if wait > limits.wait_ms && !execution.is_goal => {}
                }
            };
            commands.wait_for(&task, enough).await;
            let is_in_foreground =
                self.background != Some(true) && !execution.is_users && !task.takes_input();
            let goes_on = is_in_foreground && task.status().state == State::Running;
            let is_server = goes_on && task.is_server().await;
            if goes_on && !is_server {
                commands.hold_turn_for(&task);
            }
            let output = task.take_unread(self.max_output_bytes.unwrap_or(usize::MAX));
            let report = report_on(context, &task, output);
            let hint = is_server.then(|| ON_SERVERS.to_owned()).or(report.hint);
            Ok(Output::Task(Report { unsaved_files, proposed_files, hint, ..report }))
        })
    }
}
