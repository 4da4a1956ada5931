//! The turn loop: ask the model, run its calls, and go round until it has answered.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, stream};
use pillion_model::Stop;
use pillion_store::record::{Call, Entry};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::compaction::Reason;
use super::mentions::Expanded;
use super::repeats::Repeats;
use super::spill::Budget;
use super::step::Step;
use super::written_calls::{UnclearReplies, Written};
use crate::hooks::Moment;
use crate::models::Model;
use crate::tools::{self, EditedFiles, Parsed};
use crate::{Ending, Event, Outcome, Prompt, Session, Totals, TurnStatus, gate, prompt};

const USUAL_STEP_LIMIT: u32 = 200;
const PARALLEL_READS: usize = 8;
/// With no call in between.
const MOST_CONTINUATIONS: u32 = 3;
const MOST_EMPTY_REPLIES: u32 = 3;
const GO_ON: &str = "The output limit cut your reply off. Continue exactly where it stopped, and repeat nothing. A tool \
                     call that was cut off did not run: make it again, in smaller pieces.";
pub(super) const HELD_ELSEWHERE: &str =
    "Another Pillion is running a turn of this session. Try again when it ends.";
const SAY_SOMETHING: &str = "Your reply was empty. Go on with the task, or give your answer.";

pub(super) struct Turn<'a> {
    pub session: &'a Arc<Session>,
    pub cancel: &'a CancellationToken,
    pub answer: String,
    /// The next reply goes on with one that was cut off.
    pub continues_answer: bool,
    pub has_edited: bool,
    /// The provider has refused a request without naming a cause, so earlier calls may be sent as prose.
    pub may_retell: bool,
    /// The prompt is in the log, so the turn needs an end there too.
    begun: bool,
    steers: bool,
    /// The project's own settings were trusted at some time in this turn.
    has_projects_settings: bool,
    repeats: Repeats,
    /// By the calls since the last step.
    touched: Vec<PathBuf>,
}

/// Ends a turn early.
pub(super) struct Halt(pub TurnStatus, pub Option<String>);

impl Halt {
    pub fn because(status: TurnStatus, message: impl ToString) -> Self {
        Self(status, Some(message.to_string()))
    }

    pub fn refused(reason: &str) -> Self {
        let reason = if reason.is_empty() {
            String::new()
        } else {
            format!(" ({})", pillion_text::one_line(reason, 300))
        };
        let message = format!(
            "The provider's content filter stopped the reply{reason}. Reword the prompt, or /rewind it."
        );
        Self::because(TurnStatus::Refused, message)
    }
}

impl From<pillion_store::Error> for Halt {
    fn from(error: pillion_store::Error) -> Self {
        Self::because(TurnStatus::Failed, error)
    }
}

pub(super) fn crashed() -> Ending {
    Ending::early(
        TurnStatus::Failed,
        "The turn crashed, which is a bug in Pillion. The conversation is kept.".to_owned(),
    )
}

