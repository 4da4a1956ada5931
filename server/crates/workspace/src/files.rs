//! Where a file's current text lives: in a buffer, with an ACP client, or on disk.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use pillion_text::{HunkId, HunkKind, Rope, Span};

use crate::baseline::Standing;
use crate::disk::{self, DiskFile, DiskStamp};
use crate::draft::Draft;
use crate::{Cursor, Error, Workspace, blocking};

pub(crate) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// An ACP client's file access. `read` and `write` give `None` if the client does not offer them.
pub trait ClientFiles: Send + Sync {
    /// Whether the file is in one of the folders that the client has opened.
    fn serves(&self, path: &Path) -> bool;
    fn read(&self, path: &Path) -> Option<BoxFuture<'static, Result<String, String>>>;
    fn write(&self, path: &Path, text: &str) -> Option<BoxFuture<'static, Result<(), String>>>;
}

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
    /// The client's text began with a byte order mark, which it must get back.
    pub client_mark: bool,
    stamp: Option<DiskStamp>,
}

impl Workspace {
    /// `None` if the file does not exist, or will not once its proposals are accepted.
    pub async fn read(&self, path: &Path) -> Result<Option<View>, Error> {
        let draft = self.load(path).await?.into_readable();
        let Source { buffer, is_untrusted, stamp, .. } = draft.source;
        let is_diverged = matches!(buffer, Some((_, Standing::Diverged)));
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
        let owned = path.to_owned();
        let (stamp, disk) = blocking(move || (DiskStamp::of(&owned), disk::read(&owned))).await;
        let mut source = Source { stamp: Some(stamp), ..Source::default() };
        let standing = self.buffers.open.lock().get_mut(path).map(|buffer| {
            source.is_untrusted = !buffer.trusted;
            match &disk {
                Ok(disk) => buffer.standing(disk.as_ref().map(|disk| disk.text.as_str())),
                Err(_) => Standing::Same,
            }
        });
        let is_missing = matches!(disk, Ok(None));
        if let Some(standing) = standing.filter(|&standing| !(is_missing && standing == Standing::Behind)) {
            let mut review = self.review_of(path);
            review.exists = !is_missing || standing == Standing::Unsaved;
            review.catch_up(&self.buffers, path);
            let open = self.buffers.open.lock();
            (source.buffer, source.buffer_text) =
                open.get(path).map(|buffer| ((buffer.cursor, standing), buffer.settled().clone())).unzip();
            source.disk = disk.unwrap_or_default();
            return Ok(Draft::new(path, review, source));
        }
        source.disk = disk?;
        let from_client =
            match self.client_for(path, source.disk.as_ref()).and_then(|client| client.read(path)) {
                Some(answer) => match answer.await {
                    Ok(text) if text.is_empty() && is_missing => None,
                    Ok(text) => Some(text),
                    Err(_) if is_missing => None,
                    Err(message) => return Err(Error::Client(message)),
                },
                None => None,
            };
        let unmarked = from_client.as_deref().and_then(|text| text.strip_prefix(BYTE_ORDER_MARK));
        let text =
            unmarked.or(from_client.as_deref()).or(source.disk.as_ref().map(|disk| disk.text.as_str()));
        let mut review = self.review_of(path);
        review.exists = text.is_some();
        review.anchor(&Rope::from_str(text.unwrap_or_default()));
        source.client_mark = unmarked.is_some();
        Ok(Draft::new(path, review, source))
    }

    /// Clients serve only their own folders, and only as UTF-8, so any other file goes to disk.
    pub(crate) fn client_for(&self, path: &Path, disk: Option<&DiskFile>) -> Option<&dyn ClientFiles> {
        let is_utf8 = disk.is_none_or(|disk| disk.format.is_utf8());
        self.client.as_deref().filter(|client| is_utf8 && client.serves(path))
    }
}
