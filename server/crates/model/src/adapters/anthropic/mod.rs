//! Anthropic's Messages API. A reply's `replay` is its content blocks, in order.

mod request;
mod stream;

use serde_json::Value;

use super::adapter::{Adapter, Headers, ModelList, is_microsofts_key, usual_headers};
use crate::answer::Decode;
use crate::http::Http;
use crate::vendor::ServerInfo;
use crate::{PresetKind, Request, Vendor, listing};

const VERSION: &str = "2026-10-21";
/// The only version that imitations of the API know.
const FIRST_VERSION: &str = "2023-06-01";

pub(super) struct Anthropic;

impl Adapter for Anthropic {
    fn path_ending(&self) -> &'static str {
        "/messages"
    }

    fn root(&self, path: &str, _server: ServerInfo) -> String {
        if path.ends_with("/v1") { path.to_owned() } else { format!("{path}/v1") }
    }

    fn headers(&self, key: Option<&str>, server: ServerInfo) -> Headers {
        // Microsoft's servers and imitations differ in where they look for the key, so they get it twice.
        let second_key = key.filter(|key| is_microsofts_key(key, server) || !is_anthropics_own(server));
        let mut headers = Vec::from_iter(second_key.map(|key| ("x-api-key", key.to_owned())));
        headers.extend(usual_headers(key, server));
        // Vertex takes the version in the body.
        if !server.is(Vendor::Vertex) {
            let version = if is_anthropics_own(server) { VERSION } else { FIRST_VERSION };
            headers.push(("anthropic-version", version.to_owned()));
        }
        headers
    }

    fn encode(&self, request: &Request<'_>, server: ServerInfo) -> (String, Value) {
        let mut body = request::body(request, is_anthropics_own(server));
        if let Some(fields) = body.as_object_mut().filter(|_| server.is(Vendor::Vertex)) {
            fields.shift_remove("model");
            fields.insert("anthropic_version".to_owned(), VERSION.into());
            return (format!("/models/{}:streamRawPredict", request.model), body);
        }
        ("/messages".to_owned(), body)
    }

    fn list_models<'a>(&self, http: &'a Http, server: ServerInfo, _only: Option<&'a str>) -> ModelList<'a> {
        Box::pin(listing::usual_list(http, "/models?limit=1000", server.vendor))
    }

    fn decoder(&self) -> Box<dyn Decode> {
        Box::<stream::Decoder>::default()
    }
}

/// Whether the server has Anthropic's own API, and not an imitation of it.
fn is_anthropics_own(server: ServerInfo) -> bool {
    server.is(Vendor::Anthropic) || server.kind == Some(PresetKind::Cloud)
}
