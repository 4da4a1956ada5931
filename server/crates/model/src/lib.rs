//! Model providers behind one streaming call. Only this crate knows a provider's JSON.
//!
//! `adapters` has a module for each wire format, and `presets` an entry for each provider that is known by name.

mod adapters;
mod answer;
mod catalog;
mod client;
mod dialect;
mod endpoint;
mod error;
mod facts;
mod framing;
mod http;
mod image;
mod json;
mod listing;
mod message;
mod presets;
mod request;
mod retry;
mod retry_after;
mod stream;
mod think_tags;
mod vendor;

pub use adapters::Api;
pub use adapters::ollama::{Pulled, USUAL_OLLAMA_WINDOW};
pub use catalog::Catalog;
pub use client::Client;
pub use dialect::{Dialect, LearntDialect};
pub use endpoint::Endpoint;
pub use error::{Error, SHORTEST_SECRET};
pub use facts::{Effort, Facts, Price, Thinking};
pub use image::{Image, ImageError};
pub use listing::Listed;
pub use message::{Completion, Message, Progress, Reply, Stop, ToolCall, ToolSpec, Usage};
pub use presets::{PRESETS, Preset};
pub use request::Request;
pub use stream::Stream;
pub use vendor::{PresetKind, Vendor};
