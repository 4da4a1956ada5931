//! Finds the files that the sandbox must hide or keep unchanged, and has the masker learn their secrets. Every
//! command needs that, so a folder or a file is read again only once it has changed.

use std::collections::{HashMap, VecDeque};
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pillion_secrets::Suspicion;
use pillion_workspace::{resolve, work_tree};

use crate::git::repository;
use crate::home;
use crate::paths::{PathRules, Visibility};
use crate::rule::FileUse;
use crate::secrets::{self, LoginFiles};

const MOST_FOLDERS: usize = 20_000;
/// The most files of one kind that are guarded. Each is a mount, which every command pays for.
const MOST_FOUND: usize = 2000;
/// Other people's code, whose certificates and test keys are not the user's secrets, and must be readable.
const SKIPPED: [&str; 3] = [".git", "node_modules", "site-packages"];
/// A folder that holds one of these files is skipped too. It is a build's output or a Python environment.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];
/// File times are coarse, so one that is younger than this may not show a second change.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Survey {
    /// The rules by which `folders` were read. With other rules, all are read again.
    rules: Option<PathRules>,
    folders: HashMap<PathBuf, Folder>,
    /// For each file that may hold secrets, what it was when it was last read.
    files: HashMap<PathBuf, File>,
    /// Shared with the rules of the latest survey.
    login_files: LoginFiles,
}

#[derive(Default)]
struct Folder {
    /// When the folder was last changed. `None` if that was too recent to rely on.
    changed: Option<SystemTime>,
    folders: Vec<PathBuf>,
    entries: Vec<(PathBuf, Kind)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Secret,
    /// A file of settings that may have a password in it.
    Settings(Suspicion),
    /// A file whose values the masker must know, and that needs no guard or has another.
    OnlyMasked(Suspicion),
    Hidden,
    ReadOnly,
}

struct File {
    changed: Option<SystemTime>,
    suspicion: Suspicion,
    holds_login: bool,
}

/// The files that a survey has found for the sandbox to guard.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// Secret files, such as `.env`.
    pub secret: Vec<PathBuf>,
    /// Files with secrets that commands can read but not change: settings that have a password in them and, under
    /// Landlock, which cannot hide a file, the secret files too.
    pub read_only_secrets: Vec<PathBuf>,
    /// What a rule keeps from being read, and sockets in the home.
    pub hidden: Vec<PathBuf>,
    /// What a rule keeps from being written.
    pub read_only: Vec<PathBuf>,
    /// The survey stopped at a limit, so there may be more.
    pub is_partial: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    /// A folder could not be read just now, since descriptors or memory ran out.
    #[error("Cannot look for secret files: {0}.")]
    Shortage(std::io::Error),
    /// The thread that took the survey did not finish.
    #[error("Cannot look for secret files: {0}.")]
    Interrupted(#[from] tokio::task::JoinError),
}

/// When a path was last changed. `None` if that is too recent to rely on.
fn settled_time(path: &Path) -> Option<SystemTime> {
    let changed = path.metadata().and_then(|about| about.modified()).ok();
    changed.filter(|time| time.elapsed().is_ok_and(|age| age > SETTLED))
}

impl Survey {
    /// Looks through all that commands see of the user's own files. The top levels come first.
    pub fn take(&mut self, rules: &PathRules) -> Result<Found, SurveyError> {
        self.login_files = rules.settings.login_files.clone();
        let mut known = std::mem::take(&mut self.folders);
        if self.rules.replace(rules.clone()).is_none_or(|old| old != *rules) {
            known.clear();
        }
        let mut found = Found::default();
        let mut waiting = starting_points(rules);
        for path in home::files_with_logins(&rules.roots()[0]) {
            self.learn(&path, Suspicion::ByName);
        }
        while let Some(path) = waiting.pop_front_if(|_| self.folders.len() < MOST_FOLDERS) {
            if self.folders.contains_key(&path) {
                continue;
            }
            let changed = settled_time(&path);
            let folder =
                match known.remove(&path).filter(|folder| changed.is_some() && folder.changed == changed) {
                    Some(folder) => folder,
                    None => Folder { changed, ..read(&path, rules)? },
                };
            waiting.extend(folder.folders.iter().cloned());
            folder.entries.iter().for_each(|(path, kind)| self.add(path, *kind, &mut found));
            self.folders.insert(path, folder);
        }
        found.is_partial |= !waiting.is_empty();
        Ok(found)
    }

    /// Learns what has changed in the known files, and in the top folders. This costs far less than `take`.
    pub fn glance(&mut self, rules: &PathRules) {
        self.login_files = rules.settings.login_files.clone();
        let is_as_known = |root: &PathBuf| {
            self.folders
                .get(root)
                .is_some_and(|known| known.changed.is_some() && known.changed == settled_time(root))
        };
        let tops =
            rules.roots().iter().filter(|root| !is_as_known(root)).filter_map(|root| read(root, rules).ok());
        for (path, kind) in tops.flat_map(|folder| folder.entries).collect::<Vec<_>>() {
            self.add(&path, kind, &mut Found::default());
        }
        let files: Vec<_> = self.files.iter().map(|(path, file)| (path.clone(), file.suspicion)).collect();
        for (path, suspicion) in files {
            self.learn(&path, suspicion);
        }
    }

