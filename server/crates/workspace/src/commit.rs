//! The one path by which files change: load them, plan on drafts, check, and carry the drafts out.

use std::path::{Path, PathBuf};

use pillion_text::{Rope, line_edits, merge, same_text, with_endings_of};
use tokio::time::Instant;

use crate::baseline::{Baseline, Standing};
use crate::draft::Draft;
use crate::files::BYTE_ORDER_MARK;
use crate::landing::Landed;
use crate::landing::RETRY_LIMIT;
use crate::{Cause, Error, Failure, Workspace, blocking, disk};

impl Draft {
    fn is_removed(&self) -> bool {
        self.existed && !self.review.exists
    }

    fn is_made(&self) -> bool {
        !self.existed && self.review.exists
    }

    fn is_written(&self) -> bool {
        self.is_made() || self.review.exists && !self.batch.is_empty()
    }

    fn is_renamed_to(&self, new_end: &Self) -> bool {
        self.is_removed() && self.source.disk.is_some() && new_end.is_made()
    }

    /// A file that comes back must have its encoding and mode, which an editor would not give it.
    fn goes_to_buffer(&self) -> bool {
        self.source.buffer.is_some() && !(self.is_made() && self.review.form.is_some())
    }
}

/// Splits drafts into what is carried out at once: one file, or the new and the old end of a move.
pub(crate) fn units(mut drafts: Vec<Draft>) -> Vec<(Draft, Option<Draft>)> {
    let mut units = Vec::new();
    while let Some(at) = drafts.iter().position(|draft| draft.comes_from.is_some()) {
        let draft = drafts.remove(at);
        let old_end = drafts.iter().position(|other| Some(&other.path) == draft.comes_from.as_ref());
        units.push((draft, old_end.map(|at| drafts.remove(at))));
    }
    units.extend(drafts.into_iter().map(|draft| (draft, None)));
    units
}

/// The ends of a move that is no plain rename are carried out one by one, since either may have to wait.
fn apart_unless_one_step((draft, old_end): (Draft, Option<Draft>)) -> Vec<(Draft, Option<Draft>)> {
    match old_end {
        Some(old) if !old.is_renamed_to(&draft) && (old.is_written() || old.is_removed()) => {
            vec![(draft, None), (old, None)]
        }
        old_end => vec![(draft, old_end)],
    }
}

impl Workspace {
    /// `plan` changes drafts of these files, and each is kept only once its file has followed. If a file
    /// moves first, `plan` is asked again for those that are left. What is carried out is added to
    /// `done`, also when a later file fails. The caller holds the turnstile.
    pub(crate) async fn commit(
        &self,
        mut paths: Vec<PathBuf>,
        cause: Cause,
        done: &mut Vec<(Draft, Option<Draft>)>,
        mut plan: impl FnMut(&mut [Draft]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let started = Instant::now();
        'attempt: while let Some(first) = paths.first() {
            if started.elapsed() > RETRY_LIMIT {
                return Err(Error::KeptChanging.at(first));
            }
            let mut drafts = Vec::new();
            for path in &paths {
                let draft = self.load(path).await.map_err(|error| error.at(path))?;
                match draft.source.buffer {
                    _ if draft.source.is_untrusted => return Err(Error::Untrusted.at(path)),
                    Some((_, Standing::Behind)) => {
                        self.reload(path).await.map_err(|error| error.at(path))?;
                        continue 'attempt;
                    }
                    _ => drafts.push(draft),
                }
            }
            plan(&mut drafts)?;
            self.check(&drafts)?;
            let mut units: Vec<_> = units(drafts).into_iter().flat_map(apart_unless_one_step).collect();
            // An editor is the likeliest to refuse, and a removal the hardest to take back.
            units.sort_by_key(|(draft, _)| (draft.is_removed(), !draft.goes_to_buffer()));
            for (mut draft, mut old_end) in units {
                if !self.carry_out(&mut draft, old_end.as_mut()).await? {
                    continue 'attempt;
                }
                self.keep(&draft, old_end.as_ref(), cause);
                paths.retain(|path| {
                    *path != draft.path && old_end.as_ref().is_none_or(|old| old.path != *path)
                });
                let (path, goes_to_buffer) =
                    (draft.is_written().then(|| draft.path.clone()), draft.goes_to_buffer());
                done.push((draft, old_end));
                match path {
                    Some(path) if goes_to_buffer => self.save_if_untyped(&path).await,
                    // The edit is made, and the buffer is brought up to it before the next one.
                    Some(path) => drop(self.reload(&path).await),
                    None => {}
                }
            }
        }
        Ok(())
    }

