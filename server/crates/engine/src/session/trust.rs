//! Asks whether a project's own settings may take effect.

use std::sync::Arc;

use pillion_config::Project;

use crate::{Answer, CallStatus, Question, Session};

impl Session {
    /// Trusts the project's settings as they are now, and returns what they hold.
    pub fn trust_project(&self) -> Result<Project, String> {
        let project = self
            .reload_settings()?
            .project
            .clone()
            .ok_or("This project has no settings, MCP servers or skills to trust.")?;
        self.engine.settings.trust(self.workspace.root(), &project)?;
        self.reload_settings()?;
        Ok(project)
    }

    pub(super) fn has_projects_settings(&self) -> bool {
        self.settings().project.as_ref().is_some_and(|project| project.is_trusted)
    }

    /// Asks once for each version of them. Returns whether none is left without effect.
    pub(super) async fn settle_trust(self: &Arc<Self>) -> bool {
        let Some(project) = self.settings().project.clone().filter(|project| !project.is_trusted) else {
            return true;
        };
        if self.engine.distrusted.lock().contains(&project.digest) {
            return false;
        }
        let files = [project.file.clone(), self.workspace.root().join(".mcp.json")];
        let files: Vec<_> = files.into_iter().filter(|file| file.exists()).collect();
        let what = if files.is_empty() { "skills" } else { "settings" };
        let title =
            format!("Use this project's {} {what}", if project.was_trusted { "changed" } else { "own" });
        let input = serde_json::json!({ "path": files.first() });
        let mut shown = self.show_question("trust", title, files, input);
        let trusted = match self.ask(&shown.card, Question::Trust(project.clone())).await {
            Answer::Trust => {
                self.engine.settings.trust(self.workspace.root(), &project).map_err(String::from)
            }
            _ => {
                self.engine.distrusted.lock().push(project.digest);
                Err("only their restrictions hold until `pillion trust` or /trust".to_owned())
            }
        };
        match trusted.and_then(|()| Ok(self.reload_settings()?)) {
            Ok(_) => shown.end(CallStatus::Done, "trusted".to_owned()),
            Err(why) => shown.end(CallStatus::Denied, why),
        }
        self.settings().project.as_ref().is_none_or(|project| project.is_trusted)
    }
}
