//! `/goal [--steps N] [--cost USD] TEXT until 'CHECK'`

use pillion_protocol::{Goal, Prompt, PromptKind};

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};

pub const COMMAND: Command = Command::new(
    "goal",
    "[--steps N] [--cost USD] TEXT until `CHECK`",
    "Go on until a command passes",
    |call| Box::pin(run(call)),
)
.kind(Kind::Prompt)
.takes_images();

const EXAMPLE: &str = "as in /goal --steps 50 --cost 2 Fix the parser until `cargo test` passes";

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("`--steps` takes a count, {EXAMPLE}.")]
    BadSteps,
    #[error("/goal takes `--steps` and `--cost`, {EXAMPLE}.")]
    UnknownFlag,
    #[error("State the goal and its check, {EXAMPLE}.")]
    NoGoal,
    #[error("The check is one command in backticks, {EXAMPLE}. Join several with &&.")]
    BadCheck,
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let kind = PromptKind::Goal(parse(call.argument)?);
    Ok(Outcome::turn(call.session()?, Prompt { kind, ..call.prompt.clone() }))
}

fn parse(mut argument: &str) -> Result<Goal, Failure> {
    let mut max_steps = None;
    let mut max_cost = None;
    while let Some(flagged) = argument.strip_prefix("--") {
        let mut words = flagged.splitn(3, char::is_whitespace);
        let flag = words.next().unwrap_or_default();
        let value = words.next().unwrap_or_default();
        match flag {
            "steps" => max_steps = Some(value.parse().map_err(|_| Error::BadSteps)?),
            "cost" => max_cost = Some(value.parse::<pillion_config::Dollars>()?.0),
            _ => return Err(Error::UnknownFlag.into()),
        }
        argument = words.next().unwrap_or_default().trim();
    }
    if argument.is_empty() {
        return Err(Error::NoGoal.into());
    }
    Ok(Goal { check: check_in(argument)?, max_steps, max_cost })
}

/// The check is the command in backticks after the last "until".
fn check_in(goal: &str) -> Result<Option<String>, Error> {
    let lower = goal.to_ascii_lowercase();
    // An "until" within backticks is a part of the command.
    let until =
        lower.rmatch_indices("until").find(|(at, _)| lower[..*at].matches('`').count().is_multiple_of(2));
    let condition = until.map_or("", |(at, word)| &goal[at + word.len()..]);
    match condition.split('`').collect::<Vec<_>>()[..] {
        [words] if !words.contains('"') => Ok(None),
        [_, check, _] if !check.trim().is_empty() => Ok(Some(check.trim().to_owned())),
        _ => Err(Error::BadCheck),
    }
}
