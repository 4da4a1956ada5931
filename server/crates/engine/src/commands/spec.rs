//! Turns what the gate has granted into the spec of a process, with its sandbox.

use std::sync::Arc;

use pillion_config::Config;
use pillion_policy::{Execution, READ_ONLY_VARIABLES, Rule, SurveyError};
use pillion_process::{Bounds, Confinement, SANDBOX_KINDS, Spec};
use pillion_protocol::Event;
use pillion_secrets::Suspicion;

use super::search_path::longer_path;
use crate::prompt::{NO_SANDBOX, temporary_folder};
use crate::shared::Shared;
use crate::shared::command_watch::Observer;
use crate::shared::sandbox::{Protection, StartError};
use crate::thread::Thread;
use crate::wording::listed_files;

const PARTLY_GUARDED: &str =
    "This workspace is too large for the sandbox to guard every secret or denied file. The deepest are left.";
const ON_LANDLOCK: &str =
    "In this sandbox a command has no network at all without `network`, not even to listen on localhost.";
const ON_SEATBELT: &str =
    "In this sandbox /tmp is closed, so use $TMPDIR. `kill` cannot reach an earlier command: stop its task.";
const ON_SEATBELTS_LOOPBACK: &str = "Without `network`, a command connects only to servers that were listening \
    before it began. So start a server in one call, bound to 127.0.0.1, and use it in the next. Tests that start \
    their own need `network`.";

#[derive(Debug, thiserror::Error)]
pub(crate) enum SpecError {
    #[error(transparent)]
    Sandbox(#[from] StartError),
    #[error(transparent)]
    Survey(#[from] SurveyError),
    #[error("Not run, since it was allowed only in a sandbox. {protection}")]
    SandboxLost { protection: String },
    #[error("Not run, since it was allowed only as a trial, and the sandbox for those has ended.")]
    LayersLost,
    #[error(
        "Not run: git may have to change {files}, which it can do only on a line that runs nothing else. Run the git \
         commands and the others as separate calls."
    )]
    GuardedFilesInGitsWay { files: String },
}

/// The protection that commands have. It starts the sandbox if need be, since only trying it tells.
pub(crate) async fn protection(shared: &Shared, config: &Config) -> Protection {
    let outcome = shared.sandbox.get(config).await;
    shared.command_use.send_replace(());
    match outcome {
        Ok((protection, _)) => protection,
        Err(StartError(why)) => Protection::Failed(why),
    }
}

/// Tells the user and the model which protection is in force, if that is news to them.
pub(crate) async fn announce_protection(thread: &Thread, config: &Config) {
    let protection = protection(&thread.shared, config).await;
    let said = protection.describe(config);
    if thread.shared.sandbox.mark_told(&said) {
        let event = if protection.falls_short() { Event::Notice(said) } else { Event::Remark(said) };
        thread.shared.subscribers.emit(event);
    }
    let note = match protection {
        // The system prompt has said so.
        Protection::Missing(_) if SANDBOX_KINDS.is_empty() => return,
        Protection::Missing(_) => NO_SANDBOX.to_owned(),
        Protection::Landlock(_) if !config.sandbox.network => ON_LANDLOCK.to_owned(),
        Protection::Seatbelt if config.sandbox.network => ON_SEATBELT.to_owned(),
        Protection::Seatbelt => format!("{ON_SEATBELT} {ON_SEATBELTS_LOOPBACK}"),
        _ => return,
    };
    thread.note_once(note.replace("$TMPDIR", temporary_folder(config)));
}

/// Sees what a process writes, so that its changes are known to be the agent's.
pub(crate) fn observer(thread: &Thread) -> Arc<Observer> {
    Arc::new(Observer(thread.workspace().witness()))
}