    pub(crate) fn keep(&self, draft: &Draft, old_end: Option<&Draft>, cause: Cause) {
        self.record(draft, old_end, cause);
        old_end.into_iter().chain([draft]).for_each(|draft| self.keep_review(draft.review.clone()));
    }

    /// Finds what would fail, before any file is touched.
    pub(crate) fn check(&self, drafts: &[Draft]) -> Result<(), Failure> {
        let check = |draft: &Draft| {
            let (disk, old_view) =
                (draft.source.disk.as_ref(), draft.old_view.as_deref().unwrap_or_default());
            if let Some((format, view)) =
                draft.form().map(|form| form.format).filter(|format| !format.is_utf8()).zip(draft.view())
            {
                line_edits(old_view, &view)
                    .iter()
                    .try_for_each(|edit| format.encode(&edit.text).map(drop))?;
            }
            if let Some(disk) = disk.filter(|_| draft.is_written() && draft.source.buffer.is_none()) {
                disk::check_writable(&draft.path, disk)?;
            }
            // A move would save the typing, and a deletion would leave it in a buffer with no file.
            let is_taken_back =
                draft.decided.iter().any(|one| one.hunk.kind == pillion_text::HunkKind::Applied);
            let holds_typing = || match self.buffers.open.lock().get(&draft.path) {
                Some(buffer) => !is_taken_back && !buffer.baseline.is_free_of_typing(&draft.old_text),
                None => disk.is_none_or(|disk| !same_text(&disk.text, &draft.old_text.to_string())),
            };
            match draft.source.buffer {
                _ if draft.is_written() && draft.path.is_symlink() => Err(Error::BecameLink),
                _ if !draft.is_removed() => Ok(()),
                // What is on disk is in no hunk and no step, so nothing could bring it back.
                Some((_, Standing::Diverged)) => Err(Error::Diverged),
                Some(_) if disk.is_none() && draft.path.exists() => disk::read(&draft.path).map(drop),
                _ if holds_typing() => Err(Error::Unsaved),
                _ => Ok(()),
            }
        };
        drafts.iter().try_for_each(|draft| check(draft).map_err(|error| error.at(&draft.path)))
    }

    /// Returns false, with nothing lost, if a file changed first.
    async fn carry_out(&self, draft: &mut Draft, old_end: Option<&mut Draft>) -> Result<bool, Failure> {
        let renamed = old_end.filter(|old| old.is_renamed_to(draft));
        let Some((disk, old_end)) = renamed.and_then(|old| Some((old.source.disk.clone()?, old))) else {
            return self.put(draft).await.map_err(|error| error.at(&draft.path));
        };
        if self.has_moved_on(old_end) || self.has_moved_on(draft) {
            return Ok(false);
        }
        let (from, to) = (old_end.path.clone(), draft.path.clone());
        let text = old_end.as_on_disk(with_endings_of(&disk.text, &draft.review.hunks.text().to_string()));
        self.buffers.note_move(&from, &to);
        self.note_new_folders(&to);
        let moved = blocking(move || disk::rename(&from, &disk, &to, &text)).await;
        match moved {
            Ok(true) => self.removed(old_end),
            _ => self.remove_made_folders(&draft.path),
        }
        draft.review.cursor = None;
        moved.map_err(|error| error.at(&draft.path))
    }

    /// Whether the file was opened, closed or typed in since it was loaded.
    fn has_moved_on(&self, draft: &Draft) -> bool {
        let open = self.buffers.open.lock();
        let buffer = open.get(&draft.path).filter(|buffer| !buffer.baseline.is_left_over(&buffer.text));
        buffer.map(|buffer| buffer.cursor) != draft.source.buffer.map(|(cursor, _)| cursor)
    }

