//! Slash commands: what a user can type in place of a prompt.

mod agents;
mod guards;
mod history;
mod library;
mod mcp;
mod models;
pub(crate) mod rewind;
mod tasks;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use pillion_engine::library::commands::Command as Custom;
use pillion_engine::{Answer, Mode, Place, Prompt, Session};
use pillion_text::{Hunk, HunkKind, suggestion};
use pillion_workspace::Decision;

use self::models::compaction;
use crate::render::wording::{counted, fenced};
use crate::render::{diffs, usage};
use crate::review;

pub struct Command {
    pub name: &'static str,
    pub hint: &'static str,
    pub description: &'static str,
    /// ACP editors have their own way to do this.
    pub chat_only: bool,
}

const fn command(
    name: &'static str,
    hint: &'static str,
    description: &'static str,
    chat_only: bool,
) -> Command {
    Command { name, hint, description, chat_only }
}

pub const COMMANDS: [Command; 34] = [
    command("new", "", "Start a new session", true),
    command("sessions", "[TEXT]", "List this workspace's sessions, or those that have this text", true),
    command("resume", "[ID]", "Go back to a session; the latest by default", true),
    command("fork", "", "Go on in a copy of this conversation", true),
    command("rename", "TITLE", "Give this session another title", false),
    command("export", "[FILE]", "Write this conversation to a Markdown or .json file", false),
    command("prune", "DAYS [confirm]", "Delete this workspace's sessions that are older than that", false),
    command("mode", "[MODE]", "Show or change the mode", false),
    command("model", "[PROVIDER/NAME]", "Show or change the model", false),
    command("effort", "[EFFORT|default]", "Show or change how hard the model reasons", false),
    command("usage", "", "Show the tokens, context and dollars used", false),
    command("compact", "[FOCUS]", "Replace the conversation by a summary, to make room", false),
    command(
        "edit",
        "[PATH:LINES] TEXT",
        "Rewrite these lines in one request; with no place, refine the last",
        false,
    ),
    command(
        "reject",
        "[PATH[:LINES]] [REASON]",
        "Reject proposals, all by default, and tell the model why",
        true,
    ),
    command("diff", "[N]", "Show what the last N turns changed in the files", false),
    command(
        "rewind",
        "[N|undo|confirm|cancel] [files|conversation|commands]",
        "Preview going back by N turns",
        false,
    ),
    command("deny", "[REASON]", "Deny what waits for approval, and tell the model why", true),
    command("queue", "TEXT", "Send this after the running turn, and not at its next step", false),
    command("goal", "[--steps N] [--cost USD] TEXT until `CHECK`", "Go on until a command passes", false),
    command("withdraw", "", "Take back the messages that have not reached the model", true),
    command("cancel", "", "Stop the turn", true),
    command("tasks", "", "Show the tasks and their latest output", false),
    command("stop", "[ID]", "Stop a task; all of them by default", false),
    command("type", "[ID] TEXT", "Type a line into a task; ^C and ^D are those keys", false),
    command("agents", "[stop NAME|NAME TEXT]", "List the subagents, stop one, or send one a message", false),
    command("mcp", "[restart|login|logout NAME]", "Show how the MCP servers stand", false),
    command("skills", "", "List the skills", false),
    command(
        "memory",
        "[--user] [--forget] [TEXT]",
        "Show the notes that last across sessions, or change them",
        false,
    ),
    command("sandbox", "", "Say which protection commands run under", false),
    command("rules", "", "List the permission rules", false),
    command("allow", "RULE", "Save an allow rule for this project", false),
    command("revoke", "RULE", "Take an allow rule back", false),
    command("trust", "", "Let this project's own settings take effect", false),
    command("help", "", "List these commands", false),
];

/// A command as a list shows it.
pub struct Listed {
    pub name: String,
    pub hint: String,
    pub description: String,
}

pub fn is_built_in(name: &str) -> bool {
    COMMANDS.iter().any(|command| command.name == name)
}

/// Pillion's own, and then those that stand for a prompt.
pub fn listed(custom: Vec<Custom>, in_chat: bool) -> Vec<Listed> {
    let own = COMMANDS.iter().filter(|command| in_chat || !command.chat_only).map(|command| {
        let [name, hint, description] = [command.name, command.hint, command.description].map(str::to_owned);
        Listed { name, hint, description }
    });
    let custom = custom.into_iter().filter(|command| !is_built_in(&command.name));
    own.chain(custom.map(|Custom { name, hint, description, .. }| Listed { name, hint, description }))
        .collect()
}

