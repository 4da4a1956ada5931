//! The slash commands for subagents and goals.

use pillion_engine::{Goal, Prompt, Session};

use crate::render::wording::fenced;

const EXAMPLE: &str = "as in /goal --steps 50 --cost 2 Fix the parser until `cargo test` passes";

pub fn agents(session: &Session, argument: &str) -> Result<String, String> {
    let (first, rest) =
        argument.split_once(char::is_whitespace).map_or((argument, ""), |(first, rest)| (first, rest.trim()));
    match (first, rest) {
        ("", _) if session.agents().is_empty() => Ok("This session has had no subagents.".to_owned()),
        ("", _) => {
            let lines = session
                .agents()
                .into_iter()
                .map(|agent| format!("{} ({})\n", agent.line(), agent.session_id));
            Ok(format!(
                "{}\n`pillion sessions show ID` prints one's conversation.",
                fenced("", &lines.collect::<String>())
            ))
        }
        (_, "") => Err("Write /agents stop NAME, or /agents NAME TEXT.".to_owned()),
        ("stop", name) => session.stop_agent(name).map(|()| "Stopping it.".to_owned()),
        (name, text) => {
            session.message_agent(name, text).map(|()| "It gets that at its next step.".to_owned())
        }
    }
}

/// The check is what stands in backticks after the last "until".
pub fn goal(mut argument: &str, prompt: Prompt) -> Result<Prompt, String> {
    let mut goal = Goal { check: None, max_steps: None, max_cost: None };
    while let Some(flagged) = argument.strip_prefix("--") {
        let mut words = flagged.splitn(3, char::is_whitespace);
        let (flag, value) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        match flag {
            "steps" => {
                goal.max_steps =
                    Some(value.parse().map_err(|_| format!("`--steps` takes a count, {EXAMPLE}."))?)
            }
            "cost" => goal.max_cost = Some(value.parse()?),
            _ => return Err(format!("/goal takes `--steps` and `--cost`, {EXAMPLE}.")),
        }
        argument = words.next().unwrap_or_default().trim();
    }
    if argument.is_empty() {
        return Err(format!("State the goal and its check, {EXAMPLE}."));
    }
    let lower = argument.to_ascii_lowercase();
    // One within backticks is a part of the command.
    let until =
        lower.rmatch_indices("until").find(|(at, _)| lower[..*at].matches('`').count().is_multiple_of(2));
    let condition = until.map_or("", |(at, word)| &argument[at + word.len()..]);
    goal.check = match condition.split('`').collect::<Vec<_>>()[..] {
        [words] if !words.contains('"') => None,
        [_, check, _] if !check.trim().is_empty() => Some(check.trim().to_owned()),
        _ => return Err(format!("The check is one command in backticks, {EXAMPLE}. Join several with &&.")),
    };
    Ok(Prompt { goal: Some(goal), ..prompt })
}
