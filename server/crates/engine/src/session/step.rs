//! One step of the conversation: streamed to the user and to the draft, mended if it can be, then stored.

use std::collections::HashSet;
use std::mem::discriminant;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_model::{Message, Request, Stop};
use pillion_secrets::mask;
use pillion_store::record::{Call, Entry, Reply};

use super::compaction::Reason;
use super::context::{Epoch, portable_name};
use super::request::{Answered, Failure};
use super::turn::{Halt, Turn};
use super::written_calls::{Written, drop_providers_copy, take_from_text};
use crate::models::Model;
use crate::tools::lenient;
use crate::tools::written::Holdback;
use crate::{Event, random_id};

/// The most of a streamed answer that a crash can lose.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Step {
    pub stop: Stop,
    pub calls: Vec<Call>,
    pub is_empty: bool,
    pub written: Written,
}

impl Turn<'_> {
    pub(super) async fn step(&mut self, model: &mut Model) -> Result<Step, Halt> {
        let mut met = Vec::new();
        let earlier = if self.continues_answer { self.answer.clone() } else { String::new() };
        let (mut answered, mut streamed) = loop {
            self.limit_images(model).await?;
            if met.is_empty()
                && let Err(failure) = self.try_to_compact(model, Reason::NearlyFull).await
            {
                match &failure {
                    Failure::Model(error) if self.fall_back(model, error).await? => continue,
                    _ => return Err(failure.into_halt(model)),
                }
            }
            if self.session.history.lock().context.ends_in_a_plain_reply() {
                self.session.record(vec![Entry::note("Go on.")]).await?;
            }
            let streamed = Mutex::new(Holdback::after(&earlier));
            let failure = match self.stream(model, &streamed).await {
                Ok(answered) => break (answered, streamed.into_inner()),
                Err(failure) => failure,
            };
            // What the user has seen of the answer stays in the conversation.
            let text = streamed.lock().shown().to_owned();
            if !text.is_empty() {
                self.keep(Reply { text: text.clone(), ..Reply::default() }).await?;
            }
            if let Failure::Model(error) = &failure {
                let times = met.iter().filter(|kind| **kind == discriminant(error)).count();
                met.push(discriminant(error));
                if text.is_empty() && self.mend(model, error, times).await? {
                    continue;
                } else if self.fall_back(model, error).await? {
                    met.clear();
                    continue;
                }
            }
            return Err(failure.into_halt(model));
        };
        let written = take_from_text(self.session, &earlier, &mut answered.reply, &answered.stop);
        self.finish_showing(model, &mut streamed, &answered.reply.text, &written);
        self.look_for_trouble(model, &answered);
        let (stop, is_empty) = (answered.stop.clone(), answered.reply.is_empty());
        Ok(Step { stop, is_empty, written, calls: self.take_reply(answered, true).await? })
    }

    /// Tells the user if a local server seems to trim the prompt, which it does without an error.
    fn look_for_trouble(&self, model: &Model, Answered { usage, .. }: &Answered) {
        let session = self.session;
        // No text has as many as six bytes to a token.
        let (read, sent) = (usage.input, session.history.lock().context.bytes() as u64);
        let is_a_window = read >= 2000 || read >= 256 && read.is_power_of_two();
        if model.provider.endpoint.is_local() && is_a_window && sent / 6 > read {
            session.warn_once(format!(
                "{} seems to have been given only a part of the prompt: its server trims what its context window cannot hold. {}",
                model.id,
                model.larger_window()
            ));
        }
    }

    /// Stores a reply with its calls corrected, and returns those. Only a step's reasoning and size belong to
    /// the conversation.
    pub(super) async fn take_reply(&mut self, answered: Answered, is_step: bool) -> Result<Vec<Call>, Halt> {
        let Answered { mut reply, stop, usage, searches, reservation: _until_recorded } = answered;
        let mut is_corrected = false;
        for call in &mut reply.calls {
            is_corrected |= lenient::correct(self.session, call);
        }
        if is_corrected {
            drop_providers_copy(&mut reply);
        }
        // A provider would refuse its own malformed name in every later request.
        let is_well_named = reply.calls.iter().all(|call| portable_name(&call.name) == call.name);
        // Reasoning is bound to the request that it answers, and the next turn's is not retold.
        let can_be_replayed = is_step && is_well_named && !self.may_retell;
        let is_replayed = can_be_replayed && (!reply.is_empty() || stop == Stop::Paused);
        let mut taken = HashSet::new();
        let unique = |call: pillion_model::ToolCall| {
            // Some servers leave ids out or repeat them, and results are paired by id.
            let usable = !call.id.is_empty()
                && !self.session.history.lock().call_ids.contains(&call.id)
                && taken.insert(call.id.clone());
            let id = if usable { call.id } else { format!("call_{}", random_id(12)) };
            Call { id, name: portable_name(&call.name), arguments: call.arguments }
        };
        let calls: Vec<Call> = reply.calls.into_iter().map(unique).collect();
        self.keep(Reply {
            text: reply.text,
            reasoning: reply.reasoning,
            calls: calls.clone(),
            replay: reply.replay.filter(|_| is_replayed),
            usage: Some(usage),
            // A provider counts the input again for each of its own searches.
            context: (is_step && usage.input > 0 && searches.is_empty())
                .then(|| usage.input.saturating_add(usage.output)),
            searches,
        })
        .await?;
        Ok(calls)
    }

    pub(super) async fn keep(&mut self, reply: Reply) -> Result<(), Halt> {
        if !std::mem::take(&mut self.continues_answer) {
            self.answer.clear();
        }
        self.answer += &reply.text;
        let has_usage = reply.usage.is_some();
        self.session.record(vec![Entry::Reply(reply)]).await?;
        if has_usage {
            self.session.show_usage();
        }
        Ok(())
    }

    /// A request that extends the epoch's last.
    pub(super) fn extending<'a>(
        &'a self,
        model: &'a Model,
        epoch: &'a Epoch,
        messages: &'a [Message],
    ) -> Request<'a> {
        let alone = model.request(&epoch.system, messages);
        Request {
            tools: &epoch.tools,
            web_search: model.web_search,
            may_retell: self.may_retell,
            cache_key: Some(&self.session.id),
            ..alone
        }
    }

    pub(super) fn show(&self, text: &str) {
        if !text.is_empty() {
            self.session.emit(Event::Text(text.to_owned()));
        }
    }

    async fn stream(&self, model: &Model, streamed: &Mutex<Holdback>) -> Result<Answered, Failure> {
        let session = self.session;
        let (epoch, messages) = {
            let context = &session.history.lock().context;
            (context.epoch.clone().expect("a turn with a model has an epoch"), context.messages.clone())
        };
        let request = self.extending(model, &epoch, &messages);
        let on_text = |text: String| self.show(streamed.lock().push(&text));
        let keep_draft = async {
            let mut stored = 0;
            loop {
                tokio::time::sleep(DRAFT_INTERVAL).await;
                let new = streamed.lock().shown()[stored..].to_owned();
                stored += new.len();
                if !new.is_empty() {
                    // A failure here shows again, and is reported, when the reply is stored.
                    let _ = session.engine.store.extend_draft(&session.id, mask(&new).into_owned()).await;
                }
            }
        };
        tokio::select! {
            biased;
            answered = self.complete(model, &request, Some(&on_text)) => answered,
            never = keep_draft => never,
        }
    }
}
