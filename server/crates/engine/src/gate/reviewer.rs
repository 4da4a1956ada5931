//! A model that answers an approval in the user's place. It can only allow once, deny, or pass the
//! question on, and anything but a clear answer passes it on.

use std::time::Duration;

use pillion_model::{Message, Stop};
use pillion_store::record::Usage;
use pillion_text::one_line;
use serde::Deserialize;
use serde_json::json;

use super::Gate;
use crate::session::Reservation;

/// A longer action is not shortened, since its end could be what matters.
const MOST_ACTION_BYTES: usize = 8 << 10;
const MOST_CHARACTERS: usize = 2000;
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

impl Gate<'_> {
    /// `None` if there is no reviewer.
    pub(super) async fn review(&self, facts: &[String]) -> Option<(Opinion, Bill)> {
        let id = self.session.settings().reviewer.model.clone()?;
        let mut bill = Bill::default();
        let opinion = self.consult(&id, facts, &mut bill).await;
        let Opinion { decision, reason } =
            opinion.unwrap_or_else(|reason| Opinion { decision: Advice::Ask, reason });
        Some((Opinion { decision, reason: one_line(&reason, 300) }, bill))
    }

    async fn consult(&self, id: &str, facts: &[String], bill: &mut Bill) -> Result<Opinion, String> {
        let (session, settings) = (self.session, self.session.settings());
        if self.card.input.to_string().len() > MOST_ACTION_BYTES {
            return Err("The action is too long to review.".to_owned());
        }
        let model = session.engine.models.resolve(&settings, id).await?;
        let cut = |text: &str| text.chars().take(MOST_CHARACTERS).collect::<String>();
        let mut system = include_str!("reviewer.md").to_owned();
        if !settings.reviewer.instructions.trim().is_empty() {
            system += &format!(
                "\nThe user's standing instructions:\n{}\n",
                cut(settings.reviewer.instructions.trim())
            );
        }
        // Nothing that a file or a command has said, which is where a false instruction would come from.
        let question = json!({
            "user_requests": session.top().last_prompts().iter().map(|prompt| cut(prompt)).collect::<Vec<_>>(),
            "workspace": session.workspace().root().to_string_lossy(),
            "action": { "tool": self.card.tool, "input": self.card.input },
            "facts": facts,
        });
        let question = pillion_secrets::mask(&question.to_string()).into_owned();
        let (messages, mut unseen) = ([Message::user(question.clone())], drop);
        let request = model.request(&system, &messages);
        // No token is shorter than a byte.
        let by_price = model.most_cost((system.len() + question.len()) as u64, request.max_output);
        let reserved = session.top().try_to_reserve(by_price).await.ok_or("The spending cap is reached.")?;
        let reservation = bill.reservation.insert(reserved);
        let asked = model.client.complete(&request, &mut unseen);
        let limit = Duration::from_millis(settings.reviewer.timeout_ms.map_or(USUAL_TIMEOUT_MS, u64::from));
        let answered = tokio::time::timeout(limit, asked).await.map_err(|_| "It did not answer in time.")?;
        let completion = answered.map_err(|error| model.explain(&error))?;
        bill.usage = completion.usage.map(|usage| model.priced(usage));
        reservation.note_cost(bill.usage.and_then(|usage| usage.cost_usd));
        let is_whole = completion.stop == Stop::Finished && completion.reply.calls.is_empty();
        // Serde would also take a list for a struct.
        let text = Some(completion.reply.text.trim()).filter(|text| is_whole && text.starts_with('{'));
        text.and_then(|text| serde_json::from_str(text).ok())
            .ok_or("Its answer was not the JSON that was asked for.".to_owned())
    }
}
