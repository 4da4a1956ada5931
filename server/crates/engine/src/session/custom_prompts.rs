//! Turns a slash command that stands for a prompt into that prompt.

use pillion_protocol::Prompt;

use super::error::SessionError;
use super::review_request;
use crate::briefing;
use crate::services::library::commands::{Body, Command, filled};
use crate::shared::Shared;
use crate::thread::Thread;

/// The most of an MCP server's prompt that the model gets at once.
const MOST_PROMPT_BYTES: usize = 64 << 10;

/// What a slash command that stands for a prompt has come to.
pub enum Expansion {
    Prompt(Box<Prompt>),
    /// The model need not be asked, and the user is told this.
    Reply(String),
}

pub(super) async fn find(shared: &Shared, name: &str) -> Option<Command> {
    let config = shared.project.reload().await.unwrap_or_else(|_| shared.project.config());
    // The name may be that of a prompt whose server has yet to start.
    if name.contains(':') {
        shared.start_mcp_servers(&config);
        shared.mcp.wait_for_command(name).await;
    }
    shared.custom_commands.read().await;
    shared.custom_commands.known().into_iter().find(|command| command.name == name.to_lowercase())
}

/// The user and the history keep the words that were typed. The model gets what they stand for too.
pub(super) async fn expand(
    main: &Thread,
    command: &Command,
    argument: &str,
    mut prompt: Prompt,
) -> Result<Expansion, SessionError> {
    let shared = &main.shared;
    match &command.body {
        Body::Template(template) => prompt.expansion = filled(template, argument),
        Body::Review(instructions) => {
            if let Some(reply) = review_request::prepare(main, instructions, argument, &mut prompt).await? {
                return Ok(Expansion::Reply(reply));
            }
        }
        // A server's text goes into the context, where it mentions no file of the user's.
        Body::Mcp { server, prompt: named } => {
            let text = shared.mcp.prompt(server, named, argument).await?;
            let text = shared.spill.shorten(&text, MOST_PROMPT_BYTES).await;
            prompt.context += &format!("\nThat command stands for this request:\n{text}");
        }
        Body::Skill => {
            let skill = briefing::load_skill(main, &shared.project.config(), &command.name, true).await?;
            prompt.context += &format!("\nFollow this skill.\n{skill}");
        }
    }
    Ok(Expansion::Prompt(Box::new(prompt)))
}
