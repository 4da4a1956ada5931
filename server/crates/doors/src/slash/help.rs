//! `/help`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use super::dispatch::{self, Listed};

pub const COMMAND: Command = Command::new("help", "", "List these commands", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    let mut lines = Vec::new();
    let in_chat = call.chat.surface().is_chat();
    let custom_commands = session.commands().await;
    for Listed { name, hint, description } in
        dispatch::listed(call.commands, custom_commands.clone(), in_chat)
    {
        let usage = format!("/{name} {hint}").trim_end().replace('`', "'");
        lines.push(format!("- `{usage}`: {description}"));
    }
    lines.push("- `!COMMAND`: Run a command yourself, and show the model its output".to_owned());
    for custom in custom_commands {
        if let Some(file) = custom.file.filter(|_| dispatch::find(call.commands, &custom.name).is_some()) {
            let name = session.workspace().name(&file);
            lines.push(format!("\n{name} is not used: one of Pillion's own commands has its name."));
        }
    }
    Ok(Outcome::reply(lines.join("\n")))
}
