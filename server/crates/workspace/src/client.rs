//! Files as an ACP client serves them.
//!
//! Such a client says nothing of versions or saves. Zed goes on serving its buffer when the file has
//! changed or gone, and formats and saves whatever it is written. So the disk says whether a file exists,
//! the disk's changes are merged into the client's text, and the disk is read again after each write.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_text::{distance, has_change, merge, merge_yielding, same_text, to_lf, with_endings_of};

use crate::disk::DiskFile;
use crate::disk::writing::Content;
use crate::draft::Draft;
use crate::{Error, Workspace, blocking};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const CATCH_UP_LIMIT: Duration = Duration::from_secs(1);
const MOST_REMEMBERED_BYTES: usize = 32 << 20;

/// An ACP client's file access.
pub trait ClientFiles: Send + Sync {
    /// Whether the file is in one of the folders that the client has opened.
    fn serves(&self, path: &Path) -> bool;
    fn takes_writes(&self) -> bool;
    /// `None` if the client does not offer reading.
    fn read(&self, path: &Path) -> Option<BoxFuture<'static, Result<String, String>>>;
    fn write(&self, path: &Path, text: &str) -> BoxFuture<'static, Result<(), String>>;
}

pub(crate) struct Client {
    files: Arc<dyn ClientFiles>,
    taken_in: Mutex<DiskTexts>,
    /// The edits of a reply that has more for the same file. A formatter must not see them half made.
    held: Mutex<BTreeMap<PathBuf, Held>>,
}

/// For each file, the last text of the disk that the client's text is known to be built on.
#[derive(Default)]
struct DiskTexts {
    texts: HashMap<PathBuf, Arc<str>>,
    /// The files that a command has changed since, each with whether the client had served it before.
    changed_by_command: HashMap<PathBuf, bool>,
    bytes: usize,
}

impl DiskTexts {
    fn set(&mut self, path: &Path, text: &str) {
        if self.bytes > MOST_REMEMBERED_BYTES {
            *self = Self::default();
        }
        self.changed_by_command.remove(path);
        self.bytes += text.len();
        self.bytes -= self.texts.insert(path.to_owned(), text.into()).map_or(0, |old| old.len());
    }

    /// The disk's earlier text, if the client's text lacks what has changed on disk since.
    fn base_of(&self, path: &Path, disk: &str, text: &str) -> Option<&str> {
        let old = &**self.texts.get(path)?;
        if has_change(text, old, disk) {
            return None;
        }
        // Any other change is most often the user's own save, after which they have typed on in the same words.
        let is_lacking =
            self.changed_by_command.contains_key(path) || distance(old, text) < distance(disk, text);
        is_lacking.then_some(old)
    }
}

struct Held {
    /// The client's text without the held edits. `None` for a new file.
    base: Option<String>,
    text: String,
}

/// How a client served a file.
#[derive(Clone, Default)]
pub(crate) struct Served {
    /// With the disk's changes, and without held edits. `None` if there is no such file.
    pub own_text: Option<String>,
    /// The client's text began with a byte order mark, which it must get back.
    has_mark: bool,
    /// The client serves CRLF as LF, and wants it written so.
    hides_line_endings: bool,
    /// The client and the disk have changed the same lines.
    pub is_diverged: bool,
}

pub(crate) enum Written {
    AsGiven,
    /// The client has saved this text instead.
    Formatted(String),
}

impl Client {
    pub fn new(files: Arc<dyn ClientFiles>) -> Self {
        Self { files, taken_in: Mutex::default(), held: Mutex::default() }
    }

    pub fn takes_writes(&self) -> bool {
        self.files.takes_writes()
    }

    /// The file's text, with the disk's changes and the held edits. `None` if there is no such file.
    pub async fn read(&self, path: &Path, disk: Option<&str>) -> Result<(Option<String>, Served), Error> {
        let served = match disk {
            Some(disk) => self.serve(path, disk).await?,
            None => Served::default(),
        };
        let text = match (self.held.lock().get(path), &served.own_text) {
            (Some(Held { base: Some(base), text }), Some(own)) => Some(merge_yielding(base, text, own)),
            (Some(Held { base: None, text }), None) => Some(text.clone()),
            (_, own) => own.clone(),
        };
        Ok((text, served))
    }

