//! Finds, renames, moves, forks and deletes stored sessions.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_protocol::SessionState;
use pillion_store::record::Entry;
use pillion_store::{Lease, Log, Mark, Match, NewTree, Page, StandingChange, Store, Summary, TreeLog};
use pillion_text::one_line;
use pillion_workspace::off_thread;

use super::fork;
use crate::ids::new_id;
use crate::services::error::Error;

/// The most sessions that a search returns to a script or a plugin.
pub const MOST_MATCHES: usize = 100;
const LONGEST_TITLE: usize = 200;

/// A session that is open in this process, which must hear of changes to its stored self.
pub(crate) trait OpenSession: Send + Sync {
    fn id(&self) -> &str;
    fn renamed(&self, title: &str);
    /// `None` unless a turn is under way in this process.
    fn state_of_turn(&self) -> Option<SessionState>;
}

pub struct History {
    store: Store,
    /// Holds a folder of oversized results for each session that has any.
    results: PathBuf,
    open: Mutex<Vec<Weak<dyn OpenSession>>>,
}

/// A workspace as the store names it.
fn workspace_key(folder: &Path) -> String {
    folder.to_string_lossy().into_owned()
}

fn clean_title(title: &str) -> Result<String, Error> {
    // A title that starts with `!` is that of a user's command, and the next prompt would replace it.
    let title = one_line(title.trim().trim_start_matches('!'), LONGEST_TITLE);
    if title.is_empty() { Err(Error::EmptyTitle) } else { Ok(title) }
}

impl History {
    pub(crate) fn new(store: Store, results: PathBuf) -> Self {
        Self { store, results, open: Mutex::default() }
    }

    pub(crate) fn mark_open(&self, session: Weak<dyn OpenSession>) {
        let mut open = self.open.lock();
        open.retain(|session| session.strong_count() > 0);
        open.push(session);
    }

    fn open_session(&self, id: &str) -> Option<Arc<dyn OpenSession>> {
        self.open.lock().iter().rev().filter_map(Weak::upgrade).find(|open| open.id() == id)
    }

    /// Puts right the state that the store has for a session.
    fn with_true_state(&self, session: Summary) -> Summary {
        let here = self.open_session(&session.id).and_then(|open| open.state_of_turn());
        let was_killed =
            || session.state.is_in_turn() && matches!(self.store.lease(&session.id), Ok(Some(_)));
        let state =
            here.unwrap_or_else(|| if was_killed() { SessionState::Interrupted } else { session.state });
        Summary { state, ..session }
    }

    /// The address of the other Pillion in which a session is live. That one may have been killed since.
    pub fn holder_of(&self, session_id: &str) -> Option<String> {
        self.store.holder_of(session_id)
    }

    /// Says where other Pillions can reach this one, for the sessions that it runs from now on.
    pub fn set_address(&self, address: String) {
        self.store.set_address(address);
    }

    pub(crate) fn results_folder(&self, session_id: &str) -> PathBuf {
        self.results.join(session_id)
    }

    /// Finds a stored session by its id, or by the start of it.
    pub async fn find(&self, id: &str) -> Result<Summary, Error> {
        let mut found = self.store.find(id).await?.into_iter();
        match (found.next(), found.next()) {
            (Some(only), None) if !id.is_empty() => Ok(self.with_true_state(only)),
            (Some(_), Some(_)) => Err(Error::AmbiguousSession(id.to_owned())),
            _ => Err(Error::NoSuchSession(id.to_owned())),
        }
    }

    /// A workspace's sessions, newest first.
    pub async fn recent(&self, root: &Path, limit: u32) -> Result<Vec<Summary>, Error> {
        self.list(Some(root), None, Some(limit)).await
    }

    /// The sessions of a workspace, or of all with `None`, newest first. `after` is the `updated_at` and the id
    /// of the last session on the page before.
    pub async fn list(
        &self,
        folder: Option<&Path>,
        after: Option<(i64, String)>,
        limit: Option<u32>,
    ) -> Result<Vec<Summary>, Error> {
        let page = self.store.list(Page { workspace: folder.map(workspace_key), after, limit }).await?;
        Ok(page.into_iter().map(|session| self.with_true_state(session)).collect())
    }

    /// The newest sessions with `text` in a prompt or a reply, whatever its case.
    pub async fn search(&self, folder: Option<&Path>, text: &str, limit: usize) -> Result<Vec<Match>, Error> {
        let found = self.store.search(folder.map(workspace_key), text, limit).await?.into_iter();
        Ok(found.map(|found| Match { session: self.with_true_state(found.session), ..found }).collect())
    }

    /// The latest sessions of a workspace that have a review pending, newest first.
    pub async fn with_reviews(&self, folder: &Path, limit: u32) -> Result<Vec<Summary>, Error> {
        Ok(self.store.with_reviews(workspace_key(folder), limit).await?)
    }

    /// A session's whole log, as it is stored.
    pub async fn log(&self, session_id: &str) -> Result<Log, Error> {
        Ok(self.store.log(session_id, Mark::default()).await?)
    }

    /// A session's whole log, with its subagents' entries among its own.
    pub(crate) async fn tree_log(&self, session_id: &str) -> Result<TreeLog, Error> {
        Ok(self.store.tree_log(session_id).await?)
    }

    /// All that the user has typed in a session as a prompt or a `!command`, masked as it is stored.
    pub async fn typed_texts(&self, session_id: &str) -> Result<Vec<String>, Error> {
        let typed = |entry| match entry {
            Entry::Prompt { text, .. } | Entry::Command { command: text, awaited: false, .. } => Some(text),
            _ => None,
        };
        Ok(self.log(session_id).await?.entries.into_iter().filter_map(typed).collect())
    }

