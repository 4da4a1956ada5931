//! The `fetch` and `web_search` tools.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Effect, Service, ServiceKind};
use pillion_protocol::CallKind;
use pillion_text::one_line;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::Model;
use crate::services::images;
use crate::services::web::{self, Got, WebError};
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const MOST_REDIRECTS: u8 = 8;
const LONGEST_URL: usize = 4096;
const MOST_RESULTS: usize = 10;

/// Get a web page as Markdown.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    url: String,
}

fn access_to(url: &Url, hops: u8, is_private: bool) -> Access {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let words = [host.trim_end_matches('.'), &port.to_string()];
    let is_private = is_private || url.host().is_some_and(|host| web::address::is_private_host(&host));
    let service = Service::new(ServiceKind::Fetch, Effect::Network, &words, url.to_string());
    Access::Service(Service { insists: is_private.then_some("a private address"), hops, ..service })
}

impl BuiltIn for Fetch {
    const NAME: &str = "fetch";
    const KIND: CallKind = CallKind::Fetch;
}

impl Tool for Fetch {
    fn title(&self, _: &Workspace, access: &Access) -> String {
        match access {
            Access::Service(service) if service.hops > 0 => {
                format!("Fetch {}, after a redirect", service.subject)
            }
            Access::Service(service) => format!("Fetch {}", service.subject),
            _ => format!("Fetch {}", self.url),
        }
    }

    fn access(&self, _: &Workspace) -> Access {
        web::parse(&self.url).map_or(Access::Session, |url| access_to(&url, 0, false))
    }

    fn check(&self, _: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        match web::parse(&self.url) {
            _ if self.url.len() > LONGEST_URL => {
                Err(ToolError::Refused(format!("A URL has at most {LONGEST_URL} bytes.")))
            }
            parsed => parsed
                .map(drop)
                .map_err(|why| ToolError::Refused(format!("Cannot fetch {}: {why}.", self.url))),
        }
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let Access::Service(service) = access else { unreachable!("`check` has parsed it") };
            let mut url = web::parse(&service.subject).map_err(ToolError::refused)?;
            let is_private = service.insists.is_some();
            for hops in service.hops..=MOST_REDIRECTS {
                let failed = |why: String| {
                    ToolError::Failed(format!("Cannot fetch {url}: {}.", why.trim_end_matches('.')))
                };
                if context.config().is_offline() && !web::is_loopback(&url) {
                    return Err(failed("PILLION_OFFLINE is set".to_owned()));
                }
                match web::get(&url, is_private).await.map_err(|error| failed(error.to_string()))? {
                    Got::Redirect(next) if next.origin() == url.origin() => url = next,
                    Got::Redirect(_) if hops == MOST_REDIRECTS => break,
                    Got::Redirect(next) => return Ok(Output::Further(access_to(&next, hops + 1, false))),
                    Got::Private => return Ok(Output::Further(access_to(&url, hops, true))),
                    Got::Text(text) if hops > 0 => return Ok(Output::Text(format!("[From {url}]\n{text}"))),
                    Got::Text(text) if text.trim().is_empty() => {
                        return Ok(Output::Text(
                            "[The page has no text. It may need JavaScript.]".to_owned(),
                        ));
                    }
                    Got::Text(text) => return Ok(Output::Text(text)),
                    Got::Image(_) if !context.takes_images() => {
                        return Err(failed("it is an image".to_owned()));
                    }
                    Got::Image(bytes) => {
                        return images::from_bytes(bytes)
                            .await
                            .map(Output::image)
                            .map_err(|error| failed(error.to_string()));
                    }
                }
            }
            Err(ToolError::Failed(format!(
                "Cannot fetch {}: it redirects over {MOST_REDIRECTS} times.",
                self.url
            )))
        })
    }
}

/// Search the web.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebSearch {
    query: String,
}

#[derive(Deserialize)]
struct Results {
    results: Vec<serde_json::Value>,
}

impl BuiltIn for WebSearch {
    const NAME: &str = "web_search";
    const KIND: CallKind = CallKind::Fetch;

    fn is_offered(model: &Model, context: &ToolContext<'_>) -> bool {
        !model.web_search && context.config().web.searxng.is_some()
    }
}

impl Tool for WebSearch {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        format!("Search the web for {}", self.query)
    }

    fn access(&self, _: &Workspace) -> Access {
        Access::Service(Service::new(ServiceKind::Search, Effect::Network, &[], self.query.clone()))
    }

    fn check(&self, context: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        let is_set_up = context.config().web.searxng.is_some();
        is_set_up
            .then_some(())
            .ok_or(ToolError::refused("The user has set up no search: `web.searxng` names none."))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let failed = |why: &str| {
                ToolError::Failed(format!(
                    "The search at `web.searxng` failed: {}.",
                    why.trim_end_matches('.')
                ))
            };
            let base = context.config().web.searxng.clone().unwrap_or_default();
            let base = base.trim().trim_end_matches('/').trim_end_matches("/search");
            let mut url =
                web::parse(&format!("{base}/search")).map_err(|error| failed(&error.to_string()))?;
            url.query_pairs_mut().extend_pairs([("q", &*self.query), ("format", "json")]);
            let no_json = || failed("it gave no JSON. Its settings must list `json` under `search.formats`");
            let Results { results } = match web::get(&url, true).await {
                Ok(Got::Text(text)) => serde_json::from_str(&text).map_err(|_| no_json())?,
                Ok(Got::Redirect(next)) => return Err(failed(&format!("it redirects to {next}"))),
                Err(WebError::Status { status: reqwest::StatusCode::FORBIDDEN, .. }) => return Err(no_json()),
                Err(error) => return Err(failed(&error.to_string())),
                _ => return Err(no_json()),
            };
            let shown = results.iter().take(MOST_RESULTS).map(|result| {
                let field = |name: &str, width| one_line(result[name].as_str().unwrap_or_default(), width);
                format!("{}\n{}\n{}", field("title", 200), field("url", 500), field("content", 500))
            });
            let text = shown.collect::<Vec<_>>().join("\n\n");
            Ok(Output::Text(if text.is_empty() { "Nothing was found.".to_owned() } else { text }))
        })
    }
}
