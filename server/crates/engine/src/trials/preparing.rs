//! Makes a session's layers, and brings them up to the agent's view before each trial.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use pillion_config::Config;
use pillion_process::{LayeredSandbox, TemporaryFolder, layered_sandbox};
use pillion_text::{HunkKind, one_line};
use pillion_workspace::{Failure, Occasion, Scope, TestedText, ignores_case, off_thread, resolve};

use super::collecting::propose_changes;
use super::following::stop_all;
use crate::shared::sandbox::Protection;
use crate::shared::trials::TrialCall;
use crate::shared::trials::site::Site;
use crate::thread::Thread;

/// The folder among Pillion's data that holds the layers of all sessions.
const LAYERS_FOLDER: &str = "layers";

/// Each message says why commands cannot be tried, and follows "since".
#[derive(Debug, thiserror::Error)]
pub(crate) enum TrialError {
    #[error("that needs the full sandbox")]
    NoFullSandbox,
    #[error("this disk ignores case, and a layer over it would not")]
    IgnoresCase,
    #[error("the system refuses a layer over the files ({})", one_line(&.0.to_string(), 200))]
    NoLayer(#[from] io::Error),
    #[error("{name} cannot be put in place ({why})")]
    Unplaced { name: String, why: pillion_workspace::Error },
    #[error("preparing one crashed, which is a bug in Pillion")]
    Crashed,
}

/// `None` if commands can be tried. Only mounting a layer tells, so this makes the layers if need be.
pub(crate) async fn why_unavailable(thread: &Arc<Thread>, config: &Arc<Config>) -> Option<String> {
    let trials = &thread.shared.trials;
    let turn = thread.workspace().turn();
    if let Some(why) = trials.failure_in(turn) {
        return Some(why);
    }
    let why = ensure_layers(thread, config, &mut *trials.site.lock().await).await.err()?.to_string();
    trials.set_failure(turn, why.clone());
    Some(why)
}

/// Makes the layers ready for a command. After a failure there are no more trials in this turn.
pub(crate) async fn begin(thread: &Arc<Thread>, config: &Arc<Config>) -> Result<TrialCall, TrialError> {
    // Layers that were left half prepared would pass for a command's changes, so a cancel does not stop this.
    let preparing = tokio::spawn(prepare(thread.clone(), config.clone()));
    let outcome = preparing.await.unwrap_or(Err(TrialError::Crashed));
    outcome
        .inspect_err(|error| thread.shared.trials.set_failure(thread.workspace().turn(), error.to_string()))
}

async fn prepare(thread: Arc<Thread>, config: Arc<Config>) -> Result<TrialCall, TrialError> {
    let trials = &thread.shared.trials;
    let workspace = thread.workspace();
    let unplaced =
        |Failure { path, error, .. }| TrialError::Unplaced { name: workspace.name(&path), why: error };
    let mut slot = trials.site.lock().await;
    let LayeredSandbox { layers, .. } = ensure_layers(&thread, &config, &mut slot).await?;
    let site = slot.as_mut().expect("`ensure_layers` has made it");
    // A command that ends meanwhile may have changed more than this search finds.
    let is_in_use = trials.is_in_use();
    propose_changes(&thread, site, layers.clone()).await;

    let scope = scope(&thread, &config);
    let wanted = workspace.wanted_files(&scope, &site.wanted).await.map_err(unplaced)?;
    // Replacing a file takes away the mount that hides it from a running command.
    if wanted.differences_from(&site.wanted).any(|path| (scope.is_hidden)(path)) {
        stop_all(&thread, "a secret or denied file has changed").await;
    }
    site.wanted = wanted;
    for (task, mut text) in trials.runs.running_on_one_text() {
        if !workspace.has_texts_of(&scope, &mut text).await {
            trials.runs.note_other_text(&task);
        }
    }
    let text = TestedText::as_of_now(&site.wanted);
    let occasion = match is_in_use {
        true => Occasion::InUse,
        false => Occasion::Idle {
            follows_real_work: follows_real_work(&thread),
            folders: thread.policy(&config).layered_folders().await,
        },
    };
    let wanted = site.wanted.clone();
    site.unsearched = Some(scope.clone());
    let staged = scope.clone();
    if let Err(failure) =
        site.with_stage(move |stage| stage.prepare(&*layers, &staged, wanted, occasion)).await
    {
        trials.running().iter().for_each(|task| task.stop());
        trials.set_sandbox(None);
        *slot = None;
        return Err(unplaced(failure));
    }
    trials.runs.set_latest_text(text, scope);
    thread.shared.command_use.send_replace(());
    Ok(trials.count_call())
}

/// The files that trials work on. Those that the sandbox hides stay out of the layers.
fn scope(thread: &Thread, config: &Arc<Config>) -> Scope {
    let paths = thread.shared.paths(config);
    let watched = thread.shared.command_watch.scope(config, paths.clone());
    Scope { is_hidden: Arc::new(move |path| paths.is_never_kept(path) || paths.is_denied(path)), ..watched }
}

/// Whether a real command has run since the last trial, or all proposals of that trial have been decided. Notes that
/// another trial starts.
fn follows_real_work(thread: &Thread) -> bool {
    let workspace = thread.workspace();
    let Some(last_turn) = thread.shared.trials.swap_last_turn(Some(workspace.turn())) else { return true };
    let files = workspace.review();
    files.iter().flat_map(|file| file.hunks.of_kind(HunkKind::Proposed)).all(|hunk| hunk.turn > last_turn)
}

/// The running sandbox for trials. It is started if need be, around the layers that the session has or around new ones.
async fn ensure_layers(
    thread: &Thread,
    config: &Arc<Config>,
    slot: &mut Option<Site>,
) -> Result<LayeredSandbox, TrialError> {
    let shared = &thread.shared;
    if !matches!(shared.sandbox.get(config).await, Ok((Protection::Namespaces, _))) {
        return Err(TrialError::NoFullSandbox);
    }
    if slot.take_if(|site| !site.storage().path().is_dir()).is_none()
        && let Some(running) = shared.trials.sandbox().filter(|running| running.sandbox.is_intact())
    {
        return Ok(running);
    }
    let folders = thread.policy(config).layered_folders().await;
    if folders.iter().any(|folder| ignores_case(folder)) {
        return Err(TrialError::IgnoresCase);
    }
    let started = match slot {
        Some(site) => start(site, &folders).await?,
        None => {
            // The data folder is more often on a large disk. A layer cannot be on every file system, though, nor in the
            // folder that it covers.
            let among_data = resolve(&shared.services.settings_files.data_folder().join(LAYERS_FOLDER));
            let is_covered = folders.iter().any(|folder| among_data.starts_with(folder));
            let first = match is_covered {
                true => Err(io::ErrorKind::InvalidInput.into()),
                false => start_new(move || TemporaryFolder::new_in_own(&among_data), &folders).await,
            };
            let parent = config.environment.temporary_folder();
            let (site, started) = match first {
                Err(_) => start_new(move || TemporaryFolder::new_in(&parent), &folders).await?,
                Ok(both) => both,
            };
            *slot = Some(site);
            started
        }
    };
    shared.trials.set_sandbox(Some(started.clone()));
    Ok(started)
}

async fn start_new(
    make_storage: impl FnOnce() -> io::Result<TemporaryFolder> + Send + 'static,
    folders: &[PathBuf],
) -> io::Result<(Site, LayeredSandbox)> {
    let site = off_thread(|| Site::new(make_storage()?)).await?;
    let started = start(&site, folders).await?;
    site.storage().remove_after_exit()?;
    Ok((site, started))
}

async fn start(site: &Site, folders: &[PathBuf]) -> io::Result<LayeredSandbox> {
    let started = layered_sandbox(site.temporary(), site.storage().path()).await?;
    let layers = started.layers.clone();
    let folders = folders.to_vec();
    off_thread(move || layers.mount(&folders)).await?;
    Ok(started)
}
