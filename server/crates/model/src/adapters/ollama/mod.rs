//! Ollama's own API. Unlike its `/v1`, it can set the window, and can refuse a prompt rather than trim it.

mod models;
mod pull;
mod request;
mod stream;

use serde_json::Value;

pub use self::models::USUAL_OLLAMA_WINDOW;
pub use self::pull::Pulled;
pub(crate) use self::pull::pull;
use super::adapter::{Adapter, ModelList, StreamFormat};
use crate::Request;
use crate::answer::Decode;
use crate::http::Http;
use crate::vendor::ServerInfo;

pub(super) struct Ollama;

impl Adapter for Ollama {
    fn path_ending(&self) -> &'static str {
        "/api/chat"
    }

    fn root(&self, path: &str, _server: ServerInfo) -> String {
        format!("{}/api", path.trim_end_matches("/v1").trim_end_matches("/api"))
    }

    fn can_search(&self, _server: ServerInfo) -> bool {
        false
    }

    fn encode(&self, request: &Request<'_>, _server: ServerInfo) -> (String, Value) {
        ("/chat".to_owned(), request::body(request))
    }

    fn stream_format(&self) -> StreamFormat {
        StreamFormat { is_json_lines: true, may_lack_stop_reason: false, may_leave_reasoning_in_text: true }
    }

    fn list_models<'a>(&self, http: &'a Http, _server: ServerInfo, only: Option<&'a str>) -> ModelList<'a> {
        Box::pin(models::list(http, only))
    }

    fn decoder(&self) -> Box<dyn Decode> {
        Box::<stream::Decoder>::default()
    }
}