    fn add(&mut self, path: &Path, kind: Kind, found: &mut Found) {
        let list = match kind {
            Kind::Secret => {
                let inside = std::fs::read_dir(path).into_iter().flatten().flatten().take(MOST_FOUND);
                for file in inside.map(|entry| entry.path()).chain([path.to_owned()]) {
                    self.learn(&file, Suspicion::ByLook);
                }
                &mut found.secret
            }
            Kind::Settings(suspicion) if self.learn(path, suspicion) => &mut found.read_only_secrets,
            Kind::Settings(_) => return,
            Kind::OnlyMasked(suspicion) => {
                self.learn(path, suspicion);
                return;
            }
            Kind::Hidden => &mut found.hidden,
            Kind::ReadOnly => &mut found.read_only,
        };
        if list.len() < MOST_FOUND { list.push(path.to_owned()) } else { found.is_partial = true }
    }

    /// Has the masker learn a file's secrets. Returns whether it is a settings file with a login.
    fn learn(&mut self, path: &Path, suspicion: Suspicion) -> bool {
        let changed = settled_time(path);
        if let Some(file) = self.files.get(path).filter(|file| changed.is_some() && file.changed == changed) {
            return file.holds_login;
        }
        pillion_secrets::learn(secrets::secrets_on_disk(path, suspicion));
        let holds_login = self.login_files.check(path);
        self.files.insert(path.to_owned(), File { changed, suspicion, holds_login });
        holds_login
    }
}

/// The roots, the rest of the repository, and the folders of the home that the settings open to reading.
/// The system's folders are left out, since their certificates have the names of secret files.
fn starting_points(rules: &PathRules) -> VecDeque<PathBuf> {
    let home = home::folder().unwrap_or_default();
    let top = work_tree(&rules.roots()[0]).filter(|top| !home.starts_with(top)).map(Path::to_owned);
    let is_users = |folder: &PathBuf| folder.starts_with(&home) && !is_third_party(folder);
    let is_of_keys = |folder: &PathBuf| home::private_paths().contains(folder);
    let readable = rules.read_roots().filter(|folder| is_users(folder) && !is_of_keys(folder));
    rules.roots().iter().cloned().chain(top).chain(readable).collect()
}

fn is_third_party(folder: &Path) -> bool {
    SKIPPED.iter().any(|name| folder.ends_with(name))
        || MARKERS.iter().any(|marker| folder.join(marker).exists())
}

fn read(path: &Path, rules: &PathRules) -> Result<Folder, SurveyError> {
    let mut folder = Folder::default();
    let entries = match std::fs::read_dir(path) {
        Err(error) if pillion_process::is_shortage(&error.to_string()) => {
            return Err(SurveyError::Shortage(error));
        }
        entries => entries.into_iter().flatten().flatten(),
    };
    // A project's own sockets are for its commands. A workspace that holds the home has other programs' too.
    let home = home::folder().unwrap_or_default();
    let hides_sockets = rules.roots().iter().any(|root| home.starts_with(root));
    let is_unwritable =
        |path: &Path| rules.first_catching(&rules.settings.permissions.deny, FileUse::Write, path).is_some();
    let is_all_unwritable = is_unwritable(&path.join("\0"));
    for entry in entries {
        let path = entry.path();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let is_skipped = is_folder && is_third_party(&path);
        // A pattern covers a folder if it covers whatever may be in it.
        let name = if is_folder { path.join("\0") } else { path.clone() };
        match rules.visibility(&name) {
            Visibility::Private | Visibility::InDataFolder => {}
            Visibility::Denied => {
                let suspicion = rules.suspicion_of(&path).filter(|_| !is_folder);
                folder.entries.extend(suspicion.map(|suspicion| (path.clone(), Kind::OnlyMasked(suspicion))));
                folder.entries.push((path, Kind::Hidden));
            }
            // A link to a Python environment may well be called `.env`.
            Visibility::Secret if !is_skipped && !is_third_party(&resolve(&path)) => {
                folder.entries.push((path, Kind::Secret));
            }
            _ if hides_sockets && is_special(&entry) => folder.entries.push((path, Kind::Hidden)),
            _ => {
                if is_unwritable(&name) && !is_all_unwritable {
                    folder.entries.push((path.clone(), Kind::ReadOnly));
                }
                if let Some(suspicion) = secrets::suspicion_of_settings(&path).filter(|_| !is_folder) {
                    folder.entries.push((path.clone(), Kind::Settings(suspicion)));
                }
                if is_folder && entry.file_name().eq_ignore_ascii_case(".git") {
                    let configs =
                        repository::with_submodules(&path).into_iter().map(|own| own.join("config"));
                    folder
                        .entries
                        .extend(configs.map(|config| (config, Kind::OnlyMasked(Suspicion::ByName))));
                }
                folder.folders.extend((is_folder && !is_skipped).then_some(path));
            }
        }
    }
    Ok(folder)
}

/// Whether it is a socket, a pipe or a device.
fn is_special(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| !kind.is_file() && !kind.is_dir() && !kind.is_symlink())
}

/// Learns the secrets in the text of a file that is about to be shown, which may not be what the disk has.
pub fn learn_from_text(path: &Path, text: &str) {
    if let Some(suspicion) = secrets::suspicion_of_settings(path) {
        pillion_secrets::learn(secrets::secrets_in_text(path, text, suspicion));
    }
}
