//! Asks whether a project's own settings may take effect.

use pillion_config::Config;
use pillion_protocol::{Answer, CallStatus, Question};

use crate::thread::Thread;

pub(super) fn has_trusted_project(config: &Config) -> bool {
    config.project.as_ref().is_some_and(|project| project.is_trusted)
}

/// Asks once for each version of the project's settings. Returns false if they are left without effect.
pub(super) async fn ask(thread: &Thread, config: &Config) -> bool {
    let shared = &thread.shared;
    let Some(project) = config.project.clone().filter(|project| !project.is_trusted) else {
        return true;
    };
    if shared.services.is_distrusted(&project.digest) {
        return false;
    }
    let files = [project.file.clone(), thread.workspace().root().join(".mcp.json")];
    let files: Vec<_> = files.into_iter().filter(|file| file.exists()).collect();
    let what = if files.is_empty() { "skills" } else { "settings" };
    let title = format!("Use this project's {} {what}", if project.was_trusted { "changed" } else { "own" });
    let input = serde_json::json!({ "path": files.first() });
    let mut shown = thread.events.show_question("trust", title, files, input);
    if thread.events.ask(&shown.card, Question::Trust(project.clone())).await != Answer::Trust {
        shared.services.distrust(project.digest);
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
