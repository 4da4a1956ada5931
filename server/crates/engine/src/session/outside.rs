//! What happens to reviewed files outside of the review: a checkout, a commit, a rename, a closed buffer.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use pillion_workspace::Noticed;

use crate::{Event, Session};

/// Runs for as long as the session does.
pub(super) async fn follow_disk(session: Weak<Session>) {
    loop {
        let Some(next) = session.upgrade().map(|session| session.workspace.next_noticed()) else { return };
        let Some((Noticed { changed, renames, in_repository }, session)) = next.await.zip(session.upgrade())
        else {
            return;
        };
        for (from, to) in renames
            .iter()
            .filter(|(from, to)| !from.exists() && to.exists() && session.is_users_rename(from, to))
        {
            // With unsaved changes, the buffer under the old name is still the file.
            let is_set_aside = session
                .workspace
                .refresh(Some(std::slice::from_ref(from)))
                .await
                .iter()
                .any(|file| file.is_set_aside);
            if is_set_aside || to.is_dir() {
                session.renamed(from, to).await;
            }
        }
        session.refresh_review(Some(&Vec::from_iter(changed))).await;
        if in_repository {
            session.review_changed(&session.workspace.settle_committed().await);
        }
    }
}

impl Session {
    fn is_users_rename(&self, from: &Path, to: &Path) -> bool {
        !self.workspace.buffers().is_own_move(from, to) && !self.workspace.may_be_commands(from)
    }

    /// Moves the hunks of these files, or of all, to the files as they are now.
    pub(super) async fn refresh_review(self: &Arc<Self>, only: Option<&[PathBuf]>) {
        let was_pending = self.workspace.has_review();
        if was_pending {
            self.follow_other_editors().await;
        }
        let refreshed = self.workspace.refresh(only).await;
        // A file that a command has deleted gets a hunk for that.
        for file in
            refreshed.iter().filter(|file| file.is_set_aside && !self.workspace.may_be_commands(&file.path))
        {
            let name = self.workspace.name(&file.path);
            self.emit(Event::Notice(format!("{name} no longer exists; its hunks wait for it.")));
        }
        if was_pending || !refreshed.is_empty() {
            self.review_changed(refreshed.iter().map(|file| &file.path));
        }
    }

    /// The editor has opened, saved or closed a file.
    pub async fn look_at(self: &Arc<Self>, path: &Path) {
        if let Some(from) = self.workspace.former_name(path).filter(|from| self.is_users_rename(from, path)) {
            self.renamed(&from, path).await;
        }
        if self.workspace.is_in_review(path) {
            self.refresh_review(Some(&[path.to_owned()])).await;
            self.review_changed([&path.to_owned()]);
        }
    }

    /// The user has renamed a file or a folder. Its hunks, and what the model knows of it, go along.
    pub async fn renamed(self: &Arc<Self>, from: &Path, to: &Path) {
        let mut paths = [self.workspace.reviewed_paths(), self.known_paths()].concat();
        paths.retain(|path| path.starts_with(from));
        paths.sort();
        paths.dedup();
        let mut was_known = false;
        for old in paths {
            let new: PathBuf =
                to.components().chain(old.components().skip(from.components().count())).collect();
            self.workspace.renamed(&old, &new).await;
            was_known |= self.know_as(&old, &new);
            self.review_changed([&old, &new]);
        }
        if was_known {
            self.note(format!(
                "The user renamed {} to {}.",
                self.workspace.name(from),
                self.workspace.name(to)
            ));
        }
    }
}
