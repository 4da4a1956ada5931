//! Limits and prices by provider and model: a small table in the binary, or a copy of models.dev.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{has, items, size, text};
use crate::{Api, Client, Endpoint, Error, Facts, Price, Thinking};

/// The providers whose models others serve too.
const MAKERS: [&str; 7] = ["anthropic", "openai", "gemini", "deepseek", "mistral", "xai", "moonshot"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Catalog(BTreeMap<String, BTreeMap<String, Facts>>);

impl Catalog {
    pub const URL: &str = "https://models.dev/api.json";

    /// `scripts/catalog` writes it.
    pub fn bundled() -> &'static Self {
        static BUNDLED: LazyLock<Catalog> =
            LazyLock::new(|| serde_json::from_str(include_str!("catalog.json")).expect("a test reads it"));
        &BUNDLED
    }

    /// Reads a file in the format of models.dev, and keeps the providers that are `wanted`.
    pub async fn fetch(url: &str, wanted: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let client = Client::new(Endpoint::plain(Api::Chat, url))?;
        let all = client.http.json(client.http.get("")).await?;
        let providers =
            all.as_object().into_iter().flatten().filter(|(_, provider)| provider["models"].is_object());
        if providers.clone().next().is_none() {
            return Err(Error::Malformed("it lists no providers".to_owned()));
        }
        let named = providers.map(|(name, provider)| (preset_name(name), provider));
        let tables = named.filter(|(name, _)| wanted(name)).map(|(name, provider)| {
            let models = provider["models"].as_object().into_iter().flatten();
            let current =
                models.filter(|(_, model)| model["status"] != "deprecated" && model["tool_call"] != false);
            (name.to_owned(), current.map(|(id, model)| (id.clone(), facts(model))).collect())
        });
        Ok(Self(tables.collect()))
    }

    pub fn models(&self, provider: &str) -> impl Iterator<Item = (&String, &Facts)> + use<'_> {
        self.0.get(provider).into_iter().flatten()
    }

    /// A dated snapshot has the facts of its model.
    pub fn facts(&self, provider: &str, model: &str) -> Option<&Facts> {
        let models = self.0.get(provider)?;
        let undated = ["-20991231".len(), "-2099-12-31".len()].into_iter().find_map(|length| {
            let (name, date) = model.split_at_checked(model.len().checked_sub(length)?)?;
            (date.starts_with("-20") && date.chars().all(|c| c == '-' || c.is_ascii_digit())).then_some(name)
        });
        models.get(model).or_else(|| models.get(undated?))
    }

    /// The facts of a maker's model that somebody else serves, under a name such as `anthropic/claude-haiku-4.5`,
    /// `us.anthropic.claude-haiku-4-5-20251001-v1:0` or `claude-haiku-4-5@20251001`.
    pub fn facts_by_name(&self, model: &str) -> Option<&Facts> {
        let model = model.to_lowercase();
        let name = model.rsplit('/').next()?.split(['@', ':']).next()?.trim_end_matches("-v1");
        let mut names = [name].into_iter().chain(name.match_indices('.').map(|(at, _)| &name[at + 1..]));
        names.find_map(|name| {
            let name = if name.starts_with("claude") { name.replace('.', "-") } else { name.to_owned() };
            MAKERS.iter().find_map(|maker| self.facts(maker, &name))
        })
    }
}

/// Pillion's name for a provider of models.dev.
fn preset_name(name: &str) -> &str {
    match name {
        "google" => "gemini",
        "moonshotai" => "moonshot",
        _ => name,
    }
}

fn facts(model: &Value) -> Facts {
    let option = |kind| items(&model["reasoning_options"]).find(|option| option["type"] == kind);
    let thinking = match (option("effort"), option("budget_tokens")) {
        _ if model["reasoning"] == false => Some(Thinking::No),
        (Some(_), _) => Some(Thinking::Effort),
        (_, budget) => budget.map(|_| Thinking::Budget),
    };
    let efforts = option("effort").into_iter().flat_map(|option| items(&option["values"]));
    let cost = &model["cost"];
    let limit = &model["limit"];
    let above = price(&cost["context_over_200k"]).map(|dear| (200_000, dear.into()));
    Facts {
        window: size(&limit["input"]).or(size(&limit["context"])),
        max_output: size(&limit["output"]),
        price: price(cost).map(|price| Price { above, ..price }),
        tools: model["tool_call"].as_bool(),
        images: has(&model["modalities"]["input"], "image"),
        thinking,
        efforts: efforts.filter_map(|effort| text(effort).parse().ok()).collect(),
    }
}

fn price(cost: &Value) -> Option<Price> {
    let cache_read = cost["cache_read"].as_f64();
    let cache_write = cost["cache_write"].as_f64();
    let input = cost["input"].as_f64()?;
    let output = cost["output"].as_f64()?;
    Some(Price { input, output, cache_read, cache_write, ..Price::default() }).filter(Price::is_valid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_default_has_a_window_and_a_price() {
        for preset in crate::PRESETS.iter().filter(|preset| !preset.default_model.ends_with('*')) {
            let own = Catalog::bundled().facts(preset.name, preset.default_model);
            let facts = own.or(Catalog::bundled().facts_by_name(preset.default_model)).unwrap();
            assert!(facts.window.is_some() && facts.price.as_ref().unwrap().is_valid(), "{}", preset.name);
        }
    }

    #[test]
    fn a_model_is_known_under_the_names_that_clouds_and_gateways_give_it() {
        let haiku = Catalog::bundled().facts("anthropic", "claude-haiku-4-5");
        let names = [
            "anthropic/claude-haiku-4.5",
            "us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "claude-haiku-4-5@20251001",
        ];
        for name in names {
            assert_eq!(Catalog::bundled().facts_by_name(name), haiku, "{name}");
        }
        assert!(Catalog::bundled().facts_by_name("openai.gpt-5.5").is_some());
        assert_eq!(Catalog::bundled().facts_by_name("my-deployment"), None);
    }

    #[test]
    fn a_date_is_no_other_model_but_a_version_is() {
        let facts = |model| Catalog::bundled().facts("anthropic", model);
        assert_eq!(facts("claude-haiku-4-5-20251001").unwrap().thinking, Some(Thinking::Budget));
        assert_eq!(facts("claude-sonnet-5-9"), None);
    }
}
