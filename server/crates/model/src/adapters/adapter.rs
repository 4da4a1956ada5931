//! What the client needs to know of one wire format. The defaults are those of OpenAI's APIs.

use std::pin::Pin;

use serde_json::Value;

use crate::answer::Decode;
use crate::dialect::Quirk;
use crate::http::Http;
use crate::vendor::ServerInfo;
use crate::{Error, Listed, PresetKind, Request, Vendor, listing};

pub(crate) type Headers = Vec<(&'static str, String)>;
pub(crate) type ModelList<'a> = Pin<Box<dyn Future<Output = Result<Vec<Listed>, Error>> + Send + 'a>>;

pub(crate) trait Adapter: Sync {
    /// How a full address of this API ends. People paste that as `base_url`, and it is then cut off.
    fn path_ending(&self) -> &'static str;

    /// The path that the API's own paths follow. `path` is that of `base_url`, with no ending and no last `/`.
    fn root(&self, path: &str, _server: ServerInfo) -> String {
        if path.is_empty() { "/v1" } else { path }.to_owned()
    }

    /// The headers that carry the key and the API's version.
    fn headers(&self, key: Option<&str>, server: ServerInfo) -> Headers {
        usual_headers(key, server)
    }

    /// Whether a request can switch on the provider's own web search.
    fn can_search(&self, server: ServerInfo) -> bool {
        server.kind != Some(PresetKind::Server)
    }

    /// A request's path after the root, and its body.
    fn encode(&self, request: &Request<'_>, server: ServerInfo) -> (String, Value);

    /// Changes a body for a quirk that only this API has. It ignores any other quirk.
    fn apply_quirk(&self, _quirk: Quirk, _body: &mut Value) {}

    fn stream_format(&self) -> StreamFormat {
        StreamFormat::default()
    }

    /// A decoder for one answer.
    fn decoder(&self) -> Box<dyn Decode>;

    /// Asks for the provider's models. Where details cost a request each, `only` names the one to get them for.
    fn list_models<'a>(&self, http: &'a Http, server: ServerInfo, _only: Option<&'a str>) -> ModelList<'a> {
        Box::pin(listing::usual_list(http, "/models", server.vendor))
    }
}

/// How an API's answers are framed, and what its servers are known to leave undone.
#[derive(Clone, Copy, Default)]
pub(crate) struct StreamFormat {
    /// Each line is one JSON value, in place of server-sent events.
    pub is_json_lines: bool,
    /// Some servers end with `[DONE]` and give no reason for stopping.
    pub may_lack_stop_reason: bool,
    /// Some servers do not parse the model's reasoning out of its text.
    pub may_leave_reasoning_in_text: bool,
}

/// The key as a bearer token, or in the header in which Microsoft takes it.
pub(super) fn usual_headers(key: Option<&str>, server: ServerInfo) -> Headers {
    match key {
        Some(key) if is_microsofts_key(key, server) => vec![("api-key", key.to_owned())],
        Some(key) => vec![("authorization", format!("Bearer {key}"))],
        None => Vec::new(),
    }
}

/// Microsoft takes a key in a header of its own, but a token from Entra, which is a JWT, as a bearer token.
pub(super) fn is_microsofts_key(key: &str, server: ServerInfo) -> bool {
    (server.is(Vendor::Azure) || server.is(Vendor::Foundry)) && !key.starts_with("eyJ")
}
