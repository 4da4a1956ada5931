//! `pillion sessions rewind`.

use std::sync::Arc;

use clap::Args;
use pillion_doors::render::rewind::{markdown, scope_name, to_wire};
use pillion_engine::Hub;
use pillion_protocol::{RewindScope, RewindTo, command};

use super::open::with_session;
use crate::cli::shared::ending::Failure;
use crate::terminal::{err, out, out_json};

#[derive(Args)]
pub struct Arguments {
    /// The session's id, or the start of it
    pub id: String,
    /// How many turns to go back by
    #[arg(value_name = "N", default_value_t = 1)]
    turns: usize,
    /// Undo the last rewind instead
    #[arg(long, conflicts_with = "turns")]
    undo: bool,
    /// Leave the conversation as it is
    #[arg(long)]
    files: bool,
    /// Leave the files as they are
    #[arg(long, conflicts_with_all = ["files", "commands"])]
    conversation: bool,
    /// Also take back the changes that came while a command ran and may not be its own
    #[arg(long)]
    commands: bool,
    /// Do it
    #[arg(long)]
    yes: bool,
    /// Print the preview as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(hub: &Arc<Hub>, arguments: Arguments) -> Result<(), Failure> {
    let to = if arguments.undo { RewindTo::Undo } else { RewindTo::Back(arguments.turns) };
    let scope = RewindScope {
        files: !arguments.conversation,
        conversation: !arguments.files,
        commands: arguments.commands,
    };
    with_session(hub, &arguments.id, async |session| {
        let preview = session.send(command::PreviewRewind(to, scope)).await?;
        if arguments.json {
            out_json(&to_wire(&session, &preview, |path| path.to_string_lossy().into_owned()));
        } else {
            out(&format!("{}\n", markdown(&session, &preview)));
        }
        if !arguments.yes {
            err("Nothing is changed yet. --yes does it.\n");
            return Ok(());
        }
        session.send(command::ConfirmRewind(preview.id, preview.scope)).await?;
        session.store_files().await?;
        err(&format!("Rewound {}. --undo undoes it.\n", scope_name(preview.scope)));
        Ok(())
    })
    .await
}
