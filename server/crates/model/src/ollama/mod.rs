//! Ollama's own API. Unlike its `/v1`, it can set the window, and can refuse a prompt rather than trim it.

mod pull;
mod request;
mod stream;

pub use pull::Pulled;
pub(crate) use request::body;
pub(crate) use stream::Decoder;
