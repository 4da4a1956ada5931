//! Model providers behind one streaming call. Only this crate knows a provider's JSON.

mod anthropic;
mod api;
mod catalog;
mod chat;
mod client;
mod cloud;
mod dialect;
mod discovery;
mod error;
mod facts;
mod framing;
mod gemini;
mod image;
mod json;
mod message;
mod ollama;
mod preset;
mod responses;
mod retry;
mod stream;
mod think_tags;

pub use api::{Api, Endpoint};
pub use catalog::Catalog;
pub use client::Client;
pub use dialect::{Dialect, LearntDialect};
pub use discovery::{Listed, USUAL_OLLAMA_WINDOW};
pub use error::{Error, SHORTEST_SECRET};
pub use facts::{Effort, Facts, Price, Thinking};
pub use image::Image;
pub use message::{Completion, Message, Progress, Reply, Request, Stop, ToolCall, ToolSpec, Usage};
pub use ollama::Pulled;
pub use preset::{PRESETS, Preset, PresetKind, Vendor};
pub use stream::Stream;
