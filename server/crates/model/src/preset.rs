//! The providers that need no settings.

use crate::Api;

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
}

impl Vendor {
    pub fn preset(self) -> &'static Preset {
        PRESETS.iter().find(|preset| preset.vendor == self).expect("every vendor has a preset")
    }
}

#[derive(Debug)]
pub struct Preset {
    pub vendor: Vendor,
    /// The `PROVIDER` of a model's id.
    pub name: &'static str,
    pub title: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// The variable in which the vendor's own tools look for another address.
    pub url_variable: Option<&'static str>,
    /// None for a local server.
    pub key_variables: &'static [&'static str],
    /// Where a key is made.
    pub key_page: &'static str,
    /// Ending in `*`, it is the newest in the provider's list that starts so.
    pub default_model: &'static str,
}

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    /// The hosted provider at this host.
    pub fn at(host: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| !preset.is_local() && preset.base_url.split('/').nth(2) == Some(host))
    }

    pub fn is_local(&self) -> bool {
        self.key_variables.is_empty()
    }
}

const fn local(vendor: Vendor, name: &'static str, title: &'static str, base_url: &'static str) -> Preset {
    Preset {
        vendor,
        name,
        title,
        api: Api::Chat,
        base_url,
        url_variable: None,
        key_variables: &[],
        key_page: "",
        default_model: "*",
    }
}

/// In the order in which a default is looked for.
pub static PRESETS: [Preset; 10] = [
    Preset {
        vendor: Vendor::Anthropic,
        name: "anthropic",
        title: "Anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com",
        url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variables: &["ANTHROPIC_API_KEY"],
        key_page: "https://platform.claude.com/settings/keys",
        default_model: "claude-sonnet-5-6",
    },
    Preset {
        vendor: Vendor::OpenAi,
        name: "openai",
        title: "OpenAI",
        api: Api::Responses,
        base_url: "https://api.openai.com/v1",
        url_variable: Some("OPENAI_BASE_URL"),
        key_variables: &["OPENAI_API_KEY"],
        key_page: "https://platform.openai.com/api-keys",
        default_model: "gpt-6.2-sol",
    },
    Preset {
        vendor: Vendor::Gemini,
        name: "gemini",
        title: "Google Gemini",
        api: Api::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        key_page: "https://aistudio.google.com/apikey",
        default_model: "gemini-4-neon",
    },
    Preset {
        vendor: Vendor::OpenRouter,
        name: "openrouter",
        title: "OpenRouter",
        api: Api::Chat,
        base_url: "https://openrouter.ai/api/v1",
        url_variable: None,
        key_variables: &["OPENROUTER_API_KEY"],
        key_page: "https://openrouter.ai/keys",
        default_model: "anthropic/claude-sonnet*",
    },
    Preset {
        vendor: Vendor::Vercel,
        name: "vercel",
        title: "Vercel AI Gateway",
        api: Api::Chat,
        base_url: "https://ai-gateway.vercel.sh/v1",
        url_variable: None,
        key_variables: &["AI_GATEWAY_API_KEY"],
        key_page: "https://vercel.com/ai-gateway",
        default_model: "anthropic/claude-sonnet*",
    },
    Preset {
        vendor: Vendor::DeepSeek,
        name: "deepseek",
        title: "DeepSeek",
        api: Api::Chat,
        base_url: "https://api.deepseek.com",
        url_variable: None,
        key_variables: &["DEEPSEEK_API_KEY"],
        key_page: "https://platform.deepseek.com/api_keys",
        default_model: "deepseek-flash",
    },
    Preset {
        api: Api::Ollama,
        url_variable: Some("OLLAMA_HOST"),
        ..local(Vendor::Ollama, "ollama", "Ollama", "http://127.0.0.1:11434")
    },
    local(Vendor::LlamaCpp, "llamacpp", "llama.cpp", "http://127.0.0.1:8080/v1"),
    local(Vendor::LmStudio, "lmstudio", "LM Studio", "http://127.0.0.1:1234/v1"),
    local(Vendor::Vllm, "vllm", "vLLM", "http://127.0.0.1:8000/v1"),
];
