//! Files as an ACP client serves them.
//!
//! Such a client says nothing of versions or saves. Zed goes on serving its buffer when the file has
//! changed or gone, and formats and saves whatever it is written. So the disk says whether a file exists,
//! the disk's changes are merged into the client's text, and the disk is read again after each write.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_text::{distance, has_change, merge, merge_yielding, to_lf, with_endings_of};

use crate::error::Error;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const MOST_REMEMBERED_BYTES: usize = 32 << 20;

/// An ACP client's file access.
pub trait ClientFiles: Send + Sync {
    /// Whether the file is in one of the folders that the client has opened.
    fn serves(&self, path: &Path) -> bool;
    fn takes_writes(&self) -> bool;
    /// Asks for a file's text. `None` if the client does not offer reading.
    fn read(&self, path: &Path) -> Option<BoxFuture<'static, Result<String, Error>>>;
    fn write(&self, path: &Path, text: &str) -> BoxFuture<'static, Result<(), Error>>;
}

pub(crate) struct Client {
    files: Arc<dyn ClientFiles>,
    disk_texts: Mutex<DiskTexts>,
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

impl Client {
    pub fn new(files: Arc<dyn ClientFiles>) -> Self {
        Self { files, disk_texts: Mutex::default(), held: Mutex::default() }
    }

    pub fn serves(&self, path: &Path) -> bool {
        self.files.serves(path)
    }

    pub fn takes_writes(&self) -> bool {
        self.files.takes_writes()
    }

    /// Sends the client a text, with the byte order mark and the line endings that it served the file with.
    pub async fn write(&self, path: &Path, served: &Served, text: &str) -> Result<(), Error> {
        let mark = if served.has_mark { BYTE_ORDER_MARK } else { "" };
        let body = if served.hides_line_endings { to_lf(text) } else { text.into() };
        self.files.write(path, &format!("{mark}{body}")).await?;
        self.forget_held(path);
        Ok(())
    }

    /// Notes that the client's text of a file is built on this text of the disk.
    pub fn note_disk_text(&self, path: &Path, text: &str) {
        self.disk_texts.lock().set(path, text);
    }

    pub fn served_files_changed_by_commands(&self) -> Vec<PathBuf> {
        let disk_texts = self.disk_texts.lock();
        let served = disk_texts.changed_by_command.iter().filter(|(_, was_served)| **was_served);
        served.map(|(path, _)| path.clone()).collect()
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
            Some(answer) => answer.await?,
            None => disk.to_owned(),
        };
        let unmarked = answer.strip_prefix(BYTE_ORDER_MARK);
        let given = unmarked.unwrap_or(&answer);
        let hides_line_endings = disk.contains("\r\n") && !given.contains("\r\n");
        let mut text = if hides_line_endings { with_endings_of(disk, given) } else { given.to_owned() };
        let mut disk_texts = self.disk_texts.lock();
        let mut is_diverged = false;
        match disk_texts.base_of(path, disk, &text).map(|old| merge(old, disk, &text)) {
            Some(Ok(merged)) => text = merged,
            Some(Err(_)) => is_diverged = true,
            None => disk_texts.set(path, disk),
        }
        Ok(Served { own_text: Some(text), has_mark: unmarked.is_some(), hides_line_endings, is_diverged })
    }

    /// A command has changed a file that held this text, which the client may still be serving.
    pub fn disk_changed_from(&self, path: &Path, old: &str) {
        let mut disk_texts = self.disk_texts.lock();
        let was_served = disk_texts.texts.contains_key(path);
        if !was_served {
            disk_texts.set(path, old);
        }
        disk_texts.changed_by_command.entry(path.to_owned()).or_insert(was_served);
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
