//! `pillion exec`: one turn with nobody to ask.

mod progress;
mod receipt;
mod stream;

use std::io::{IsTerminal, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pillion_config::folders;
use pillion_doors::exit::Exit;
use pillion_doors::render::changed_files;
use pillion_doors::render::usage;
use pillion_doors::render::wording::ending_line;
use pillion_doors::slash;
use pillion_engine::{Ending, Engine, Error, Prompt, Session, TurnStatus, images};
use pillion_process::system::terminal::{has_unread_input, interruption};
use pillion_workspace::Workspace;

use self::progress::Progress;
use self::receipt::{receipt, resume_command};
use crate::cli::{Exec, Output};
use crate::terminal::{err, fail, out, out_json};

/// A cancelled turn only has its end to store.
const CANCEL_LIMIT: Duration = Duration::from_secs(3);
const MOST_PROMPT_BYTES: u64 = 16 << 20;

pub async fn run(engine: Arc<Engine>, arguments: Exec) -> Exit {
    let streams_answer = arguments.output == Output::Text && std::io::stdout().is_terminal();
    let (progress, began) =
        (Arc::new(Progress::new(streams_answer, arguments.output == Output::Jsonl)), Instant::now());
    let (session, ending) = match prepare(&engine, &arguments, progress.clone()).await {
        Ok((session, prompt)) => {
            let ending = attend(&session, prompt, arguments.timeout).await;
            engine.shut_down().await;
            (Some(session), ending)
        }
        Err((status, message)) => (None, Ending::early(status, message)),
    };
    // Stdin is not read unasked, since a pipe that nobody closes would hang the run.
    if session.is_some() && has_unread_input() {
        err("The input on stdin was not read. To send it too, put `-` after the prompt.\n");
    }
    match arguments.output {
        Output::Json => out_json(&receipt(session.as_deref(), &ending, &progress, began)),
        Output::Jsonl => stream::line("receipt", receipt(session.as_deref(), &ending, &progress, began)),
        Output::Text if streams_answer || ending.answer.trim().is_empty() => {}
        Output::Text => out(&format!("{}\n", ending.answer.trim_end())),
    }
    changed_files::summary(&ending.changes).iter().for_each(|line| err(&format!("{line}\n")));
    if let Some(line) =
        usage::turn_line(&ending.totals, session.as_ref().map(|session| session.meter()).as_ref())
    {
        err(&format!("{line}\n"));
    }
    let exit = match ending.status {
        TurnStatus::Done => return Exit::Done,
        TurnStatus::Cancelled => Exit::Cancelled,
        TurnStatus::Misconfigured => Exit::Usage,
        TurnStatus::Unavailable => Exit::Unavailable,
        _ => Exit::Failed,
    };
    if let Some(command) = resume_command(session.as_deref()).filter(|_| exit != Exit::Usage) {
        err(&format!("To resume: {command}\n"));
    }
    // A script may keep only the last line.
    fail(exit, ending_line(&ending).unwrap_or_default().lines().map(str::trim).collect::<Vec<_>>().join(" "))
}

/// Runs the turn until it ends, a signal comes, or its time is up.
async fn attend(session: &Arc<Session>, prompt: Prompt, limit: Option<Duration>) -> Ending {
    let interrupted = interruption();
    let mut turn = std::pin::pin!(session.prompt(prompt));
    let is_late = tokio::select! {
        ending = &mut turn => return ending,
        () = interrupted => false,
        () = tokio::time::sleep(limit.unwrap_or_default()), if limit.is_some() => true,
    };
    session.cancel();
    let locked =
        |_| Ending::early(TurnStatus::Cancelled, "Cancelled, but the history file is locked.".to_owned());
    let ending = tokio::time::timeout(CANCEL_LIMIT, turn).await.unwrap_or_else(locked);
    let message = Some(format!("Stopped at the limit of {} s.", limit.unwrap_or_default().as_secs_f64()));
    match is_late && ending.status == TurnStatus::Cancelled {
        true => Ending { status: TurnStatus::TimedOut, message, ..ending },
        false => ending,
    }
}

async fn prepare(
    engine: &Arc<Engine>,
    arguments: &Exec,
    progress: Arc<Progress>,
) -> Result<(Arc<Session>, Prompt), (TurnStatus, String)> {
    let usage = |message: String| (TurnStatus::Misconfigured, message);
    let failed = |error: Error| match error {
        Error::Store(error) => (TurnStatus::Failed, error.to_string()),
        other => usage(other.to_string()),
    };
    let root = folders::current().map_err(usage)?;
    let stored = match &arguments.resume {
        Some(id) => Some(engine.find(id).await.map_err(failed)?),
        None if arguments.continue_latest => {
            let latest = engine.recent(&root, 1).await.map_err(failed)?.pop();
            Some(latest.ok_or_else(|| usage("This folder has no session to continue.".to_owned()))?)
        }
        None => None,
    };
    let workspace = Workspace::new(root, Arc::default(), None);
    let session = match stored {
        Some(summary) => engine.resume(&summary, workspace, progress).await,
        None => engine.start(Engine::new_session_id(), workspace, progress),
    };
    let session = session.map_err(failed)?;
    let others: Vec<_> = arguments.add_dir.iter().map(|folder| session.workspace().resolve(folder)).collect();
    if let Some(missing) = others.iter().find(|folder| !folder.is_dir()) {
        return Err(usage(format!("--add-dir: there is no folder {}.", missing.display())));
    }
    session.set_other_folders(others);
    // Before the prompt is read, so that nobody types one for nothing.
    session.find_model().await.map_err(|unusable| usage(unusable.message))?;
    let mut pictures = Vec::new();
    for path in &arguments.image {
        let image = images::from_file(path.clone()).await;
        pictures.push(image.map_err(|why| usage(format!("Cannot attach {}: {why}.", path.display())))?);
    }
    let text = read_prompt(arguments).map_err(usage)?;
    let prompt = Prompt { text, images: pictures, ..Prompt::default() };
    match slash::expand(&session, prompt.clone()).await.map_err(usage)? {
        slash::Typed::Turn(prompt) => Ok((session, *prompt)),
        slash::Typed::Command { name, .. } if name == "rewind" => {
            Err(usage("To rewind, use `pillion sessions rewind ID`.".to_owned()))
        }
        slash::Typed::Command { name, .. } if name == "diff" => {
            Err(usage("To see what a session has changed, use `pillion sessions diff ID`.".to_owned()))
        }
        slash::Typed::Command { name, .. } if slash::is_built_in(&name) => Err(usage(format!(
            "/{name} is for an editor. `exec` takes /edit, /compact, /goal and those that stand for a prompt."
        ))),
        slash::Typed::Command { .. } => Ok((session, prompt)),
    }
}

fn read_stdin() -> Result<String, String> {
    let failed = |error: &dyn std::fmt::Display| format!("Cannot read the prompt: {error}.");
    let mut bytes = Vec::new();
    std::io::stdin().take(MOST_PROMPT_BYTES + 1).read_to_end(&mut bytes).map_err(|error| failed(&error))?;
    if bytes.len() as u64 > MOST_PROMPT_BYTES {
        return Err(format!("The prompt is longer than the limit of {} MiB.", MOST_PROMPT_BYTES >> 20));
    }
    pillion_workspace::decode(&bytes).map_err(|error| failed(&error))
}

fn read_prompt(arguments: &Exec) -> Result<String, String> {
    let text = match arguments.prompt.as_deref() {
        None if std::io::stdin().is_terminal() => String::new(),
        None | Some("-") => read_stdin()?,
        Some(text) if arguments.and_stdin.is_some() => format!("{text}\n\n{}", read_stdin()?),
        Some(text) => text.to_owned(),
    };
    if text.trim().is_empty() {
        return Err("There is no prompt. Give one as an argument or on stdin.".to_owned());
    }
    Ok(text.trim_end().to_owned())
}