    async fn put(&self, draft: &mut Draft) -> Result<bool, Error> {
        if !draft.is_written() && !draft.is_removed() {
            return Ok(true);
        }
        let path = draft.path.clone();
        if draft.is_made() {
            self.note_new_folders(&path);
        }
        // A new file that was never saved has only its buffer to be taken out of.
        let is_on_disk_only = draft.is_removed() && draft.source.disk.is_some();
        if let Some((cursor, _)) = draft.source.buffer.filter(|_| draft.goes_to_buffer() && !is_on_disk_only)
        {
            // Or the editor could not save a new file in a new folder.
            if let Some(folder) = path.parent().filter(|_| draft.is_made()) {
                std::fs::create_dir_all(folder)?;
            }
            let Landed::Yes(cursor) = self.buffers.land(&path, cursor, draft.batch.clone()).await? else {
                return Ok(false);
            };
            self.buffers.update(&path, |buffer| {
                buffer.baseline.agent_edited(&draft.old_text, draft.review.hunks.text())
            });
            draft.review.cursor = Some(cursor);
            return Ok(true);
        }
        if self.has_moved_on(draft) {
            return Ok(false);
        }
        draft.review.cursor = None;
        let text = match draft.is_removed() {
            true => None,
            false => match self.write_through_client(draft).await? {
                None => return Ok(true),
                for_disk => for_disk,
            },
        };
        let (disk, form) =
            (draft.source.disk.clone(), if draft.is_made() { draft.review.form } else { draft.takes_form });
        let replaced = blocking(move || disk::replace(&path, disk.as_ref(), text.as_deref(), form)).await;
        match replaced {
            Ok(true) if draft.is_removed() => self.removed(draft),
            Ok(true) => {}
            _ => self.remove_made_folders(&draft.path),
        }
        replaced
    }

    /// Gives the text for the disk instead, unless an ACP client takes it.
    async fn write_through_client(&self, draft: &Draft) -> Result<Option<String>, Error> {
        let (disk, after) = (draft.source.disk.as_ref(), draft.review.hunks.text().to_string());
        let comes_back = draft.is_made() && draft.review.form.is_some();
        let Some(client) = self.client_for(&draft.path, disk).filter(|_| !comes_back) else {
            return Ok(Some(after));
        };
        let mark = if draft.source.client_mark { BYTE_ORDER_MARK } else { "" };
        if let Some(answer) = client.write(&draft.path, &format!("{mark}{after}")) {
            return answer.await.map(|()| None).map_err(Error::Client);
        }
        // A client that only reads may have shown unsaved typing, which must not reach the disk.
        let old = disk.map_or("", |disk| &disk.text);
        let [before, after] = [draft.old_text.to_string(), after].map(|text| with_endings_of(old, &text));
        Ok(Some(merge(&before, &after, old)?))
    }

    /// An editor would close the buffer and move the user's cursor, so the buffer is left as it is.
    fn removed(&self, draft: &mut Draft) {
        draft.review.cursor = None;
        self.buffers
            .update(&draft.path, |buffer| buffer.baseline = Baseline::left_over(draft.old_text.clone()));
        self.remove_made_folders(&draft.path);
    }

    fn note_new_folders(&self, file: &Path) {
        let missing = file.ancestors().skip(1).take_while(|folder| !folder.exists());
        self.made_folders.lock().extend(missing.map(Path::to_owned));
    }

    fn remove_made_folders(&self, file: &Path) {
        let made = self.made_folders.lock();
        // This fails for one that is not empty.
        file.ancestors()
            .skip(1)
            .take_while(|folder| made.contains(*folder))
            .for_each(|folder| drop(std::fs::remove_dir(folder)));
    }

    /// Brings a clean buffer up to a newer disk.
    async fn reload(&self, path: &Path) -> Result<(), Error> {
        if self.buffers.text(path).is_none() {
            return Ok(());
        }
        let owned = path.to_owned();
        let Some(disk) = blocking(move || disk::read_text(&owned)).await? else { return Ok(()) };
        let behind = self.buffers.open.lock().get_mut(path).and_then(|buffer| {
            (buffer.standing(Some(&disk)) == Standing::Behind)
                .then(|| (buffer.cursor, buffer.settled().to_string()))
        });
        let Some((cursor, text)) = behind else { return Ok(()) };
        if let Landed::Yes(_) =
            self.buffers.land(path, cursor, line_edits(&text, &with_endings_of(&text, &disk))).await?
        {
            self.buffers.update(path, |buffer| buffer.baseline = Baseline::of(Rope::from_str(&disk)));
        }
        Ok(())
    }
}
