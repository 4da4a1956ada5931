//! The `pillion` binary: three doors to one engine, and the commands around them.

mod caller;
mod cli;
mod logging;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use pillion_config::ConfigLoader;
use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_engine::Hub;
use pillion_store::Store;

use crate::cli::Cli;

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
    let exit = tokio::task::LocalSet::new().block_on(&runtime, async {
        let settings = ConfigLoader::new(
            &folders,
            command.overrides(),
            pillion_process::Environment::of_process(),
            pillion_engine::tool_names(),
        );
        let hub = Hub::new(settings, Store::new(folders.history_file()), command.client_kind());
        command.run(hub, &folders).await
    });
    runtime.shutdown_background();
    exit.into()
}
