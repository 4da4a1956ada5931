//! What can be done with a stored session without opening it.

use std::collections::BTreeSet;

use pillion_store::record::Entry;
use pillion_store::{Mark, Summary};

use crate::session::starts_turn;
use crate::{Engine, Error};

impl Engine {
    /// A new session with the conversation up to the end of `turn`, or of the last turn that has ended. The
    /// review, the tasks and what a rewind would restore stay with the old one.
    pub async fn fork(&self, source: &Summary, turn: Option<u32>) -> Result<Summary, Error> {
        let mut entries = self.store.log(&source.id, Mark::default()).await?.entries;
        let (mut number, mut length) = (0, None);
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
            let key = |entry| if let Entry::Agent(agent) = entry { Some(agent.key) } else { None };
            for key in BTreeSet::from_iter(entries.into_iter().filter_map(key)) {
                let (old, new) = (format!("{from}.{key}"), format!("{to}.{key}"));
                let (Summary { workspace, title, .. }, log) =
                    (self.find(&old).await?, self.store.log(&old, Mark::default()).await?);
                self.store.adopt(&to, &new, &workspace, &title).await?;
                self.store.append(&new, &workspace, &title, &log.entries).await?;
                copied.push((old, new, log.entries));
            }
        }
        self.find(&id).await
    }

    /// With its review and its oversized results.
    pub async fn delete(&self, session: &Summary) -> Result<(), Error> {
        let busy = || Error::Refused("A turn of that session is running. Stop it first.".to_owned());
        let _lease = self.store.lease(&session.id)?.ok_or_else(busy)?;
        self.store.delete(&session.id).await?;
        let results = self.results_folder(&session.id);
        let _ = tokio::task::spawn_blocking(|| std::fs::remove_dir_all(results)).await;
        Ok(())
    }
}
