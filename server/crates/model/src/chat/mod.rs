//! The Chat Completions API, as llama.cpp, Ollama, LM Studio, vLLM and OpenRouter speak it.

mod request;
mod stream;

pub(crate) use request::{body, path};
pub(crate) use stream::Stream;
