//! Decides which calls may change files behind Pillion's back, and has the files watched around them.

use std::sync::Arc;

use pillion_policy::{Access, Effect, Execution, ServiceKind};
use pillion_protocol::CallKind;
use pillion_workspace::{Diff, Witness};

use super::call::{Gate, Stopped};
use crate::review::command_changes::{after_command, before_command};
use crate::review::saving;
use crate::shared::command_watch::WatchedCall;
use crate::shared::trials::TrialCall;
use crate::thread::Thread;
use crate::trials;
use crate::turn::hooks;

pub(super) enum Watch {
    Real {
        call: WatchedCall,
        /// Stands for work whose writes cannot be seen, since it has no process of its own in the sandbox.
        unseen_writer: Option<Witness>,
    },
    Trial(TrialCall),
}

impl Watch {
    /// Returns what has changed.
    pub async fn end(self, thread: &Arc<Thread>) -> Vec<Diff> {
        match self {
            Self::Real { call, unseen_writer } => {
                drop(unseen_writer);
                let mut diffs = after_command(thread, true).await;
                drop(call);
                // The call may have waited for a task that is a trial.
                diffs.extend(trials::collect(thread).await);
                diffs
            }
            Self::Trial(call) => trials::finish(thread, call).await,
        }
    }
}

/// `None` for a call that changes no file, or only as the user's own work.
pub(super) async fn watch_files(gate: Gate<'_>, access: &Access) -> Result<Option<Watch>, Stopped> {
    let call = match access {
        Access::Execute(Execution { is_trial: true, .. }) | Access::Input { is_trial: true, .. } => {
            return Ok(Some(Watch::Trial(begin_trial(gate).await?)));
        }
        Access::Execute(execution) if execution.may_write() => {
            trials::stop_all(gate.thread(), "commands now run on the real files").await;
            keep_files(gate).await?
        }
        Access::Input { .. } => keep_files(gate).await?,
        // The call waits for a command that is running already.
        Access::Session if gate.card.kind == CallKind::Execute => {
            gate.thread().shared.command_watch.watch_call()
        }
        Access::Service(service) if service.kind == ServiceKind::Mcp && service.effect == Effect::Execute => {
            return Ok(Some(watch_unseen_writer(gate).await?));
        }
        _ => return Ok(None),
    };
    Ok(Some(Watch::Real { call, unseen_writer: None }))
}

async fn begin_trial(gate: Gate<'_>) -> Result<TrialCall, Stopped> {
    trials::begin(gate.thread(), &gate.turn.config).await.map_err(|why| {
        Stopped::failed(format!(
            "Not run on the proposals, since {why}. Make the call again, and it will wait for the user's review."
        ))
    })
}

async fn keep_files(gate: Gate<'_>) -> Result<WatchedCall, Stopped> {
    before_command(gate.thread(), &gate.turn.config).await.map_err(Stopped::failed)
}

async fn watch_unseen_writer(gate: Gate<'_>) -> Result<Watch, Stopped> {
    let call = keep_files(gate).await?;
    let witness = gate.thread().workspace().witness();
    witness.lose_track();
    Ok(Watch::Real { call, unseen_writer: Some(witness) })
}

/// A hook after an edit is often a formatter. So it finds the edit saved, and its changes are the agent's.
pub(super) async fn with_hooks_watched<T>(gate: Gate<'_>, hooks: impl Future<Output = T>) -> T {
    let card = gate.card;
    if card.kind != CallKind::Edit
        || hooks::for_tool(&gate.turn.config.hooks.after_tool, &card.tool).is_empty()
    {
        return hooks.await;
    }
    saving::save_edits(gate.thread()).await;
    let watch = watch_unseen_writer(gate).await;
    let said = hooks.await;
    // If the files could not be kept, the turn ends with that after this call.
    if let Ok(watch) = watch {
        watch.end(gate.thread()).await;
    }
    said
}
