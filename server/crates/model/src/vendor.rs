//! Whose server an endpoint is, as far as that changes a request.

/// The vendors that some code treats specially. A preset that needs no such code has `Other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Anthropic,
    OpenAi,
    Gemini,
    OpenRouter,
    Vercel,
    DeepSeek,
    Ollama,
    LlamaCpp,
    LmStudio,
    Vllm,
    ChatGpt,
    Azure,
    Foundry,
    Bedrock,
    Vertex,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PresetKind {
    /// The provider runs on the user's own machine.
    Server,
    /// The provider has one address for everybody, and takes a key.
    Host,
    /// Each customer has an address of their own.
    Cloud,
    /// The user signs in, and their plan pays.
    Plan,
}

/// What an adapter is told of the server that it speaks to. Both are `None` for a provider without a preset.
#[derive(Clone, Copy)]
pub(crate) struct ServerInfo {
    pub vendor: Option<Vendor>,
    pub kind: Option<PresetKind>,
}

impl ServerInfo {
    pub fn is(self, vendor: Vendor) -> bool {
        self.vendor == Some(vendor)
    }
}
