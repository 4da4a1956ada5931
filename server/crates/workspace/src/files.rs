//! Where a file's current text lives, and the one path by which it is changed.

use std::path::Path;

use futures_util::future::BoxFuture;
use pillion_text::{Edit, Rope, line_edits, merge, with_endings_of};
use tokio::time::Instant;

use crate::baseline::{Baseline, Standing};
use crate::disk::{self, DiskFile};
use crate::landing::RETRY_LIMIT;
use crate::review::FileReview;
use crate::{Cursor, Error, Landed, Workspace, blocking};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// An ACP client's file access. Each method gives `None` if the client does not offer it.
pub trait ClientFiles: Send + Sync {
    fn read(&self, path: &Path) -> Option<BoxFuture<'static, Result<String, String>>>;
    fn write(&self, path: &Path, text: &str) -> Option<BoxFuture<'static, Result<(), String>>>;
}

/// A file as the agent sees it.
pub struct View {
    pub text: String,
    /// Something about the text that the model should know.
    pub remark: Option<&'static str>,
}

struct Loaded {
    /// A copy of the file's review, anchored in its current text.
    review: FileReview,
    disk: Option<DiskFile>,
    buffer: Option<(Cursor, Standing)>,
    untrusted: bool,
    exists: bool,
    /// The client's text began with a byte order mark, which it must get back.
    client_mark: bool,
}

/// What a step of review does to the real file.
pub(crate) enum Effect {
    None,
    Write(Vec<Edit>),
    /// Takes back a file that the agent created. An open one is only emptied.
    Remove(Vec<Edit>),
}

impl Workspace {
    /// `None` if the file neither exists nor is proposed.
    pub async fn read(&self, path: &Path) -> Result<Option<View>, Error> {
        let Loaded { mut review, disk, buffer, untrusted, exists, .. } = self.load(path).await?;
        let standing = buffer.map(|(_, standing)| standing);
        if let Some(disk) = disk.filter(|_| untrusted || standing == Some(Standing::Behind)) {
            review.anchor(&Rope::from_str(&disk.text));
        }
        let remark = match standing {
            _ if untrusted => Some("This is the saved file; the editor's buffer may differ."),
            Some(Standing::Diverged) => {
                Some("This is the user's unsaved buffer. The file also changed on disk.")
            }
            _ => None,
        };
        Ok((exists || !review.hunks.is_empty()).then(|| View { text: review.hunks.view(), remark }))
    }

    async fn load(&self, path: &Path) -> Result<Loaded, Error> {
        let owned = path.to_owned();
        let disk = blocking(move || disk::read(&owned)).await;
        let open = self.buffers.open.lock().get_mut(path).map(|buffer| {
            let standing = match &disk {
                Ok(disk) => buffer.standing(disk.as_ref().map(|disk| disk.text.as_str())),
                Err(_) => Standing::Same,
            };
            (standing, !buffer.trusted)
        });
        if let Some((standing, untrusted)) = open {
            let mut review = self.review.lock().get(path).cloned().unwrap_or_default();
            review.catch_up(&self.buffers, path);
            let buffer = review.cursor.map(|cursor| (cursor, standing));
            let exists = !matches!(disk, Ok(None)) || standing == Standing::Unsaved;
            return Ok(Loaded {
                review,
                disk: disk.unwrap_or_default(),
                buffer,
                untrusted,
                exists,
                client_mark: false,
            });
        }
        let disk = disk?;
        let from_client = match self.client_for(path, disk.as_ref()).and_then(|client| client.read(path)) {
            Some(answer) => match answer.await {
                Ok(text) if text.is_empty() && disk.is_none() => None,
                Ok(text) => Some(text),
                Err(_) if disk.is_none() => None,
                Err(message) => return Err(Error::Client(message)),
            },
            None => None,
        };
        let unmarked = from_client.as_deref().and_then(|text| text.strip_prefix(BYTE_ORDER_MARK));
        let text = unmarked.or(from_client.as_deref()).or(disk.as_ref().map(|disk| disk.text.as_str()));
        let mut review = self.review.lock().get(path).cloned().unwrap_or_default();
        review.anchor(&Rope::from_str(text.unwrap_or_default()));
        let (exists, client_mark) = (text.is_some(), unmarked.is_some());
        Ok(Loaded { review, disk, buffer: None, untrusted: false, exists, client_mark })
    }

