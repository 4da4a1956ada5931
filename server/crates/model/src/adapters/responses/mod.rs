//! OpenAI's Responses API. A reply's `replay` is its output items, in order. Nothing is kept on the server.

mod quirks;
mod request;
mod stream;

use serde_json::Value;

use super::adapter::Adapter;
use crate::Request;
use crate::answer::Decode;
use crate::dialect::Quirk;
use crate::vendor::ServerInfo;

pub(super) struct Responses;

impl Adapter for Responses {
    fn path_ending(&self) -> &'static str {
        "/responses"
    }

    fn encode(&self, request: &Request<'_>, server: ServerInfo) -> (String, Value) {
        ("/responses".to_owned(), request::body(request, server.vendor))
    }

    fn apply_quirk(&self, quirk: Quirk, body: &mut Value) {
        if quirk == Quirk::ToolsInNamespace {
            quirks::put_tools_in_namespace(body);
        }
    }

    fn decoder(&self) -> Box<dyn Decode> {
        Box::<stream::Decoder>::default()
    }
}
