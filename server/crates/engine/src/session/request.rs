//! One request of a turn: within the cap, stopped by a cancel, shown as it goes, and always accounted for.

use pillion_model::{Client, Error, Progress, Reply, Request, Stop};
use pillion_store::record::Usage;
use pillion_text::one_line;

use super::Reservation;
use super::context::bytes_of;
use super::turn::{Halt, Turn};
use crate::models::Model;
use crate::{CallKind, CallStatus, Card, Event, KeySource, Outcome, TurnStatus, random_id};

/// For a guess at cost, which should err on neither side.
const USUAL_BYTES_PER_TOKEN: usize = 4;

type OnText<'a> = Option<&'a (dyn Fn(String) + Send + Sync)>;

pub(super) struct Answered {
    pub reply: Reply,
    pub stop: Stop,
    /// Not yet recorded.
    pub usage: Usage,
    pub searches: Vec<String>,
    /// To be kept until the usage is recorded.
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
    bytes: usize,
    /// Of one that failed.
    usage: Option<pillion_model::Usage>,
}

impl Turn<'_> {
    /// Without `on_text`, the user sees none of the reply, its reasoning included.
    pub(super) async fn complete(
        &self,
        model: &Model,
        request: &Request<'_>,
        on_text: OnText<'_>,
    ) -> Result<Answered, Failure> {
        let client = self.client(model).await?;
        let mut outcome = self.send(model, &client, request, on_text).await;
        // The same key is never sent twice, but a command may print a fresh one, and a sign-in can be renewed.
        if let Err(Failure::Model(Error::Key { status, .. })) = outcome
            && self.session.engine.models.forget_key(&model.key_source, &client, status)
            && let fresh = self.client(model).await?
            && [&client, &model.client].iter().all(|refused| refused.endpoint() != fresh.endpoint())
        {
            outcome = self.send(model, &fresh, request, on_text).await;
        }
        self.session.state.lock().choice.key_was_refused = match (&outcome, &model.key_source) {
            (_, KeySource::Command(_)) => false,
            (Err(Failure::Model(Error::Key { status, .. })), KeySource::SignIn) => *status == 401,
            (outcome, _) => matches!(outcome, Err(Failure::Model(Error::Key { .. }))),
        };
        outcome
    }

    /// How many tokens the request has, and how many of those the provider is likely to have cached.
    fn input_tokens(&self, request: &Request<'_>) -> (u64, u64) {
        match (request.cache_key, &self.session.history.lock().context) {
            (Some(_), context) => (context.used(), context.reported()),
            _ => (((request.system.len() + bytes_of(request.messages)) / USUAL_BYTES_PER_TOKEN) as u64, 0),
        }
    }

    /// With the key that the provider's command printed last, or with the sign-in's current token.
    async fn client(&self, model: &Model) -> Result<Client, Halt> {
        if !matches!(model.key_source, KeySource::Command(_) | KeySource::SignIn) {
            return Ok(model.client.clone());
        }
        match self.cancel.run_until_cancelled(self.session.engine.models.client(&model.provider)).await {
            Some(Ok(current)) => Ok(current),
            Some(Err(unusable)) if model.key_source == KeySource::SignIn => {
                self.session.state.lock().choice.key_was_refused = unusable.needs_login();
                let status =
                    if unusable.needs_login() { TurnStatus::Failed } else { TurnStatus::Unavailable };
                Err(Halt::because(status, unusable.to_string()))
            }
            Some(Err(_)) => Ok(model.client.clone()),
            None => Err(Halt(TurnStatus::Cancelled, None)),
        }
    }

    async fn send(
        &self,
        model: &Model,
        client: &Client,
        request: &Request<'_>,
        on_text: OnText<'_>,
    ) -> Result<Answered, Failure> {
        let session = self.session;
        let (input, cached) = self.input_tokens(request);
        let room = model.output_room(input);
        let request = &Request { max_output: request.max_output.map(|most| most.min(room)), ..*request };
        let reservation = self.reserve_cost(model, model.most_cost(input, request.max_output)).await?;
        let (mut tries, mut searches, mut is_in_text) = (Vec::<Try>::new(), Vec::new(), false);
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
                (Progress::Reasoning(text), Some(_)) => session.emit(Event::Reasoning(text)),
                (Progress::Text(_) | Progress::Reasoning(_), None) => {}
                (Progress::Searched(query), _) => {
                    search_events(&query).into_iter().for_each(|event| session.emit(event));
                    searches.push(query);
                }
                (Progress::Adapted(drawback), _) => session.warn_once(format!("{} {drawback}.", model.id)),
                (Progress::Waiting(silence), _) => {
                    session.emit(Event::Aside(format!(
                        "{} has sent nothing for {} s.",
                        model.id,
                        silence.as_secs()
                    )));
                }
                (Progress::Retrying { cause, wait, next, tries }, _) => {
                    let (id, seconds) = (&model.id, wait.as_secs_f64());
                    let said = format!(
                        "{id} did not answer ({cause}). Trying again in {seconds:.1} s, try {next} of {tries}."
                    );
                    session.emit(Event::Retrying { cause, wait, next, tries });
                    // The answer goes on where it stands, so nothing may come between.
                    session.emit(if is_in_text { Event::Aside(said) } else { Event::Notice(said) });
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Halt(TurnStatus::Cancelled, None).into()),
            completion = client.complete(request, &mut on_progress) => completion.map_err(Failure::Model),
        };
        let guess = |output: usize| {
            let output = output.div_ceil(USUAL_BYTES_PER_TOKEN) as u64;
            model.estimated(pillion_model::Usage { input, cached, output, ..Default::default() })
        };
        let last = if outcome.is_ok() { tries.pop() } else { None };
        // A try that failed before its first word is usually not charged for. A cancelled one is.
        let was_cancelled = self.cancel.is_cancelled();
        for Try { bytes, usage } in tries {
            if usage.is_some() || bytes > 0 || was_cancelled {
                let usage = usage.map_or_else(|| guess(bytes), |usage| model.priced(usage));
                session.spend(usage).await.map_err(Halt::from)?;
            }
        }
        let pillion_model::Completion { reply, stop, usage } = outcome?;
        let calls = reply.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
        let bytes = last.map_or(0, |last| last.bytes).max(calls);
        let usage = usage.map_or_else(|| guess(bytes), |usage| model.priced(usage));
        reservation.note_cost(usage.cost_usd);
        Ok(Answered { reply, stop, usage, searches, reservation })
    }
}

/// The provider's own search, shown like a call.
pub(super) fn search_events(query: &str) -> [Event; 2] {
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
