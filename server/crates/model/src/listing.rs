//! Asks a provider which models it has, and what it knows of them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::Http;
use crate::json::{count, has, items, size, text};
use crate::{Effort, Error, Facts, Price, Thinking, Vendor};

const NOT_FOR_CHAT: [&str; 9] =
    ["embed", "whisper", "tts", "dall-e", "moderation", "transcribe", "realtime", "rerank", "gpt-image"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listed {
    pub id: String,
    pub facts: Facts,
    /// When the model was made, in seconds since 1970, or 0.
    pub created: u64,
    pub is_loaded: bool,
    /// The kind of server, where its list gives that away.
    #[serde(skip)]
    pub server: Option<Vendor>,
}

impl Listed {
    /// Whether the model can hold a conversation, as far as its name tells.
    pub(crate) fn is_for_chat(&self) -> bool {
        !self.id.is_empty() && !NOT_FOR_CHAT.iter().any(|kind| self.id.contains(kind))
    }

    /// The model that a request for `name` would reach.
    pub fn find<'a>(all: &'a [Self], name: &str) -> Option<&'a Self> {
        let named =
            all.iter().find(|listed| listed.id == name || listed.id.strip_suffix(":latest") == Some(name));
        // llama.cpp answers to any name.
        named.or(all.first().filter(|only| all.len() == 1 && only.server == Some(Vendor::LlamaCpp)))
    }
}

/// Reads a list in the format of OpenAI's `/models`, which most APIs share.
pub(crate) async fn usual_list(
    http: &Http,
    path: &str,
    vendor: Option<Vendor>,
) -> Result<Vec<Listed>, Error> {
    let list = http.json(http.get(path)).await?;
    // A ChatGPT plan's list has another name, and so have its ids.
    let rows = list["data"].as_array().or(list["models"].as_array());
    let rows = rows.ok_or(Error::Malformed("it has no list of models".to_owned()))?;
    let mut listed: Vec<_> = rows.iter().map(|model| row(model, vendor)).collect();
    add_local_facts(http, &mut listed).await;
    Ok(listed)
}

/// Adds what a local server says of its models at an address of its own.
async fn add_local_facts(http: &Http, listed: &mut [Listed]) {
    let ask = async |path| http.json(http.get(path)).await.unwrap_or_default();
    match (listed.first().and_then(|first| first.server), listed) {
        (Some(Vendor::LlamaCpp), [only]) => {
            let props = ask("/../props").await;
            only.is_loaded = true;
            only.facts.window = size(&props["default_generation_settings"]["n_ctx"]).or(only.facts.window);
            only.facts.tools = props["chat_template_caps"]["supports_tools"].as_bool();
            only.facts.images = props["modalities"]["vision"].as_bool();
        }
        (Some(Vendor::LmStudio), listed) => {
            let details = ask("/../api/v0/models").await;
            for listed in listed {
                let Some(model) = items(&details["data"]).find(|model| model["id"] == *listed.id) else {
                    continue;
                };
                listed.is_loaded = model["state"] == "loaded";
                listed.facts.window = size(&model["loaded_context_length"]);
                // It gives other models a way of its own to call tools.
                listed.facts.tools = has(&model["capabilities"], "tool_use").filter(|has| *has);
                listed.facts.images = model["type"].as_str().map(|kind| kind == "vlm");
            }
        }
        (Some(Vendor::Ollama), listed) => {
            let running = ask("/../api/ps").await;
            for listed in listed {
                let model = items(&running["models"]).find(|model| model["name"] == *listed.id);
                listed.is_loaded = model.is_some();
                listed.facts.window = model.and_then(|model| size(&model["context_length"]));
            }
        }
        _ => {}
    }
}