    async fn serve(&self, path: &Path, disk: &str) -> Result<Served, Error> {
        let answer = match self.files.read(path) {
            Some(answer) => answer.await.map_err(Error::Client)?,
            None => disk.to_owned(),
        };
        let unmarked = answer.strip_prefix(BYTE_ORDER_MARK);
        let given = unmarked.unwrap_or(&answer);
        let hides_line_endings = disk.contains("\r\n") && !given.contains("\r\n");
        let mut text = if hides_line_endings { with_endings_of(disk, given) } else { given.to_owned() };
        let mut taken_in = self.taken_in.lock();
        let mut is_diverged = false;
        match taken_in.base_of(path, disk, &text).map(|old| merge(old, disk, &text)) {
            Some(Ok(merged)) => text = merged,
            Some(Err(_)) => is_diverged = true,
            None => taken_in.set(path, disk),
        }
        Ok(Served { own_text: Some(text), has_mark: unmarked.is_some(), hides_line_endings, is_diverged })
    }

    /// A command has changed a file that held this text, which the client may still be serving.
    pub fn disk_changed_from(&self, path: &Path, old: &str) {
        let mut taken_in = self.taken_in.lock();
        let was_served = taken_in.texts.contains_key(path);
        if !was_served {
            taken_in.set(path, old);
        }
        taken_in.changed_by_command.entry(path.to_owned()).or_insert(was_served);
    }

    pub fn hold(&self, path: &Path, served: Option<&Served>, text: String) {
        let base = served.and_then(|served| served.own_text.clone());
        self.held.lock().insert(path.to_owned(), Held { base, text });
    }

    pub fn held_paths(&self) -> Vec<PathBuf> {
        self.held.lock().keys().cloned().collect()
    }

    pub fn forget_held(&self, path: &Path) {
        self.held.lock().remove(path);
    }
}

impl Workspace {
    /// Clients serve only their own folders, and only as UTF-8, so any other file goes to disk.
    pub(crate) fn client_for(&self, path: &Path, disk: Option<&DiskFile>) -> Option<&Client> {
        let is_utf8 = disk.is_none_or(|disk| disk.format.is_utf8() && disk.lack_of_text().is_none());
        self.client.as_ref().filter(|client| is_utf8 && client.files.serves(path))
    }

    /// Notes which of the commands' changes an ACP client has loaded by now. Whatever the user types in those
    /// files from here on is built on them, and is no conflict.
    pub async fn catch_up_with_client(&self) {
        let Some(client) = &self.client else { return };
        let changed = client.taken_in.lock().changed_by_command.clone();
        let read_again = async {
            for (path, _) in changed.into_iter().filter(|(_, was_served)| *was_served) {
                let _ = self.load(&path).await;
            }
        };
        let _ = tokio::time::timeout(CATCH_UP_LIMIT, read_again).await;
    }

    /// Without `may_format`, a file that the client saves in another form gets the very text on disk.
    pub(crate) async fn write_to_client(
        &self,
        client: &Client,
        draft: &Draft,
        text: &str,
        may_format: bool,
    ) -> Result<Written, Error> {
        let (path, served) = (&draft.path, draft.source.client.clone().unwrap_or_default());
        let mark = if served.has_mark { BYTE_ORDER_MARK } else { "" };
        let body = if served.hides_line_endings { to_lf(text) } else { text.into() };
        client.files.write(path, &format!("{mark}{body}")).await.map_err(Error::Client)?;
        client.forget_held(path);

        let (encodings, owned) = (self.buffers.encodings.clone(), path.clone());
        let Ok(now) = blocking(move || encodings.read_text_file(&owned)).await else {
            return Ok(Written::AsGiven);
        };
        let before = draft.source.disk.as_ref();
        let was_saved = now.as_ref().map(|now| &now.raw) != before.map(|before| &before.raw);
        let was_clean = before.zip(served.own_text).is_some_and(|(disk, own)| same_text(&disk.text, &own));
        client.taken_in.lock().set(path, now.as_ref().map_or(text, |now| &now.text));
        if was_saved {
            self.buffers.known_writes.add(path, now.as_ref().map(|now| now.raw.clone()));
        }
        let needs_disk_write = match &now {
            Some(now) if now.text == text => false,
            Some(now) if may_format && was_saved => return Ok(Written::Formatted(now.text.clone())),
            Some(_) => !may_format && (was_saved || was_clean),
            // The disk says whether a file exists.
            None => true,
        };
        if needs_disk_write {
            let content = Content { bytes: draft.new_format().encode(text)?, mode: None };
            self.replace_on_disk(path, now.map(|now| now.raw), Some(content)).await?;
        }
        Ok(Written::AsGiven)
    }
}
