//! The providers that Pillion knows by name.

use crate::Api;
use crate::dialect::{Field, Quirk};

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
    Mistral,
    XAi,
    Groq,
    Moonshot,
    Azure,
    Foundry,
    Bedrock,
    Vertex,
}

impl Vendor {
    pub fn preset(self) -> &'static Preset {
        PRESETS.iter().find(|preset| preset.vendor == self).expect("every vendor has a preset")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PresetKind {
    /// It runs on the user's own machine.
    Server,
    /// It has one address for everybody, and takes a key.
    Host,
    /// Each customer has an address of their own.
    Cloud,
    /// The user signs in, and their plan pays.
    Plan,
}

#[derive(Debug)]
pub struct Preset {
    pub vendor: Vendor,
    pub kind: PresetKind,
    /// The `PROVIDER` of a model's id.
    pub name: &'static str,
    pub title: &'static str,
    pub api: Api,
    /// Empty for a cloud.
    pub base_url: &'static str,
    /// For a cloud, what its address looks like.
    pub address_hint: &'static str,
    /// The variable in which the vendor's own tools look for another address.
    pub url_variable: Option<&'static str>,
    pub key_variables: &'static [&'static str],
    /// The command that prints a key, where the settings name no other source.
    pub key_command: Option<&'static str>,
    /// Where a key is made.
    pub key_page: &'static str,
    /// Ending in `*`, it is the newest in the provider's list that starts so.
    pub default_model: &'static str,
    /// People use its name and its variables for other things too. So a table of that name with an address is the
    /// user's own provider, and a key in the environment does not put it before a local server that is running.
    pub gives_way: bool,
    /// How its API is known to differ from the usual one.
    pub(crate) quirks: &'static [Quirk],
}

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    /// The hosted provider at this host.
    pub fn at(host: &str) -> Option<&'static Self> {
        PRESETS
            .iter()
            .find(|preset| preset.kind == PresetKind::Host && preset.base_url.split('/').nth(2) == Some(host))
    }

    pub fn is_local(&self) -> bool {
        self.kind == PresetKind::Server
    }

    pub fn signs_in(&self) -> bool {
        self.kind == PresetKind::Plan
    }
}

const fn local(vendor: Vendor, name: &'static str, title: &'static str, base_url: &'static str) -> Preset {
    Preset { kind: PresetKind::Server, ..host(vendor, name, title, base_url) }
}

const fn host(vendor: Vendor, name: &'static str, title: &'static str, base_url: &'static str) -> Preset {
    Preset {
        vendor,
        kind: PresetKind::Host,
        name,
        title,
        api: Api::Chat,
        base_url,
        address_hint: "",
        url_variable: None,
        key_variables: &[],
        key_command: None,
        key_page: "",
        default_model: "*",
        gives_way: false,
        quirks: &[],
    }
}

const fn cloud(
    vendor: Vendor,
    name: &'static str,
    title: &'static str,
    address_hint: &'static str,
) -> Preset {
    Preset { kind: PresetKind::Cloud, address_hint, gives_way: true, ..host(vendor, name, title, "") }
}

