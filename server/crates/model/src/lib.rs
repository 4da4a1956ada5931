//! Model providers behind one streaming call. Only this crate knows a provider's JSON.

mod chat;
mod client;
mod error;
mod message;
mod sse;

pub use client::{Client, Endpoint};
pub use error::Error;
pub use message::{Completion, Message, Progress, Reply, Request, Stop, ToolCall, ToolSpec, Usage};
