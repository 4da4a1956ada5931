//! The providers that Pillion knows by name.
//!
//! A new provider is one entry in `PRESETS`. One that needs code, as each cloud does, has a module for its entry.

mod azure;
mod bedrock;
mod cloud;
mod foundry;
mod preset;
mod vertex;

pub use self::preset::Preset;
use self::preset::{host, local};
use crate::dialect::{Field, Quirk};
use crate::{Api, PresetKind, Vendor};

/// All presets, in the order in which a default model is looked for.
pub static PRESETS: &[Preset] = &[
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
        key_check_path: Some("/key"),
        ..host(Vendor::OpenRouter, "openrouter", "OpenRouter", "https://openrouter.ai/api/v1")
    },
    Preset {
        key_variables: &["AI_GATEWAY_API_KEY"],
        key_page: "https://vercel.com/ai-gateway",
        default_model: "anthropic/claude-sonnet*",
        key_check_path: Some("/credits"),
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
        ..host(Vendor::Other, "mistral", "Mistral", "https://api.mistral.ai/v1")
    },
    Preset {
        key_variables: &["XAI_API_KEY"],
        key_page: "https://console.x.ai",
        default_model: "grok-4.7",
        gives_way: true,
        ..host(Vendor::Other, "xai", "xAI", "https://api.x.ai/v1")
    },
    Preset {
        key_variables: &["GROQ_API_KEY"],
        key_page: "https://console.groq.com/keys",
        default_model: "openai/gpt-oss-120b",
        gives_way: true,
        quirks: &[Quirk::Without(Field::StreamOptions)],
        ..host(Vendor::Other, "groq", "Groq", "https://api.groq.com/openai/v1")
    },
    Preset {
        key_variables: &["MOONSHOT_API_KEY"],
        key_page: "https://platform.moonshot.ai/console/api-keys",
        default_model: "kimi-k3",
        gives_way: true,
        quirks: &[Quirk::ReasoningInEveryReply],
        ..host(Vendor::Other, "moonshot", "Moonshot", "https://api.moonshot.ai/v1")
    },
    azure::PRESET,
    foundry::PRESET,
    bedrock::PRESET,
    vertex::PRESET,
];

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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_from_a_clouds_console_leads_to_the_api() {
        let cases = [
            ("azure", Api::Responses, "", "/openai/v1"),
            ("azure", Api::Responses, "/openai/deployments/big/chat/completions", "/openai/v1"),
            ("azure", Api::Responses, "/gateway/openai", "/gateway/openai/v1"),
            ("foundry", Api::Anthropic, "/api/projects/mine", "/anthropic/v1"),
            ("bedrock", Api::Anthropic, "/v1", "/anthropic/v1"),
            ("bedrock", Api::Chat, "/anthropic", "/v1"),
            (
                "vertex",
                Api::Gemini,
                "/v1/projects/p/locations/r",
                "/v1/projects/p/locations/r/publishers/google",
            ),
        ];
        for (name, api, path, root) in cases {
            assert_eq!(Preset::named(name).unwrap().cloud_root(api, path).unwrap(), root, "{path}");
        }
    }
}
