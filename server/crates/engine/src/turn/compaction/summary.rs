//! Has the model summarize the part of the conversation that is cut off.

use pillion_model::{Error, Message, Stop};

use super::cut::{Cut, Reason};
use super::digest::{cut, digest};
use crate::prompt::tagged;
use crate::turn::request::{self, Failure};
use crate::turn::state::{Halt, Turn, TurnModel};

const MOST_SUMMARY_BYTES: usize = 24 << 10;
const SUMMARIZER: &str = "You summarize your own work as a coding agent, from a shortened transcript.";

/// Whether the conversation could not go on either, so that it should wait for a real summary.
fn is_final(error: &Error, was_last_try: bool, reason: Reason<'_>) -> bool {
    let is_known_to_overflow = matches!(reason, Reason::Overflow | Reason::StillOverflows);
    let is_refused = matches!(error, Error::Refused { .. }) && !is_known_to_overflow;
    matches!(error, Error::Key { .. } | Error::Quota(_) | Error::NotFound(_))
        || error.is_temporary()
        || was_last_try && (is_refused || matches!(reason, Reason::Asked(_)))
}

/// Returns the summary, and whether the model wrote it.
///
/// It is first asked for as the conversation's next request, which the provider has cached. Then it is asked for
/// from a digest, with no tools. If the model writes none, the digest itself must do, unless the user is there to
/// try again.
pub(super) async fn summarize(
    turn: &Turn<'_>,
    model: &TurnModel,
    plan: &Cut,
    reason: Reason<'_>,
) -> Result<(String, bool), Failure> {
    let most = (plan.room / 6).min(MOST_SUMMARY_BYTES);
    let mut ask = format!("{}Use at most {} words.", include_str!("summary.md"), (most / 9).clamp(30, 1500));
    if let Reason::Asked(focus) = reason
        && !focus.is_empty()
    {
        ask += &format!(" The user wants it to keep this above all: {focus}");
    }
    let (epoch, messages, earlier, gone) = {
        let context = &turn.thread.log.conversation().context;
        let gone = usize::from(context.summary.is_some())..context.tail_start(plan.kept);
        (context.epoch.clone(), context.messages.clone(), context.summary.clone(), gone)
    };
    let digest = |bytes| digest(earlier.as_deref(), &messages[gone.clone()], bytes);
    let fits = matches!(reason, Reason::NearlyFull | Reason::Asked(_))
        && plan.used + (most / 4) as u64 <= model.window();
    for epoch in epoch.filter(|_| fits).map(Some).into_iter().chain([None]) {
        let asked = match epoch {
            Some(_) => [&messages[..], &[Message::user(tagged(&ask))]].concat(),
            None => vec![Message::user(format!(
                "<transcript>\n{}\n</transcript>\n\n{ask}",
                digest(plan.room / 2)
            ))],
        };
        let request = epoch.as_ref().map_or(model.request(SUMMARIZER, &asked), |epoch| {
            request::extending(turn, model, epoch, &asked)
        });
        match request::complete(turn, model, &request, None).await {
            Ok(answered) => {
                turn.thread.log.record_spending(answered.usage).await.map_err(Halt::from)?;
                let request::Answered { reply, stop, .. } = answered;
                // Half a summary is better than none, so the last try may be cut off.
                let is_usable = stop == Stop::Finished || stop == Stop::OutputLimit && epoch.is_none();
                if is_usable && !reply.is_empty() && reply.calls.is_empty() {
                    return Ok((cut(reply.text.trim(), most), true));
                }
            }
            Err(Failure::Model(error)) if !is_final(&error, epoch.is_none(), reason) => {
                tracing::warn!(%error, "no summary")
            }
            Err(failure) => return Err(failure),
        }
    }
    if let Reason::Asked(_) = reason {
        let message = "The model wrote no summary, so the conversation is as it was.";
        return Err(Halt::failed(message).into());
    }
    Ok((digest(most), false))
}
