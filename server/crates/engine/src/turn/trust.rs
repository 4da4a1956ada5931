//! Asks whether a project's own settings may take effect, and notices when they stop being in force.

use std::sync::Arc;

use pillion_config::Config;
use pillion_protocol::{Answer, CallStatus, Question, TurnStatus};

use super::state::{Halt, Turn, trusted_digest};
use crate::thread::Thread;

/// Reads the settings anew between calls. A file that the user has broken leaves the last good rules in force.
pub(super) async fn renew_config(turn: &mut Turn<'_>) -> Result<(), Halt> {
    let reading = read_settings(turn).await;
    take_settings(turn, reading).await
}

/// The settings as they were just read.
pub(super) struct Reading {
    /// The user had trusted the project by then, perhaps only since the turn last took its settings.
    was_trusted: bool,
    loaded: Option<Arc<Config>>,
}

/// The first half of `renew_config`, which can run beside other work.
pub(super) async fn read_settings(turn: &Turn<'_>) -> Reading {
    let project = &turn.thread.shared.project;
    let was_trusted = trusted_digest(&project.config()).is_some();
    Reading { was_trusted, loaded: project.reload().await.ok() }
}

pub(super) async fn take_settings(turn: &mut Turn<'_>, reading: Reading) -> Result<(), Halt> {
    turn.had_trusted_project |= reading.was_trusted;
    let mut has_lapsed = false;
    if let Some(loaded) = reading.loaded
        && turn.had_trusted_project
    {
        let is_in_force = turn.cancel.run_until_cancelled(ask(turn.thread, &loaded)).await;
        has_lapsed = loaded.project.is_none() || is_in_force == Some(false);
        turn.take_latest_config();
    } else {
        turn.config = turn.as_of_now().config;
        turn.had_trusted_project |= trusted_digest(&turn.config).is_some();
    }
    // Going on without the project's settings would let a command switch off the project's own guards.
    if has_lapsed {
        let changed = "The project's settings changed during the turn, and are no longer in force. Send a prompt to go on without them.";
        return Err(Halt::because(TurnStatus::Paused, changed));
    }
    Ok(())
}

/// Asks once for each version of the project's settings. Returns false if they are left without effect.
pub(super) async fn ask(thread: &Thread, config: &Config) -> bool {
    let shared = &thread.shared;
    let Some(project) = config.project.clone().filter(|project| !project.is_trusted) else {
        return true;
    };
    if shared.project.client().distrusts(&project.digest) {
        return false;
    }
    let files = [project.file.clone(), thread.workspace().root().join(".mcp.json")];
    let files: Vec<_> = files.into_iter().filter(|file| file.exists()).collect();
    let what = match (project.skills.is_empty(), project.roles.is_empty()) {
        _ if !files.is_empty() => "settings",
        (_, true) => "skills",
        (true, false) => "roles",
        (false, false) => "skills and roles",
    };
    let title = format!("Use this project's {} {what}", if project.was_trusted { "changed" } else { "own" });
    let input = serde_json::json!({ "path": files.first() });
    let mut shown = thread.events.show_question("trust", title, files, input);
    if thread.events.ask(&shown.card, Question::Trust(project.clone())).await != Answer::Trust {
        shared.project.client().distrust(project.digest);
        shown.end(CallStatus::Denied, "only their restrictions hold until `pillion trust` or /trust");
        return false;
    }
    match shared.project.trust(project).await {
        Ok(config) => {
            shown.end(CallStatus::Done, "trusted");
            config.project.as_ref().is_none_or(|project| project.is_trusted)
        }
        Err(error) => {
            shown.end(CallStatus::Denied, error);
            false
        }
    }
}
