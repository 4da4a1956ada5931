//! Tokens and dollars, added up.

use crate::stored::Usage;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    /// How many steps the conversation itself has had.
    pub requests: u32,
    pub input: u64,
    pub cached: u64,
    pub cache_written: u64,
    pub output: u64,
    pub reasoning: u64,
    /// The cost of the requests that had a price, in US dollars.
    pub known_cost: f64,
    pub priced: u32,
    pub unpriced: u32,
    /// Some request was not accounted for by its provider, or had searches with no price.
    pub is_estimated: bool,
}

impl Totals {
    /// `None` unless every request had a known price.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.priced > 0 && self.unpriced == 0).then_some(self.known_cost)
    }

    /// What has been added to `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            requests: self.requests.saturating_sub(earlier.requests),
            input: self.input.saturating_sub(earlier.input),
            cached: self.cached.saturating_sub(earlier.cached),
            cache_written: self.cache_written.saturating_sub(earlier.cache_written),
            output: self.output.saturating_sub(earlier.output),
            reasoning: self.reasoning.saturating_sub(earlier.reasoning),
            known_cost: self.known_cost - earlier.known_cost,
            priced: self.priced.saturating_sub(earlier.priced),
            unpriced: self.unpriced.saturating_sub(earlier.unpriced),
            is_estimated: self.is_estimated,
        }
    }

    pub fn add_step(&mut self, usage: Option<Usage>) {
        usage.into_iter().for_each(|usage| self.add(usage));
        self.requests += 1;
    }

    pub fn add(&mut self, usage: Usage) {
        *if usage.cost_usd.is_some() { &mut self.priced } else { &mut self.unpriced } += 1;
        self.known_cost += usage.cost_usd.unwrap_or(0.0);
        self.is_estimated |= usage.estimated;
        self.input = self.input.saturating_add(usage.input);
        self.cached = self.cached.saturating_add(usage.cached);
        self.cache_written = self.cache_written.saturating_add(usage.cache_written);
        self.output = self.output.saturating_add(usage.output);
        self.reasoning = self.reasoning.saturating_add(usage.reasoning);
    }
}

/// What a session has used of its model's window, and of money.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meter {
    /// Tokens in the model's window.
    pub used: u64,
    /// The size of the model's window in tokens. It is 0 until the session has had a model.
    pub window: u64,
    pub window_is_assumed: bool,
    /// What the running turn has used, or else the last.
    pub turn: Totals,
    pub session: Totals,
}

/// An amount with enough digits that a small amount does not read as nothing.
pub fn dollars(amount: f64) -> String {
    match amount {
        _ if amount == 0.0 || amount >= 0.1 => format!("${amount:.2}"),
        _ if amount >= 0.0001 => format!("${amount:.4}"),
        _ => format!("${amount:.6}"),
    }
}

pub fn tokens(count: u64) -> String {
    let (amount, unit) = match count {
        ..1000 => return count.to_string(),
        1000..99_950 => (format!("{:.1}", count as f64 / 1e3), 'k'),
        99_950..999_500 => (format!("{:.0}", count as f64 / 1e3), 'k'),
        _ => (format!("{:.1}", count as f64 / 1e6), 'M'),
    };
    format!("{}{unit}", amount.trim_end_matches(".0"))
}
