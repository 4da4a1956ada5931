//! The `shell` tool.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use pillion_process::Spec;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use super::task::Report;
use super::{Output, Tool};
use crate::Session;
use crate::policy::Access;

const USUAL_WAIT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LIFETIME: Duration = Duration::from_secs(10 * 60);
const BACKGROUND_LIFETIME: Duration = Duration::from_secs(8 * 60 * 60);

/// Run a bash command, with no terminal. One that is still running after the wait goes on as a task:
/// see `task`. Each call starts a fresh shell.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    command: String,
    /// The workspace by default.
    cwd: Option<String>,
    /// 10000 by default, 30000 at most.
    wait_ms: Option<u64>,
    /// Stop it after this long. At most 10 minutes, or 8 hours in the background.
    timeout_ms: Option<u64>,
    max_output_bytes: Option<usize>,
    /// Return at once, for a server or watcher.
    background: Option<bool>,
    /// Keep its input open for `task` to write to.
    stdin: Option<bool>,
}

impl Tool for Shell {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        let verb = if self.background == Some(true) { "Start" } else { "Run" };
        let command = self.command.trim().replace('\n', " ⏎ ");
        match workspace.name(access.path()).as_str() {
            "." => format!("{verb} `{command}`"),
            folder => format!("{verb} `{command}` in {folder}"),
        }
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Execute {
            command: self.command.clone(),
            folder: workspace.resolve(self.cwd.as_deref().unwrap_or(".")),
        }
    }

    fn run<'a>(
        &'a self,
        session: &'a Arc<Session>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, String>> {
        Box::pin(async move {
            let workspace = session.workspace();
            let folder = access.path().to_owned();
            if !folder.is_dir() {
                return Err(format!("There is no folder {}.", workspace.name(&folder)));
            }
            let (usual_wait, longest_life) = if self.background == Some(true) {
                (Duration::ZERO, BACKGROUND_LIFETIME)
            } else {
                (USUAL_WAIT, LIFETIME)
            };
            let unsaved_files =
                workspace.unsaved().await.iter().map(|file| workspace.name(&file.path)).collect();
            let spec = Spec {
                command: self.command.clone(),
                folder,
                keep_stdin: self.stdin == Some(true),
                lifetime: self
                    .timeout_ms
                    .filter(|ms| *ms > 0)
                    .map_or(longest_life, Duration::from_millis)
                    .min(longest_life),
                withheld: session.settings().key_variables(),
            };
            let task = session.start_task(spec)?;
            session
                .attend(&task, self.wait_ms.map_or(usual_wait, Duration::from_millis).min(LONGEST_WAIT))
                .await;
            let output = task.take_unread(self.max_output_bytes.unwrap_or(usize::MAX));
            Ok(Output::Task(Report::new(&task, output, unsaved_files)))
        })
    }
}
