//! Sends a request, streams the answer, and retries what is worth retrying.

use std::time::{Duration, Instant};

use reqwest::{Response, Url};
use tokio::time::timeout;

use crate::adapters::ollama;
use crate::dialect::{Quirk, quirks_named_in};
use crate::http::{Http, MOST_BODY_BYTES, root_cause};
use crate::retry::{Echo, FailedTry, Retries, Retry};
use crate::stream::Stream;
use crate::{
    Completion, Dialect, Endpoint, Error, Listed, Preset, PresetKind, Progress, Pulled, Request, Vendor,
};

const MOST_MERGED_BYTES: usize = 64 << 10;
/// A server names one fault at a time, so a request may have to be changed several times.
const MOST_QUIRKS_TRIED: usize = 8;

/// Calls one provider. It keeps its connections, so hold on to it between requests.
#[derive(Clone)]
pub struct Client {
    pub(crate) http: Http,
    endpoint: Endpoint,
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        let mut root =
            Url::parse(endpoint.base_url.trim()).map_err(|error| Error::Setup(error.to_string()))?;
        root.set_path(&endpoint.root(root.path()));
        if endpoint.vendor() == Some(Vendor::Azure) {
            // The console's addresses name a version of the older API.
            root.set_query(None);
        }
        let secrets = endpoint.api_key.iter().chain(endpoint.headers.iter().map(|(_, value)| value));
        let http = Http::new(root, endpoint.all_headers(), secrets.cloned().collect(), endpoint.idle_limit)?;
        Ok(Self { http, endpoint })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Sends a request, and streams the answer to `on_progress`. Drop the future to cancel.
    pub async fn complete(
        &self,
        request: &Request<'_>,
        on_progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Completion, Error> {
        let mut text = Echo::default();
        let mut reasoning = Echo::default();
        let mut retries = Retries::new(self.endpoint.retries);
        let mut guesses = Vec::new();
        loop {
            let dialect = request.dialect.get().with(guesses.iter().copied());
            let started = Instant::now();
            let mut had_output = false;
            let attempt = self.attempt(request, &dialect, |progress| {
                had_output |=
                    matches!(progress, Progress::Text(_) | Progress::Reasoning(_) | Progress::Calling(_));
                let unheard = match progress {
                    Progress::Text(more) => Progress::Text(text.pass(more)),
                    Progress::Reasoning(more) => Progress::Reasoning(reasoning.pass(more)),
                    other => other,
                };
                match unheard {
                    Progress::Text(new) | Progress::Reasoning(new) if new.is_empty() => {}
                    progress => on_progress(progress),
                }
            });
            let error = match attempt.await {
                Ok(completion) => {
                    request.dialect.confirm(&guesses);
                    guesses
                        .iter()
                        .filter_map(|quirk| quirk.drawback())
                        .map(Progress::Adapted)
                        .for_each(on_progress);
                    return Ok(completion);
                }
                Err(error) => self.http.without_secrets(error),
            };
            text.start_again();
            reasoning.start_again();
            if let Some(quirk) =
                self.cure_for(&error, request, &dialect).filter(|_| guesses.len() < MOST_QUIRKS_TRIED)
            {
                tracing::info!(%error, ?quirk, "sending the request in another form");
                guesses.push(quirk);
                continue;
            }
            let is_server_known = self.http.has_answered();
            let failed = FailedTry { took: started.elapsed(), is_server_known, had_output };
            let Some(Retry { wait, next, tries }) = retries.after(&error, failed) else { return Err(error) };
            tracing::warn!(%error, ?wait, "retrying");
            let cause = match error {
                Error::Busy { status: 429, .. } => "HTTP 429, a rate limit".to_owned(),
                Error::Busy { status, .. } => format!("HTTP {status}"),
                Error::Unreachable { cause, .. } | Error::Cut(cause) => cause,
                other => other.to_string(),
            };
            on_progress(Progress::Retrying { cause, wait, next, tries });
            tokio::time::sleep(wait).await;
        }
    }

    /// A quirk that the error names, and that would change the request.
    fn cure_for(&self, error: &Error, request: &Request<'_>, dialect: &Dialect) -> Option<Quirk> {
        let mut quirks = quirks_named_in(error.refusal()?);
        if request.may_retell && matches!(error, Error::Refused { .. }) {
            quirks.push(Quirk::RetoldUpTo(request.messages.len()));
        }
        let body_with = |quirk: Option<Quirk>| self.endpoint.encode(request, &dialect.clone().with(quirk));
        let refused = (!quirks.is_empty()).then(|| body_with(None))?;
        quirks.into_iter().find(|quirk| body_with(Some(*quirk)) != refused)
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        dialect: &Dialect,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Completion, Error> {
        let post = {
            let (path, body) = self.endpoint.encode(request, dialect);
            self.http.post(&path, &body)
        };
        let has_images = request.messages.iter().any(|message| !message.images().is_empty());
        let sent = self.http.unless_silent(self.http.send(post, has_images), &mut on_progress).await;
        let mut response = sent??;
        on_progress(Progress::Begun);
        let mut stream = Stream::new(self.endpoint.api);
        let mut received = 0;
        let mut end = None;
        loop {
            let next = match end.take() {
                Some(end) => Ok(Result::map(end, |()| None)),
                None => self.http.unless_silent(response.chunk(), &mut on_progress).await,
            };
            let mut bytes = match next {
                Ok(Ok(Some(bytes))) => bytes.to_vec(),
                Ok(Ok(None)) => return stream.finish(&mut on_progress),
                // Some servers drop the connection, or keep it, rather than end the body.
                _ if stream.has_ended() => return stream.finish(&mut on_progress),
                Ok(Err(error)) => return Err(Error::Cut(root_cause(&error))),
                Err(silence) => return Err(silence),
            };
            end = add_what_waits(&mut response, &mut bytes).await;
            received += bytes.len();
            if received > MOST_BODY_BYTES {
                return Err(Error::Malformed(format!("it ran past {} MiB", MOST_BODY_BYTES >> 20)));
            }
            stream.feed(&bytes, &mut on_progress)?;
            if stream.is_done() {
                // Reading the body to its end is what lets the connection be used again.
                tokio::spawn(timeout(Duration::from_secs(1), async move { response.chunk().await }));
                return stream.finish(&mut on_progress);
            }
        }
    }

    /// The provider's models for chat. Where details cost a request each, `only` names the one to get them for.
    pub async fn models(&self, only: Option<&str>) -> Result<Vec<Listed>, Error> {
        let mut listed =
            self.endpoint.api.adapter().list_models(&self.http, self.endpoint.server(), only).await?;
        listed.retain(Listed::is_for_chat);
        Ok(listed)
    }

    /// Fails if the provider refuses the key.
    pub async fn check_key(&self) -> Result<(), Error> {
        match self.endpoint.preset {
            Some(Preset { key_check_path: Some(path), .. }) => {
                self.http.json(self.http.get(path)).await.map(drop)
            }
            // A cloud lists no deployments, and its list may need other rights than its models do.
            Some(Preset { kind: PresetKind::Cloud, .. }) => Ok(()),
            _ => self.models(Some("")).await.map(drop),
        }
    }

    /// Has Ollama download a model. Drop the future to cancel: Ollama keeps what it has, and a later pull goes on.
    pub async fn pull(&self, model: &str, on_progress: impl FnMut(Pulled<'_>)) -> Result<(), Error> {
        ollama::pull(&self.http, model, on_progress).await
    }
}

/// Adds the chunks that have arrived already, and waits for none. Returns how the body ended, if it did.
async fn add_what_waits(response: &mut Response, bytes: &mut Vec<u8>) -> Option<reqwest::Result<()>> {
    while bytes.len() < MOST_MERGED_BYTES {
        // The connection's own task hands them over one at a time, so it must get a turn.
        tokio::select! {
            biased;
            chunk = response.chunk() => match chunk {
                Ok(Some(more)) => bytes.extend_from_slice(&more),
                end => return Some(end.map(drop)),
            },
            () = tokio::task::yield_now() => break,
        }
    }
    None
}
