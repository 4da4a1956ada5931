//! `pillion sessions diff`.

use std::io::IsTerminal;
use std::sync::Arc;

use pillion_doors::exit::Exit;
use pillion_doors::render::changed_files::{file_json, summary};
use pillion_doors::render::diffs::{NOTHING_CHANGED, expired_line};
use pillion_engine::{ChangedFile, Engine};

use crate::cli;
use crate::terminal::{err, fail, out, out_as_is, out_json};

pub async fn command_line(engine: &Arc<Engine>, arguments: cli::Changes) -> Exit {
    let shown = async {
        let session = super::open(engine, &arguments.id).await?;
        let (workspace, past) = (session.workspace(), session.past_changes(arguments.turns.get()).await?);
        let (files, diffs) =
            (past.files(workspace), past.diffs().map(|(_, diff)| workspace.unified(diff, 3)));
        if arguments.json {
            let with_diff = |(file, diff): (&ChangedFile, String)| {
                let mut described = file_json(file);
                described["diff"] = diff.into();
                described
            };
            out_json(&files.iter().zip(diffs).map(with_diff).collect());
        } else {
            // A program that applies the diffs needs every byte of them.
            let write = if std::io::stdout().is_terminal() { out } else { out_as_is };
            write(&diffs.collect::<String>());
            err(&format!("{}\n", summary(&files).unwrap_or(NOTHING_CHANGED.to_owned())));
        }
        expired_line(workspace, &past).iter().for_each(|line| err(&format!("{line}\n")));
        Ok::<_, String>(())
    };
    let outcome = shown.await;
    outcome
        .and(super::finish(engine).await)
        .map_or_else(|message| fail(Exit::Failed, message), |()| Exit::Done)
}
