//! Where a file's current text lives: in a buffer, with an ACP client, or on disk.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use pillion_text::{HunkId, HunkKind, Rope, Span};

use crate::baseline::Standing;
use crate::client::Served;
use crate::disk::writing::Content;
use crate::disk::{self, DiskFile, DiskStamp, Encodings};
use crate::draft::Draft;
use crate::{Cursor, Error, Format, Workspace, blocking};

/// A file as the agent sees it.
pub struct View {
    pub text: String,
    /// Something about the text that the model should know.
    pub remark: Option<&'static str>,
    /// The buffer and the disk have both changed.
    pub is_diverged: bool,
    pub stamp: Stamp,
}

/// Tells without reading a file that the agent's view of it is the same. It cannot see an ACP client's
/// unsaved text.
#[derive(Clone, Debug)]
pub struct Stamp {
    disk: DiskStamp,
    cursor: Option<Cursor>,
    proposals: Vec<HunkId>,
}

impl Stamp {
    pub fn still_holds(&self, now: &Self) -> bool {
        self.disk.still_holds(now.disk) && (self.cursor, &self.proposals) == (now.cursor, &now.proposals)
    }
}

/// Where a draft's text came from, and so where a change to it must go.
#[derive(Default)]
pub(crate) struct Source {
    pub disk: Option<DiskFile>,
    /// An open buffer, unless it only shows a file that is gone.
    pub buffer: Option<(Cursor, Standing)>,
    pub buffer_text: Option<Rope>,
    pub is_untrusted: bool,
    pub client: Option<Served>,
    /// The encoding that the project declares for the file.
    pub declared: Option<Format>,
    /// A folder has the file's name, so there is no such file.
    is_folder: bool,
    stamp: Option<DiskStamp>,
}

impl Source {
    pub fn on_disk(disk: Option<DiskFile>) -> Self {
        Self { disk, ..Self::default() }
    }

    /// Whether the disk has a binary file or a link.
    pub fn is_binary(&self) -> bool {
        self.disk.as_ref().is_some_and(|disk| disk.lack_of_text().is_some())
    }

    /// Only taking a change back can deal with what is no text file.
    pub fn require_text(&self) -> Result<(), Error> {
        if self.is_folder {
            return Err(Error::Folder);
        }
        self.disk.as_ref().and_then(DiskFile::lack_of_text).map_or(Ok(()), Err)
    }
}

/// Also returns the file, or why it cannot be read.
fn look_at_disk(
    root: &Path,
    encodings: &Encodings,
    path: &Path,
) -> (Source, Result<Option<DiskFile>, Error>) {
    let mut source =
        Source { stamp: Some(DiskStamp::of(path)), declared: encodings.of(path), ..Source::default() };
    let raw = if crate::is_behind_link(path) { Ok(None) } else { disk::read_raw(path) };
    let file = match raw {
        Err(Error::Folder) => {
            source.is_folder = true;
            Ok(None)
        }
        Ok(None) if path.starts_with(root) && !root.is_dir() => Err(Error::WorkspaceGone(root.to_owned())),
        raw => raw.map(|raw| raw.map(|raw| DiskFile::of(raw, source.declared))),
    };
    (source, file)
}

impl Workspace {
    /// `None` if the file does not exist, or will not once its proposals are accepted.
    pub async fn read(&self, path: &Path) -> Result<Option<View>, Error> {
        let draft = self.load(path).await?.into_readable();
        draft.source.require_text()?;
        let Source { buffer, is_untrusted, stamp, client, .. } = draft.source;
        let is_diverged = matches!(buffer, Some((_, Standing::Diverged)))
            || client.is_some_and(|client| client.is_diverged);
        let remark = match () {
            () if is_untrusted => Some("This is the saved file; the editor's buffer may differ."),
            () if is_diverged => {
                Some("Conflict: this is the user's unsaved buffer, and the file also changed on disk.")
            }
            () => None,
        };
        let stamp = self.stamp(path, stamp.expect("a loaded file has one"));
        Ok(draft.old_view.map(|text| View { text, remark, is_diverged, stamp }))
    }

    /// The agent's view of a file, and the part of it that stands for these lines of the user's, which
    /// count from one. Lines past the end are left out.
    pub async fn read_lines(
        &self,
        path: &Path,
        lines: RangeInclusive<usize>,
    ) -> Result<Option<(String, Span)>, Error> {
        let draft = self.load(path).await?;
        draft.source.require_text()?;
        let (hunks, text) = (&draft.review.hunks, &draft.old_text);
        let [start, end] = [lines.start().saturating_sub(1), *lines.end()]
            .map(|line| text.line_to_byte(line.min(text.len_lines())));
        let span = hunks.span_in_view(Span::new(start.min(end), end));
        Ok(draft.old_view.map(|view| (view, span)))
    }

