//! `pillion sessions follow` and `pillion sessions stop`. They run in the Pillion in which the session is live.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_doors::exit::Exit;
use pillion_doors::render::export::Format;
use pillion_doors::render::transcript::Transcript;
use pillion_doors::render::wording::approval_line;
use pillion_engine::{Hub, Session, Subscriber};
use pillion_protocol::{Event, NumberedEvent, command};
use pillion_text::one_line;
use tokio_util::sync::CancellationToken;

use super::export;
use crate::caller::Caller;
use crate::cli::shared::ending::Failure;
use crate::terminal::{err, out};

pub async fn stop(hub: &Hub, id: &str) -> Result<(), Failure> {
    match hub.session(&hub.history.find(id).await?.id).filter(|session| session.has_work()) {
        Some(session) => {
            session.send(command::StopAll).await;
            out(&format!("Stopped {}\n", session.id()));
        }
        None => err("Nothing is running in that session.\n"),
    }
    Ok(())
}

/// Prints the conversation so far, and then the rest until no turn is left.
pub async fn follow(hub: &Arc<Hub>, id: &str) -> Result<(), Failure> {
    let Some(session) = hub.session(&hub.history.find(id).await?.id).filter(|session| session.is_busy())
    else {
        export::run(hub, id, Some(Format::Markdown), None).await?;
        err("No turn is running in that session.\n");
        return Ok(());
    };
    let caller = Caller::current();
    let so_far = session.conversation().await?;
    let follower = Arc::new(Follower {
        caller: caller.clone(),
        printed: Mutex::new((Transcript::new(&format!("# {}", one_line(&session.title(), 200))), 0)),
        ended: CancellationToken::new(),
    });
    let questions = session.approvals().into_iter().map(Event::ApprovalAsked);
    so_far.into_iter().chain(questions).for_each(|event| follower.print(&event));
    let mut outcome = Ok(());
    if session.is_busy() {
        hub.attach(&session, follower.clone());
        tokio::select! {
            () = follower.ended.cancelled() => {}
            () = caller.interruption() => outcome = Err(Failure::already_reported(Exit::Cancelled)),
        }
        hub.detach(&session, &*follower);
    }
    out("\n");
    outcome
}

struct Follower {
    caller: Caller,
    /// The transcript, and how many of its bytes are printed.
    printed: Mutex<(Transcript, usize)>,
    ended: CancellationToken,
}

impl Follower {
    fn print(&self, event: &Event) {
        let (transcript, length) = &mut *self.printed.lock();
        match event {
            Event::ApprovalAsked(approval) => transcript.item_about(
                &approval.card,
                &format!("… Waits for you in an editor. {}", approval_line(approval)),
            ),
            _ => transcript.push(event),
        }
        let new = &transcript.text()[*length..];
        if !new.is_empty() {
            self.caller.enter(|| out(new));
        }
        *length = transcript.text().len();
    }
}

impl Subscriber for Follower {
    fn event(&self, session: &Arc<Session>, NumberedEvent { event, .. }: &NumberedEvent) {
        self.print(event);
        if matches!(event, Event::TurnEnded(_) | Event::Closed) && !session.is_busy() {
            self.ended.cancel();
        }
    }

    /// Watching answers no question, so it keeps no work alive.
    fn shows(&self, _: &str) -> bool {
        false
    }
}
