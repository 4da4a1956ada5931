//! What a client's flags put over the settings files.

use std::num::NonZeroU32;

use pillion_model::Effort;
use pillion_policy::{Level, Rule};
use pillion_protocol::Mode;

use crate::config::Config;
use crate::models::Dollars;
use crate::run::Run;

#[derive(Default)]
pub struct Overrides {
    pub model: Option<String>,
    /// PILLION_MODEL stands in for a missing `model`. Only the commands that take `--model` set this.
    pub reads_model_variable: bool,
    pub mode: Option<Mode>,
    pub sandbox: Option<Level>,
    pub effort: Option<Effort>,
    pub max_cost: Option<Dollars>,
    pub max_steps: Option<NonZeroU32>,
    pub allow: Vec<Rule>,
    pub run: Run,
    /// The project's hooks run even though the project is not trusted.
    pub runs_projects_hooks: bool,
}

impl Overrides {
    /// Applies all but `allow`, which the loader adds together with the saved rules.
    pub(super) fn apply(&self, config: &mut Config) {
        let in_variable = config.environment.text("PILLION_MODEL").filter(|_| self.reads_model_variable);
        let model = self.model.clone().or(in_variable);
        config.model_is_forced = model.is_some();
        config.model = model.or(config.model.take());
        config.effort_is_forced = self.effort.is_some();
        config.effort = self.effort.or(config.effort);
        config.max_cost_is_forced = self.max_cost.is_some();
        config.max_cost = self.max_cost.or(config.max_cost);
        config.mode = self.mode.or(config.mode);
        config.sandbox.level = self.sandbox.unwrap_or(config.sandbox.level);
        config.max_steps = self.max_steps.or(config.max_steps);
        config.run = self.run.clone();
    }
}