/// `steers` says that the prompt has cut the turn before it short.
pub(super) async fn run(
    session: &Arc<Session>,
    prompt: Prompt,
    steers: bool,
    cancel: &CancellationToken,
) -> Ending {
    session.state.lock().meter.turn = Totals::default();
    session.state.lock().is_stopped_at_cap = false;
    session.emit(Event::Prompt {
        id: prompt.id.clone(),
        text: prompt.text.clone(),
        images: prompt.images.clone(),
    });
    let mut turn = Turn {
        session,
        cancel,
        answer: String::new(),
        continues_answer: false,
        has_edited: false,
        may_retell: false,
        begun: false,
        steers,
        has_projects_settings: false,
        repeats: Repeats::default(),
        touched: Vec::new(),
    };
    let lease = session.engine.store.lease(&session.id);
    let outcome = match &lease {
        Ok(Some(_)) => AssertUnwindSafe(turn.converse(prompt)).catch_unwind().await,
        Ok(None) => Ok(Err(Halt::because(TurnStatus::Failed, HELD_ELSEWHERE))),
        Err(error) => Ok(Err(Halt::because(TurnStatus::Failed, error))),
    };
    let Halt(mut status, mut message) = match outcome {
        Ok(Ok(())) => Halt(TurnStatus::Done, None),
        Ok(Err(halt)) => halt,
        Err(_) => Halt(TurnStatus::Failed, crashed().message),
    };
    // A message that has cut the turn short takes over its subagents and its goal.
    if status != TurnStatus::Done || !session.is_steered() {
        session.stop_children();
        session.children_settled().await;
        session.state.lock().goal = None;
    }
    session.stop_foreground_tasks(|origin| !origin.is_users);
    session.forget_overdue_tasks();
    let totals = session.totals_of_turn();
    let mut changes = Vec::new();
    if turn.begun && session.parent.is_none() {
        match session.changes_of_turn().await {
            Ok(found) => changes = found,
            Err(why) => (status, message) = (TurnStatus::Failed, Some(why)),
        }
    }
    if turn.begun {
        let mut entries = session.history.lock().close_calls();
        entries.push(Entry::End { status, message: message.clone(), changes: changes.clone() });
        if let Err(error) = session.record(entries).await {
            (status, message) = (TurnStatus::Failed, Some(error.to_string()));
        }
        let (hooked, ended) =
            (session.clone(), json!({ "status": status, "error": message, "answer": turn.answer }));
        // A cancel does not wait for these, nor stop them.
        if session.parent.is_none() {
            let hooks = tokio::spawn(async move { hooked.run_hooks(Moment::TurnEnd, None, || ended).await });
            cancel.run_until_cancelled(hooks).await;
        }
    }
    tracing::info!(session = session.id, ?status, message, requests = totals.requests, "turn ended");
    let number = turn.begun.then(|| session.turns());
    number.inspect(|turn| session.announce_end(*turn, status));
    Ending { turn: number, status, message, answer: turn.answer, totals, changes }
}

