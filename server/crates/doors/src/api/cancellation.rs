//! The prompts that have no response yet, so that each can be stopped at any stage. The engine knows of one only
//! once it is a turn, and before that it may wait for an image to be scaled or for an MCP server.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use parking_lot::Mutex;
use pillion_protocol::command;
use pillion_protocol::wire::{PromptBlock, PromptParams};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::live::Live;
use crate::submit;

#[derive(Default)]
pub struct OpenPrompts(Mutex<Vec<Arc<Open>>>);

struct Open {
    /// The id of the JSON-RPC request, which only the ACP door knows.
    request_id: Option<Value>,
    session_id: String,
    prompt_id: String,
    is_own_command: bool,
    cancel: CancellationToken,
    /// Cancelled when the client has closed the session, and so waits for the turn no more.
    abandoned: CancellationToken,
    answered: CancellationToken,
}

/// Keeps a prompt among the open ones. Dropping it marks the prompt as answered.
pub struct OpenPrompt<'a> {
    prompts: &'a OpenPrompts,
    open: Arc<Open>,
}

impl OpenPrompt<'_> {
    /// The client's name for the prompt, or else one of ours.
    pub fn prompt_id(&self) -> &str {
        &self.open.prompt_id
    }

    pub fn cancel(&self) -> &CancellationToken {
        &self.open.cancel
    }

    pub fn abandoned(&self) -> &CancellationToken {
        &self.open.abandoned
    }
}

impl Drop for OpenPrompt<'_> {
    fn drop(&mut self) {
        self.prompts.0.lock().retain(|other| !Arc::ptr_eq(other, &self.open));
        self.open.answered.cancel();
    }
}

impl OpenPrompts {
    pub fn open(&self, request_id: Option<Value>, params: &PromptParams) -> OpenPrompt<'_> {
        let open = Arc::new(Open {
            request_id,
            session_id: params.session_id.clone(),
            prompt_id: params
                .pillion_meta()
                .and_then(|meta| meta.id.clone())
                .unwrap_or_else(pillion_engine::new_id),
            is_own_command: is_own_command(params),
            cancel: CancellationToken::new(),
            abandoned: CancellationToken::new(),
            answered: CancellationToken::new(),
        });
        self.0.lock().push(open.clone());
        OpenPrompt { prompts: self, open }
    }

    /// Does nothing for a request that is no prompt.
    pub fn cancel_request(&self, live: &Live, request_id: &Value) {
        let is_meant = |open: &&Arc<Open>| open.request_id.as_ref() == Some(request_id);
        let Some(open) = self.0.lock().iter().find(is_meant).cloned() else { return };
        open.cancel.cancel();
        match live.get(&open.session_id) {
            // That would stop a running turn too, which was not asked for.
            Some(session) if open.is_own_command && !session.is_busy() => session.send(command::Cancel),
            Some(session) => _ = session.send(command::CancelPrompt(open.prompt_id.clone())),
            None => {}
        }
    }

    /// Stops those that are no turn yet. The session must stop the others.
    pub fn cancel(&self, session_id: &str) {
        self.of(session_id).iter().for_each(|open| open.cancel.cancel());
    }

    pub fn abandon(&self, session_id: &str) {
        self.of(session_id).iter().for_each(|open| open.abandoned.cancel());
    }

    /// Whether this client has sent the prompt, and waits for its response.
    pub fn has(&self, prompt_id: &str) -> bool {
        self.0.lock().iter().any(|open| open.prompt_id == prompt_id)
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

fn is_own_command(params: &PromptParams) -> bool {
    let Some(PromptBlock::Known(first)) = params.prompt.first() else { return false };
    matches!(&**first, acp::ContentBlock::Text(block) if submit::own_command(&block.text).is_some())
}
