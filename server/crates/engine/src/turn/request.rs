//! One request of a turn: within the cap, stopped by a cancel, shown as it goes, and always accounted for.

use pillion_model::{Client, Error, Message, Progress, Reply, Request, Stop};
use pillion_protocol::{CallKind, CallStatus, Card, Event, Outcome, TurnStatus};
use pillion_store::record::Usage;
use pillion_text::one_line;

use super::spending;
use super::state::{Halt, Turn, TurnModel};
use crate::random_id;
use crate::services::models::{KeySource, Model};
use crate::shared::budget::Reservation;
use crate::thread::context::{Epoch, bytes_of};

/// The average size of a token, for guessing the cost of a request that the provider has not counted.
const USUAL_BYTES_PER_TOKEN: usize = 4;

type OnText<'a> = Option<&'a (dyn Fn(String) + Send + Sync)>;

pub(super) struct Answered {
    pub reply: Reply,
    pub stop: Stop,
    /// What the request used. It is not recorded yet.
    pub usage: Usage,
    pub searches: Vec<String>,
    /// The request's hold on the budget, to be kept until the usage is recorded.
    pub reservation: Reservation,
}

pub(super) enum Failure {
    Halt(Halt),
    Model(Error),
}

impl From<Halt> for Failure {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl Failure {
    pub fn into_halt(self, model: &Model) -> Halt {
        match self {
            Self::Halt(halt) => halt,
            Self::Model(error) => {
                let status = if error.is_temporary() { TurnStatus::Unavailable } else { TurnStatus::Failed };
                Halt::because(status, model.explain(&error))
            }
        }
    }
}

/// A try that the provider took.
#[derive(Default)]
struct Try {
    /// How much of the reply came.
    bytes: usize,
    /// What the provider has counted for a try that failed.
    usage: Option<pillion_model::Usage>,
}

/// A request that extends the last one of the epoch.
pub(super) fn extending<'a>(
    turn: &'a Turn<'_>,
    model: &'a TurnModel,
    epoch: &'a Epoch,
    messages: &'a [Message],
) -> Request<'a> {
    Request {
        tools: &epoch.tools,
        // The provider runs its own search, so no such call passes the gate.
        web_search: model.web_search && turn.thread.has_tool(&turn.config, "web_search"),
        may_retell: model.may_retell,
        cache_key: Some(&turn.thread.id),
        ..model.request(&epoch.system, messages)
    }
}

/// Sends a request. Without `on_text`, the user sees none of the reply, not even its reasoning.
pub(super) async fn complete(
    turn: &Turn<'_>,
    model: &Model,
    request: &Request<'_>,
    on_text: OnText<'_>,
) -> Result<Answered, Failure> {
    let client = current_client(turn, model).await?;
    let mut outcome = send(turn, model, &client, request, on_text).await;
    // The same key is never sent twice, but a command may print a fresh one, and a sign-in can be renewed.
    if let Err(Failure::Model(Error::Key { status, .. })) = outcome
        && turn.thread.shared.services.models.forget_key(&model.key_source, &client, status)
        && let fresh = current_client(turn, model).await?
        && [&client, &model.client].iter().all(|refused| refused.endpoint() != fresh.endpoint())
    {
        outcome = send(turn, model, &fresh, request, on_text).await;
    }
    let key_was_refused = match (&outcome, &model.key_source) {
        (_, KeySource::Command(_)) => false,
        (Err(Failure::Model(Error::Key { status, .. })), KeySource::SignIn) => *status == 401,
        (outcome, _) => matches!(outcome, Err(Failure::Model(Error::Key { .. }))),
    };
    turn.thread.model.set_key_was_refused(key_was_refused);
    outcome
}

/// How many tokens the request has, and how many of those the provider is likely to have cached.
fn input_tokens(turn: &Turn<'_>, request: &Request<'_>) -> (u64, u64) {
    match (request.cache_key, &turn.thread.log.conversation().context) {
        (Some(_), context) => (context.used(), context.reported()),
        _ => (((request.system.len() + bytes_of(request.messages)) / USUAL_BYTES_PER_TOKEN) as u64, 0),
    }
}

/// A client with the key that the provider's command printed last, or with the sign-in's current token.
async fn current_client(turn: &Turn<'_>, model: &Model) -> Result<Client, Halt> {
    if !matches!(model.key_source, KeySource::Command(_) | KeySource::SignIn) {
        return Ok(model.client.clone());
    }
    match turn.cancel.run_until_cancelled(turn.thread.shared.services.models.client(&model.provider)).await {
        Some(Ok(current)) => Ok(current),
        Some(Err(unusable)) if model.key_source == KeySource::SignIn => {
            turn.thread.model.set_key_was_refused(unusable.needs_login());
            let status = if unusable.needs_login() { TurnStatus::Failed } else { TurnStatus::Unavailable };
            Err(Halt::because(status, unusable))
        }
        Some(Err(_)) => Ok(model.client.clone()),
        None => Err(Halt::CANCELLED),
    }
}

