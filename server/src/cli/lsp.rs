//! `pillion lsp`.

use std::sync::Arc;

use clap::Args;
use pillion_config::Overrides;
use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_engine::Hub;

use super::shared::choices::Choices;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    choices: Choices,
    /// Accepted because some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
    /// The editor's process. Pillion exits when that ends
    #[arg(long = "clientProcessId", value_name = "PID", hide = true)]
    client_process_id: Option<u32>,
}

impl Arguments {
    pub fn overrides(&self) -> Overrides {
        self.choices.overrides()
    }
}

pub async fn run(hub: Arc<Hub>, folders: &Folders, arguments: Arguments) -> Exit {
    pillion_doors::lsp::serve(hub, folders.clone(), arguments.client_process_id).await
}
