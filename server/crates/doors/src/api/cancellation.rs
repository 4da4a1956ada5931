//! The prompts that have no response yet, so that each can be stopped at any stage. The engine knows of one only
//! once it is a turn, and before that it may wait for an image to be scaled or for an MCP server.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use parking_lot::Mutex;
use pillion_engine::Engine;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{ApiDoor, session};
use crate::live::Live;
use crate::rpc::Outcome;
use crate::slash;

#[derive(Default)]
pub struct OpenPrompts(Mutex<Vec<Arc<Open>>>);

struct Open {
    /// Only the ACP door knows it.
    request_id: Option<Value>,
    session_id: String,
    prompt_id: String,
    is_own_command: bool,
    cancel: CancellationToken,
    answered: CancellationToken,
}

impl OpenPrompts {
    pub async fn run(
        &self,
        door: Arc<dyn ApiDoor>,
        request_id: Option<Value>,
        request: acp::PromptRequest,
    ) -> Outcome {
        let open = Arc::new(Open {
            request_id,
            session_id: request.session_id.to_string(),
            prompt_id: prompt_id(&request),
            is_own_command: matches!(
                request.prompt.first(),
                Some(acp::ContentBlock::Text(block)) if slash::own_command(&block.text).is_some()
            ),
            cancel: CancellationToken::new(),
            answered: CancellationToken::new(),
        });
        self.0.lock().push(open.clone());
        let _answered = open.answered.drop_guard_ref();
        let outcome = session::prompt(door, request, open.prompt_id.clone(), &open.cancel).await;
        self.0.lock().retain(|other| !Arc::ptr_eq(other, &open));
        outcome
    }

    /// Does nothing for a request that is no prompt.
    pub fn cancel_request(&self, live: &Live, request_id: &Value) {
        let is_meant = |open: &&Arc<Open>| open.request_id.as_ref() == Some(request_id);
        let Some(open) = self.0.lock().iter().find(is_meant).cloned() else { return };
        open.cancel.cancel();
        match live.get(&open.session_id) {
            // That would stop a running turn too, which was not asked for.
            Some(session) if open.is_own_command && !session.is_busy() => session.cancel(),
            Some(session) => _ = session.cancel_prompt(&open.prompt_id),
            None => {}
        }
    }

    /// Stops those that are no turn yet. The session must stop the others.
    pub fn cancel(&self, session_id: &str) {
        self.of(session_id).iter().for_each(|open| open.cancel.cancel());
    }

    pub async fn answered(&self, session_id: &str) {
        for open in self.of(session_id) {
            open.answered.cancelled().await;
        }
    }

    fn of(&self, session_id: &str) -> Vec<Arc<Open>> {
        self.0.lock().iter().filter(|open| open.session_id == session_id).cloned().collect()
    }
}

/// The client's name for it, or else one of ours.
fn prompt_id(request: &acp::PromptRequest) -> String {
    let given = request.meta.as_ref().and_then(|meta| meta.get("pillion")?["id"].as_str());
    given.map_or_else(Engine::new_session_id, str::to_owned)
}
