//! The command line. Each subcommand has a module with its `Arguments` and its `run`.

mod acp;
mod completions;
mod doctor;
mod exec;
mod login;
mod logout;
mod lsp;
mod man_pages;
mod mcp;
mod memory;
mod models;
mod sessions;
mod setup;
mod shared;
mod skills;
mod trust;

use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};
use pillion_config::Overrides;
use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_engine::Hub;
use pillion_protocol::Mode;

use self::shared::choices::Choices;
use self::shared::ending::{finish, interruptible};

/// A coding agent that lives inside the editor.
#[derive(Parser)]
#[command(name = "pillion", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve an editor over LSP, on stdin and stdout
    Lsp(lsp::Arguments),
    /// Serve an editor over the Agent Client Protocol, on stdin and stdout
    Acp(acp::Arguments),
    /// Run one turn in the current folder, with nobody to ask
    Exec(Box<exec::Arguments>),
    /// Look through past conversations
    #[command(subcommand)]
    Sessions(sessions::Arguments),
    /// Check the MCP servers, and log in to them
    #[command(subcommand)]
    Mcp(mcp::Arguments),
    /// List, install and remove skills
    #[command(subcommand)]
    Skills(skills::Arguments),
    /// Show or edit the notes that the agent keeps across sessions
    Memory(memory::Arguments),
    /// Let a project's own settings, hooks, MCP servers and skills take effect
    Trust(trust::Arguments),
    /// Choose a model: enter a key, sign in, give your own URL, or pull an open model through Ollama. Or print an editor's config
    #[command(long_flag_alias = "setup")]
    Setup(setup::Arguments),
    /// Keep a provider's key, read from the terminal or from stdin, or sign in with ChatGPT
    Login(login::Arguments),
    /// Forget a key or a sign-in that `login` kept
    Logout(logout::Arguments),
    /// List the models that the providers and the catalog offer
    Models(models::Arguments),
    /// Check that the model can call a tool, and check the sandbox, the store and the editors
    Doctor(doctor::Arguments),
    /// Print the script that completes these commands in a shell
    Completions(completions::Arguments),
    /// Write the man pages into a folder
    #[command(hide = true)]
    ManPages(man_pages::Arguments),
}

impl Command {
    /// What the flags and `PILLION_MODEL` put in place of the settings.
    pub fn overrides(&self) -> Overrides {
        match self {
            Self::Lsp(arguments) => arguments.overrides(),
            Self::Acp(arguments) => arguments.overrides(),
            Self::Exec(arguments) => arguments.overrides(),
            Self::Doctor(arguments) => arguments.overrides(),
            Self::Setup(_) | Self::Login(_) | Self::Logout(_) | Self::Models(_) => {
                Choices::default().overrides()
            }
            _ => Overrides::default(),
        }
    }

    /// The mode for when neither a flag nor the settings name one.
    pub fn default_mode(&self) -> Mode {
        if matches!(self, Self::Exec(_)) { Mode::AutoEdit } else { Mode::Suggest }
    }

    pub async fn run(self, hub: Arc<Hub>, folders: &Folders) -> Exit {
        match self {
            Self::Lsp(arguments) => lsp::run(hub, folders, arguments).await,
            Self::Acp(arguments) => acp::run(hub, folders, arguments).await,
            Self::Exec(arguments) => exec::run(&hub, &arguments).await,
            Self::Sessions(arguments) => finish(sessions::run(&hub, arguments).await),
            Self::Mcp(arguments) => finish(mcp::run(&hub, arguments).await),
            Self::Skills(arguments) => finish(skills::run(&hub, arguments).await),
            Self::Memory(arguments) => finish(memory::run(&hub, arguments)),
            Self::Trust(arguments) => finish(trust::run(&hub.config, arguments)),
            Self::Setup(arguments) => finish(interruptible(setup::run(&hub, folders, arguments)).await),
            Self::Login(arguments) => finish(interruptible(login::run(&hub, arguments)).await),
            Self::Logout(arguments) => finish(interruptible(logout::run(&hub, arguments)).await),
            Self::Models(arguments) => finish(interruptible(models::run(&hub, arguments)).await),
            Self::Doctor(arguments) => finish(interruptible(doctor::run(&hub, arguments)).await),
            Self::Completions(arguments) => completions::run(Cli::command(), arguments),
            Self::ManPages(arguments) => finish(man_pages::run(Cli::command(), arguments)),
        }
    }
}
