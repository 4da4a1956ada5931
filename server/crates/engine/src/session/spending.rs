//! What a session has used, and the cap on what it may spend.

use std::sync::Arc;

use pillion_config::Dollars;
use pillion_store::record::{Entry, Usage};
use serde_json::json;

use super::Reservation;
use super::turn::{Halt, Turn};
use crate::models::Model;
use crate::{Answer, CallStatus, Event, Meter, Question, Session, TurnStatus, dollars};

/// Sums of prices are not exact.
const ROUNDING: f64 = 1e-9;

impl Session {
    pub fn meter(&self) -> Meter {
        let (meter, history) = (self.state.lock().meter, self.history.lock());
        Meter { used: history.context.used(), session: history.totals, ..meter }
    }

    /// What is left before the cap, if there is one.
    pub fn allowance(&self) -> Option<f64> {
        let (cost, state) = (self.history.lock().totals.known_cost, self.state.lock());
        state.settings.max_cost.map(|Dollars(cap)| cap - (cost - state.cost_at_allowance))
    }

    /// What is left before the cap or the goal's limit, whichever comes first.
    fn left_to_spend(&self) -> Option<f64> {
        self.allowance().into_iter().chain(self.left_for_goal()).reduce(f64::min)
    }

    /// Waits until the requests under way cannot use up what is left.
    async fn wait_to_spend(&self) -> tokio::sync::MutexGuard<'_, ()> {
        let next_in_line = self.purse.next_in_line.lock().await;
        self.purse.wait_for_room(|| self.left_to_spend().map(|left| left - ROUNDING)).await;
        next_in_line
    }

    /// For a request that is no reason to ask for more, as the reviewer's is. None if nothing is left.
    pub(crate) async fn try_to_reserve(&self, by_price: Option<f64>) -> Option<Reservation> {
        let _next_in_line = self.wait_to_spend().await;
        self.left_to_spend().is_none_or(|left| left > ROUNDING).then(|| self.purse.reserve(by_price))
    }

    pub(super) fn renew_allowance(&self) {
        let cost = self.history.lock().totals.known_cost;
        self.state.lock().cost_at_allowance = cost;
    }

    pub(super) fn show_usage(self: &Arc<Self>) {
        self.emit(Event::Usage(self.meter()));
    }

    /// Records a request that left no reply in the conversation.
    pub(crate) async fn spend(self: &Arc<Self>, usage: Usage) -> Result<(), pillion_store::Error> {
        self.record(vec![Entry::Spent { usage }]).await.map(|()| self.show_usage())
    }
}

impl Turn<'_> {
    /// Comes before each request. One that is under way is never cut off, so the cap can be passed by one.
    /// `by_price` is the most that it can cost, if the model's price is known.
    pub(super) async fn reserve_cost(
        &self,
        model: &Model,
        by_price: Option<f64>,
    ) -> Result<Reservation, Halt> {
        let top = self.session.top();
        let _next_in_line = self
            .cancel
            .run_until_cancelled(top.wait_to_spend())
            .await
            .ok_or(Halt(TurnStatus::Cancelled, None))?;
        self.heed_cap(model).await?;
        Ok(top.purse.reserve(by_price))
    }

    async fn heed_cap(&self, model: &Model) -> Result<(), Halt> {
        let (session, settings) = (&self.session.top(), self.session.settings());
        session.heed_goals_cost()?;
        let Some((Dollars(cap), left)) = settings.max_cost.zip(session.allowance()) else { return Ok(()) };
        // Some providers say only afterwards what a request cost.
        if self.session.totals_of_turn().unpriced > 0 {
            let id = if model.facts.price.is_none() { &model.id } else { "PROVIDER/NAME" };
            let whose = if model.facts.price.is_none() { id } else { "another model" };
            let blind = format!(
                "The spending cap cannot hold, since the price of {whose} is unknown. Set `price` under [models.\"{id}\"]."
            );
            // The user has not chosen a subagent's model.
            if settings.max_cost_is_forced
                || self.session.depth() > 0 && session.model().as_ref() != Some(&model.id)
            {
                return Err(Halt::because(TurnStatus::CostLimit, blind));
            }
            session.warn_once(blind);
        }
        if left > ROUNDING {
            return Ok(());
        }
        let spent = session.meter().session.known_cost;
        let state = format!("spending cap of {}, and the session has cost {}", dollars(cap), dollars(spent));
        let message = format!("Stopped at the {state}. Send a prompt to go on, or raise `max_cost`.");
        if session.state.lock().is_stopped_at_cap {
            return Err(Halt::because(TurnStatus::CostLimit, message));
        }
        let (title, input) = (format!("Reached the {state}"), json!({ "spent": spent, "cap": cap }));
        let mut shown = session.show_question("spending", title, Vec::new(), input);
        let answer =
            self.cancel.run_until_cancelled(session.ask(&shown.card, Question::Spending { more: cap })).await;
        if answer.ok_or(Halt(TurnStatus::Cancelled, None))? == Answer::Once {
            shown.end(CallStatus::Done, "extended".to_owned());
            session.renew_allowance();
            return Ok(());
        }
        shown.end(CallStatus::Denied, "stopped".to_owned());
        session.state.lock().is_stopped_at_cap = true;
        Err(Halt::because(TurnStatus::CostLimit, message))
    }
}
