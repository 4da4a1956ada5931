//! The tables `[models.ID]`, `[context]` and `[catalog]`, and the checked values in them.

use std::num::NonZeroU64;

use pillion_model::{Effort, Facts, PRESETS, Price, Thinking};
use schemars::JsonSchema;
use serde::Deserialize;

/// Why a setting's value is refused.
#[derive(Debug, thiserror::Error)]
pub enum InvalidValue {
    #[error("unknown preset `{0}`, expected one of `{names}`", names = preset_names("`, `"))]
    Preset(String),
    #[error("`{0}` must start with http:// or https://")]
    Url(String),
    #[error("a price must be a number, and not below 0")]
    Price,
    #[error("it must be an amount of US dollars above 0")]
    Dollars,
    #[error("it must be a share of the window, from 0.1 to 1")]
    Share,
}

pub(crate) fn preset_names(separator: &str) -> String {
    PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(separator)
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub String);

impl TryFrom<String> for HttpUrl {
    type Error = InvalidValue;

    fn try_from(url: String) -> Result<Self, InvalidValue> {
        match url.trim() {
            url if url.starts_with("http://") || url.starts_with("https://") => Ok(Self(url.to_owned())),
            url => Err(InvalidValue::Url(url.to_owned())),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// The size of the model's context window, in tokens.
    pub context_window: Option<NonZeroU64>,
    /// The most tokens in one reply.
    pub max_output: Option<NonZeroU64>,
    /// US dollars for a million tokens.
    price: Option<ValidPrice>,
    /// Whether the model calls tools.
    tools: Option<bool>,
    /// Whether the model sees images.
    images: Option<bool>,
    /// How the model is told to reason.
    reasoning: Option<Thinking>,
    /// How hard the model reasons.
    pub effort: Option<Effort>,
    /// The tool that the model edits files with.
    pub edit_tool: Option<EditTool>,
    /// Use the provider's own search.
    pub web_search: Option<bool>,
}

impl ModelSettings {
    pub fn facts(&self) -> Facts {
        Facts {
            window: self.context_window.map(u64::from),
            max_output: self.max_output.map(u64::from),
            price: self.price.clone().map(|price| price.0),
            tools: self.tools,
            images: self.images,
            thinking: self.reasoning,
            efforts: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Price")]
struct ValidPrice(Price);

impl TryFrom<Price> for ValidPrice {
    type Error = InvalidValue;

    fn try_from(price: Price) -> Result<Self, Self::Error> {
        if price.is_valid() { Ok(Self(price)) } else { Err(InvalidValue::Price) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EditTool {
    Edit,
    ApplyPatch,
}

impl EditTool {
    /// The tool that a model knows best. OpenAI trains its models on patches, and everyone else on replacing text.
    pub fn known_to(model: &str) -> Self {
        let name = model.rsplit('/').next().unwrap_or(model);
        let is_openais = ["gpt-", "codex", "o3", "o4"].iter().any(|family| name.starts_with(family));
        if is_openais { Self::ApplyPatch } else { Self::Edit }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Edit { "edit" } else { "apply_patch" }
    }
}

/// An amount of US dollars above zero.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

impl TryFrom<f64> for Dollars {
    type Error = InvalidValue;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        (amount.is_finite() && amount > 0.0).then_some(Self(amount)).ok_or(InvalidValue::Dollars)
    }
}

impl std::str::FromStr for Dollars {
    type Err = InvalidValue;

    fn from_str(amount: &str) -> Result<Self, Self::Err> {
        amount.trim().trim_start_matches('$').parse().unwrap_or(f64::NAN).try_into()
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Context {
    /// The share of the window at which the conversation is summarised. By default it is 0.8, or less if the price rises sooner.
    pub compact_at: Option<Share>,
    /// How many of the latest images the model is sent.
    pub max_images: usize,
    /// How many bytes of the newest tool results the model is always sent whole. Older ones are cleared, in batches of at least this size.
    pub kept_result_bytes: usize,
}

impl Default for Context {
    fn default() -> Self {
        Self { compact_at: None, max_images: 10, kept_result_bytes: 64 << 10 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Share(pub f64);

impl TryFrom<f64> for Share {
    type Error = InvalidValue;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.1..=1.0).contains(&share).then_some(Self(share)).ok_or(InvalidValue::Share)
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CatalogSettings {
    /// Where windows and prices are fetched from.
    pub url: Option<HttpUrl>,
}
