//! Previews and confirms a rewind.

use std::sync::Arc;

use pillion_protocol::{RewindScope, RewindTo, command, wire};

use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::render;

pub async fn turns(
    door: &Arc<dyn ApiDoor>,
    params: wire::SessionParams,
) -> Result<wire::RewindTurnsResult, Error> {
    let session = door.named_or_default(params.session_id.as_deref())?;
    let turns = session.past_turns().await?;
    let turns = turns.into_iter().map(|turn| wire::PastTurn { turn: turn.number, prompt: turn.prompt });
    Ok(wire::RewindTurnsResult { turns: turns.collect() })
}

pub async fn preview(
    door: &Arc<dyn ApiDoor>,
    params: wire::RewindPreviewParams,
) -> Result<wire::RewindPreview, Error> {
    let session = door.named_or_default(params.session_id.as_deref())?;
    let to = match (params.undo, params.turn) {
        (Some(true), _) => RewindTo::Undo,
        (_, Some(turn)) => RewindTo::Turn(turn),
        (_, None) => RewindTo::Back(1),
    };
    let scope = RewindScope { files: true, conversation: true, commands: false };
    session.turn_to(&door.live().hub.client).await;
    let preview = session.send(command::PreviewRewind(to, scope)).await?;
    let paths = door.client_paths(session.id());
    Ok(render::rewind::to_wire(&session, &preview, |path| paths.text(path)))
}

pub async fn confirm(
    door: &Arc<dyn ApiDoor>,
    params: wire::RewindConfirmParams,
) -> Result<wire::Empty, Error> {
    let session = door.named_or_default(params.session_id.as_deref())?;
    let shown = session.pending_rewind().map(|preview| preview.scope);
    let scope = RewindScope {
        files: params.files.or(shown.map(|scope| scope.files)).unwrap_or(true),
        conversation: params.conversation.or(shown.map(|scope| scope.conversation)).unwrap_or(true),
        commands: params.commands.unwrap_or(false),
    };
    if !scope.files && !scope.conversation {
        return Err(Error::NothingToRewind);
    }
    session.turn_to(&door.live().hub.client).await;
    session.send(command::ConfirmRewind(params.id, scope)).await?;
    Ok(wire::Empty {})
}
