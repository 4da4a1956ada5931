//! Finds the files in a workspace that the sandbox must hide or keep unchanged. Every command needs that,
//! so a folder is read again only once it has changed.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::rule::FileUse;
use crate::settings::Settings;

const MOST_FOLDERS: usize = 20_000;
/// Each is a mount, and bubblewrap takes only so many.
const MOST_FOUND: usize = 500;
/// Other people's code, whose certificates and test keys are not the user's secrets, and must be readable.
const PASSED_OVER: [&str; 3] = [".git", "node_modules", "site-packages"];
/// The same for a folder that holds one of these: a build's output, a Python environment.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// A folder's time has only so many digits, and may not show a second change within them.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Survey {
    /// What the folders were judged by.
    settings: Option<Arc<Settings>>,
    folders: HashMap<PathBuf, Folder>,
}

#[derive(Default)]
struct Folder {
    /// `None` if it is too recent to go by.
    changed: Option<SystemTime>,
    folders: Vec<PathBuf>,
    found: Found,
}

#[derive(Clone, Default)]
pub(crate) struct Found {
    pub hidden: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
    pub is_partial: bool,
    /// Why a folder could not be read just now, if descriptors or memory ran out.
    pub shortage: Option<String>,
}

impl Found {
    pub fn and(mut self, more: Self) -> Self {
        self.hidden.extend(more.hidden);
        self.read_only.extend(more.read_only);
        self.is_partial |= more.is_partial || self.hidden.len().max(self.read_only.len()) > MOST_FOUND;
        self.shortage = self.shortage.or(more.shortage);
        self.hidden.truncate(MOST_FOUND);
        self.read_only.truncate(MOST_FOUND);
        self
    }
}

impl Survey {
    /// The top levels come first.
    pub fn take(&mut self, root: &Path, settings: Arc<Settings>) -> Found {
        let mut known = std::mem::take(&mut self.folders);
        if !self.settings.replace(settings.clone()).is_some_and(|old| Arc::ptr_eq(&old, &settings)) {
            known.clear();
        }
        let (mut found, mut waiting) = (Found::default(), VecDeque::from([root.to_owned()]));
        while let Some(path) = waiting.pop_front_if(|_| self.folders.len() < MOST_FOLDERS) {
            let changed = path.symlink_metadata().and_then(|about| about.modified()).ok();
            let folder =
                known.remove(&path).filter(|folder| folder.changed.is_some() && folder.changed == changed);
            let folder = folder.unwrap_or_else(|| Folder {
                changed: changed.filter(|time| time.elapsed().is_ok_and(|age| age > SETTLED)),
                ..read(&path, root, &settings)
            });
            if folder.found.shortage.is_some() {
                return folder.found;
            }
            waiting.extend(folder.folders.iter().cloned());
            found.hidden.extend(folder.found.hidden.iter().cloned());
            found.read_only.extend(folder.found.read_only.iter().cloned());
            self.folders.insert(path, folder);
        }
        Found { is_partial: !waiting.is_empty(), ..Found::default() }.and(found)
    }
}

fn read(path: &Path, root: &Path, settings: &Settings) -> Folder {
    let (permissions, mut folder) = (&settings.permissions, Folder::default());
    let is_denied =
        |using, path: &Path| permissions.deny.iter().any(|rule| rule.covers_file(using, path, root));
    let entries = std::fs::read_dir(path);
    folder.found.shortage =
        entries.as_ref().err().map(ToString::to_string).filter(|error| pillion_process::is_shortage(error));
    for entry in entries.into_iter().flatten().flatten() {
        let (path, is_folder) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
        // A pattern covers a folder if it covers whatever may be in it.
        let name = if is_folder { path.join("\0") } else { path.clone() };
        let is_passed_over = is_folder
            && (PASSED_OVER.iter().any(|name| entry.file_name() == *name)
                || MARKERS.iter().any(|marker| path.join(marker).exists()));
        if is_denied(FileUse::Read, &name) || !is_passed_over && permissions.secrets.cover(&name, root) {
            folder.found.hidden.push(path);
            continue;
        }
        // What is in a folder that was found needs no entry of its own.
        if is_denied(FileUse::Write, &name) && !is_denied(FileUse::Write, &path.with_file_name("\0")) {
            folder.found.read_only.push(path.clone());
        }
        folder.folders.extend((is_folder && !is_passed_over).then_some(path));
    }
    folder
}
