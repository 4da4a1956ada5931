//! What a chat needs besides `session/prompt`: inline edits, the completion of mentions, and the queue.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_protocol::{command, wire};

use crate::api::documents;
use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::api::session::prompt::answer_at_end;
use crate::{ranges, submit};

const USUAL_COMPLETIONS: usize = 50;
const MOST_COMPLETIONS: usize = 1000;

pub async fn edit(door: &Arc<dyn ApiDoor>, params: wire::EditParams) -> Result<acp::PromptResponse, Error> {
    let path = params.uri.as_deref().map(documents::path).transpose()?;
    let session = match &params.session_id {
        Some(id) => door.open_session(id)?,
        None => door.clone().inline_session(path.as_deref())?,
    };
    if params.instruction.trim().is_empty() {
        return Err(Error::EmptyInstruction);
    }
    let prompt = async {
        match path.zip(params.range) {
            Some((path, range)) => {
                let lines = ranges::lines(ranges::from_wire(range));
                session
                    .inline_edit(&path, lines.start() + 1..=lines.end() + 1, &params.instruction, None)
                    .await
            }
            None => session.refined_edit(&params.instruction).await,
        }
    };
    let stop_reason = match submit::prepared(&door.live().submissions, &session, prompt).await? {
        Some(turn) => answer_at_end(door, turn).await?,
        None => acp::StopReason::Cancelled,
    };
    Ok(acp::PromptResponse::new(stop_reason))
}

pub async fn mentions(
    door: &Arc<dyn ApiDoor>,
    params: wire::MentionsParams,
) -> Result<wire::MentionsResult, Error> {
    let session = door.named_or_default(params.session_id.as_deref())?;
    let limit = params.limit.unwrap_or(USUAL_COMPLETIONS).min(MOST_COMPLETIONS);
    let found = door.live().complete_mention(session.workspace().root(), &params.query, limit).await;
    let items =
        found.items.into_iter().map(|(text, detail)| wire::MentionItem { text, detail: detail.to_owned() });
    Ok(wire::MentionsResult { items: items.collect(), incomplete: found.truncated })
}

pub async fn withdraw(
    door: &Arc<dyn ApiDoor>,
    params: wire::WithdrawParams,
) -> Result<wire::WithdrawResult, Error> {
    let session = door.named_or_default(params.session_id.as_deref())?;
    Ok(wire::WithdrawResult { withdrawn: session.send(command::Withdraw(params.id)).len() })
}
