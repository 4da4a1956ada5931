//! The flags that `lsp`, `acp` and `exec` have in common.

use clap::Args;
use pillion_config::{Dollars, Overrides};
use pillion_model::Effort;
use pillion_policy::Level;
use pillion_protocol::Mode;

#[derive(Args, Default)]
pub struct Choices {
    /// The model, such as ollama/qwen3-coder
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// plan, suggest, auto-edit or full-auto
    #[arg(long)]
    mode: Option<Mode>,
    /// read-only, workspace-write or off
    #[arg(long, value_name = "LEVEL")]
    sandbox: Option<Level>,
    /// How hard the model reasons: none, minimal, low, medium, high, xhigh or max
    #[arg(long)]
    effort: Option<Effort>,
    /// The spending cap, in US dollars
    #[arg(long, value_name = "USD")]
    max_cost: Option<Dollars>,
}

impl Choices {
    pub fn of_model(model: Option<String>) -> Self {
        Self { model, ..Self::default() }
    }

    /// `PILLION_MODEL` stands in for a missing `--model`.
    pub fn overrides(&self) -> Overrides {
        Overrides {
            model: self.model.clone(),
            reads_model_variable: true,
            mode: self.mode,
            sandbox: self.sandbox,
            effort: self.effort,
            max_cost: self.max_cost,
            ..Overrides::default()
        }
    }
}
