//! Asks whether a project's own settings may take effect.

use std::sync::Arc;

use crate::settings::Project;
use crate::{Answer, CallKind, CallStatus, Card, Event, Outcome, Question, Session, random_id};

impl Session {
    /// Trusts the project's settings as they are now, and returns what they hold.
    pub fn trust_project(&self) -> Result<Project, String> {
        let project =
            self.reload_settings()?.project.clone().ok_or("This project has no .pillion/config.toml.")?;
        self.engine.settings.trust(self.workspace.root(), &project)?;
        self.reload_settings().map(|_| project)
    }

    /// Asks once for each version of them. Returns whether none is left without effect.
    pub(super) async fn settle_trust(self: &Arc<Self>) -> bool {
        let Some(project) = self.settings().project.clone().filter(|project| !project.is_trusted) else {
            return true;
        };
        if self.engine.distrusted.lock().contains(&project.digest) {
            return false;
        }
        let title =
            format!("Use this project's {}settings", if project.was_trusted { "changed " } else { "own " });
        let card = Card {
            id: format!("trust_{}", random_id(12)),
            tool: "trust".to_owned(),
            title,
            kind: CallKind::Other,
            paths: vec![project.file.clone()],
            input: serde_json::json!({ "path": project.file }),
            is_users: false,
        };
        let mut shown = Shown(self, card.clone(), CallStatus::Cancelled, "Cancelled".to_owned());
        self.emit(Event::CallStarted(card.clone()));
        let trusted = match self.ask(&card, Question::Trust(project.clone())).await {
            Answer::Trust => self.engine.settings.trust(self.workspace.root(), &project),
            _ => {
                self.engine.distrusted.lock().push(project.digest);
                Err("they have no effect until `pillion trust` or /trust".to_owned())
            }
        };
        (shown.2, shown.3) = match trusted.and_then(|()| self.reload_settings()) {
            Ok(_) => (CallStatus::Done, "trusted".to_owned()),
            Err(why) => (CallStatus::Denied, why),
        };
        self.settings().project.as_ref().is_none_or(|project| project.is_trusted)
    }
}

/// Ends the question's card however the wait ends.
struct Shown<'a>(&'a Arc<Session>, Card, CallStatus, String);

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        let outcome =
            Outcome { status: self.2, text: self.3.clone(), gist: self.3.clone(), diffs: Arc::default() };
        self.0.emit(Event::CallEnded(self.1.clone(), outcome));
    }
}
