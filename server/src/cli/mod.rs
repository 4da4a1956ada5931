//! The command line. Each subcommand has a module with its `Arguments` and its `run`.

mod acp;
mod completions;
mod doctor;
mod exec;
mod guests;
mod host;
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
mod visit;

use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};
use pillion_config::Overrides;
use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_doors::host::Guest;
use pillion_engine::{ClientKind, Hub};
use tokio_util::sync::CancellationToken;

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
    /// List or stop the background processes that run the editors' sessions
    #[command(subcommand)]
    Host(host::Arguments),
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

    pub fn client_kind(&self) -> ClientKind {
        match self {
            Self::Lsp(_) => ClientKind::Lsp,
            Self::Acp(_) => ClientKind::Acp,
            _ => ClientKind::Script,
        }
    }

    pub async fn run(self, hub: Arc<Hub>, folders: &Folders) -> Exit {
        match self {
            Self::Lsp(arguments) => lsp::run(hub, folders, arguments).await,
            Self::Acp(arguments) => {
                guests::admit_during(&hub, folders, serve_guest, acp::run(hub.clone(), folders, arguments))
                    .await
            }
            Self::Exec(arguments) => match exec::run_elsewhere(&hub, folders, &arguments).await {
                Some(exit) => exit,
                None => guests::admit_during(&hub, folders, serve_guest, exec::run(&hub, &arguments)).await,
            },
            Self::Sessions(arguments) => match sessions::run_elsewhere(&hub, folders, &arguments).await {
                Some(exit) => exit,
                None => finish(sessions::run(&hub, arguments).await),
            },
            Self::Host(arguments) => finish(host::run(&hub, folders, serve_guest, arguments).await),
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

/// Carries out another Pillion's command line here, with that one's flags and environment.
async fn serve_guest(engine: Arc<Hub>, folders: Folders, guest: Guest, stopping: CancellationToken) {
    let Ok(Cli { command }) = Cli::try_parse_from(&guest.hello.arguments) else { return };
    let hub = engine.for_client(command.client_kind(), command.overrides(), guest.hello.environment());
    match command {
        Command::Lsp(_) => pillion_doors::lsp::serve_guest(hub, folders, &guest, &stopping).await,
        Command::Acp(_) => {
            stopping.run_until_cancelled(pillion_doors::acp::serve_guest(hub, folders, &guest)).await;
        }
        Command::Exec(arguments) => visit::serve(&guest, exec::run(&hub, &arguments)).await,
        Command::Sessions(arguments) => {
            visit::serve(&guest, async { finish(sessions::run(&hub, arguments).await) }).await
        }
        _ => {}
    }
}
