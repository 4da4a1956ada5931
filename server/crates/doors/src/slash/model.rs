//! `/model [PROVIDER/NAME]`

use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};

pub const COMMAND: Command =
    Command::new("model", "[PROVIDER/NAME]", "Show or change the model", |call| Box::pin(run(call)));

const MOST_LISTED: usize = 12;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    if !call.argument.is_empty() {
        session.reload_config().await?;
        session.send(command::SetModel(call.argument.to_owned()))?;
        return Ok(Outcome::reply(format!("Model: {}", call.argument)));
    }
    let current = match call.unless_cancelled(session.find_model()).await {
        None => return Ok(Outcome::Cancelled),
        Some(Ok(current)) => current,
        Some(Err(unusable)) => {
            let chosen = session.model().unwrap_or("none".to_owned());
            return Ok(Outcome::reply(format!("Model: {chosen}. {unusable}")));
        }
    };
    let others: Vec<_> = session.model_choices().into_iter().filter(|id| *id != current).collect();
    Ok(Outcome::reply(match others.len() {
        1..=MOST_LISTED => format!("Model: {current}. Others: {}", others.join(", ")),
        _ => format!("Model: {current}. `pillion models` lists others."),
    }))
}
