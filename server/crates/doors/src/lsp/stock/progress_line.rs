//! The line that says what the agent is doing, such as `2/5 Add tests: Thinking (context 21% of 100k)`.

use pillion_engine::Session;
use pillion_protocol::{Event, Meter, PlanStatus};
use pillion_text::one_line;

use crate::render::usage;
use crate::render::wording::{approval_line, waiting_for_agents};

const THINKING: &str = "Thinking";

pub struct ProgressLine {
    /// False for a plugin, which draws the whole plan.
    shows_plan: bool,
    /// The start of the line, which names the plan's current step. Empty without one.
    plan_step: String,
    /// What the main agent is doing. The line goes back to this after a subagent's call.
    own_activity: String,
    meter: Option<Meter>,
}

impl ProgressLine {
    pub fn new(shows_plan: bool) -> Self {
        Self { shows_plan, plan_step: String::new(), own_activity: String::new(), meter: None }
    }

    /// Returns the new line, or `None` if the event leaves it as it is.
    pub fn after(&mut self, session: &Session, event: &Event) -> Option<String> {
        let activity = match event {
            Event::Usage(meter) => {
                self.meter = Some(*meter);
                return None;
            }
            Event::Plan(steps) if self.shows_plan => {
                let current = steps.iter().zip(1..).find(|(step, _)| step.status == PlanStatus::InProgress);
                self.plan_step = current.map_or_else(String::new, |(step, number)| {
                    format!("{number}/{} {}: ", steps.len(), one_line(&step.content, 40))
                });
                THINKING.to_owned()
            }
            // The user's own command is no turn, so no turn's end would clear the line.
            Event::CallRunning(card) | Event::CallEnded(card, _) if card.is_users => return None,
            Event::CallEnded(card, _) if card.agent.is_some() => self.own_activity.clone(),
            Event::Prompt { .. } | Event::CallEnded(..) | Event::Reasoning(_) => THINKING.to_owned(),
            Event::Text(_) => "Answering".to_owned(),
            Event::AwaitingAgents => waiting_for_agents(session),
            Event::Compacting => "Compacting".to_owned(),
            Event::Checking(command) => format!("Checking with `{command}`"),
            Event::CallRunning(card) => card.title.clone(),
            Event::ApprovalAsked(approval) => approval_line(approval),
            _ => return None,
        };
        if !is_a_subagents(event) {
            self.own_activity.clone_from(&activity);
        }
        let used = self.meter.map(|meter| format!(" ({})", usage::live(&meter))).unwrap_or_default();
        Some(format!("{}{}{used}", self.plan_step, one_line(&activity, 80)))
    }

    /// Forgets the plan and the usage, once no turn runs.
    pub fn clear(&mut self) {
        self.plan_step.clear();
        self.meter = None;
    }
}

fn is_a_subagents(event: &Event) -> bool {
    match event {
        Event::CallRunning(card) => card.agent.is_some(),
        Event::ApprovalAsked(approval) => approval.card.agent.is_some(),
        _ => false,
    }
}
