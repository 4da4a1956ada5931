//! The Chat Completions API, which most local servers, gateways and smaller hosts speak.

mod request;
mod stream;
#[cfg(test)]
mod tests;

pub(crate) use request::body;
pub(crate) use stream::Decoder;

/// The key in a reply's `replay` that holds each call's `extra_content`, Gemini's signature.
const CALL_EXTRAS: &str = "extra_content";
