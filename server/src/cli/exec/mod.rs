//! `pillion exec`: one turn with nobody to ask.

mod arguments;
mod error;
mod input;
mod progress;
mod receipt;
mod stream;

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_doors::host::Holder;
use pillion_doors::render::wording::ending_line;
use pillion_doors::render::{changed_files, usage};
use pillion_doors::slash::{OneSession, Surface};
use pillion_doors::submit::{self, Submissions, Submitted};
use pillion_engine::history::Summary;
use pillion_engine::{Hub, Session};
use pillion_process::system::terminal::has_unread_input;
use pillion_protocol::command::{CancelPrompt, SetOtherFolders};
use pillion_protocol::{Ending, Prompt, TurnStatus};
use pillion_workspace::{Buffers, Workspace};

pub use self::arguments::Arguments;
use self::arguments::Output;
use self::error::Error;
use self::progress::Progress;
use self::receipt::{Receipt, resume_command};
use super::visit;
use crate::caller::Caller;
use crate::terminal::{err, fail, out, out_json, warn};

/// How long a cancelled turn may take to store its end.
const CANCEL_LIMIT: Duration = Duration::from_secs(3);

/// Has the Pillion in which the session is live run the turn. `None` if it is live nowhere.
pub async fn run_elsewhere(hub: &Arc<Hub>, folders: &Folders, arguments: &Arguments) -> Option<Exit> {
    let holder = Holder::of(hub, folders, &stored_session(hub, arguments).await.ok()??.id)?;
    let began = Instant::now();
    let visited =
        async { Ok::<_, Error>(visit::run(hub, folders, holder, Some(input::text(arguments)?)).await?) };
    match visited.await {
        Ok(exit) => exit.inspect(|_| warn_of_unread_input()),
        Err(error) => Some(report(arguments, None, &error.into(), &Progress::new(arguments), began)),
    }
}

pub async fn run(hub: &Arc<Hub>, arguments: &Arguments) -> Exit {
    let began = Instant::now();
    let progress = Arc::new(Progress::new(arguments));
    let session = match open_session(hub, arguments, progress.clone()).await {
        Ok(session) => session,
        Err(error) => return report(arguments, None, &error.into(), &progress, began),
    };
    let outcome = run_turn(hub, &session, arguments, &progress).await;
    if Caller::current().is_guest() {
        // The session goes on in its editors, but what this run has started ends with it.
        for task in progress.tasks().iter().filter_map(|id| session.task(id)) {
            task.stop();
            task.gone().await;
        }
    } else {
        hub.shut_down().await;
        outcome.iter().for_each(|_| warn_of_unread_input());
    }
    let exit = match outcome {
        Ok(ending) => report(arguments, Some(&session), &ending, &progress, began),
        Err(error) => report(arguments, None, &error.into(), &progress, began),
    };
    hub.detach(&session, &*progress);
    exit
}

/// Stdin is not read unasked, since a pipe that nobody closes would hang the run.
fn warn_of_unread_input() {
    if has_unread_input() {
        err("The input on stdin was not read. To send it too, put `-` after the prompt.\n");
    }
}

/// There is no session if the run has ended before its prompt was accepted.
fn report(
    arguments: &Arguments,
    session: Option<&Session>,
    ending: &Ending,
    progress: &Progress,
    began: Instant,
) -> Exit {
    let receipt = || Receipt::new(session, ending, progress.tally(), began.elapsed());
    match arguments.output {
        Output::Json => out_json(&receipt()),
        Output::Jsonl => stream::print_receipt(&receipt()),
        Output::Text
            if progress.streams_answer && ending.turn.is_some() || ending.answer.trim().is_empty() => {}
        Output::Text => out(&format!("{}\n", ending.answer.trim_end())),
    }
    report_end(session, ending)
}

async fn run_turn(
    hub: &Hub,
    session: &Arc<Session>,
    arguments: &Arguments,
    progress: &Progress,
) -> Result<Ending, Error> {
    let others: Vec<_> =
        arguments.add_dir.iter().map(|folder| session.workspace().resolve_chosen(folder)).collect();
    if let Some(missing) = others.iter().find(|folder| !folder.is_dir()) {
        return Err(Error::NoSuchFolder(missing.clone()));
    }
    session.send_from(&hub.client, SetOtherFolders(others));
    session.turn_to(&hub.client).await;
    // This comes before the prompt is read, so that nobody types one for nothing.
    if session.works_for(hub) {
        session.find_model().await?;
    }
    let prompt = Prompt { id: Some(progress.prompt_id.clone()), ..input::prompt(arguments).await? };
    submit_until_stopped(hub, session, prompt, arguments.timeout).await
}

/// The session that the flags name, if any.
async fn stored_session(hub: &Hub, arguments: &Arguments) -> Result<Option<Summary>, Error> {
    Ok(match &arguments.resume {
        Some(id) => Some(hub.history.find(id).await?),
        None if arguments.continue_latest => {
            Some(hub.history.recent(&root()?, 1).await?.pop().ok_or(Error::NothingToContinue)?)
        }
        None => None,
    })
}

fn root() -> Result<PathBuf, Error> {
    Caller::current().folder().map_err(|error| Error::NoCurrentFolder(error.into()))
}

async fn open_session(
    hub: &Arc<Hub>,
    arguments: &Arguments,
    progress: Arc<Progress>,
) -> Result<Arc<Session>, Error> {
    let workspace = Workspace::new(root()?, &Buffers::default());
    Ok(match stored_session(hub, arguments).await? {
        Some(summary) => hub.resume(&summary, workspace, progress).await?,
        None => hub.start(pillion_engine::new_id(), workspace, progress)?,
    })
}

/// Submits the prompt, and waits until its turn ends, a signal comes, or the time is up.
async fn submit_until_stopped(
    hub: &Hub,
    session: &Arc<Session>,
    prompt: Prompt,
    limit: Option<Duration>,
) -> Result<Ending, Error> {
    let interrupted = Caller::current().interruption();
    let submissions = Submissions::new(hub.client.clone());
    let prompt_id = prompt.id.clone().unwrap_or_default();
    let mut turn = pin!(submit(&submissions, session, prompt));
    let expired_limit = tokio::select! {
        biased;
        ending = &mut turn => return ending,
        () = interrupted => None,
        () = tokio::time::sleep(limit.unwrap_or_default()), if limit.is_some() => limit,
    };
    submissions.cancel(None);
    session.send(CancelPrompt(prompt_id));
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
        Submitted::Turn(turn) => {
            if turn.wait.is_some() {
                err("Waiting for the turn that is running in this session\n");
            }
            Ok(turn.ending.await)
        }
        Submitted::Cancelled => Ok(Ending::early(TurnStatus::Cancelled, "Cancelled.".to_owned())),
        Submitted::Reply(reply) => {
            Ok(Ending { message: None, answer: reply.text, ..Ending::early(TurnStatus::Done, String::new()) })
        }
        Submitted::OwnCommand(_) | Submitted::Switch(_) => {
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
