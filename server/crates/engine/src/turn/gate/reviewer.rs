//! A model that answers an approval in the user's place. It can only allow once, deny, or pass the
//! question on, and anything but a clear answer passes it on.

use std::time::Duration;

use pillion_model::{Message, Stop};
use pillion_store::record::Usage;
use pillion_text::one_line;
use serde::Deserialize;
use serde_json::json;

use super::call::Gate;
use crate::services::models::Unusable;
use crate::shared::budget::Reservation;
use crate::turn::spending;

/// A longer action is not shortened, since its end could be what matters.
const MOST_ACTION_BYTES: usize = 8 << 10;
const MOST_CHARACTERS: usize = 2000;
/// How many of the user's last prompts the reviewer sees.
const PROMPTS_SHOWN: usize = 3;
const USUAL_TIMEOUT_MS: u64 = 30_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Opinion {
    pub decision: Advice,
    pub reason: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Advice {
    Allow,
    Deny,
    Ask,
}

/// What the reviewer's request cost. It counts against the cap as under way until this is dropped.
#[derive(Default)]
pub(super) struct Bill {
    pub usage: Option<Usage>,
    reservation: Option<Reservation>,
}

/// Why the reviewer has no opinion. The user is then asked, and shown this.
#[derive(Debug, thiserror::Error)]
enum NoOpinion {
    #[error("The action is too long to review.")]
    TooLong,
    #[error(transparent)]
    Model(#[from] Unusable),
    #[error("The spending cap is reached.")]
    AtCap,
    #[error("It did not answer in time.")]
    TimedOut,
    #[error("{explanation}")]
    RequestFailed { explanation: String },
    #[error("Its answer was not the JSON that was asked for.")]
    NotJson,
}

/// `None` if there is no reviewer.
pub(super) async fn review(gate: Gate<'_>, facts: &[String]) -> Option<(Opinion, Bill)> {
    let id = gate.turn.config.reviewer.model.clone()?;
    let mut bill = Bill::default();
    let opinion = consult(gate, &id, facts, &mut bill).await;
    let Opinion { decision, reason } =
        opinion.unwrap_or_else(|why| Opinion { decision: Advice::Ask, reason: why.to_string() });
    Some((Opinion { decision, reason: one_line(&reason, 300) }, bill))
}

async fn consult(gate: Gate<'_>, id: &str, facts: &[String], bill: &mut Bill) -> Result<Opinion, NoOpinion> {
    let thread = gate.thread();
    let config = &gate.turn.config;
    if gate.card.input.to_string().len() > MOST_ACTION_BYTES {
        return Err(NoOpinion::TooLong);
    }
    let model = thread.shared.services.models.resolve(config, id).await?;
    let cut = |text: &str| text.chars().take(MOST_CHARACTERS).collect::<String>();
    let mut system = include_str!("reviewer.md").to_owned();
    if !config.reviewer.instructions.trim().is_empty() {
        system +=
            &format!("\nThe user's standing instructions:\n{}\n", cut(config.reviewer.instructions.trim()));
    }
    let last_prompts = {
        let main = thread.main();
        let prompts = &main.log.conversation().prompts;
        Vec::from_iter(
            prompts[prompts.len().saturating_sub(PROMPTS_SHOWN)..].iter().map(|prompt| cut(prompt)),
        )
    };
    // The reviewer sees nothing that a file or a command has said, which is where a false instruction would come from.
    let question = json!({
        "user_requests": last_prompts,
        "workspace": thread.workspace().root().to_string_lossy(),
        "action": { "tool": gate.card.tool, "input": gate.card.input },
        "facts": facts,
    });
    let question = pillion_secrets::mask(&question.to_string()).into_owned();
    let messages = [Message::user(question.clone())];
    let mut unseen = drop;
    let request = model.request(&system, &messages);
    // No token is shorter than a byte.
    let by_price = model.most_cost((system.len() + question.len()) as u64, request.max_output);
    let reserved = spending::try_to_reserve(gate.turn, by_price).await.ok_or(NoOpinion::AtCap)?;
    let reservation = bill.reservation.insert(reserved);
    let asked = model.client.complete(&request, &mut unseen);
    let limit = Duration::from_millis(config.reviewer.timeout_ms.map_or(USUAL_TIMEOUT_MS, u64::from));
    let answered = tokio::time::timeout(limit, asked).await.map_err(|_| NoOpinion::TimedOut)?;
    let completion =
        answered.map_err(|error| NoOpinion::RequestFailed { explanation: model.explain(&error) })?;
    bill.usage = completion.usage.map(|usage| model.priced(usage));
    reservation.note_cost(bill.usage.and_then(|usage| usage.cost_usd));
    let is_whole = completion.stop == Stop::Finished && completion.reply.calls.is_empty();
    // Serde would also take a list for a struct.
    let text = Some(completion.reply.text.trim()).filter(|text| is_whole && text.starts_with('{'));
    text.and_then(|text| serde_json::from_str(text).ok()).ok_or(NoOpinion::NotJson)
}
