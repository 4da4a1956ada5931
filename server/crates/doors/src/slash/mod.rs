//! Slash commands: what a user can type in place of a prompt. `crate::submit` runs them.
//!
//! Each command is a module with a `COMMAND`, and is registered in `COMMANDS` below.

// What the commands share.
mod chat;
mod command;
mod dispatch;
mod place;
mod stored;
mod task_id;

use pillion_engine::library::commands::Command as Custom;

pub use self::chat::{Chat, Failure, OneSession, Surface};
pub(crate) use self::command::{Call, Outcome};
pub use self::command::{Reply, Switch, Topic};
pub(crate) use self::dispatch::run;
pub use self::dispatch::{Error, Listed};

// The commands.
mod agents;
mod allow;
mod cancel;
mod comment;
mod comments;
mod compact;
mod continue_turn;
mod deny;
mod detach;
mod diff;
mod edit;
mod effort;
mod export;
mod findings;
mod fork;
mod goal;
mod help;
mod mcp;
mod memory;
mod mode;
mod model;
mod new;
mod prune;
mod queue;
mod reject;
mod rename;
mod resume;
mod revoke;
mod rewind;
mod rules;
mod sandbox;
mod sessions;
mod skills;
mod stop;
mod tasks;
mod trust;
mod type_text;
mod usage;
mod withdraw;

/// The built-in commands, in the order in which lists show them.
pub(crate) const COMMANDS: &[command::Command] = &[
    new::COMMAND,
    sessions::COMMAND,
    resume::COMMAND,
    fork::COMMAND,
    rename::COMMAND,
    export::COMMAND,
    prune::COMMAND,
    mode::COMMAND,
    model::COMMAND,
    effort::COMMAND,
    usage::COMMAND,
    compact::COMMAND,
    edit::COMMAND,
    reject::COMMAND,
    comment::COMMAND,
    comments::COMMAND,
    findings::COMMAND,
    diff::COMMAND,
    rewind::COMMAND,
    deny::COMMAND,
    queue::COMMAND,
    goal::COMMAND,
    withdraw::COMMAND,
    cancel::COMMAND,
    detach::COMMAND,
    continue_turn::COMMAND,
    tasks::COMMAND,
    stop::COMMAND,
    type_text::COMMAND,
    agents::COMMAND,
    mcp::COMMAND,
    skills::COMMAND,
    memory::COMMAND,
    sandbox::COMMAND,
    rules::COMMAND,
    allow::COMMAND,
    revoke::COMMAND,
    trust::COMMAND,
    help::COMMAND,
];

pub fn is_built_in(name: &str) -> bool {
    dispatch::find(COMMANDS, name).is_some()
}

/// Whether the text is a command that must not wait for what was submitted before it.
pub fn is_urgent(text: &str) -> bool {
    parse(text).and_then(|(name, _)| dispatch::find(COMMANDS, name)).is_some_and(|command| command.is_urgent)
}

/// The built-in commands, and then the custom ones. Only a chat lists all of the former.
pub fn listed(custom: Vec<Custom>, in_chat: bool) -> Vec<Listed> {
    dispatch::listed(COMMANDS, custom, in_chat)
}

/// A command's name and argument, or `None` for an ordinary prompt.
pub fn parse(text: &str) -> Option<(&str, &str)> {
    dispatch::parse(COMMANDS, text)
}
