//! What can be done with a stored session without opening it.

use std::collections::BTreeSet;
use std::path::Path;

pub use pillion_store::record::Entry;
pub use pillion_store::{Lease, Log, Match, Summary};
use pillion_store::{Mark, Page};
use pillion_text::one_line;
use pillion_workspace::Workspace;

use crate::session::{replay, starts_turn};
use crate::{Engine, Error, Event, Session};

/// The most sessions that a search returns to a script or a plugin.
pub const MOST_MATCHES: usize = 100;
const LONGEST_TITLE: usize = 200;

/// The keys of the subagents that a log names.
pub fn subagents_in(entries: &[Entry]) -> BTreeSet<String> {
    entries
        .iter()
        .filter_map(|entry| if let Entry::Agent(agent) = entry { Some(agent.key.clone()) } else { None })
        .collect()
}

/// A workspace as the store names it.
fn workspace_key(folder: &Path) -> String {
    folder.to_string_lossy().into_owned()
}

fn clean_title(title: &str) -> Result<String, Error> {
    // A title that starts with `!` is a `!command`'s, which the next prompt would replace.
    let title = one_line(title.trim().trim_start_matches('!'), LONGEST_TITLE);
    if title.is_empty() { Err(Error::Refused("Give the new title.".to_owned())) } else { Ok(title) }
}

impl Engine {
    /// The sessions of a workspace, or of all with `None`, newest first. `after` is the `updated_at` and the id
    /// of the last session on the page before.
    pub async fn list(
        &self,
        folder: Option<&Path>,
        after: Option<(i64, String)>,
        limit: Option<u32>,
    ) -> Result<Vec<Summary>, Error> {
        Ok(self.store.list(Page { workspace: folder.map(workspace_key), after, limit }).await?)
    }

    /// The newest sessions with `text` in a prompt or a reply, whatever its case.
    pub async fn search(&self, folder: Option<&Path>, text: &str, limit: usize) -> Result<Vec<Match>, Error> {
        Ok(self.store.search(folder.map(workspace_key), text, limit).await?)
    }

    /// The latest sessions of a workspace that have a review pending, newest first.
    pub async fn with_reviews(&self, folder: &Path, limit: u32) -> Result<Vec<Summary>, Error> {
        Ok(self.store.with_reviews(workspace_key(folder), limit).await?)
    }

    /// A session's whole log, as it is stored.
    pub async fn log(&self, session_id: &str) -> Result<Log, Error> {
        Ok(self.store.log(session_id, Mark::default()).await?)
    }

    /// The events that show a session's conversation as it now stands.
    pub async fn replay(&self, session_id: &str, workspace: &Workspace) -> Result<Vec<Event>, Error> {
        replay(&self.store, session_id, workspace).await
    }

    /// The file that holds the history. It does not exist until the history is first opened.
    pub fn history_file(&self) -> &Path {
        self.store.path()
    }

    /// Starts to open the history, without waiting. Its first use reports any failure.
    pub fn open_history(&self) {
        drop(self.store.ready());
    }

    /// Waits until the history is open and every earlier write is done.
    pub async fn history_ready(&self) -> Result<(), Error> {
        Ok(self.store.ready().await?)
    }

    /// Checks that the history can be written, and returns the first damage that it finds.
    pub async fn verify_history(&self) -> Result<Option<String>, Error> {
        Ok(self.store.verify().await?)
    }

    /// Claims a name among all the processes that share this history. `None` if somebody holds it.
    pub fn lease(&self, name: &str) -> Result<Option<Lease>, Error> {
        Ok(self.store.lease(name)?)
    }

    pub async fn rename(&self, session: &Summary, title: &str) -> Result<(), Error> {
        let title = clean_title(title)?;
        self.store.rename(&session.id, &title).await?;
        for open in self.open_sessions().iter().filter(|open| open.id() == session.id) {
            open.take_title(&title);
            open.emit(Event::Titled);
        }
        Ok(())
    }

    /// Stores an open session that has had no prompt yet, so that it keeps this title.
    pub async fn store_with_title(&self, session: &Session, title: &str) -> Result<(), Error> {
        let title = clean_title(title)?;
        self.store.append(session.id(), &workspace_key(session.workspace().root()), &title, &[]).await?;
        self.rename(&self.find(session.id()).await?, &title).await
    }