    /// The file that holds the history. It does not exist until the history is first opened.
    pub fn file(&self) -> &Path {
        self.store.path()
    }

    /// Starts to open the history, without waiting. Its first use reports any failure.
    pub fn open(&self) {
        drop(self.store.ready());
    }

    /// Waits until the history is open and every earlier write is done.
    pub async fn ready(&self) -> Result<(), Error> {
        Ok(self.store.ready().await?)
    }

    /// Checks that the history can be written, and returns the first damage that it finds.
    pub async fn verify(&self) -> Result<Option<String>, Error> {
        Ok(self.store.verify().await?)
    }

    /// Claims a name among all the processes that share this history. `None` if somebody holds it.
    pub fn lease(&self, name: &str) -> Result<Option<Lease>, Error> {
        Ok(self.store.lease(name)?)
    }

    /// Stores a session that has had no prompt yet, so that it keeps this title.
    pub async fn store_with_title(&self, id: &str, folder: &Path, title: &str) -> Result<(), Error> {
        let title = clean_title(title)?;
        self.store.append(id, &workspace_key(folder), &title, &[]).await?;
        self.rename(&self.find(id).await?, &title).await
    }

    pub async fn rename(&self, session: &Summary, title: &str) -> Result<(), Error> {
        let title = clean_title(title)?;
        self.store.rename(&session.id, &title).await?;
        if let Some(open) = self.open_session(&session.id) {
            open.renamed(&title);
        }
        Ok(())
    }

    /// Gives a session another workspace, for a project that has moved or to go on in another checkout.
    pub async fn relocate(&self, session: &Summary, folder: &Path) -> Result<(), Error> {
        let _lease = self.lease_if_idle(session)?;
        let to = workspace_key(folder);
        self.store.relocate(session, &to).await?;
        let note = Entry::note(format!(
            "The workspace is now {to}, in place of {}. Read files anew.",
            session.workspace
        ));
        Ok(self.store.append(&session.id, &to, "", &[note]).await.map(drop)?)
    }

    /// The sessions that have not been used for this long, are not open here, and have no review pending.
    pub async fn prunable(&self, folder: Option<&Path>, days: u32) -> Result<Vec<Summary>, Error> {
        let time = jiff::Timestamp::now().as_millisecond() - i64::from(days) * 86_400_000;
        let mut old = self.store.unused_since(folder.map(workspace_key), time).await?;
        old.retain(|session| self.open_session(&session.id).is_none());
        Ok(old)
    }

    /// Deletes the sessions, except any whose turn is running. Returns how many it deleted.
    pub async fn prune(&self, sessions: &[Summary]) -> Result<usize, Error> {
        let mut deleted = Vec::new();
        for session in sessions {
            match self.remove(session).await {
                Err(Error::TurnRunning) => {}
                outcome => deleted.push(outcome.map(|()| session.id.clone())?),
            }
        }
        let count = deleted.len();
        self.remove_traces(deleted).await.map(|()| count)
    }

    async fn remove_traces(&self, sessions: Vec<String>) -> Result<(), Error> {
        let outcome = self.store.scrub().await.and(self.store.delete_from_backups(sessions).await);
        outcome.map_err(Error::TracesLeft)
    }

    fn lease_if_idle(&self, session: &Summary) -> Result<Lease, Error> {
        self.store.lease(&session.id)?.ok_or(Error::TurnRunning)
    }

    /// A new session with the conversation up to the end of `turn`, or of the last turn that has ended. The
    /// review, the tasks and what a rewind would restore stay with the old one.
    pub async fn fork(&self, source: &Summary, turn: Option<u32>) -> Result<Summary, Error> {
        let entries = self.tree_log(&source.id).await?.entries;
        let (mut entries, subagents) =
            fork::entries_through(entries, turn).ok_or(Error::NoEndedTurn(turn))?;
        let id = new_id();
        let [from, to] = [&source.id, &id].map(|id| self.results_folder(id));
        let copied = off_thread(move || fork::copy_results(&from, &to)).await;
        if copied.map_err(Error::ResultsNotCopied)? {
            fork::point_to_own_results(&mut entries, &source.id, &id);
        }
        let mut titles =
            vec![(String::new(), format!("{} (fork)", source.title.trim_end_matches(" (fork)")))];
        for branch in subagents {
            let title = self.find(&format!("{}{branch}", source.id)).await?.title;
            titles.push((branch, title));
        }
        self.store
            .add_tree(NewTree { id: id.clone(), workspace: source.workspace.clone(), titles, entries })
            .await?;
        let choices = self.store.standing(&source.id).await?.choices;
        self.store.change_standing(&id, StandingChange::Choices(choices)).await?;
        self.find(&id).await
    }

    pub async fn delete(&self, session: &Summary) -> Result<(), Error> {
        self.remove(session).await?;
        self.remove_traces(vec![session.id.clone()]).await
    }

    /// Removes a session with its review, and its own and its subagents' oversized results.
    async fn remove(&self, session: &Summary) -> Result<(), Error> {
        let _lease = self.lease_if_idle(session)?;
        self.store.delete(&session.id).await?;
        let results = self.results_folder(&session.id);
        let remove_results = move || {
            let all = std::fs::read_dir(results.with_file_name("")).into_iter().flatten().flatten();
            // A subagent's id is its session's, a dot, and more.
            let own =
                all.map(|folder| folder.path()).filter(|folder| folder.file_prefix() == results.file_name());
            own.for_each(|folder| drop(std::fs::remove_dir_all(folder)));
        };
        off_thread(remove_results).await;
        Ok(())
    }
}
