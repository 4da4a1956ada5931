//! Finds the work on a workspace's files that a kill has cut off, sets it right, and says so.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_store::record::{Entry, IntentKind};
use pillion_store::{Error, Intent, Store};
use pillion_workspace::{Ledger, Operation, Raw, Records, Undone, Workspace, path_from_text};
use tokio_util::sync::CancellationToken;

use super::ledger::{FileRecords, Presence};
use super::stored::StepReader;
use crate::wording::listed_files;

pub struct Recovery {
    store: Store,
    presence: Arc<Presence>,
    /// Held while a workspace is set right, so that no intent is undone twice.
    running: tokio::sync::Mutex<()>,
    /// What the user has yet to be told, with the workspace that it is about.
    untold: Mutex<Vec<(PathBuf, String)>>,
}

impl Recovery {
    pub(crate) fn new(store: Store, presence: Arc<Presence>) -> Self {
        Self { store, presence, running: Default::default(), untold: Mutex::default() }
    }

    /// Sets right what killed Pillions have left in a workspace, and returns what to tell the user.
    pub async fn recover_files(&self, workspace: &Workspace) -> Vec<String> {
        self.recover_files_quietly(workspace).await;
        let mut untold = self.untold.lock();
        untold.extract_if(.., |(root, _)| root == workspace.root()).map(|(_, said)| said).collect()
    }

    /// Sets a workspace right while nobody can be told yet. The next `recover_files` returns what this has to say.
    pub(crate) async fn recover_files_quietly(&self, workspace: &Workspace) {
        let _running = self.running.lock().await;
        if !self.store.path().exists() {
            return;
        }
        let tell = |said: String| self.untold.lock().push((workspace.root().to_owned(), said));
        // A history that cannot be read fails whatever the user does next, which then says why.
        let intents = self.store.intents(workspace.root().to_string_lossy().into_owned()).await;
        for intent in intents.unwrap_or_default() {
            match self.recover_intent(workspace, &intent).await {
                Ok(said) => said.into_iter().for_each(tell),
                Err(error) => {
                    tell(format!("Cannot set right what an earlier Pillion left half done. {error}"))
                }
            }
        }
    }

    async fn recover_intent(&self, workspace: &Workspace, intent: &Intent) -> Result<Option<String>, Error> {
        let Some(_lease) = self.store.lease(&intent.owner)? else { return Ok(None) };
        let records = FileRecords::new(self.store.clone(), self.presence.clone(), intent.session.clone());
        let ledger = records.ledger(IntentKind::Edit, intent.turn, i64::MAX);
        let said = match intent.kind {
            IntentKind::Watch => None,
            IntentKind::Command => self.keep_commands_changes(workspace, intent, &ledger).await?,
            IntentKind::Edit | IntentKind::Decisions | IntentKind::Rewind => {
                self.undo_change(workspace, intent, &ledger).await?
            }
        };
        if let Some(failure) = records.take_failure() {
            return Ok(Some(failure));
        }
        self.store.remove_intent(intent.id.clone()).await?;
        Ok(said)
    }

    async fn undo_change(
        &self,
        workspace: &Workspace,
        intent: &Intent,
        ledger: &dyn Ledger,
    ) -> Result<Option<String>, Error> {
        let ahead = self.store.steps_ahead(intent).await?;
        if ahead.is_empty() {
            return Ok(None);
        }
        // A step holds only what has changed since its file's last one.
        let mut reader = StepReader::default();
        reader.read(self.store.steps(&intent.session, intent.turn).await?);
        let steps = reader.read(ahead);
        let operation = Operation { ledger, cancel: &CancellationToken::new() };
        let Undone { restored, failures } = workspace.undo_steps(&steps, operation).await;

        let what = match intent.kind {
            IntentKind::Decisions => "a batch of decisions",
            IntentKind::Rewind => "a rewind",
            _ => "an edit",
        };
        let mut said = format!("Pillion was stopped in the middle of {what}, which is now undone");
        said += &match &restored[..] {
            [] => ": it had changed no file yet.".to_owned(),
            restored => format!(" in {}.", listed_files(workspace, restored)),
        };
        for failure in failures.iter().take(10) {
            said += &format!(" Not undone in {}: {}.", workspace.name(&failure.path), failure.error);
        }
        if intent.kind == IntentKind::Edit {
            let root = workspace.root().to_string_lossy();
            self.store.append(&intent.session, &root, "", &[Entry::note(said.clone())]).await?;
        }
        Ok(Some(said))
    }

    /// Nobody saw what the command did, nor what the user has done since, so these changes are unsure.
    async fn keep_commands_changes(
        &self,
        workspace: &Workspace,
        intent: &Intent,
        ledger: &dyn Ledger,
    ) -> Result<Option<String>, Error> {
        let mut steps = Vec::new();
        for file in self.store.watched(intent.id.clone()).await? {
            let path = &path_from_text(&file.path);
            if !workspace.still_holds(path, file.hash.clone(), file.mode).await
                && let Some(bytes) = self.store.content(file.hash).await?
            {
                let old = Raw { bytes: bytes.into(), mode: file.mode };
                steps.extend(workspace.unsure_step(path, old, intent.turn).await);
            }
        }
        if steps.is_empty() || ledger.store(Records { steps: &steps, ..Records::default() }).await.is_err() {
            return Ok(None);
        }
        Ok(Some(format!(
            "Pillion was stopped while a command ran, so its changes are not in the review; `git status` shows \
             those to committed files. Uncommitted text has since changed in {}, and is kept: rewind that turn \
             with the changes that may be yours, or run `pillion sessions rewind {} --files --commands`.",
            listed_files(workspace, steps.iter().map(|step| &step.path)),
            intent.session
        )))
    }
}
