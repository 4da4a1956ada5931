//! The commands of `workspace/executeCommand`: their names and their arguments.

use serde_json::Value;
use tower_lsp_server::ls_types as lsp;

use super::action::Action;
use crate::lsp::quirks::Quirks;

const CHAT: &str = "pillion.chat";
const PROMPT: &str = "pillion.prompt";
const CANCEL: &str = "pillion.cancel";
const ACTION: &str = "pillion.action";
const SEND: &str = "pillion.send";

/// The commands that an editor is offered.
pub fn command_names(quirks: &Quirks) -> Vec<String> {
    let send = quirks.needs_send_command.then_some(SEND);
    [CHAT, PROMPT, CANCEL, ACTION].into_iter().chain(send).map(str::to_owned).collect()
}

pub enum Command {
    /// Submits a prompt or a slash command.
    Prompt(String),
    Action(Action),
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidCommand {
    #[error("Pillion has no command `{0}`. It has {CHAT}, {PROMPT}, {CANCEL}.")]
    Unknown(String),
    #[error("{command} takes text.")]
    NotText { command: String },
    #[error("{ACTION} is only for Pillion's code actions.")]
    NotAnAction,
}

impl Command {
    pub fn parse(params: lsp::ExecuteCommandParams, quirks: &Quirks) -> Result<Self, InvalidCommand> {
        let lsp::ExecuteCommandParams { command, arguments, .. } = params;
        match command.as_str() {
            PROMPT | CHAT => {
                let Ok(words) = serde_json::from_value::<Vec<String>>(Value::Array(arguments)) else {
                    return Err(InvalidCommand::NotText { command });
                };
                let text = words.join(" ");
                let is_prompt = command == PROMPT && !text.trim().is_empty();
                Ok(if is_prompt { Self::Prompt(text) } else { Self::Action(Action::ShowChat) })
            }
            CANCEL => Ok(Self::Action(Action::Cancel)),
            SEND if quirks.needs_send_command => Ok(Self::Action(Action::Send)),
            ACTION => {
                let argument = arguments.into_iter().next().unwrap_or_default();
                serde_json::from_value(argument).map(Self::Action).map_err(|_| InvalidCommand::NotAnAction)
            }
            _ => Err(InvalidCommand::Unknown(command)),
        }
    }
}

/// The command that carries an action. `None` if the action has a path that JSON cannot hold.
pub fn carrying(title: String, action: &Action) -> Option<lsp::Command> {
    let argument = serde_json::to_value(action).ok()?;
    Some(lsp::Command::new(title, ACTION.to_owned(), Some(vec![argument])))
}