/// All of a process's spec that comes from what the gate has granted, and from the settings.
pub(crate) async fn spec(
    thread: &Thread,
    config: &Arc<Config>,
    execution: &Execution,
) -> Result<Spec, SpecError> {
    let shared = &thread.shared;
    let root = thread.workspace().root();
    let mut spec = Spec {
        command: execution.command.clone(),
        shell: Some(execution.shell),
        folder: execution.folder.clone(),
        limits: config.tasks.limits(),
        inherited: config.environment_without_keys(),
        variables: execution.variables.clone(),
        masks_output: true,
        ..Spec::default()
    };
    for (name, value) in &execution.variables {
        pillion_secrets::learn(pillion_secrets::secrets_in_value(name, value, Suspicion::ByName));
    }
    if execution.shows_history() {
        shared.guard.learn_committed_secrets(&shared.paths(config)).await;
    } else if execution.runs_other_programs() {
        shared.guard.learn_committed_secrets_once(&shared.paths(config)).await;
    }
    let is_outside = execution.unsandboxed || execution.is_users;
    // A wrapper's commands run on another system, and a hook that sets PATH has the last word.
    if (is_outside || config.sandbox.wrapper.is_empty())
        && !spec.variables.iter().any(|(name, _)| name == "PATH")
    {
        spec.variables.extend(longer_path(config, &execution.command, &execution.folder).await);
    }
    if is_outside {
        return Ok(spec);
    }
    announce_protection(thread, config).await;
    let (protection, sandbox) = shared.sandbox.get(config).await?;
    if matches!(protection, Protection::Missing(_)) && shared.sandbox.has_failed() {
        return Err(SpecError::SandboxLost { protection: protection.describe(config) });
    }
    shared.sandbox.set_last_used(protection.clone());
    if execution.only_reads {
        spec.variables.extend(READ_ONLY_VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())));
        // The project may have an `ls` of its own there.
        let programs = config.search_path_outside_project().to_string_lossy().into_owned();
        spec.variables.extend((protection != Protection::Wrapper).then(|| ("PATH".to_owned(), programs)));
    }
    if protection == Protection::Wrapper {
        let root = root.to_string_lossy();
        let folder = execution.folder.to_string_lossy();
        let filled = |word: &String| word.replace("{workspace}", &root).replace("{cwd}", &folder);
        spec.confinement = Confinement::Wrapper(config.sandbox.wrapper.iter().map(filled).collect());
    }
    let Some(sandbox) = sandbox else {
        return if execution.is_trial { Err(SpecError::LayersLost) } else { Ok(spec) };
    };
    let sandbox =
        if execution.is_trial { shared.running_sandbox(true).ok_or(SpecError::LayersLost)? } else { sandbox };
    let bounds = bounds(thread, config, execution, &protection).await?;
    let has_host_ports = !execution.is_trial || shared.trials.may_all_reach_host_ports();
    // A read-only command makes no connection, so it leaves the ports to the trial that has them.
    if !(execution.is_trial && execution.only_reads)
        && let Err(error) = sandbox.admit(if has_host_ports { &bounds.host_ports } else { &[] }).await
    {
        thread.events.notice(format!("Commands cannot reach one of `sandbox.host_ports`: {error}."));
    }
    Ok(Spec { confinement: Confinement::Sandbox(sandbox, bounds), ..spec })
}

async fn bounds(
    thread: &Thread,
    config: &Arc<Config>,
    execution: &Execution,
    protection: &Protection,
) -> Result<Bounds, SpecError> {
    let shared = &thread.shared;
    let mut found = match execution.found.clone() {
        Some(found) => found,
        None => shared.guard.survey(shared.paths(config)).await?,
    };
    shared.guard.load_git_settings(&shared.paths(config)).await;
    let policy = thread.policy(config);
    if found.is_partial {
        thread.events.warn_once(PARTLY_GUARDED);
    }
    let in_gits_way = policy.files_in_gits_way(execution, &found).await;
    if !in_gits_way.is_empty() {
        return Err(SpecError::GuardedFilesInGitsWay {
            files: listed_files(thread.workspace(), &in_gits_way),
        });
    }
    if protection.guards_single_files() {
        let closed = policy.closed_files(&found);
        if !closed.is_empty() && execution.may_load_secrets() {
            thread.note_once(format!(
                    "Commands cannot open the secret {}. A program that needs one fails, or goes on without it and \
                     gives another result than the user gets. Say so where that may matter. The user can lift this with \
                     the rule {}.",
                    listed_files(thread.workspace(), &closed),
                    Vec::from_iter(policy.rules_to_open(&closed).iter().map(Rule::to_string)).join(" and "),
                ));
        }
    } else {
        // To hide a file, Landlock would have to close its folder to new files.
        found.read_only_secrets.append(&mut found.secret);
        found.read_only.append(&mut found.hidden);
    }
    Ok(Bounds { environment: config.login_shell().environment(), ..policy.bounds(execution, found).await })
}
