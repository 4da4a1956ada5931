//! The `pillion` binary: three doors to one engine, and the commands around them.

mod cli;
mod logging;
mod terminal;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use pillion_config::folders::Folders;
use pillion_config::{ConfigLoader, Overrides};
use pillion_doors::exit::Exit;
use pillion_doors::{acp, lsp};
use pillion_engine::{Engine, Mode};
use pillion_store::Store;

use crate::cli::{Cli, Command, Setup, exec, library, manual, mcp, sessions, setup, trust};

fn main() -> ExitCode {
    if let Some(exit) = pillion_process::run_helper() {
        return exit;
    }
    let command = Cli::parse().command;
    let folders = match Folders::find() {
        Ok(folders) => folders,
        Err(message) => return terminal::fail(Exit::Usage, message).into(),
    };
    logging::start(folders.log_file());
    // One thread serves the editor and runs the engine. Disk work, SQLite and stdio have their own.
    let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime,
        Err(error) => return terminal::fail(Exit::Failed, format!("Cannot start: {error}.")).into(),
    };
    let exit = runtime.block_on(run(command, &folders));
    runtime.shutdown_background();
    exit.into()
}

async fn run(command: Command, folders: &Folders) -> Exit {
    let engine = |overrides: Overrides, default_mode| -> Arc<Engine> {
        let settings = ConfigLoader::new(folders, overrides, pillion_engine::tool_names());
        Engine::new(settings, Store::new(folders.history_file()), default_mode)
    };
    let set_up = async |command: Setup| {
        let file = ConfigLoader::new(folders, Overrides::default(), pillion_engine::tool_names());
        setup::run(&engine(command.overrides(), Mode::Suggest), &file, command).await
    };
    match command {
        Command::Setup(command) => set_up(command).await,
        Command::Acp { setup: true, .. } => set_up(Setup::Start { editor: None }).await,
        Command::Lsp { choices, client_process_id, .. } => {
            lsp::serve(engine(choices.into(), Mode::Suggest), folders.pages(), client_process_id).await
        }
        Command::Acp { choices, .. } => acp::serve(engine(choices.into(), Mode::Suggest)).await,
        Command::Exec(arguments) => {
            exec::run(engine(arguments.overrides(), Mode::AutoEdit), *arguments).await
        }
        Command::Completions { shell } => manual::completions(shell),
        Command::ManPages { folder } => manual::man_pages(&folder),
        Command::Trust(arguments) => trust::run(
            &ConfigLoader::new(folders, Overrides::default(), pillion_engine::tool_names()),
            arguments,
        ),
        Command::Mcp(command) => mcp::run(&engine(Overrides::default(), Mode::Suggest), command).await,
        Command::Skills(command) => {
            library::skills(&engine(Overrides::default(), Mode::Suggest), command).await
        }
        Command::Memory(arguments) => {
            library::memory(&engine(Overrides::default(), Mode::Suggest), arguments)
        }
        Command::Sessions(command) => {
            sessions::run(&engine(Overrides::default(), Mode::Suggest), command).await
        }
    }
}
