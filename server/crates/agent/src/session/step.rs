//! One request to the model: streamed to the user and to the draft, then stored.

use std::collections::HashSet;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_model::{Completion, Progress, Request, Stop};
use pillion_store::record::{Call, Entry, Reply};

use super::turn::{Halt, Turn};
use crate::settings::Model;
use crate::{Event, TurnStatus, random_id};

/// The most of a streamed answer that a crash can lose.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);

impl Turn<'_> {
    pub(super) async fn step(&mut self, model: &Model) -> Result<(Stop, Vec<Call>), Halt> {
        let streamed = Mutex::new(String::new());
        let completion = match self.stream(model, &streamed).await {
            Ok(completion) => completion,
            Err(halt) => {
                // What the user has seen of the answer stays in the conversation.
                let text = streamed.into_inner();
                if !text.is_empty() {
                    self.keep(model, Reply { text, ..Reply::default() }).await?;
                }
                return Err(halt);
            }
        };
        let Completion { reply, stop, .. } = &completion;
        if reply.calls.is_empty() && *stop == Stop::Finished {
            advice(&reply.text)
                .into_iter()
                .for_each(|advice| self.session.emit(Event::Notice(advice.to_owned())));
        }
        Ok((*stop, self.take_reply(model, completion).await?))
    }

    /// Stores a reply, and returns its calls.
    pub(super) async fn take_reply(
        &mut self,
        model: &Model,
        completion: Completion,
    ) -> Result<Vec<Call>, Halt> {
        let Completion { reply, usage, .. } = completion;
        let mut taken = HashSet::new();
        let unique = |call: pillion_model::ToolCall| {
            // Some servers leave ids out or repeat them, and results are paired by id.
            let usable = !call.id.is_empty()
                && !self.session.history.lock().call_ids.contains(&call.id)
                && taken.insert(call.id.clone());
            let id = if usable { call.id } else { format!("call_{}", random_id(12)) };
            Call { id, name: call.name, arguments: call.arguments }
        };
        let calls: Vec<Call> = reply.calls.into_iter().map(unique).collect();
        let (text, reasoning, replay, usage) =
            (reply.text, reply.reasoning, reply.replay, model.priced(usage));
        self.keep(model, Reply { text, reasoning, calls: calls.clone(), replay, usage }).await?;
        Ok(calls)
    }

    pub(super) async fn keep(&mut self, model: &Model, reply: Reply) -> Result<(), Halt> {
        let usage = reply.usage;
        self.answer.clone_from(&reply.text);
        self.totals.add(usage);
        self.session.record(vec![Entry::Reply(reply)]).await?;
        if let Some(usage) = usage {
            let (used, session) =
                (usage.input.saturating_add(usage.output), self.session.history.lock().totals);
            self.session.emit(Event::Usage { used, window: model.context_window, session });
        }
        Ok(())
    }

    async fn stream(&self, model: &Model, streamed: &Mutex<String>) -> Result<Completion, Halt> {
        let session = self.session;
        let (epoch, messages) = {
            let history = session.history.lock();
            (history.epoch.clone().expect("a turn with a model has an epoch"), history.messages.clone())
        };
        let request = Request { system: &epoch.system, tools: &epoch.tools, messages: &messages };
        let on_text = |text: String| {
            streamed.lock().push_str(&text);
            session.emit(Event::Text(text));
        };
        let keep_draft = async {
            let mut stored = 0;
            loop {
                tokio::time::sleep(DRAFT_INTERVAL).await;
                let new = streamed.lock()[stored..].to_owned();
                stored += new.len();
                if !new.is_empty() {
                    // A failure here shows again, and is reported, when the reply is stored.
                    let _ = session.engine.store.extend_draft(&session.id, new).await;
                }
            }
        };
        tokio::select! {
            biased;
            completion = self.complete(model, &request, on_text) => completion,
            never = keep_draft => never,
        }
    }

    /// One request, which a cancel stops. The user is shown its reasoning and its retries.
    pub(super) async fn complete(
        &self,
        model: &Model,
        request: &Request<'_>,
        on_text: impl Fn(String) + Send + Sync,
    ) -> Result<Completion, Halt> {
        let session = self.session;
        let mut on_progress = |progress| match progress {
            Progress::Text(text) => on_text(text),
            Progress::Reasoning(text) => session.emit(Event::Reasoning(text)),
            Progress::Retrying { cause, wait } => session.emit(Event::Notice(format!(
                "{} did not answer ({cause}). Trying again in {:.1} s.",
                model.id,
                wait.as_secs_f64()
            ))),
        };
        let completion = async {
            session.engine.client(&model.endpoint)?.complete(&model.name, request, &mut on_progress).await
        };
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Halt(TurnStatus::Cancelled, None)),
            completion = completion => completion.map_err(|error| {
                let status = if error.is_temporary() { TurnStatus::Unavailable } else { TurnStatus::Failed };
                Halt::because(status, error)
            }),
        }
    }
}

/// Names the two ways that a badly set up local server fails without an error.
fn advice(answer: &str) -> Option<&'static str> {
    if answer.trim().is_empty() {
        Some("The model ended its turn without an answer.")
    } else if answer.trim_start().starts_with("<tool_call>") {
        Some(
            "The model wrote a tool call as text, so its server is not parsing calls. For llama.cpp, pass --jinja.",
        )
    } else {
        None
    }
}
