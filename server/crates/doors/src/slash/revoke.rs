//! `/revoke RULE`

use pillion_policy::Rule;
use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};

pub const COMMAND: Command =
    Command::new("revoke", "RULE", "Take an allow rule back", |call| Box::pin(run(call)));

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("Name the rule, as in /revoke shell(make). /rules lists them.")]
    NoRule,
    #[error("Neither your own settings nor the saved rules allow {0}. /rules lists the rules.")]
    NotAllowed(String),
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let rule = call.argument;
    if rule.is_empty() {
        return Err(Error::NoRule.into());
    }
    if !call.session()?.send(command::Revoke(rule.parse::<Rule>()?.to_string())).await? {
        return Err(Error::NotAllowed(rule.to_owned()).into());
    }
    Ok(Outcome::reply(format!("Took back {rule}.")))
}
