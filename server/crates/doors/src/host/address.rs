//! The three files of an entrance: its socket, its record, and the lock that its process holds.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use pillion_config::folders::Folders;
use pillion_process::Environment;
use pillion_process::system::private;
use pillion_text::stable_hash;
use serde::{Deserialize, Serialize};

use super::surroundings;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The ending makes the record a secret file, which no tool and no sandboxed command can read.
const RECORD_ENDING: &str = "key";

#[derive(Clone)]
pub struct Address {
    folder: PathBuf,
    pub name: String,
}

/// What a process says of itself. Every version must be able to read it, so that `pillion host` knows them all.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub pid: u32,
    pub version: String,
    /// A host's workspace. `None` for `pillion acp` and `pillion exec`.
    pub workspace: Option<String>,
    pub(super) surroundings: String,
    /// A guest must show it. Under Landlock a command may be able to connect to the socket, but cannot read this.
    pub(super) token: String,
}

/// While it is held, the address is this process's. Dropping it removes the record and the lock.
pub(super) struct Claim {
    address: Address,
    _lock: File,
}

impl Address {
    pub fn named(folders: &Folders, name: String) -> Self {
        Self { folder: folders.hosts(), name }
    }

    /// Where the host for a workspace is, for an editor with this environment and this version of Pillion.
    pub(super) fn of_host(folders: &Folders, environment: &Environment, workspace: &Path) -> Self {
        let identity = format!("{VERSION} {} {workspace:?}", surroundings::digest(folders, environment));
        Self::named(folders, stable_hash(identity.as_bytes()))
    }

    /// The entrances whose processes run, with their records. The files of those that were killed are removed.
    pub fn all(folders: &Folders) -> Vec<(Self, Record)> {
        let files =
            std::fs::read_dir(folders.hosts()).into_iter().flatten().flatten().map(|entry| entry.path());
        let records = files.filter(|file| file.extension().is_some_and(|ending| ending == RECORD_ENDING));
        let addresses =
            records.filter_map(|file| Some(Self::named(folders, file.file_stem()?.to_str()?.to_owned())));
        addresses.filter_map(|address| address.running().map(|record| (address, record))).collect()
    }

    /// The record of the process that has this address. If that was killed, its files are removed.
    pub fn running(&self) -> Option<Record> {
        self.record().ok().filter(|_| matches!(self.claim(), Ok(None)))
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.file("socket")
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.name))
    }

    pub(super) fn record(&self) -> io::Result<Record> {
        Ok(serde_json::from_slice(&std::fs::read(self.file(RECORD_ENDING))?)?)
    }

    /// `None` if another process has the address.
    pub(super) fn claim(&self) -> io::Result<Option<Claim>> {
        let lock = private::lock(&self.file("lock"))?;
        Ok(lock.map(|lock| Claim { address: self.clone(), _lock: lock }))
    }
}

impl Claim {
    pub fn publish(&self, record: &Record) -> io::Result<()> {
        private::replace(&self.address.file(RECORD_ENDING), &serde_json::to_vec(record)?)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        for ending in ["socket", RECORD_ENDING, "lock"] {
            let _ = std::fs::remove_file(self.address.file(ending));
        }
    }
}