/// The command's name and argument, or `None` for an ordinary prompt. That may start with a path, as in
/// "/health returns 500", unless the path looks like a command that was mistyped.
pub fn parse(text: &str) -> Option<(&str, &str)> {
    let text = text.trim().strip_prefix('/')?;
    let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let mut names = COMMANDS.iter().map(|command| command.name);
    let is_meant = argument.is_empty() || names.any(|known| strsim::damerau_levenshtein(known, name) <= 1);
    // Indentation may be what is typed.
    let argument = if name == "type" { argument } else { argument.trim() };
    (is_meant && !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase())).then_some((name, argument))
}

/// The command of a `!command`. Markdown's `![image]`, `!!` and `!=` start ordinary prompts.
pub fn own_command(text: &str) -> Option<&str> {
    let command = text.trim().strip_prefix('!').filter(|rest| !rest.starts_with(['[', '!', '=']))?.trim();
    Some(command).filter(|command| !command.is_empty())
}

pub enum Typed {
    Turn(Box<Prompt>),
    /// One that starts no turn.
    Command {
        typed: String,
        name: String,
        argument: String,
    },
}

/// What a prompt stands for, if it is a slash command.
pub async fn expand(session: &Arc<Session>, prompt: Prompt) -> Result<Typed, String> {
    let typed = prompt.text.trim().strip_prefix('/').unwrap_or_default().to_owned();
    let (name, argument) = typed.split_once(char::is_whitespace).unwrap_or((&typed, ""));
    if !name.is_empty()
        && !is_built_in(name)
        && let Some(command) = session.find_command(name).await
    {
        return Ok(Typed::Turn(Box::new(session.expand_command(&command, argument.trim(), prompt).await?)));
    }
    let turn = match parse(&prompt.text) {
        None => prompt,
        Some(("queue", "")) => return Err("Say what to send, as in /queue Now add a test.".to_owned()),
        Some(("queue", text)) if matches!(parse(text), Some(("queue", _))) => {
            return Err("One /queue is enough.".to_owned());
        }
        Some(("queue", text)) => {
            let later = Prompt { text: text.to_owned(), is_for_later: true, ..prompt };
            match Box::pin(expand(session, later.clone())).await? {
                Typed::Turn(turn) => *turn,
                Typed::Command { .. } => later,
            }
        }
        Some(("goal", argument)) => agents::goal(argument, prompt.clone())?,
        Some((name, _)) if !prompt.images.is_empty() && is_built_in(name) => {
            return Err(format!("/{name} takes no image."));
        }
        Some(("edit", argument)) => inline_edit(session, argument).await?,
        Some(("compact", focus)) => compaction(focus),
        Some((name, argument)) => {
            let (name, argument) = (name.to_owned(), argument.to_owned());
            return Ok(Typed::Command { typed: prompt.text, name, argument });
        }
    };
    Ok(Typed::Turn(Box::new(turn)))
}

fn parse_place(argument: &str) -> (Place, &str) {
    Place::parse(argument.strip_prefix('@').unwrap_or(argument))
}

/// The file and lines that an argument starts with, and the rest of it.
pub fn place<'a>(session: &Session, argument: &'a str) -> (PathBuf, Option<RangeInclusive<usize>>, &'a str) {
    let (Place { name, lines }, rest) = parse_place(argument);
    (session.workspace().resolve(name), lines, rest.trim())
}

/// The prompt that `/edit` stands for.
pub async fn inline_edit(session: &Session, argument: &str) -> Result<Prompt, String> {
    let (Place { name, .. }, (path, lines, instruction)) =
        (parse_place(argument).0, place(session, argument));
    let is_file = path.is_file() || session.workspace().buffers().text(&path).is_some();
    match lines.or(is_file.then_some(1..=usize::MAX)) {
        Some(lines) if !instruction.is_empty() => {
            session.inline_edit(name.as_ref(), lines, instruction, None).await
        }
        None if !argument.is_empty() => session.refined_edit(argument).await,
        _ => Err("Say what to do, as in /edit src/main.rs:10-20 Handle the empty list.".to_owned()),
    }
}

