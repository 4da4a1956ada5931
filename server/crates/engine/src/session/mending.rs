//! What a step does about a request that has failed for good: change the conversation, or change the model.

use pillion_model::{Error, Message};

use super::compaction::Reason;
use super::turn::{Halt, Turn};
use crate::models::Model;
use crate::{Event, TurnStatus};

/// From this share of the window on, a refusal that names no cause is taken for an overflow.
const NEARLY_FULL: f64 = 0.6;

impl Turn<'_> {
    /// Changes what the provider has refused, as it has this many `times` before in this step. Returns
    /// whether the request is worth sending again.
    pub(super) async fn mend(
        &mut self,
        model: &mut Model,
        error: &Error,
        times: usize,
    ) -> Result<bool, Halt> {
        if self.unlist_refused_tools(model, error, times).await? {
            return Ok(true);
        }
        let (session, models) = (self.session, &self.session.engine.models);
        let (has_replay, has_results, used) = {
            let context = &session.history.lock().context;
            let is_result = |message: &Message| matches!(message, Message::ToolResult { .. });
            (context.has_replay(), context.messages.iter().any(is_result), context.used())
        };
        let is_unexplained = matches!(error, Error::Refused { status: 400 | 422 | 500, .. });
        let is_nearly_full = used as f64 > model.window() as f64 * NEARLY_FULL;
        if is_unexplained
            && is_nearly_full
            && times == 0
            && self.compact(model, Reason::SuspectedOverflow).await?
        {
            return Ok(true);
        }
        match (error, times) {
            (Error::Overflow { window, .. }, 0 | 1) => {
                if let Some(window) = window.filter(|window| *window > 0) {
                    models.learn_window(model, window);
                    let mut state = session.state.lock();
                    (state.meter.window, state.meter.window_is_assumed) = (model.window(), false);
                }
                let is_cut = times == 0 && self.compact(model, Reason::Overflow).await?;
                return Ok(is_cut || self.compact(model, Reason::StillOverflows).await?);
            }
            (Error::Image(_), 0) => {
                session.emit(Event::Notice(format!("{error} Going on without the images so far.")));
                session.record(vec![self.epoch(model, Some(0))]).await?;
            }
            // A search that the provider paused and never finished is refused in its own words.
            (Error::Replay(_) | Error::Refused { status: 400, .. }, 0)
                if has_replay && (model.web_search || matches!(error, Error::Replay(_))) =>
            {
                session
                    .emit(Event::Remark(format!("{error} Going on without the model's earlier reasoning.")));
                session.record(vec![self.epoch(model, None)]).await?;
            }
            (Error::NotFound(_), 0) if session.lose_restored_model(error.to_string()) => {
                let Some(other) = session.choose_model().await.ok().filter(|other| other.id != model.id)
                else {
                    return Ok(false);
                };
                *model = other;
                session.record(self.new_epoch(model).into_iter().collect()).await?;
            }
            // Whatever it refuses in the history, it would refuse in every later turn too.
            _ if is_unexplained && has_results && !self.may_retell => self.may_retell = true,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Hands the rest of the turn to `fallback_model`, if the error is one that another model would not have.
    /// Returns whether it did.
    pub(super) async fn fall_back(&self, model: &mut Model, error: &Error) -> Result<bool, Halt> {
        let session = self.session;
        let is_unavailable = error.is_temporary() || matches!(error, Error::Quota(_));
        let fallback = session.settings().fallback_model.clone();
        let Some(id) = fallback.filter(|id| is_unavailable && id.trim() != model.id) else {
            return Ok(false);
        };
        let chosen = self.cancel.run_until_cancelled(session.choose_fallback(&id)).await;
        match chosen.ok_or(Halt(TurnStatus::Cancelled, None))? {
            Ok(fallback) => {
                session.emit(Event::Notice(format!(
                    "{error} The fallback model {} takes over from {} for the rest of this turn.",
                    fallback.id, model.id
                )));
                *model = fallback;
                session.record(vec![self.epoch(model, None)]).await?;
                Ok(true)
            }
            Err(unusable) => {
                session.emit(Event::Notice(format!("`fallback_model` cannot be used. {}", unusable)));
                Ok(false)
            }
        }
    }
}