/// A row of `/models`, in the words of any server that has such a list.
fn row(model: &Value, vendor: Option<Vendor>) -> Listed {
    let first = |values: &[&Value]| values.iter().find_map(|value| size(value));
    let can = &model["capabilities"];
    let supported = |value: &Value| value["supported"].as_bool();
    let thinking = match ["adaptive", "enabled"].map(|kind| supported(&can["thinking"]["types"][kind])) {
        [Some(true), _] => Some(Thinking::Effort),
        [_, Some(true)] => Some(Thinking::Budget),
        [Some(false), _] => Some(Thinking::No),
        _ => has(&model["supported_parameters"], "reasoning")
            .map(|can| if can { Thinking::Effort } else { Thinking::No }),
    };
    let facts = Facts {
        window: first(&[
            &model["max_input_tokens"],
            &model["context_length"],
            &model["context_window"],
            &model["max_context_length"],
            &model["max_model_len"],
            &model["meta"]["n_ctx"],
        ]),
        max_output: first(&[&model["max_tokens"], &model["top_provider"]["max_completion_tokens"]]),
        price: price(&model["pricing"])
            .filter(|_| matches!(vendor, Some(Vendor::OpenRouter | Vendor::Vercel))),
        tools: has(&model["supported_parameters"], "tools")
            .or(has(&model["tags"], "tool-use").filter(|has| *has)),
        images: supported(&can["image_input"]).or(has(&model["architecture"]["input_modalities"], "image")),
        thinking,
        efforts: Effort::ALL
            .into_iter()
            .filter(|effort| supported(&can["effort"][effort.name()]) == Some(true))
            .collect(),
    };
    let server = match text(&model["owned_by"]) {
        "llamacpp" => Some(Vendor::LlamaCpp),
        "organization_owner" => Some(Vendor::LmStudio),
        "library" => Some(Vendor::Ollama),
        "vllm" => Some(Vendor::Vllm),
        _ => vendor,
    };
    let created = model["released"].as_u64().unwrap_or(count(&model["created"]));
    Listed {
        id: model["id"].as_str().unwrap_or(text(&model["slug"])).trim_start_matches("models/").to_owned(),
        facts,
        created,
        is_loaded: false,
        server,
    }
}

/// The gateways give dollars for one token, as text, and -1 where it varies. Others use other units.
fn price(pricing: &Value) -> Option<Price> {
    let dollars = |name: &str| pricing[name].as_f64().or_else(|| pricing[name].as_str()?.parse().ok());
    // Rounded, since a millionfold 0.000002 is not quite 2.
    let rate = |name| dollars(name).map(|dollars: f64| (dollars * 1e12).round() / 1e6);
    let price = Price {
        input: rate("prompt").or(rate("input"))?,
        output: rate("completion").or(rate("output"))?,
        cache_read: rate("input_cache_read"),
        cache_write: rate("input_cache_write"),
        ..Price::default()
    };
    price.is_valid().then_some(price)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rows_of_anthropic_and_of_a_gateway() {
        let (yes, no) = (json!({ "supported": true }), json!({ "supported": false }));
        let can = json!({ "image_input": yes, "thinking": { "types": { "adaptive": no, "enabled": yes } }, "effort": { "low": yes, "max": no } });
        let claude =
            row(&json!({ "id": "c", "max_input_tokens": 200, "max_tokens": 64, "capabilities": can }), None)
                .facts;
        assert_eq!((claude.window, claude.max_output, claude.images), (Some(200), Some(64), Some(true)));
        assert_eq!((claude.thinking, claude.efforts), (Some(Thinking::Budget), vec![Effort::Low]));

        let routed = |prompt| json!({ "id": "a/b", "pricing": { "prompt": prompt, "completion": "0.00001" }, "supported_parameters": [] });
        let facts = row(&routed("0.000002"), Some(Vendor::OpenRouter)).facts;
        assert_eq!(
            (facts.price, facts.tools),
            (Some(Price { input: 2.0, output: 10.0, ..Price::default() }), Some(false))
        );
        assert_eq!(row(&routed("-1"), Some(Vendor::OpenRouter)).facts.price, None);
        assert_eq!(row(&routed("2"), None).facts.price, None);
    }
}
