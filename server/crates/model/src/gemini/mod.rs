//! Gemini's `generateContent` API. A reply's `replay` is its parts, in order.

mod request;
mod stream;

pub(crate) use request::{body, path};
pub(crate) use stream::Decoder;

/// Stands for the signature of a call that another model made.
pub(crate) const NO_SIGNATURE: &str = "skip_thought_signature_validator";
