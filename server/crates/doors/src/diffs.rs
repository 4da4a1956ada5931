//! What turns have changed, as diffs: `/diff` and `pillion sessions diff`.

use std::io::IsTerminal;
use std::sync::Arc;

use pillion_engine::{ChangedFile, Diff, Engine, PastChanges, Session, one_line};
use pillion_workspace::Workspace;

use crate::changed_files::{HEADINGS, file_json, summary};
use crate::terminal::{Exit, err, fail, out, out_as_is, out_json};
use crate::wording::{code_span, fenced};
use crate::{cli, history};

/// Of the diffs in one answer. The files past this are only named.
const MOST_DIFF_BYTES: usize = 256 << 10;
const NOTHING_CHANGED: &str = "There is no change to show.";

/// Writes diffs as Markdown, for as long as one answer has room for them.
pub struct DiffBlocks<'a> {
    workspace: &'a Workspace,
    room: usize,
}

impl<'a> DiffBlocks<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, room: MOST_DIFF_BYTES }
    }

    pub fn block(&mut self, diff: &Diff) -> String {
        let text = self.workspace.unified(diff, 3);
        if text.len() > self.room {
            let name = code_span(&one_line(&self.workspace.name(&diff.path), 200));
            return format!("{name} changes too much to show.");
        }
        self.room -= text.len();
        fenced("diff", &text)
    }
}

/// `/diff [N]`
pub async fn slash(session: &Arc<Session>, argument: &str) -> Result<String, String> {
    let turns = if argument.is_empty() { Some(1) } else { argument.parse().ok().filter(|turns| *turns > 0) };
    let turns =
        turns.ok_or_else(|| format!("/diff takes a number of turns, as in /diff 3; not `{argument}`."))?;
    let past = session.past_changes(turns).await?;
    let (workspace, mut parts) = (session.workspace(), Vec::new());
    let mut blocks = DiffBlocks::new(workspace);
    for (standing, heading) in HEADINGS {
        let diffs: Vec<_> = past.diffs().filter(|(own, _)| *own == standing).map(|(_, diff)| diff).collect();
        if !diffs.is_empty() {
            parts.push(format!("{heading}:"));
            parts.extend(diffs.into_iter().map(|diff| blocks.block(diff)));
        }
    }
    parts.extend(expired_line(workspace, &past));
    Ok(if parts.is_empty() { NOTHING_CHANGED.to_owned() } else { parts.join("\n\n") })
}

fn expired_line(workspace: &Workspace, past: &PastChanges) -> Option<String> {
    let names: Vec<_> =
        past.expired.iter().map(|path| code_span(&one_line(&workspace.name(path), 200))).collect();
    let why = "Older changes of these files have made room for newer ones (`rewind.max_mb`)";
    (!names.is_empty()).then(|| format!("{why}: {}.", names.join(", ")))
}

pub async fn command_line(engine: &Arc<Engine>, arguments: cli::Changes) -> Exit {
    let shown = async {
        let session = history::open(engine, &arguments.id).await?;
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
        .and(history::finish(engine).await)
        .map_or_else(|message| fail(Exit::Failed, message), |()| Exit::Done)
}
