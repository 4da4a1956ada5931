//! `!command`: the user runs a command themselves, and the model gets its output. It is no turn, so it
//! needs no model and does not wait for one.

use std::sync::Arc;

use pillion_store::record::{Call, Entry};
use pillion_workspace::Workspace;

use crate::tools::{self, Parsed};
use crate::{Card, Event, Outcome, Session, gate, random_id};

/// As in the user's own terminal, and so that they can type into it.
pub(super) fn as_call(id: &str, command: &str, workspace: &Workspace) -> Parsed {
    let arguments = serde_json::json!({ "command": command, "tty": true }).to_string();
    let parsed = tools::parse(&Call { id: id.to_owned(), name: "shell".to_owned(), arguments }, workspace);
    Parsed { card: Card { is_users: true, ..parsed.card }, ..parsed }
}

impl Session {
    /// Resolves when the command has ended or become a task. It goes on if the future is dropped.
    pub fn run_own_command(self: &Arc<Self>, command: &str) -> impl Future<Output = Option<Outcome>> + use<> {
        let (session, command, cancel) =
            (self.clone(), command.to_owned(), self.state.lock().own_commands.clone());
        let run = tokio::spawn(async move {
            let _ = session.reload_settings();
            // If this fails, so does the command, which needs descriptors too.
            let _ = session.learn_secrets().await;
            let call = as_call(&format!("user_{}", random_id(12)), &command, &session.workspace);
            session.emit(Event::CallStarted(call.card.clone()));
            let mut result = gate::pass(&session, &call, &[], &cancel).await.result;
            let outcome = tools::outcome(&call.card, &result, Arc::default());
            // Before the first turn the window is unknown.
            if session.state.lock().meter.window > 0 {
                session.fit(&call.card, &mut result, &mut session.budget(1));
            }
            session.tell_model(Entry::Command { command, result });
            session.emit(Event::CallEnded(call.card, outcome.clone()));
            outcome
        });
        async move { run.await.ok() }
    }
}
