//! Finds out what typed text means, and runs the command that it names.

use pillion_engine::Expansion;
use pillion_engine::library::commands::Command as Custom;
use pillion_text::suggestion;

use super::chat::{Failure, Surface};
use super::command::{Call, Command, Kind, Outcome};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no command /{name} here.{suggestion} /help lists them.")]
    Unknown { name: String, suggestion: String },
    #[error("/{0} takes no image.")]
    TakesNoImage(&'static str),
    #[error("/{0} is for the editor to carry out.")]
    ForThePlugin(&'static str),
    #[error("/{0} is for an editor. `exec` takes /edit, /compact, /goal and those that stand for a prompt.")]
    ForAnEditor(&'static str),
    /// A subcommand does for scripts what this command does in an editor.
    #[error("{advice}")]
    HasSubcommand { advice: &'static str },
    /// The command ran, and failed.
    #[error(transparent)]
    Failed(#[from] Failure),
}

/// A command as a list shows it.
pub struct Listed {
    pub name: String,
    pub hint: String,
    pub description: String,
}

pub enum Meaning<'a> {
    /// The text is an ordinary prompt or a custom command, and there is no more to run.
    Outcome(Outcome),
    /// A built-in command and its argument.
    BuiltIn(&'static Command, &'a str),
    /// The text looks like a command of this name, and there is none.
    Unknown(&'a str),
}

pub fn find(commands: &'static [Command], name: &str) -> Option<&'static Command> {
    commands.iter().find(|command| command.name == name)
}

pub fn listed(commands: &'static [Command], custom: Vec<Custom>, in_chat: bool) -> Vec<Listed> {
    let is_offered = |command: &&Command| in_chat || matches!(command.kind, Kind::Prompt | Kind::Action);
    let built_in = commands.iter().filter(is_offered).map(|command| Listed {
        name: command.name.to_owned(),
        hint: command.hint.to_owned(),
        description: command.description.to_owned(),
    });
    let custom = custom.into_iter().filter(|custom| find(commands, &custom.name).is_none());
    let custom = custom.map(|Custom { name, hint, description, .. }| Listed { name, hint, description });
    built_in.chain(custom).collect()
}

/// Splits `/name argument`, whatever the name is.
fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim().strip_prefix('/')?;
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (!name.is_empty()).then_some((name, argument))
}

/// A command's name and argument, or `None` for an ordinary prompt. A prompt may start with a path, as in
/// "/health returns 500", unless the path looks like a command that was mistyped.
pub fn parse<'a>(commands: &'static [Command], text: &'a str) -> Option<(&'a str, &'a str)> {
    let (name, argument) = split(text)?;
    let is_word = name.chars().all(|character| character.is_ascii_lowercase());
    let is_near = |command: &Command| strsim::damerau_levenshtein(command.name, name) <= 1;
    if !is_word || !(argument.is_empty() || commands.iter().any(is_near)) {
        return None;
    }
    let keeps_indentation = find(commands, name).is_some_and(|command| command.keeps_indentation);
    Some((name, if keeps_indentation { argument } else { argument.trim() }))
}

/// Reads the call's prompt. A custom command is expanded, which may wait for an MCP server.
pub async fn meaning<'a>(call: &Call<'a>) -> Result<Meaning<'a>, Error> {
    let prompt = call.prompt;
    if let Some((name, argument)) = split(&prompt.text)
        && find(call.commands, name).is_none()
        && let Some(outcome) = expand_custom(call, name, argument.trim()).await?
    {
        return Ok(Meaning::Outcome(outcome));
    }
    let Some((name, argument)) = parse(call.commands, &prompt.text) else {
        return Ok(Meaning::Outcome(Outcome::turn(call.session()?, prompt.clone())));
    };
    let Some(command) = find(call.commands, name) else { return Ok(Meaning::Unknown(name)) };
    if !prompt.images.is_empty() && !command.takes_images {
        return Err(Error::TakesNoImage(command.name));
    }
    Ok(Meaning::BuiltIn(command, argument))
}

/// `None` if no command file, skill or MCP prompt has this name.
async fn expand_custom(call: &Call<'_>, name: &str, argument: &str) -> Result<Option<Outcome>, Failure> {
    let session = call.session()?;
    let expand = async {
        let Some(command) = session.find_command(name).await else { return Ok(None) };
        Ok(Some(match session.expand_command(&command, argument, call.prompt.clone()).await? {
            Expansion::Prompt(prompt) => Outcome::Turn { session: session.clone(), prompt },
            Expansion::Reply(text) => Outcome::reply(text),
        }))
    };
    call.unless_cancelled(expand).await.unwrap_or(Ok(Some(Outcome::Cancelled)))
}

/// Runs the command that the call's prompt names, or makes a turn of an ordinary prompt.
pub async fn run(call: Call<'_>) -> Result<Outcome, Error> {
    let surface = call.chat.surface();
    let (command, argument) = match meaning(&call).await? {
        Meaning::Outcome(outcome) => return Ok(outcome),
        // A script's prompt may be nothing but a path.
        Meaning::Unknown(_) if surface == Surface::Script => {
            return Ok(Outcome::turn(call.session()?, call.prompt.clone()));
        }
        Meaning::Unknown(name) => return Err(unknown(&call, name)),
        Meaning::BuiltIn(command, argument) => (command, argument),
    };
    match (command.kind, surface) {
        (Kind::Prompt, _) => {}
        (_, Surface::Script) => {
            let advice = command.advice_for_scripts.map(|advice| Error::HasSubcommand { advice });
            return Err(advice.unwrap_or(Error::ForAnEditor(command.name)));
        }
        (Kind::Navigation, Surface::Plugin) => return Err(Error::ForThePlugin(command.name)),
        (Kind::Navigation, Surface::AcpEditor) => return Err(unknown(&call, command.name)),
        _ => {}
    }
    Ok((command.run)(Call { argument, ..call }).await?)
}

fn unknown(call: &Call<'_>, name: &str) -> Error {
    let custom = call.chat.shown().map(|session| session.known_commands()).unwrap_or_default();
    let offered = listed(call.commands, custom, call.chat.surface().is_chat());
    let suggestion = suggestion(name, offered.iter().map(|command| &*command.name));
    Error::Unknown { name: name.to_owned(), suggestion }
}
