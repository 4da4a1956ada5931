//! What is known of a model: its limits, what it can do, and its price. Anything may be unknown.

pub use pillion_protocol::Effort;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Usage;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// In tokens.
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
    pub tools: Option<bool>,
    pub images: Option<bool>,
    pub thinking: Option<Thinking>,
    /// Empty if unknown.
    pub efforts: Vec<Effort>,
}

impl Facts {
    /// These, and where they are silent, the others.
    pub fn or(self, others: Self) -> Self {
        Self {
            window: self.window.or(others.window),
            max_output: self.max_output.or(others.max_output),
            price: self.price.or(others.price),
            tools: self.tools.or(others.tools),
            images: self.images.or(others.images),
            thinking: self.thinking.or(others.thinking),
            efforts: if self.efforts.is_empty() { others.efforts } else { self.efforts },
        }
    }

    /// The nearest effort that the model takes. `None` if it does not reason.
    pub fn fit(&self, wanted: Effort) -> Option<Effort> {
        // Whoever asks for some reasoning is not given none.
        let taken = self.efforts.iter().filter(|&&effort| effort != Effort::None || wanted == Effort::None);
        let nearest = taken.min_by_key(|&&effort| (effort as u8).abs_diff(wanted as u8));
        (self.thinking != Some(Thinking::No)).then(|| nearest.copied().unwrap_or(wanted))
    }
}

/// How a model is told to reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Thinking {
    No,
    Budget,
    Effort,
}

/// US dollars for a million tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a price such as { input = 2.0, output = 10.0 }")]
pub struct Price {
    /// US dollars for a million tokens that the model is sent.
    pub input: f64,
    /// The same for what it writes, its reasoning too.
    pub output: f64,
    /// For input from the provider's cache. Without it, that costs what any input does.
    pub cache_read: Option<f64>,
    /// For input that goes into that cache, likewise.
    pub cache_write: Option<f64>,
    /// US dollars for one web search.
    pub search: Option<f64>,
    /// The price of a whole request whose input is longer than this many tokens.
    pub above: Option<(u64, Box<Price>)>,
}

impl Price {
    /// Searches are left out if they have no price.
    pub fn of(&self, usage: &Usage) -> f64 {
        let tier =
            self.above.as_ref().filter(|(tokens, _)| usage.input > *tokens).map_or(self, |(_, tier)| tier);
        let fresh = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_written);
        let tokens = fresh as f64 * tier.input
            + usage.cached as f64 * tier.cache_read.unwrap_or(tier.input)
            + usage.cache_written as f64 * tier.cache_write.unwrap_or(tier.input)
            + usage.output as f64 * tier.output;
        tokens / 1e6 + usage.searches as f64 * self.search.unwrap_or(0.0)
    }

    pub fn is_valid(&self) -> bool {
        let rates = [Some(self.input), Some(self.output), self.cache_read, self.cache_write, self.search];
        rates.into_iter().flatten().all(|rate| rate.is_finite() && rate >= 0.0)
            && self.above.as_ref().is_none_or(|(_, tier)| tier.is_valid())
    }
}

/// An effort in tokens, for the models that take a budget.
pub(crate) fn reasoning_budget(effort: Effort) -> u64 {
    [0, 1024, 2048, 8192, 16_384, 24_576, 24_576][effort as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price() {
        let dear = Price { input: 20.0, output: 100.0, ..Price::default() };
        let price = Price {
            input: 2.0,
            output: 10.0,
            cache_read: Some(0.5),
            cache_write: Some(4.0),
            search: Some(0.5),
            above: Some((4_000_000, dear.into())),
        };
        let million = 1_000_000;
        let usage = Usage {
            input: 4 * million,
            cached: 2 * million,
            cache_written: million,
            output: million,
            ..Usage::default()
        };
        assert_eq!(price.of(&usage), 2.0 + 1.0 + 4.0 + 10.0);
        assert_eq!(price.of(&Usage { input: 5 * million, ..usage }), 200.0);
        assert_eq!(price.of(&Usage { searches: 1, ..usage }), 17.5);
    }

    #[test]
    fn an_effort_becomes_the_nearest_that_the_model_takes() {
        let facts = Facts { efforts: vec![Effort::None, Effort::Low, Effort::High], ..Facts::default() };
        let fitted = [Effort::None, Effort::Minimal, Effort::Max].map(|effort| facts.fit(effort).unwrap());
        assert_eq!(fitted, [Effort::None, Effort::Low, Effort::High]);
        assert_eq!(Facts::default().fit(Effort::Max), Some(Effort::Max));
        assert_eq!(Facts { thinking: Some(Thinking::No), ..facts }.fit(Effort::Low), None);
    }
}
