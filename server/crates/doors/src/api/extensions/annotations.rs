//! Comments and findings, for a plugin to draw and to change.

use std::sync::Arc;

use pillion_engine::Session;
use pillion_protocol::command::AddComment;
use pillion_protocol::{Annotation, AnnotationKind, Prompt, wire};

use crate::api::documents;
use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::{annotations, ranges, submit};

pub async fn list(
    door: &Arc<dyn ApiDoor>,
    params: wire::SessionParams,
) -> Result<wire::AnnotationListResult, Error> {
    let mut listed = Vec::new();
    for session in door.named_or_all(params.session_id.as_deref())? {
        let all = session.annotations_as_seen_in(door.buffers());
        listed.extend(all.into_iter().filter_map(|annotation| describe(&**door, &session, annotation)));
    }
    Ok(wire::AnnotationListResult { annotations: listed })
}

pub async fn remove(
    door: &Arc<dyn ApiDoor>,
    params: wire::RemoveAnnotationsParams,
) -> Result<wire::RemoveAnnotationsResult, Error> {
    Ok(wire::RemoveAnnotationsResult { removed: annotations::remove(&door.live().all(), &params.ids) })
}

pub async fn add_comment(
    door: &Arc<dyn ApiDoor>,
    params: wire::AddCommentParams,
) -> Result<wire::Annotation, Error> {
    let path = documents::path(&params.uri)?;
    let lines = ranges::lines(ranges::from_wire(params.range));
    let lines = lines.start() + 1..=lines.end() + 1;
    let mut sessions = door.named_or_all(params.session_id.as_deref())?.into_iter();
    let session = match sessions.rfind(|session| annotations::has_hunk_on(session, &path, &lines)) {
        Some(session) => session,
        None => door.named_or_default(params.session_id.as_deref())?,
    };
    session.turn_to(&door.live().hub.client).await;
    let comment = session.send(AddComment { path, lines, text: params.text }).await?;
    describe(&**door, &session, comment).ok_or(Error::NotALocalFile(params.uri))
}

/// Answers as soon as the turns have been submitted.
pub async fn send_comments(
    door: &Arc<dyn ApiDoor>,
    params: wire::SessionParams,
) -> Result<wire::SendCommentsResult, Error> {
    let mut sent = 0;
    for session in door.named_or_all(params.session_id.as_deref())? {
        let count = annotations::of_kind(&session, AnnotationKind::Comment).len();
        if count > 0 {
            let prompt = async { Ok(Prompt::for_comments()) };
            sent += submit::prepared(&door.live().submissions, &session, prompt).await?.map_or(0, |_| count);
        }
    }
    Ok(wire::SendCommentsResult { sent })
}

fn describe(door: &dyn ApiDoor, session: &Session, annotation: Annotation) -> Option<wire::Annotation> {
    let start_of = |line: usize| wire::Position { line: line as u32, character: 0 };
    Some(wire::Annotation {
        id: annotation.id,
        session_id: session.id().to_owned(),
        kind: match annotation.kind {
            AnnotationKind::Comment => wire::AnnotationKind::Comment,
            AnnotationKind::Finding => wire::AnnotationKind::Finding,
        },
        uri: door.uri(&annotation.path)?,
        range: wire::Range {
            start: start_of(annotation.lines.start() - 1),
            end: start_of(*annotation.lines.end()),
        },
        text: annotation.text,
    })
}
