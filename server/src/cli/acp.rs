//! `pillion acp`.

use std::sync::Arc;

use clap::Args;
use pillion_config::Overrides;
use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_engine::Hub;

use super::setup;
use super::shared::choices::Choices;
use super::shared::ending::{finish, interruptible};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choices: Choices,
    /// Run `pillion setup` instead. An editor adds this to sign in
    #[arg(long, hide = true)]
    setup: bool,
}

impl Arguments {
    pub fn overrides(&self) -> Overrides {
        if self.setup { Choices::default().overrides() } else { self.choices.overrides() }
    }
}

pub async fn run(hub: Arc<Hub>, folders: &Folders, arguments: Arguments) -> Exit {
    if arguments.setup {
        return finish(interruptible(setup::run(&hub, folders, setup::Arguments::default())).await);
    }
    pillion_doors::acp::serve(hub, folders.clone()).await
}
