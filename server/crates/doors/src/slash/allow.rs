//! `/allow RULE`

use pillion_policy::Rule;
use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};

pub const COMMAND: Command =
    Command::new("allow", "RULE", "Save an allow rule for this project", |call| Box::pin(run(call)));

#[derive(Debug, thiserror::Error)]
#[error("Name the rule, as in /allow shell(cargo test *).")]
struct NoRule;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    if call.argument.is_empty() {
        return Err(NoRule.into());
    }
    let rule: Rule = call.argument.parse()?;
    call.session()?.send(command::Allow(rule.to_string())).await?;
    Ok(Outcome::reply(format!("Allowed {rule} in this project.")))
}
