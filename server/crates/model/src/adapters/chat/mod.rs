//! The Chat Completions API, which most local servers, gateways and smaller hosts speak.

mod quirks;
mod request;
mod stream;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::adapter::{Adapter, StreamFormat};
use crate::answer::Decode;
use crate::dialect::Quirk;
use crate::vendor::ServerInfo;
use crate::{Request, Vendor};

pub(super) struct Chat;

impl Adapter for Chat {
    fn path_ending(&self) -> &'static str {
        "/chat/completions"
    }

    fn root(&self, path: &str, server: ServerInfo) -> String {
        match path {
            "" | "/v1beta" if server.is(Vendor::Gemini) => "/v1beta/openai",
            "" => "/v1",
            path => path,
        }
        .to_owned()
    }

    fn can_search(&self, server: ServerInfo) -> bool {
        server.is(Vendor::OpenRouter) || server.is(Vendor::OpenAi)
    }

    fn encode(&self, request: &Request<'_>, server: ServerInfo) -> (String, Value) {
        ("/chat/completions".to_owned(), request::body(request, server.vendor))
    }

    fn apply_quirk(&self, quirk: Quirk, body: &mut Value) {
        quirks::apply(quirk, body);
    }

    fn stream_format(&self) -> StreamFormat {
        StreamFormat { is_json_lines: false, may_lack_stop_reason: true, may_leave_reasoning_in_text: true }
    }

    fn decoder(&self) -> Box<dyn Decode> {
        Box::<stream::Decoder>::default()
    }
}
