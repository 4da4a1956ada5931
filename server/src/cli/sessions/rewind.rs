//! `pillion sessions rewind`.

use std::sync::Arc;

use pillion_doors::exit::Exit;
use pillion_doors::render::rewind::{markdown, to_wire, what};
use pillion_engine::{Engine, RewindScope, RewindTo};

use crate::cli;
use crate::terminal::{err, fail, out, out_json};

pub async fn command_line(engine: &Arc<Engine>, arguments: cli::Rewind) -> Exit {
    let rewound = async {
        let session = super::open(engine, &arguments.id).await?;
        let to = if arguments.undo { RewindTo::Undo } else { RewindTo::Back(arguments.turns) };
        let scope = RewindScope {
            files: !arguments.conversation,
            conversation: !arguments.files,
            commands: arguments.commands,
        };
        let preview = session.preview_rewind(to, scope).await?;
        match arguments.json {
            true => out_json(&serde_json::json!(to_wire(&session, &preview, |path| path
                .to_string_lossy()
                .into_owned()))),
            false => out(&format!("{}\n", markdown(&session, &preview))),
        }
        if !arguments.yes {
            err("Nothing is changed yet. --yes does it.\n");
            return Ok(());
        }
        session.confirm_rewind(preview.id, preview.scope).await?;
        session.store_files().await?;
        err(&format!("Rewound {}. --undo undoes it.\n", what(preview.scope)));
        Ok::<_, String>(())
    };
    let outcome = rewound.await;
    outcome
        .and(super::finish(engine).await)
        .map_or_else(|message| fail(Exit::Failed, message), |()| Exit::Done)
}
