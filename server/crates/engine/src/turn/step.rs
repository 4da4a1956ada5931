//! One step of the conversation: streamed to the user and to the draft, mended if it can be, then stored.

use std::collections::HashSet;
use std::mem::discriminant;
use std::time::Duration;

use futures_util::future::OptionFuture;
use parking_lot::Mutex;
use pillion_model::Stop;
use pillion_protocol::Event;
use pillion_store::record::{Call, Entry, Reply};

use super::answer::AnswerText;
use super::compaction::{self, Reason};
use super::request::{self, Answered, Failure};
use super::state::{Halt, Turn, TurnModel};
use super::written_calls::{Written, drop_providers_copy, take_from_text};
use super::{clearing, epoch, failed_requests, trust};
use crate::random_id;
use crate::services::models::Model;
use crate::thread::context::portable_name;
use crate::tools::lenient;
use crate::written_calls::Holdback;

/// The most of a streamed answer that a crash can lose.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Step {
    pub stop: Stop,
    pub calls: Vec<Call>,
    pub is_empty: bool,
    pub written: Written,
    /// The settings for the calls, if there are any. They are read while the reply is stored.
    pub settings: Option<trust::Reading>,
}

pub(super) async fn run(
    turn: &Turn<'_>,
    model: &mut TurnModel,
    answer: &mut AnswerText,
) -> Result<Step, Halt> {
    let log = &turn.thread.log;
    let mut errors_met = Vec::new();
    let earlier = if answer.continues { answer.text.clone() } else { String::new() };
    let (mut answered, mut streamed) = loop {
        epoch::limit_images(turn, model).await?;
        clearing::clear_old_results(turn, model).await?;
        if errors_met.is_empty()
            && let Err(failure) = compaction::try_to_compact(turn, model, Reason::NearlyFull).await
        {
            match &failure {
                Failure::Model(error) if failed_requests::fall_back(turn, model, error).await? => continue,
                _ => return Err(failure.into_halt(model)),
            }
        }
        if log.conversation().context.ends_in_a_plain_reply() {
            log.record(vec![Entry::note("Go on.")]).await?;
        }
        let streamed = Mutex::new(Holdback::after(&earlier));
        let failure = match stream(turn, model, &streamed).await {
            Ok(answered) => break (answered, streamed.into_inner()),
            Err(failure) => failure,
        };
        // What the user has seen of the answer stays in the conversation.
        let text = streamed.lock().shown().to_owned();
        if !text.is_empty() {
            answer.record(turn, Reply { text: text.clone(), ..Reply::default() }).await?;
        }
        if let Failure::Model(error) = &failure {
            let times = errors_met.iter().filter(|kind| **kind == discriminant(error)).count();
            errors_met.push(discriminant(error));
            if text.is_empty() && failed_requests::mend(turn, model, error, times).await? {
                continue;
            } else if failed_requests::fall_back(turn, model, error).await? {
                errors_met.clear();
                continue;
            }
        }
        return Err(failure.into_halt(model));
    };
    let written = take_from_text(turn, &earlier, &mut answered.reply, &answered.stop);
    finish_showing(turn, model, &mut streamed, &answered.reply.text, &written);
    warn_of_trimming(turn, model, &answered);
    let stop = answered.stop.clone();
    let is_empty = answered.reply.is_empty();
    let reading = OptionFuture::from((!answered.reply.calls.is_empty()).then(|| trust::read_settings(turn)));
    let (calls, settings) = tokio::join!(record_reply(turn, model, answer, answered, true), reading);
    Ok(Step { stop, is_empty, written, calls: calls?, settings })
}

/// Tells the user if a local server seems to trim the prompt, which it does without an error.
fn warn_of_trimming(turn: &Turn<'_>, model: &Model, Answered { usage, .. }: &Answered) {
    let read = usage.input;
    let sent = turn.thread.log.conversation().context.bytes() as u64;
    let is_a_window = read >= 2000 || read >= 256 && read.is_power_of_two();
    // No text has as many as six bytes to a token.
    if model.provider.endpoint.is_local() && is_a_window && sent / 6 > read {
        turn.thread.events.warn_once(format!(
                "{} seems to have been given only a part of the prompt: its server trims what its context window cannot hold. {}",
                model.id,
                model.larger_window()
            ));
    }
}

