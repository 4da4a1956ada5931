//! Gemini's `generateContent` API. A reply's `replay` is its parts, in order.

mod models;
mod request;
mod stream;

use serde_json::Value;

pub(super) use self::request::NO_SIGNATURE;
use super::adapter::{Adapter, Headers, ModelList, is_microsofts_key, usual_headers};
use crate::answer::Decode;
use crate::http::Http;
use crate::vendor::ServerInfo;
use crate::{Request, Vendor};

pub(super) struct Gemini;

impl Adapter for Gemini {
    fn path_ending(&self) -> &'static str {
        "/models"
    }

    fn root(&self, path: &str, _server: ServerInfo) -> String {
        if path.is_empty() { "/v1beta" } else { path }.to_owned()
    }

    fn headers(&self, key: Option<&str>, server: ServerInfo) -> Headers {
        match key {
            Some(key) if !server.is(Vendor::Vertex) && !is_microsofts_key(key, server) => {
                vec![("x-goog-api-key", key.to_owned())]
            }
            _ => usual_headers(key, server),
        }
    }

    fn encode(&self, request: &Request<'_>, _server: ServerInfo) -> (String, Value) {
        (request::path(request.model), request::body(request))
    }

    fn list_models<'a>(&self, http: &'a Http, _server: ServerInfo, _only: Option<&'a str>) -> ModelList<'a> {
        Box::pin(models::list(http))
    }

    fn decoder(&self) -> Box<dyn Decode> {
        Box::<stream::Decoder>::default()
    }
}
