//! `pillion setup`: chooses a model, or prints an editor's config.

mod address;
mod candidate;
mod helix;
mod model_menu;
mod own_url;
mod provider_menu;
mod pull;
mod wizard;
mod zed;

use clap::{Args, Subcommand};
use pillion_config::folders::Folders;
use pillion_config::{ConfigLoader, Overrides};
use pillion_engine::Hub;

use super::shared::ending::Failure;
use super::shared::here;

#[derive(Args, Default)]
pub struct Arguments {
    #[command(subcommand)]
    editor: Option<Editor>,
}

#[derive(Subcommand)]
enum Editor {
    /// Print the lines to append (with >>) to Helix's languages.toml
    Helix {
        /// Print the suggested keys and options for config.toml instead
        #[arg(long)]
        keys: bool,
    },
    /// Print the lines for Zed's settings.json
    Zed,
}

pub async fn run(hub: &Hub, folders: &Folders, arguments: Arguments) -> Result<(), Failure> {
    match arguments.editor {
        None => {
            // Unlike the engine's, this one reads the settings as they are without `PILLION_MODEL`.
            let file = ConfigLoader::new(
                folders,
                Overrides::default(),
                pillion_process::Environment::of_process(),
                pillion_engine::tool_names(),
            );
            wizard::run(hub, &*here::settings(hub)?, &file).await?;
        }
        Some(Editor::Helix { keys: false }) => helix::print_languages()?,
        Some(Editor::Helix { keys: true }) => helix::print_keys(),
        Some(Editor::Zed) => zed::print_settings(),
    }
    Ok(())
}
