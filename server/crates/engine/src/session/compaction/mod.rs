//! Makes room in the model's window: one message takes the place of the conversation's older part.
//!
//! That message holds the user's prompts and the plan word for word, so they never depend on a summary.
//! Sizes here are in bytes, and shares of the room that the window leaves for the conversation.

mod digest;

use pillion_model::{Error, Message, Stop};
use pillion_store::record::Entry;
use pillion_text::one_line;

use self::digest::{cut, digest};
use super::context::{BYTES_PER_TOKEN, Context, bytes_of};
use super::request::Failure;
use super::turn::{Halt, Turn};
use crate::models::Model;
use crate::prompt::tagged;
use crate::{Event, TurnStatus, tokens};

/// The share of the window at which the conversation is compacted by default.
const USUAL_SHARE: f64 = 0.8;
const MOST_TAIL_BYTES: usize = 60 << 10;
const MOST_PROMPT_BYTES: usize = 48 << 10;
const MOST_SUMMARY_BYTES: usize = 24 << 10;
const SUMMARIZER: &str = "You summarize your own work as a coding agent, from a shortened transcript.";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason<'a> {
    NearlyFull,
    Overflow,
    /// The provider has refused a request for no known reason. If it refuses a small one too, that was not the size.
    SuspectedOverflow,
    /// Now even the newest messages go.
    StillOverflows,
    /// With what the summary should dwell on.
    Asked(&'a str),
}

struct Cut {
    room: usize,
    /// How many of the last prompts and replies stay as they are.
    kept: usize,
    used: u64,
}

/// `None` if nothing would be gained.
fn plan(context: &Context, used: u64, window: u64, share: f64, reason: Reason<'_>) -> Option<Cut> {
    let (messages, all) = (&context.messages[..], bytes_of(&context.messages));
    // After an overflow, the window is smaller than the conversation, whatever it was thought to be.
    let room = context.room((window as f64 * (share / USUAL_SHARE).min(1.0)) as u64);
    let room = if matches!(reason, Reason::Overflow | Reason::SuspectedOverflow | Reason::StillOverflows) {
        room.min(all.max(1500))
    } else {
        room
    };
    let fitting = |most| {
        (1..=context.starts.len())
            .take_while(|kept| bytes_of(&messages[context.tail_start(*kept)..]) <= most)
            .count()
    };
    let kept = match reason {
        Reason::Asked(_) | Reason::StillOverflows => 0,
        // What the model has yet to see stays, whatever its size.
        _ => fitting((room / 4).min(MOST_TAIL_BYTES)).max(1),
    };
    let gone = &messages[..context.tail_start(kept)];
    let is_worth_it = match reason {
        Reason::NearlyFull => bytes_of(gone) >= room / 4,
        Reason::Overflow | Reason::SuspectedOverflow | Reason::Asked(_) => {
            gone.len() > usize::from(context.summary.is_some())
        }
        Reason::StillOverflows => all > 1500,
    };
    is_worth_it.then_some(Cut { room, kept, used })
}

/// Whether the conversation could not go on either, so that it should wait for a real summary.
fn is_final(error: &Error, was_last_try: bool, reason: Reason<'_>) -> bool {
    let is_known_to_overflow = matches!(reason, Reason::Overflow | Reason::StillOverflows);
    let is_refused = matches!(error, Error::Refused { .. }) && !is_known_to_overflow;
    matches!(error, Error::Key { .. } | Error::Quota(_) | Error::NotFound(_))
        || error.is_temporary()
        || was_last_try && (is_refused || matches!(reason, Reason::Asked(_)))
}

