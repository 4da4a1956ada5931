//! `!command`: the user runs a command themselves, and the model gets its output. It is no turn in the log, so it
//! needs no model and does not wait for one.

use std::sync::Arc;

use pillion_protocol::{Card, Event, Outcome};
use pillion_store::record::{Call, Entry};
use pillion_workspace::Workspace;
use tokio_util::sync::CancellationToken;

use super::gate;
use super::results::ResultRoom;
use super::state::Turn;
use crate::client::Client;
use crate::random_id;
use crate::thread::Thread;
use crate::tools::{self, Parsed};

/// The user's command as a call of `shell`. It gets a terminal, so that they can type into it.
pub(crate) fn users_call(id: &str, command: &str, workspace: &Workspace) -> Parsed {
    let arguments = serde_json::json!({ "command": command, "tty": true }).to_string();
    let parsed = tools::parse(&Call { id: id.to_owned(), name: "shell".to_owned(), arguments }, workspace);
    Parsed { card: Card { is_users: true, ..parsed.card }, ..parsed }
}

/// Resolves when the command has ended or become a task.
pub(crate) async fn run_users_command(
    main: Arc<Thread>,
    command: String,
    client: Arc<Client>,
    cancel: CancellationToken,
) -> Outcome {
    let shared = &main.shared;
    // Broken settings leave the last good ones in force.
    let _ = shared.project.reload().await;
    let mut turn = Turn::new(&main, &cancel);
    if shared.project.client().id != client.id
        && let Ok(config) = client.load_config(main.workspace().root()).await
    {
        config.learn_keys();
        turn.config = config;
    }
    // If the survey fails, so does the command, which needs descriptors too.
    let _ = shared.guard.survey(shared.paths(&turn.config)).await;
    let call = users_call(&format!("user_{}", random_id(12)), &command, main.workspace());
    main.events.emit(Event::CallStarted(call.card.clone()));
    let mut result = gate::pass(&turn, &call, &[]).await.result;
    let outcome = tools::outcome(&call.card, &result, Arc::default());
    // Before the first turn the window is unknown.
    if main.log.window() > 0 {
        ResultRoom::new(&main, 1).fit(&main, &call.card, &mut result).await;
    }
    main.tell_model(Entry::Command { command, result, awaited: false });
    main.events.emit(Event::CallEnded(call.card, outcome.clone()));
    outcome
}
