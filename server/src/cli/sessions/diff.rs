//! `pillion sessions diff`.

use std::num::NonZeroUsize;
use std::sync::Arc;

use clap::Args;
use pillion_doors::render::changed_files::{summary, to_wire};
use pillion_doors::render::diffs::{NOTHING_CHANGED, expired_line};
use pillion_engine::Hub;
use pillion_protocol::wire;
use serde::Serialize;

use super::open::with_session;
use crate::caller::Caller;
use crate::cli::shared::ending::Failure;
use crate::terminal::{out, out_as_is, out_json, warn};

#[derive(Args)]
pub struct Arguments {
    pub id: String,
    /// How many of the last turns to show
    #[arg(value_name = "N", default_value = "1")]
    turns: NonZeroUsize,
    /// Print the files and their diffs as JSON
    #[arg(long)]
    json: bool,
}

/// A row of `--json`.
#[derive(Serialize)]
struct DiffJson {
    #[serde(flatten)]
    file: wire::ChangedFile,
    diff: String,
}

pub async fn run(hub: &Arc<Hub>, arguments: Arguments) -> Result<(), Failure> {
    with_session(hub, &arguments.id, async |session| {
        let workspace = session.workspace();
        let past = session.past_changes(arguments.turns.get()).await?;
        let files = past.files(workspace);
        let diffs = past.diffs().map(|(_, diff)| workspace.unified(diff, 3));
        if arguments.json {
            let rows = files.iter().zip(diffs).map(|(file, diff)| DiffJson { file: to_wire(file), diff });
            out_json(&Vec::from_iter(rows));
        } else {
            // A program that applies the diffs needs every byte of them.
            let write = if Caller::current().stdout_is_terminal() { out } else { out_as_is };
            write(&diffs.collect::<String>());
            warn([summary(&files).unwrap_or(NOTHING_CHANGED.to_owned())]);
        }
        warn(expired_line(workspace, &past));
        Ok(())
    })
    .await
}