/// In the order in which a default is looked for.
pub static PRESETS: [Preset; 19] = [
    Preset {
        api: Api::Anthropic,
        url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variables: &["ANTHROPIC_API_KEY"],
        key_page: "https://platform.claude.com/settings/keys",
        default_model: "claude-sonnet-5-6",
        ..host(Vendor::Anthropic, "anthropic", "Anthropic", "https://api.anthropic.com")
    },
    Preset {
        api: Api::Responses,
        url_variable: Some("OPENAI_BASE_URL"),
        key_variables: &["OPENAI_API_KEY"],
        key_page: "https://platform.openai.com/api-keys",
        default_model: "gpt-6.2-sol",
        quirks: &[Quirk::MaxCompletionTokens],
        ..host(Vendor::OpenAi, "openai", "OpenAI", "https://api.openai.com/v1")
    },
    Preset {
        api: Api::Gemini,
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        key_page: "https://aistudio.google.com/apikey",
        default_model: "gemini-4-neon",
        ..host(Vendor::Gemini, "gemini", "Google Gemini", "https://generativelanguage.googleapis.com/v1beta")
    },
    Preset {
        key_variables: &["OPENROUTER_API_KEY"],
        key_page: "https://openrouter.ai/keys",
        default_model: "anthropic/claude-sonnet*",
        ..host(Vendor::OpenRouter, "openrouter", "OpenRouter", "https://openrouter.ai/api/v1")
    },
    Preset {
        key_variables: &["AI_GATEWAY_API_KEY"],
        key_page: "https://vercel.com/ai-gateway",
        default_model: "anthropic/claude-sonnet*",
        ..host(Vendor::Vercel, "vercel", "Vercel AI Gateway", "https://ai-gateway.vercel.sh/v1")
    },
    Preset {
        key_variables: &["DEEPSEEK_API_KEY"],
        key_page: "https://platform.deepseek.com/api_keys",
        default_model: "deepseek-flash",
        quirks: &[Quirk::ReasoningInEveryReply],
        ..host(Vendor::DeepSeek, "deepseek", "DeepSeek", "https://api.deepseek.com")
    },
    Preset {
        api: Api::Ollama,
        url_variable: Some("OLLAMA_HOST"),
        ..local(Vendor::Ollama, "ollama", "Ollama", "http://127.0.0.1:11434")
    },
    local(Vendor::LlamaCpp, "llamacpp", "llama.cpp", "http://127.0.0.1:8080/v1"),
    local(Vendor::LmStudio, "lmstudio", "LM Studio", "http://127.0.0.1:1234/v1"),
    local(Vendor::Vllm, "vllm", "vLLM", "http://127.0.0.1:8000/v1"),
    Preset {
        kind: PresetKind::Plan,
        api: Api::Responses,
        default_model: "gpt-6.2-sol",
        gives_way: true,
        quirks: &[Quirk::Without(Field::MaxOutputTokens), Quirk::ToolsInNamespace],
        ..host(Vendor::ChatGpt, "chatgpt", "ChatGPT", "https://api.openai.com/v1")
    },
    Preset {
        key_variables: &["MISTRAL_API_KEY"],
        key_page: "https://console.mistral.ai/api-keys",
        default_model: "mistral-medium-latest",
        gives_way: true,
        quirks: &[
            Quirk::Without(Field::StreamOptions),
            Quirk::Without(Field::EarlierReasoning),
            Quirk::NineCharacterIds,
            Quirk::AlternatingRoles,
        ],
        ..host(Vendor::Mistral, "mistral", "Mistral", "https://api.mistral.ai/v1")
    },
    Preset {
        key_variables: &["XAI_API_KEY"],
        key_page: "https://console.x.ai",
        default_model: "grok-4.7",
        gives_way: true,
        ..host(Vendor::XAi, "xai", "xAI", "https://api.x.ai/v1")
    },
    Preset {
        key_variables: &["GROQ_API_KEY"],
        key_page: "https://console.groq.com/keys",
        default_model: "openai/gpt-oss-120b",
        gives_way: true,
        quirks: &[Quirk::Without(Field::StreamOptions)],
        ..host(Vendor::Groq, "groq", "Groq", "https://api.groq.com/openai/v1")
    },
    Preset {
        key_variables: &["MOONSHOT_API_KEY"],
        key_page: "https://platform.moonshot.ai/console/api-keys",
        default_model: "kimi-k3",
        gives_way: true,
        quirks: &[Quirk::ReasoningInEveryReply],
        ..host(Vendor::Moonshot, "moonshot", "Moonshot", "https://api.moonshot.ai/v1")
    },
    Preset {
        api: Api::Responses,
        url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        key_variables: &["AZURE_OPENAI_API_KEY"],
        key_page: "https://ai.azure.com",
        quirks: &[Quirk::MaxCompletionTokens],
        ..cloud(Vendor::Azure, "azure", "Azure OpenAI", "https://RESOURCE.openai.azure.com")
    },
    Preset {
        api: Api::Anthropic,
        url_variable: Some("ANTHROPIC_FOUNDRY_BASE_URL"),
        key_variables: &["ANTHROPIC_FOUNDRY_API_KEY"],
        key_page: "https://ai.azure.com",
        ..cloud(
            Vendor::Foundry,
            "foundry",
            "Claude on Microsoft Foundry",
            "https://RESOURCE.services.ai.azure.com",
        )
    },
    Preset {
        url_variable: Some("ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
        key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
        key_page: "https://console.aws.amazon.com/bedrock",
        default_model: "anthropic.claude-sonnet-5-5",
        ..cloud(Vendor::Bedrock, "bedrock", "Amazon Bedrock", "https://bedrock-mantle.REGION.api.aws")
    },
    Preset {
        api: Api::Gemini,
        key_command: Some("gcloud auth print-access-token"),
        ..cloud(
            Vendor::Vertex,
            "vertex",
            "Google Vertex AI",
            "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global",
        )
    },
];