    pub async fn stamps(&self, paths: Vec<PathBuf>) -> Vec<Stamp> {
        let on_disk: Vec<_> =
            blocking(|| paths.into_iter().map(|path| (DiskStamp::of(&path), path)).collect()).await;
        on_disk.into_iter().map(|(disk, path)| self.stamp(&path, disk)).collect()
    }

    /// Whether a file can change with no sign in its stamp.
    pub fn has_unseen_buffers(&self) -> bool {
        self.client.is_some()
    }

    fn stamp(&self, path: &Path, disk: DiskStamp) -> Stamp {
        let cursor = self.buffers.open.lock().get(path).map(|buffer| buffer.cursor);
        let review = self.review.lock();
        let proposals = review
            .get(path)
            .iter()
            .flat_map(|review| review.hunks.of_kind(HunkKind::Proposed))
            .map(|hunk| hunk.id)
            .collect();
        Stamp { disk, cursor, proposals }
    }

    /// The file as it is now, with a copy of its review anchored in that text.
    pub(crate) async fn load(&self, path: &Path) -> Result<Draft, Error> {
        let (root, encodings, owned) = (self.root.clone(), self.buffers.encodings.clone(), path.to_owned());
        let (mut source, disk) =
            self.buffers.disk_reads.read_after(move || look_at_disk(&root, &encodings, &owned)).await;
        if let Err(gone @ Error::WorkspaceGone(_)) = disk {
            return Err(gone);
        }
        let is_missing = matches!(disk, Ok(None));
        let is_text = disk.as_ref().is_ok_and(|disk| disk.iter().all(|disk| disk.lack_of_text().is_none()));
        let standing = self.buffers.open.lock().get_mut(path).and_then(|buffer| {
            source.is_untrusted = !buffer.trusted;
            let standing = match &disk {
                Ok(disk) if is_text => Some(buffer.standing(disk.as_ref().map(|disk| disk.text.as_str()))),
                Ok(_) if !buffer.baseline.has_changed(&buffer.text) => None,
                _ => Some(Standing::Same),
            };
            standing.filter(|_| buffer.takes_edits || !buffer.counts_as_closed())
        });
        if let Some(standing) = standing.filter(|&standing| !(is_missing && standing == Standing::Behind)) {
            let mut review = self.review_of(path);
            review.exists = !is_missing || standing == Standing::Unsaved;
            review.follow_buffer(&self.buffers, path);
            let open = self.buffers.open.lock();
            (source.buffer, source.buffer_text) =
                open.get(path).map(|buffer| ((buffer.cursor, standing), buffer.settled().clone())).unzip();
            source.disk = disk.unwrap_or_default().filter(|_| is_text);
            return Ok(Draft::new(path, review, source));
        }
        source.disk = disk?;
        let mut text = source.disk.as_ref().map(|disk| disk.text.clone());
        if let Some(client) = self.client_for(path, source.disk.as_ref()) {
            let (served_text, served) = client.read(path, text.as_deref()).await?;
            (text, source.client) = (served_text, Some(served));
        }
        let mut review = self.review_of(path);
        review.exists = text.is_some();
        review.anchor(&Rope::from_str(&text.unwrap_or_default()));
        review.departed.clear();
        Ok(Draft::new(path, review, source))
    }

    pub(crate) async fn read_disk_text(&self, path: &Path) -> Result<Option<DiskFile>, Error> {
        let (encodings, owned) = (self.buffers.encodings.clone(), path.to_owned());
        self.buffers.disk_reads.read_after(move || encodings.read_text_file(&owned)).await
    }

    /// Returns false, and does nothing, if the file is no longer as expected.
    pub(crate) async fn replace_on_disk(
        &self,
        path: &Path,
        expected: Option<disk::Raw>,
        content: Option<Content>,
    ) -> Result<bool, Error> {
        let (owned, known_writes) = (path.to_owned(), self.buffers.known_writes.clone());
        blocking(move || {
            let is_replaced = disk::writing::replace(&owned, expected.as_ref(), content.as_ref())?;
            if is_replaced && known_writes.are_wanted() {
                known_writes.add(&owned, disk::read_raw(&owned).ok().flatten());
            }
            Ok(is_replaced)
        })
        .await
    }
}
