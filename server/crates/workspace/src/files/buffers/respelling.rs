//! Keeps a buffer with its file when only the spelling of the file's name changes. On a disk that ignores the
//! difference, the editor goes on saving to that file under the name that it knows.

use std::path::{Path, PathBuf};

use super::editors::Editors;
use crate::files::spelling::{are_alike, listed_otherwise};

impl Editors {
    /// Moves the buffers with a name like this one to the name that the disk lists. `is_listed_otherwise` says that
    /// `path` itself is not that name.
    pub(crate) fn follow_spelling(&self, path: &Path, is_listed_otherwise: bool) {
        let is_in_doubt = |open: &&PathBuf| match open.as_os_str() == path.as_os_str() {
            true => is_listed_otherwise,
            false => {
                open.file_name().zip(path.file_name()).is_some_and(|(one, other)| are_alike(one, other))
                    && are_alike(open, path)
            }
        };
        let in_doubt = Vec::from_iter(self.open.lock().keys().filter(is_in_doubt).cloned());
        for from in in_doubt {
            if let Some(to) = listed_otherwise(&from) {
                self.move_buffers(&from, &to);
            }
        }
    }

    /// A buffer stays if an edit is on its way to it, or if its editor has opened the new name too.
    fn move_buffers(&self, from: &Path, to: &Path) {
        let mut open = self.open.lock();
        let mut staying = open.remove(from).unwrap_or_default();
        let mut there = open.remove(to).unwrap_or_default();
        let moving = Vec::from_iter(staying.extract_if(.., |buffer| {
            buffer.landing.is_none() && there.iter().all(|other| other.owner != buffer.owner)
        }));
        let owners = Vec::from_iter(moving.iter().map(|buffer| buffer.owner));
        there.extend(moving);
        let both = [(from.to_owned(), staying), (to.to_owned(), there)];
        open.extend(both.into_iter().filter(|(_, buffers)| !buffers.is_empty()));
        drop(open);
        for editor in owners.into_iter().filter_map(|owner| self.editor(owner)) {
            editor.respelled(from, to);
        }
        self.changed.send_replace(());
    }
}