async fn send(
    turn: &Turn<'_>,
    model: &Model,
    client: &Client,
    request: &Request<'_>,
    on_text: OnText<'_>,
) -> Result<Answered, Failure> {
    let events = &turn.thread.events;
    let (input, cached) = input_tokens(turn, request);
    let room = model.output_room(input);
    let request = &Request { max_output: request.max_output.map(|most| most.min(room)), ..*request };
    let reservation = spending::reserve(turn, model, model.most_cost(input, request.max_output)).await?;
    tracing::debug!(model = model.id, input, cached, "request sent");
    let mut tries = Vec::<Try>::new();
    let mut searches = Vec::new();
    let mut is_in_text = false;
    let mut on_progress = |progress| {
        match (&progress, tries.last_mut()) {
            (Progress::Text(text) | Progress::Reasoning(text), Some(last)) => last.bytes += text.len(),
            (Progress::Calling(bytes), Some(last)) => last.bytes += bytes,
            (Progress::Lost(usage), Some(last)) => last.usage = Some(*usage),
            _ => {}
        }
        match (progress, on_text) {
            (Progress::Begun, _) => tries.push(Try::default()),
            (Progress::Calling(_) | Progress::Lost(_), _) => {}
            (Progress::Text(text), Some(on_text)) => {
                is_in_text = true;
                on_text(text);
            }
            (Progress::Reasoning(text), Some(_)) => events.emit(Event::Reasoning(text)),
            (Progress::Text(_) | Progress::Reasoning(_), None) => {}
            (Progress::Searched(query), _) => {
                search_events(&query).into_iter().for_each(|event| events.emit(event));
                searches.push(query);
            }
            (Progress::Adapted(drawback), _) => events.warn_once(format!("{} {drawback}.", model.id)),
            (Progress::Waiting(silence), _) => {
                events.emit(Event::Aside(format!(
                    "{} has sent nothing for {} s.",
                    model.id,
                    silence.as_secs()
                )));
            }
            (Progress::Retrying { cause, wait, next, tries }, _) => {
                let id = &model.id;
                let seconds = wait.as_secs_f64();
                tracing::debug!(cause, seconds, "request will be tried again");
                let said = format!(
                    "{id} did not answer ({cause}). Trying again in {seconds:.1} s, try {next} of {tries}."
                );
                events.emit(Event::Retrying { cause, wait, next, tries });
                // The answer goes on where it stands, so nothing may come between.
                events.emit(if is_in_text { Event::Aside(said) } else { Event::Notice(said) });
            }
        }
    };
    let outcome = tokio::select! {
        biased;
        () = turn.cancel.cancelled() => Err(Halt::CANCELLED.into()),
        completion = client.complete(request, &mut on_progress) => completion.map_err(Failure::Model),
    };
    let guess = |output: usize| {
        let output = output.div_ceil(USUAL_BYTES_PER_TOKEN) as u64;
        model.estimated(pillion_model::Usage { input, cached, output, ..Default::default() })
    };
    let last = if outcome.is_ok() { tries.pop() } else { None };
    // A try that failed before its first word is usually not charged for. A cancelled one is.
    let was_cancelled = turn.cancel.is_cancelled();
    for Try { bytes, usage } in tries {
        if usage.is_some() || bytes > 0 || was_cancelled {
            let usage = usage.map_or_else(|| guess(bytes), |usage| model.priced(usage));
            turn.thread.log.record_spending(usage).await.map_err(Halt::from)?;
        }
    }
    let pillion_model::Completion { reply, stop, usage } = outcome?;
    let calls = reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
    let bytes = last.map_or(0, |last| last.bytes).max(calls);
    let usage = usage.map_or_else(|| guess(bytes), |usage| model.priced(usage));
    tracing::debug!(?stop, calls = reply.calls.len(), output = usage.output, "reply received");
    reservation.note_cost(usage.cost_usd);
    Ok(Answered { reply, stop, usage, searches, reservation })
}

/// The provider's own search, shown like a call.
pub(crate) fn search_events(query: &str) -> [Event; 2] {
    let card = Card {
        id: format!("search_{}", random_id(12)),
        tool: "web_search".to_owned(),
        title: one_line(&format!("Search the web for {query}"), 400),
        kind: CallKind::Fetch,
        paths: Vec::new(),
        input: serde_json::json!({ "query": query }),
        is_users: false,
        agent: None,
    };
    let text = "The provider ran this search.".to_owned();
    let outcome = Outcome::plain(CallStatus::Done, text, String::new());
    [Event::CallStarted(card.clone()), Event::CallEnded(card, outcome)]
}
