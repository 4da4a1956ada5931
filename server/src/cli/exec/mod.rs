//! `pillion exec`: one turn with nobody to ask.

mod arguments;
mod error;
mod input;
mod progress;
mod receipt;
mod stream;

use std::io::IsTerminal;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pillion_config::folders;
use pillion_doors::exit::Exit;
use pillion_doors::render::wording::ending_line;
use pillion_doors::render::{changed_files, usage};
use pillion_doors::slash::{OneSession, Surface};
use pillion_doors::submit::{self, Submissions, Submitted};
use pillion_engine::{Hub, Session};
use pillion_process::system::terminal::{has_unread_input, interruption};
use pillion_protocol::command::{Cancel, SetOtherFolders};
use pillion_protocol::{Ending, Prompt, TurnStatus};
use pillion_workspace::Workspace;

pub use self::arguments::Arguments;
use self::arguments::Output;
use self::error::Error;
use self::progress::Progress;
use self::receipt::{Receipt, resume_command};
use crate::terminal::{err, fail, out, out_json, warn};

/// How long a cancelled turn may take to store its end.
const CANCEL_LIMIT: Duration = Duration::from_secs(3);

pub async fn run(hub: &Arc<Hub>, arguments: &Arguments) -> Exit {
    let began = Instant::now();
    let streams_answer = arguments.output == Output::Text && std::io::stdout().is_terminal();
    let progress = Arc::new(Progress::new(streams_answer, arguments.output == Output::Jsonl));
    let (session, ending) = match run_turn(hub, arguments, progress.clone()).await {
        Ok((session, ending)) => {
            hub.shut_down().await;
            (Some(session), ending)
        }
        Err(error) => (None, Ending::from(error)),
    };
    let session = session.as_deref();
    // Stdin is not read unasked, since a pipe that nobody closes would hang the run.
    if session.is_some() && has_unread_input() {
        err("The input on stdin was not read. To send it too, put `-` after the prompt.\n");
    }
    let receipt = || Receipt::new(session, &ending, progress.tally(), began.elapsed());
    match arguments.output {
        Output::Json => out_json(&receipt()),
        Output::Jsonl => stream::print_receipt(&receipt()),
        Output::Text if streams_answer || ending.answer.trim().is_empty() => {}
        Output::Text => out(&format!("{}\n", ending.answer.trim_end())),
    }
    report_end(session, &ending)
}

async fn run_turn(
    hub: &Arc<Hub>,
    arguments: &Arguments,
    progress: Arc<Progress>,
) -> Result<(Arc<Session>, Ending), Error> {
    let session = open_session(hub, arguments, progress).await?;
    // This comes before the prompt is read, so that nobody types one for nothing.
    session.find_model().await?;
    let prompt = input::prompt(arguments).await?;
    let ending = submit_until_stopped(&session, prompt, arguments.timeout).await?;
    Ok((session, ending))
}

async fn open_session(
    hub: &Arc<Hub>,
    arguments: &Arguments,
    progress: Arc<Progress>,
) -> Result<Arc<Session>, Error> {
    let root = folders::current().map_err(|error| Error::NoCurrentFolder(error.into()))?;
    let stored = match &arguments.resume {
        Some(id) => Some(hub.history.find(id).await?),
        None if arguments.continue_latest => {
            Some(hub.history.recent(&root, 1).await?.pop().ok_or(Error::NothingToContinue)?)
        }
        None => None,
    };
    let workspace = Workspace::new(root, Arc::default(), None);
    let session = match stored {
        Some(summary) => hub.resume(&summary, workspace, progress).await?,
        None => hub.start(pillion_engine::new_id(), workspace, progress)?,
    };
    let others: Vec<_> = arguments.add_dir.iter().map(|folder| session.workspace().resolve(folder)).collect();
    if let Some(missing) = others.iter().find(|folder| !folder.is_dir()) {
        return Err(Error::NoSuchFolder(missing.clone()));
    }
    session.send(SetOtherFolders(others));
    Ok(session)
}

/// Submits the prompt, and waits until its turn ends, a signal comes, or the time is up.
async fn submit_until_stopped(
    session: &Arc<Session>,
    prompt: Prompt,
    limit: Option<Duration>,
) -> Result<Ending, Error> {
    let interrupted = interruption();
    let submissions = Submissions::default();
    let mut turn = pin!(submit(&submissions, session, prompt));
    let expired_limit = tokio::select! {
        biased;
        ending = &mut turn => return ending,
        () = interrupted => None,
        () = tokio::time::sleep(limit.unwrap_or_default()), if limit.is_some() => limit,
    };
    submissions.cancel(None);
    session.send(Cancel);
    let ending = match tokio::time::timeout(CANCEL_LIMIT, turn).await {
        Ok(ending) => ending?,
        Err(_) => {
            Ending::early(TurnStatus::Cancelled, "Cancelled, but the history file is locked.".to_owned())
        }
    };
    Ok(match expired_limit {
        Some(limit) if ending.status == TurnStatus::Cancelled => {
            let message = format!("Stopped at the limit of {} s.", limit.as_secs_f64());
            Ending { status: TurnStatus::TimedOut, message: Some(message), ..ending }
        }
        _ => ending,
    })
}

async fn submit(submissions: &Submissions, session: &Arc<Session>, prompt: Prompt) -> Result<Ending, Error> {
    let chat = OneSession { session: session.clone(), surface: Surface::Script };
    let submitted = submit::run(&mut submissions.next_in_line(), &chat, prompt).await?;
    match submitted {
        Submitted::Turn(turn) => Ok(turn.ending.await),
        Submitted::Cancelled => Ok(Ending::early(TurnStatus::Cancelled, "Cancelled.".to_owned())),
        Submitted::OwnCommand(_) | Submitted::Reply(_) | Submitted::Switch(_) => {
            unreachable!("a script can only submit what stands for a prompt")
        }
    }
}

/// Says on stderr what the turn has changed and used, and why it has failed if it has.
fn report_end(session: Option<&Session>, ending: &Ending) -> Exit {
    warn(changed_files::summary(&ending.changes));
    warn(usage::turn_line(&ending.totals, session.map(Session::meter).as_ref()));
    let exit = match ending.status {
        TurnStatus::Done => return Exit::Done,
        TurnStatus::Cancelled => Exit::Cancelled,
        TurnStatus::Misconfigured => Exit::Usage,
        TurnStatus::Unavailable => Exit::Unavailable,
        _ => Exit::Failed,
    };
    if let Some(command) = resume_command(session).filter(|_| exit != Exit::Usage) {
        err(&format!("To resume: {command}\n"));
    }
    // The reason takes one line, since a script may keep only the last.
    let reason = ending_line(ending).unwrap_or_default();
    fail(exit, reason.lines().map(str::trim).collect::<Vec<_>>().join(" "))
}