    /// For a project that has moved, or to go on in another checkout of it.
    pub async fn relocate(&self, session: &Summary, folder: &Path) -> Result<(), Error> {
        let _lease = self.idle(session)?;
        let to = workspace_key(folder);
        self.store.relocate(session, &to).await?;
        let note = Entry::note(format!(
            "The workspace is now {to}, in place of {}. Read files anew.",
            session.workspace
        ));
        Ok(self.store.append(&session.id, &to, "", &[note]).await.map(drop)?)
    }

    /// Those that have not been used for this long, are not open here, and have no review pending.
    pub async fn prunable(&self, folder: Option<&Path>, days: u32) -> Result<Vec<Summary>, Error> {
        let time = jiff::Timestamp::now().as_millisecond() - i64::from(days) * 86_400_000;
        let mut old = self.store.unused_since(folder.map(workspace_key), time).await?;
        let open = self.open_sessions();
        old.retain(|session| open.iter().all(|open| open.id() != session.id));
        Ok(old)
    }

    /// Passes over any whose turn is running, and returns how many it deleted.
    pub async fn prune(&self, sessions: &[Summary]) -> Result<usize, Error> {
        let mut deleted = Vec::new();
        for session in sessions {
            match self.remove(session).await {
                Err(Error::Refused(_)) => {}
                outcome => deleted.push(outcome.map(|()| session.id.clone())?),
            }
        }
        let count = deleted.len();
        self.remove_traces(deleted).await.map(|()| count)
    }

    async fn remove_traces(&self, sessions: Vec<String>) -> Result<(), Error> {
        let outcome = self.store.scrub().await.and(self.store.delete_from_backups(sessions).await);
        outcome
            .map_err(|error| Error::Refused(format!("Deleted, but traces may be left on the disk. {error}")))
    }

    fn idle(&self, session: &Summary) -> Result<Lease, Error> {
        self.store
            .lease(&session.id)?
            .ok_or(Error::Refused("A turn of that session is running. Stop it first.".to_owned()))
    }

    /// A new session with the conversation up to the end of `turn`, or of the last turn that has ended. The
    /// review, the tasks and what a rewind would restore stay with the old one.
    pub async fn fork(&self, source: &Summary, turn: Option<u32>) -> Result<Summary, Error> {
        let mut entries = self.log(&source.id).await?.entries;
        let mut number = 0;
        let mut length = None;
        for (index, entry) in entries.iter().enumerate() {
            number += u32::from(starts_turn(entry));
            // A rewind is a turn with no end of its own.
            let is_end = matches!(entry, Entry::End { .. } | Entry::Rewind { .. });
            if is_end && turn.is_none_or(|turn| turn == number) {
                length = Some(index + 1);
            }
        }
        let which = turn.map_or("turn".to_owned(), |turn| format!("turn {turn}"));
        entries
            .truncate(length.ok_or(Error::Refused(format!("The session has no {which} that has ended.")))?);
        let id = Self::new_session_id();
        let title = format!("{} (fork)", source.title.trim_end_matches(" (fork)"));
        self.store.append(&id, &source.workspace, &title, &entries).await?;
        // Its subagents go along, as they are now.
        let mut copied = vec![(source.id.clone(), id.clone(), entries)];
        while let Some((from, to, entries)) = copied.pop() {
            for key in subagents_in(&entries) {
                let old = format!("{from}.{key}");
                let new = format!("{to}.{key}");
                let Summary { workspace, title, .. } = self.find(&old).await?;
                let log = self.log(&old).await?;
                self.store.adopt(&to, &new, &workspace, &title).await?;
                self.store.append(&new, &workspace, &title, &log.entries).await?;
                copied.push((old, new, log.entries));
            }
        }
        self.find(&id).await
    }

    pub async fn delete(&self, session: &Summary) -> Result<(), Error> {
        self.remove(session).await?;
        self.remove_traces(vec![session.id.clone()]).await
    }

    /// With its review, and its own and its subagents' oversized results.
    async fn remove(&self, session: &Summary) -> Result<(), Error> {
        let _lease = self.idle(session)?;
        self.store.delete(&session.id).await?;
        let results = self.results_folder(&session.id);
        let remove_results = move || {
            let all = std::fs::read_dir(results.with_file_name("")).into_iter().flatten().flatten();
            // A subagent's id is its session's, a dot, and more.
            let own =
                all.map(|folder| folder.path()).filter(|folder| folder.file_prefix() == results.file_name());
            own.for_each(|folder| drop(std::fs::remove_dir_all(folder)));
        };
        let _ = tokio::task::spawn_blocking(remove_results).await;
        Ok(())
    }
}