async fn reject(session: &Arc<Session>, argument: &str) -> Result<String, String> {
    let (files, (path, lines, rest)) = (session.workspace().review(), place(session, argument));
    let file = files.iter().find(|file| file.path == path);
    if file.is_none() && (lines.is_some() || path.is_file()) {
        return Err(format!("{} has no proposal.", session.workspace().name(&path)));
    }
    let lines =
        lines.map_or(0..=usize::MAX, |lines| lines.start().saturating_sub(1)..=lines.end().saturating_sub(1));
    let chosen: Option<HashSet<_>> =
        file.map(|file| review::on_lines(file, &lines).map(|hunk| hunk.id).collect());
    let reason = Some(if file.is_some() { rest } else { argument }).filter(|reason| !reason.is_empty());
    let is_chosen = |hunk: &Hunk| chosen.as_ref().is_none_or(|chosen| chosen.contains(&hunk.id));
    match session.decide(HunkKind::Proposed, Decision::Drop, reason, is_chosen).await? {
        0 => Err("There is no proposal to reject.".to_owned()),
        count => Ok(format!("Rejected {}.", counted(count, "hunk"))),
    }
}

/// Runs a command that concerns one session, and returns what to tell the user.
pub async fn run(
    session: &Arc<Session>,
    name: &str,
    argument: &str,
    in_chat: bool,
) -> Result<String, String> {
    let offered = || listed(session.commands(), in_chat);
    let reason = Some(argument).filter(|reason| !reason.is_empty());
    match name {
        "mode" => {
            if !argument.is_empty() {
                session.set_mode(argument.parse::<Mode>()?);
            }
            Ok(format!("Mode: {}. {}.", session.mode().name(), session.mode().description()))
        }
        "model" => models::model(session, argument).await,
        "effort" => models::effort(session, argument),
        "rename" => history::rename(session, argument).await.map_err(|error| error.to_string()),
        "export" => history::export(session, argument).await.map_err(|error| error.to_string()),
        "prune" => history::prune(session, argument).await.map_err(|error| error.to_string()),
        "usage" => Ok(usage::report(session)),
        "reject" => reject(session, argument).await,
        "diff" => diffs::slash(session, argument).await,
        "rewind" => rewind::slash(session, argument).await,
        "deny" => {
            let approval = session.approvals().into_iter().next().ok_or("Nothing waits for approval.")?;
            session.answer(approval.id, Answer::Deny { reason: reason.map(str::to_owned) });
            Ok(format!("Denied: {}", approval.card.title))
        }
        "cancel" if session.is_busy() || session.runs_own_command() => {
            session.cancel();
            Ok("Stopping.".to_owned())
        }
        "cancel" => Ok("No turn is running.".to_owned()),
        "withdraw" => match &session.withdraw(None)[..] {
            [] => Err("No message waits.".to_owned()),
            withdrawn => Ok(withdrawn.iter().fold("Withdrawn:".to_owned(), |said, queued| {
                format!("{said}\n{}", fenced("", &queued.text))
            })),
        },
        "tasks" => Ok(tasks::list(session)),
        "stop" => tasks::stop(session, argument).await,
        "type" => tasks::type_into(session, argument).await,
        "agents" => agents::agents(session, argument),
        "mcp" => mcp::run(session, argument).await,
        "skills" => library::skills(session),
        "memory" => library::memory(session, argument),
        "sandbox" => guards::sandbox(session).await,
        "rules" => guards::rules(session),
        "revoke" => guards::revoke(session, argument),
        "allow" => guards::allow(session, argument),
        "trust" => guards::trust(session),
        "help" => {
            let line = |Listed { name, hint, description }| {
                format!("- `{}`: {description}", format!("/{name} {hint}").trim_end().replace('`', "'"))
            };
            let own = "- `!COMMAND`: Run a command yourself, and show the model its output".to_owned();
            let hidden = session.commands().into_iter().filter(|command| is_built_in(&command.name));
            let hidden = hidden.filter_map(|command| command.file).map(|file| {
                format!(
                    "\n{} is not used: one of Pillion's own commands has its name.",
                    session.workspace().name(&file)
                )
            });
            Ok(offered().into_iter().map(line).chain([own]).chain(hidden).collect::<Vec<_>>().join("\n"))
        }
        "new" | "sessions" | "resume" | "fork" if in_chat => {
            Err(format!("/{name} is for the editor to carry out."))
        }
        _ => {
            let hint = suggestion(name, offered().iter().map(|command| &*command.name));
            Err(format!("There is no command /{name} here.{hint} /help lists them."))
        }
    }
}
