//! Anthropic's Messages API. A reply's `replay` is its content blocks, in order.

mod request;
mod stream;

pub(crate) use request::body;
pub(crate) use stream::Decoder;
