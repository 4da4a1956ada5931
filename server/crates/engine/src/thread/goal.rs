//! The goal that a thread is working towards. It outlasts a turn that a message has cut short, and no other.

use std::num::NonZeroU32;

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct GoalState(Mutex<Option<ActiveGoal>>);

#[derive(Clone)]
pub(crate) struct ActiveGoal {
    /// The command that must pass.
    pub check: String,
    pub max_steps: Option<NonZeroU32>,
    /// In US dollars.
    pub max_cost: Option<f64>,
    /// What the session had cost when the goal was set.
    pub cost_before: f64,
    /// How often the check has run since the model's last call.
    pub idle_checks: u32,
}

impl GoalState {
    pub fn get(&self) -> Option<ActiveGoal> {
        self.0.lock().clone()
    }

    pub fn set(&self, goal: ActiveGoal) {
        *self.0.lock() = Some(goal);
    }

    pub fn clear(&self) {
        *self.0.lock() = None;
    }

    /// What is left of the goal's limit on cost, if it has one. `cost` is what the session has cost so far.
    pub fn left_to_spend(&self, cost: f64) -> Option<f64> {
        let goal = self.get()?;
        Some(goal.max_cost? - (cost - goal.cost_before))
    }

    /// Counts a run of the check, and returns the goal if there is one.
    pub fn count_check(&self) -> Option<ActiveGoal> {
        let mut goal = self.0.lock();
        goal.as_mut()?.idle_checks += 1;
        goal.clone()
    }

    /// Notes that the model has made a call.
    pub fn reset_idle_checks(&self) {
        if let Some(goal) = self.0.lock().as_mut() {
            goal.idle_checks = 0;
        }
    }
}