    /// Clients serve only their own folder, and only as UTF-8, so any other file goes to disk.
    fn client_for(&self, path: &Path, disk: Option<&DiskFile>) -> Option<&dyn ClientFiles> {
        let served = path.starts_with(&self.root) && disk.is_none_or(|disk| disk.format.is_utf8());
        self.client.as_deref().filter(|_| served)
    }

    /// Takes one step of review. `plan` changes a copy of the file's review and says what must happen
    /// to the file; the copy is kept only once that has happened. If the file moves first, `plan` is
    /// asked again. It is also told whether the file exists.
    pub(crate) async fn commit<T>(
        &self,
        path: &Path,
        mut plan: impl FnMut(&mut FileReview, bool) -> Result<(Effect, T), Error>,
    ) -> Result<T, Error> {
        let _turn = self.turnstile.lock().await;
        let started = Instant::now();
        while started.elapsed() < RETRY_LIMIT {
            let Loaded { mut review, disk, buffer, untrusted, exists, client_mark } = self.load(path).await?;
            if untrusted {
                return Err(Error::Untrusted);
            }
            let before = review.hunks.text().clone();
            if let (Some((cursor, Standing::Behind)), Some(disk)) = (buffer, &disk) {
                self.reload(path, cursor, &before.to_string(), &disk.text).await?;
                continue;
            }
            let (effect, outcome) = plan(&mut review, exists)?;
            let done = match (effect, buffer) {
                (Effect::None, _) => true,
                (Effect::Write(batch) | Effect::Remove(batch), Some((cursor, _))) => {
                    // Or the editor could not save a new file in a new folder.
                    if let Some(folder) = path.parent().filter(|_| disk.is_none()) {
                        std::fs::create_dir_all(folder)?;
                    }
                    review.cursor = self.land(path, cursor, batch, &before, review.hunks.text()).await?;
                    review.cursor.is_some()
                }
                (Effect::Write(_), None) => {
                    self.write(path, disk, &before, review.hunks.text(), client_mark).await?
                }
                (Effect::Remove(_), None) => replace_on_disk(path, disk, None).await?,
            };
            if done {
                self.keep_review(path, review);
                return Ok(outcome);
            }
        }
        Err(Error::KeptChanging)
    }

    /// Brings a clean buffer up to a newer disk.
    async fn reload(&self, path: &Path, cursor: Cursor, text: &str, disk: &str) -> Result<(), Error> {
        let batch = line_edits(text, &with_endings_of(text, disk));
        self.buffers.land(path, cursor, batch).await.map(|landed| {
            if let Landed::Yes(_) = landed {
                self.buffers.update(path, |buffer| buffer.baseline = Baseline::of(Rope::from_str(disk)));
            }
        })
    }

    async fn land(
        &self,
        path: &Path,
        cursor: Cursor,
        batch: Vec<Edit>,
        before: &Rope,
        after: &Rope,
    ) -> Result<Option<Cursor>, Error> {
        let Landed::Yes(cursor) = self.buffers.land(path, cursor, batch).await? else { return Ok(None) };
        self.buffers.update(path, |buffer| buffer.baseline.agent_edited(before, after));
        Ok(Some(cursor))
    }

    /// Writes a file that is not open. Returns false if it changed first.
    async fn write(
        &self,
        path: &Path,
        disk: Option<DiskFile>,
        before: &Rope,
        after: &Rope,
        client_mark: bool,
    ) -> Result<bool, Error> {
        let mark = if client_mark { BYTE_ORDER_MARK } else { "" };
        let client = self.client_for(path, disk.as_ref());
        if let Some(answer) = client.and_then(|client| client.write(path, &format!("{mark}{after}"))) {
            return answer.await.map(|()| true).map_err(Error::Client);
        }
        // A client that only reads may have shown unsaved typing, which must not reach the disk.
        let old = disk.as_ref().map_or("", |disk| &disk.text);
        let [before, after] = [before, after].map(|text| match client {
            Some(_) => with_endings_of(old, &text.to_string()),
            None => text.to_string(),
        });
        let text = merge(&before, &after, old)?;
        replace_on_disk(path, disk, Some(text)).await
    }
}

pub(crate) async fn replace_on_disk(
    path: &Path,
    old: Option<DiskFile>,
    text: Option<String>,
) -> Result<bool, Error> {
    let path = path.to_owned();
    blocking(move || disk::replace(&path, old.as_ref(), text.as_deref())).await
}
