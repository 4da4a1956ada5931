//! The commands that get a user going: `setup`, `login`, `logout`, `models` and `doctor`.

mod address;
mod ask;
mod candidate;
mod doctor;
mod editors;
mod free_tier;
mod helix;
mod login;
mod model_menu;
mod models;
mod own_url;
mod provider_menu;
mod pull;
mod sign_in;
mod trial;
mod wizard;
mod zed;

use std::sync::Arc;

use pillion_config::{ConfigLoader, folders};
use pillion_doors::exit::Exit;
use pillion_engine::Engine;
use pillion_process::system::terminal::interruption;

use crate::cli::{Editor, Setup};
use crate::terminal::{err, fail};

pub async fn run(engine: &Arc<Engine>, file: &ConfigLoader, command: Setup) -> Exit {
    tokio::select! {
        biased;
        () = interruption() => {
            err("\n");
            Exit::Cancelled
        }
        outcome = carry_out(engine, file, command) => outcome.unwrap_or_else(|message| fail(Exit::Usage, message)),
    }
}

async fn carry_out(engine: &Arc<Engine>, file: &ConfigLoader, command: Setup) -> Result<Exit, String> {
    let folder = folders::current()?;
    let settings = || engine.settings.load(&folder);
    let outcome = match command {
        Setup::Doctor { json, .. } => return Ok(doctor::run(engine, &folder, json).await),
        Setup::Start { editor: None } => wizard::run(engine, &*settings()?, file).await,
        Setup::Start { editor: Some(editor) } => print_config(editor),
        Setup::Login { provider } => login::login(engine, &*settings()?, provider).await,
        Setup::Logout { provider, all } => login::logout(engine, &*settings()?, provider, all).await,
        Setup::Models(arguments) => models::run(engine, &*settings()?, arguments).await,
    };
    Ok(outcome.map_or_else(|message| fail(Exit::Failed, message), |()| Exit::Done))
}

fn print_config(editor: Editor) -> Result<(), String> {
    match editor {
        Editor::Helix { keys: false } => helix::print_languages()?,
        Editor::Helix { keys: true } => helix::print_keys(),
        Editor::Zed => zed::print_settings(),
    }
    Ok(())
}
