//! OpenAI's Responses API. A reply's `replay` is its output items, in order. Nothing is kept on the server.

mod request;
mod stream;

pub(crate) use request::body;
pub(crate) use stream::Decoder;