impl Turn<'_> {
    /// Returns whether there was anything to compact.
    pub(super) async fn compact(&self, model: &Model, reason: Reason<'_>) -> Result<bool, Halt> {
        self.try_to_compact(model, reason).await.map_err(|failure| failure.into_halt(model))
    }

    /// Compacts as `compact` does, for a caller that may have a cure for the model's error.
    pub(super) async fn try_to_compact(&self, model: &Model, reason: Reason<'_>) -> Result<bool, Failure> {
        let session = self.session;
        let (window, share) = match session.settings().context.compact_at {
            Some(share) => (model.window(), share.0),
            None => (model.cheap_window(), USUAL_SHARE),
        };
        let used = session.history.lock().context.used();
        if reason == Reason::NearlyFull && (used as f64) < window as f64 * share {
            return Ok(false);
        }
        let Some(cut) = plan(&session.history.lock().context, used, window, share, reason) else {
            if reason == Reason::NearlyFull {
                self.shed_reasoning(model, used).await?;
            }
            return Ok(false);
        };
        session.emit(Event::Compacting);
        let (summary, is_the_models) = match self.summarize(model, &cut, reason).await {
            // The step's own request will be refused likewise, and the step knows what to do about that.
            Err(Failure::Model(Error::NotFound(_) | Error::Refused { .. }))
                if matches!(reason, Reason::NearlyFull | Reason::SuspectedOverflow) =>
            {
                return Ok(false);
            }
            summary => summary?,
        };
        let compaction = Entry::Compaction { preface: self.preface(&cut), summary, kept: cut.kept };
        session.record(vec![compaction, self.epoch(model, None)]).await.map_err(Halt::from)?;
        session.show_usage();
        let how = if is_the_models {
            ""
        } else {
            " The model wrote no summary, so it has a shortened transcript instead."
        };
        // The new size is only a guess, and a cautious one.
        let sizes = match session.meter().used {
            used if used < cut.used => format!(" from about {} to {} tokens", tokens(cut.used), tokens(used)),
            _ => String::new(),
        };
        session.emit(Event::Notice(format!(
            "Compacted the conversation{sizes}. The history keeps all of it.{how}"
        )));
        Ok(true)
    }

    /// Replayed reasoning can fill a window in which there is little to summarize.
    async fn shed_reasoning(&self, model: &Model, used: u64) -> Result<(), Halt> {
        let (visible, has_replay) = {
            let context = &self.session.history.lock().context;
            ((context.bytes() / BYTES_PER_TOKEN) as u64, context.has_replay())
        };
        if has_replay && used > visible + model.window() / 5 {
            self.session
                .emit(Event::Remark("The model's earlier reasoning is left out, to make room.".to_owned()));
            self.session.record(vec![self.epoch(model, None)]).await?;
        }
        Ok(())
    }

    /// First as the conversation's next request, which the provider has cached. Then from a digest, with
    /// no tools. If the model will not, the digest itself must do, unless the user is there to try again.
    async fn summarize(
        &self,
        model: &Model,
        plan: &Cut,
        reason: Reason<'_>,
    ) -> Result<(String, bool), Failure> {
        let most = (plan.room / 6).min(MOST_SUMMARY_BYTES);
        let mut ask =
            format!("{}Use at most {} words.", include_str!("summary.md"), (most / 9).clamp(30, 1500));
        if let Reason::Asked(focus) = reason
            && !focus.is_empty()
        {
            ask += &format!(" The user wants it to keep this above all: {focus}");
        }
        let (epoch, messages, earlier, gone) = {
            let context = &self.session.history.lock().context;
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
            let request = epoch
                .as_ref()
                .map_or(model.request(SUMMARIZER, &asked), |epoch| self.extending(model, epoch, &asked));
            match self.complete(model, &request, None).await {
                Ok(answered) => {
                    self.session.spend(answered.usage).await.map_err(Halt::from)?;
                    let (reply, stop) = (answered.reply, answered.stop);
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
            return Err(Halt::because(TurnStatus::Failed, message).into());
        }
        Ok((digest(most), false))
    }

    fn preface(&self, plan: &Cut) -> String {
        let session = self.session;
        let (prompts, plan_text, has_latest) = {
            let history = session.history.lock();
            let (context, from) = (&history.context, history.context.tail_start(plan.kept));
            let is_kept_prompt =
                |at: &&usize| **at >= from && matches!(context.messages[**at], Message::User { .. });
            let in_tail = context.starts.iter().filter(is_kept_prompt).count();
            (
                history.prompts[..history.prompts.len().saturating_sub(in_tail)].to_vec(),
                Some(history.plan.join("\n\n---\n\n")).filter(|plan| !plan.is_empty()),
                in_tail == 0,
            )
        };
        let mut preface = tagged(
            "The earlier conversation was compacted. Below are the user's prompts, which still hold, and your own \
             summary. Go on from there. Read a file again before you rely on its text.",
        );
        // The latest, the first, and then the newest that fit.
        let (mut shown, mut left) = (vec![None; prompts.len()], (plan.room / 6).min(MOST_PROMPT_BYTES));
        let last = prompts.len().saturating_sub(1);
        for at in [last, 0].into_iter().chain((1..last).rev()).filter(|at| *at < prompts.len()) {
            if at == last && has_latest {
                if prompts[at].len() > plan.room / 4 {
                    let notice = "Your prompt is too long to stay whole in the model's window. The model has its \
                                  start and end, and a file with all of it.";
                    session.warn_once(notice.to_owned());
                }
                shown[at] = Some(session.spill(&prompts[at], plan.room / 4));
            } else if shown[at].is_none() && (prompts[at].len() <= left || left >= 400) {
                let text =
                    if prompts[at].len() <= left { prompts[at].clone() } else { cut(&prompts[at], left / 2) };
                left = left.saturating_sub(text.len() + 20);
                shown[at] = Some(text);
            }
        }
        let is_all = shown
            .iter()
            .zip(&prompts)
            .rev()
            .skip(usize::from(has_latest))
            .all(|(shown, whole)| shown.as_ref() == Some(whole));
        preface.extend(shown.into_iter().flatten().map(|prompt| format!("\n<prompt>\n{prompt}\n</prompt>")));
        if !is_all {
            preface += &format!(
                "\nNot all of them fit here. {}",
                session.spill(&prompts.join("\n\n---\n\n"), 0).trim()
            );
        }
        preface.extend(plan_text.map(|text| {
            format!("\nWhat you said in plan mode:\n<plan>\n{}\n</plan>", session.spill(&text, plan.room / 8))
        }));
        let (skills, todos) = {
            let history = session.history.lock();
            (history.skills.join("\n"), history.todos.clone())
        };
        preface.extend((!skills.is_empty()).then(|| format!("\n{}", session.spill(&skills, plan.room / 8))));
        preface
            .extend(todos.map(|todos| format!("\nYour last `todo` call: {}", cut(&todos, plan.room / 16))));
        preface.extend(session.agents().iter().map(|agent| format!("\nSubagent {}", agent.line())));
        let tasks = session.running_tasks();
        preface.extend(
            tasks
                .iter()
                .map(|task| format!("\nTask {} still runs: {}", task.id, one_line(&task.command, 100))),
        );
        preface
    }
}