/// Stores a reply with its calls corrected, and returns those. Only a step's reasoning and size belong to
/// the conversation.
pub(super) async fn record_reply(
    turn: &Turn<'_>,
    model: &TurnModel,
    answer: &mut AnswerText,
    answered: Answered,
    is_step: bool,
) -> Result<Vec<Call>, Halt> {
    let Answered { mut reply, stop, usage, searches, reservation: _until_recorded } = answered;
    let mut is_corrected = false;
    for call in &mut reply.calls {
        is_corrected |= lenient::correct(&turn.tool_context(), call);
    }
    if is_corrected {
        drop_providers_copy(&mut reply);
    }
    // A provider would refuse its own malformed name in every later request.
    let is_well_named = reply.calls.iter().all(|call| portable_name(&call.name) == call.name);
    // Reasoning is bound to the request that it answers, and the next turn's is not retold.
    let can_be_replayed = is_step && is_well_named && !model.may_retell;
    let is_replayed = can_be_replayed && (!reply.is_empty() || stop == Stop::Paused);
    let mut taken = HashSet::new();
    let unique = |call: pillion_model::ToolCall| {
        // Some servers leave ids out or repeat them, and results are paired by id.
        let usable = !call.id.is_empty()
            && !turn.thread.log.conversation().call_ids.contains(&call.id)
            && taken.insert(call.id.clone());
        let id = if usable { call.id } else { format!("call_{}", random_id(12)) };
        Call { id, name: portable_name(&call.name), arguments: call.arguments }
    };
    let calls: Vec<Call> = reply.calls.into_iter().map(unique).collect();
    answer
        .record(
            turn,
            Reply {
                text: reply.text,
                reasoning: reply.reasoning,
                calls: calls.clone(),
                replay: reply.replay.filter(|_| is_replayed),
                usage: Some(usage),
                // A provider counts the input again for each of its own searches.
                context: (is_step && usage.input > 0 && searches.is_empty())
                    .then(|| usage.input.saturating_add(usage.output)),
                searches,
            },
        )
        .await?;
    Ok(calls)
}

fn show(turn: &Turn<'_>, text: &str) {
    if !text.is_empty() {
        turn.thread.events.emit(Event::Text(text.to_owned()));
    }
}

/// Shows what was held back of a reply and is still in its `text`.
fn finish_showing(turn: &Turn<'_>, model: &Model, streamed: &mut Holdback, text: &str, written: &Written) {
    show(turn, &streamed.finish(text, matches!(written, Written::Taken | Written::Dropped)));
    match written {
        Written::Taken => turn.thread.events.warn_once(format!(
            "The model wrote a tool call as text, so its server is not parsing calls. Pillion reads them \
                 where it can. {}",
            model.with_tools()
        )),
        // The next reply's text follows with no card in between.
        Written::Unclear(_) if !text.ends_with('\n') => show(turn, "\n"),
        _ => {}
    }
}

async fn stream(turn: &Turn<'_>, model: &TurnModel, streamed: &Mutex<Holdback>) -> Result<Answered, Failure> {
    let thread = turn.thread;
    let epoch = thread.log.epoch().expect("a turn with a model has an epoch");
    let messages = thread.log.conversation().context.messages.clone();
    let request = request::extending(turn, model, &epoch, &messages);
    let on_text = |text: String| show(turn, streamed.lock().push(&text));
    let keep_draft = async {
        let mut stored = 0;
        loop {
            tokio::time::sleep(DRAFT_INTERVAL).await;
            let new = streamed.lock().shown()[stored..].to_owned();
            stored += new.len();
            if !new.is_empty() {
                // A failure here shows again, and is reported, when the reply is stored.
                let _ = thread.log.extend_draft(&new).await;
            }
        }
    };
    tokio::select! {
        biased;
        answered = request::complete(turn, model, &request, Some(&on_text)) => answered,
        never = keep_draft => never,
    }
}