impl Turn<'_> {
    async fn converse(&mut self, mut prompt: Prompt) -> Result<(), Halt> {
        let session = self.session;
        if session.parent.is_none() {
            session.catch_up_with_files().await;
        }
        session.recover().await?;
        if session.reload_settings().is_ok() && session.parent.is_none() {
            self.cancel.run_until_cancelled(session.settle_trust()).await;
        }
        self.has_projects_settings = session.has_projects_settings();
        if session.parent.is_none() {
            session.guarding.forget_repository();
            let learnt = self.cancel.run_until_cancelled(session.learn_secrets()).await;
            learnt.transpose().map_err(|error| Halt::because(TurnStatus::Failed, error))?;
            let settled = session.settle_proposals(self.cancel).await;
            settled.map_err(|error| Halt::because(TurnStatus::Failed, error))?;
        }
        session.look_for_commands();
        if let Some(focus) = &prompt.compaction {
            return self.compact_by_hand(focus).await;
        }
        // With broken settings too, since the prompt is stored and a later turn sends it.
        if session.parent.is_none() {
            self.show_to_hooks(&mut prompt).await?;
        }
        if let Some(goal) = prompt.goal.take() {
            prompt.context += &session.take_goal(goal)?;
        }
        // The prompt is stored even when there is no model to send it to.
        let is_first = session.history.lock().context.epoch.is_none() && prompt.inline.is_none();
        let surroundings = async { tokio::join!(session.sample_git(), session.ready_mcp_servers(is_first)) };
        let (model, _) = tokio::join!(self.model(), self.cancel.run_until_cancelled(surroundings));
        let mut entries: Vec<Entry> =
            model.as_ref().ok().and_then(|model| self.new_epoch(model)).into_iter().collect();
        entries.extend(match entries.is_empty() {
            true => [session.news_among(session.with_retractions(session.briefing())), self.notes()].concat(),
            false => session.take_notes(),
        });
        if !prompt.expansion.is_empty() {
            prompt.context +=
                &format!("\nThat command stands for this request of the user's:\n{}", prompt.expansion);
        }
        let words = format!("{}\n{}", prompt.text, prompt.expansion);
        let mut expanded = Expanded { context: prompt.context, seen: Vec::new(), images: prompt.images };
        self.cancel.run_until_cancelled(session.expand(&words, prompt.mentions, &mut expanded)).await;
        entries.extend(self.news(false).await);
        let context = expanded.context.trim().to_owned();
        let Expanded { seen, images, .. } = expanded;
        entries.push(Entry::Prompt { text: prompt.text, context: context.clone(), seen, images });
        let title = session.title();
        session.record(entries).await?;
        self.begun = true;
        session.announce_start(session.turns());
        if session.title() != title {
            session.emit(Event::Titled);
        }
        match prompt.inline {
            Some(edit) => self.edit_inline(&mut model?, edit, &context).await,
            None => self.work(&mut model?).await,
        }
    }

    async fn model(&self) -> Result<Model, Halt> {
        let chosen = self.cancel.run_until_cancelled(self.session.choose_model()).await;
        chosen
            .ok_or(Halt(TurnStatus::Cancelled, None))?
            .map_err(|why| Halt::because(TurnStatus::Misconfigured, why.to_string()))
    }

    /// It leaves no prompt in the log, so it is no turn that could be rewound on its own.
    async fn compact_by_hand(&self, focus: &str) -> Result<(), Halt> {
        if !self.session.history.lock().prompts.is_empty() {
            let model = self.model().await?;
            self.session.record(self.new_epoch(&model).into_iter().collect()).await?;
            self.limit_images(&model).await?;
            if self.compact(&model, Reason::Asked(focus)).await? {
                return Ok(());
            }
        }
        self.session.emit(Event::Notice("There is nothing to compact.".to_owned()));
        Ok(())
    }

    /// A prompt that a hook refuses is not stored, or the next turn would send it after all.
    async fn show_to_hooks(&self, prompt: &mut Prompt) -> Result<(), Halt> {
        let hooks = self.session.run_hooks(Moment::TurnStart, None, || json!({ "prompt": prompt.text }));
        let said = tokio::select! {
            biased;
            said = hooks => said,
            () = self.cancel.cancelled() => return Err(Halt(TurnStatus::Cancelled, None)),
        };
        if let Some(reason) = said.denial {
            return Err(Halt::because(TurnStatus::Refused, format!("A hook refused the prompt: {reason}")));
        }
        self.session.state.lock().turn_variables = said.variables;
        prompt.text =
            said.rewritten.as_ref().and_then(|text| text.as_str()).unwrap_or(&prompt.text).to_owned();
        Ok(())
    }

    /// A rule that the user adds holds at once. A file that they have broken leaves the old ones.
    async fn renew_settings(&mut self) -> Result<(), Halt> {
        let session = self.session;
        // Something else, such as /rules, may have loaded the settings since the last look.
        self.has_projects_settings |= session.has_projects_settings();
        let Ok(settings) = session.reload_settings() else { return Ok(()) };
        if !self.has_projects_settings {
            return Ok(());
        }
        // Going on without them would let a command switch off the project's own guards.
        let is_settled = self.cancel.run_until_cancelled(session.settle_trust()).await;
        if settings.project.is_none() || is_settled == Some(false) {
            let changed = "The project's settings changed during the turn, and are no longer in force. Send a prompt to go on without them.";
            return Err(Halt::because(TurnStatus::Paused, changed));
        }
        Ok(())
    }

    /// Goes round until the model has answered.
    pub(super) async fn work(&mut self, model: &mut Model) -> Result<(), Halt> {
        let session = self.session;
        let goals = session.state.lock().goal.as_ref().and_then(|goal| goal.max_steps);
        let limit = goals.or(session.settings().max_steps).map_or(USUAL_STEP_LIMIT, u32::from);
        let (mut cut_off, mut empty, mut is_paused, mut urging) = (0, 0, false, None);
        let mut unclear = UnclearReplies::default();
        // Messages that were sent during one step reach the model together.
        if self.steers && session.is_steered() {
            return Ok(());
        }
        for _ in 0..limit {
            // A paused reply must be the last message.
            if !is_paused {
                let news = if session.totals_of_turn().requests > 0 { self.news(true).await } else { None };
                let urging = urging.take().map(Entry::note);
                let nested =
                    session.news_among(session.nested_instructions(std::mem::take(&mut self.touched)));
                session
                    .record(self.notes().into_iter().chain(nested).chain(news).chain(urging).collect())
                    .await?;
            }
            let Step { stop, calls, is_empty, written } = self.step(model).await?;
            // Only work resets these, or the faults could take turns for ever.
            if !calls.is_empty() {
                (cut_off, empty) = (0, 0);
                unclear = UnclearReplies::default();
            }
            let is_silent = stop == Stop::Finished && is_empty && written == Written::Nothing;
            cut_off += u32::from(stop == Stop::OutputLimit);
            empty += u32::from(is_silent);
            is_paused = stop == Stop::Paused && calls.is_empty();
            self.continues_answer = is_paused || is_silent || stop == Stop::OutputLimit;
            match stop {
                Stop::Refused(reason) => return Err(Halt::refused(&reason)),
                Stop::OutputLimit if cut_off > MOST_CONTINUATIONS => {
                    let message = "The model's output limit cut its reply off four times. Ask for less at a \
                                   time, or raise the model's `max_output`.";
                    return Err(Halt::because(TurnStatus::OutputLimit, message));
                }
                Stop::OutputLimit => {
                    session.emit(Event::Aside(
                        "The reply reached the output limit, so the model is asked to go on.".to_owned(),
                    ));
                    urging = Some(GO_ON.to_owned());
                }
                _ if empty == MOST_EMPTY_REPLIES => {
                    let message = "The model gave an empty reply three times. Reword the prompt, or choose another model.";
                    return Err(Halt::because(TurnStatus::Failed, message));
                }
                _ if is_silent => {
                    session.emit(Event::Aside("The model gave no answer, so it is asked again.".to_owned()));
                    urging = (empty > 1).then(|| SAY_SOMETHING.to_owned());
                }
                _ if let Written::Unclear(why) = &written => {
                    self.answer.clear();
                    urging = Some(unclear.ask_again(session, model, why)?);
                }
                Stop::Finished if calls.is_empty() && session.has_children() => {
                    session.emit(Event::AwaitingAgents);
                    tokio::select! {
                        () = session.a_child_settled() => {}
                        () = session.steered() => {}
                        () = self.cancel.cancelled() => {}
                    }
                }
                Stop::Finished if calls.is_empty() => {
                    if session.is_steered() || !self.misses_goal().await? {
                        return Ok(());
                    }
                }
                _ => self.run_calls(&calls).await?,
            }
            if self.cancel.is_cancelled() {
                return Err(Halt(TurnStatus::Cancelled, None));
            } else if session.top().is_over_call_limit() {
                return Err(Halt::because(
                    TurnStatus::CallLimit,
                    "Stopped at the limit of `--max-tool-calls`.",
                ));
            } else if session.is_steered() && !is_paused {
                return Ok(());
            }
        }
        Err(Halt::because(
            TurnStatus::StepLimit,
            format!("Stopped at the step limit of {limit}. Send a prompt to go on."),
        ))
    }

    /// What has happened since the model's last request.
    fn notes(&self) -> Vec<Entry> {
        let (mut notes, mode) = (self.session.take_notes(), self.session.mode());
        let history = self.session.history.lock();
        if history.context.epoch.is_some() && history.told_mode != mode.name() {
            notes.push(Entry::Note {
                text: prompt::mode_note(mode),
                mode: Some(mode.name().to_owned()),
                topic: None,
            });
        }
        notes
    }

    /// What the user has changed in the model's files, and what its edits broke.
    async fn news(&self, in_mid_turn: bool) -> Option<Entry> {
        let (session, cancel) = (self.session, self.cancel);
        // The check first, since it may change files too.
        let feedback = cancel.run_until_cancelled(session.feedback_note(in_mid_turn)).await.flatten();
        let changes = cancel.run_until_cancelled(session.changes_note(!in_mid_turn)).await.flatten();
        let text = changes
            .into_iter()
            .chain(feedback)
            .reduce(|changes, feedback| format!("{changes}\n{feedback}"))?;
        Some(Entry::note(text))
    }

    /// Neighbouring reads run together, and so do subagents; every other call runs alone, in order.
    pub(super) async fn run_calls(&mut self, calls: &[Call]) -> Result<(), Halt> {
        let outcome = self.run_in_order(calls).await;
        self.save_edits().await;
        outcome
    }

    /// A cancel does not wait for the editor, but the saves are made all the same.
    async fn save_edits(&self) {
        tokio::select! {
            biased;
            () = self.session.save_edits() => {}
            () = self.cancel.cancelled() => {}
        }
    }

    async fn run_in_order(&mut self, calls: &[Call]) -> Result<(), Halt> {
        self.renew_settings().await?;
        let (edited_files, mut calls_done) = (EditedFiles::of(calls, &self.session.workspace), 0);
        let (mut budget, mut stuck) = (self.session.budget(calls.len()), None);
        self.session.state.lock().goal.iter_mut().for_each(|goal| goal.idle_checks = 0);
        for group in calls.chunk_by(tools::run_together) {
            if group.iter().any(|call| tools::may_use_disk(&call.name)) {
                self.save_edits().await;
            }
            calls_done += group.len();
            let edited_again = edited_files.after(calls_done);
            // Paths are resolved only now, since an earlier command may have changed a link.
            let group: Vec<Parsed> =
                group.iter().map(|call| tools::parse(call, &self.session.workspace)).collect();
            for (Parsed { card, tool }, outcome) in
                group.iter().zip(self.run_group(&group, &edited_again, &mut budget).await?)
            {
                let access = tool.as_ref().ok().filter(|_| outcome.status.went_well());
                self.touched.extend(access.map(|(_, access)| access.path().to_owned()));
                self.has_edited |= !outcome.diffs.is_empty();
                if self.repeats.take(card, outcome.status) {
                    stuck = Some(format!(
                        "Paused: the same call failed three times. {}: {}",
                        card.title, outcome.gist
                    ));
                }
            }
            // Before any hook of the project's can run again.
            if group.iter().any(|call| !tools::only_reads(&call.card.tool)) {
                self.renew_settings().await?;
            }
        }
        let go_on = |stuck: String| format!("{}. Send a prompt to go on.", stuck.trim_end_matches('.'));
        stuck.map_or(Ok(()), |stuck| Err(Halt::because(TurnStatus::Paused, go_on(stuck))))
    }

    pub(super) async fn run_group(
        &self,
        group: &[Parsed],
        edited_again: &[PathBuf],
        budget: &mut Budget,
    ) -> Result<Vec<Outcome>, Halt> {
        let (session, mut outcomes) = (self.session, Vec::new());
        group.iter().for_each(|call| session.emit(Event::CallStarted(call.card.clone())));
        let passing: Vec<_> =
            group.iter().map(|call| gate::pass(session, call, edited_again, self.cancel)).collect();
        let mut results = stream::iter(passing).buffered(PARALLEL_READS).zip(stream::iter(group));
        while let Some((mut passed, call)) = results.next().await {
            tracing::debug!(tool = call.card.tool, status = ?passed.result.status, "call ended");
            let mut outcome = tools::outcome(&call.card, &passed.result, passed.diffs);
            outcome.fault = outcome.fault.or(call.tool.is_err().then_some("bad_arguments"));
            outcome.is_cut |= session.fit(&call.card, &mut passed.result, budget);
            let stored = session.record(vec![Entry::Result(passed.result)]).await;
            let card = passed.rewritten.unwrap_or(call.card.clone());
            let plan = tools::plan_of(&card, outcome.status);
            session.emit(Event::CallEnded(card, outcome.clone()));
            plan.into_iter().for_each(|plan| session.emit(plan));
            stored?;
            outcomes.push(outcome);
        }
        // With a full disk, whatever the model tried next could not be taken back either.
        session.records.take_failure().map_or(Ok(outcomes), |why| Err(Halt::because(TurnStatus::Failed, why)))
    }
}
