//! The folder that holds one editor's pages.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_engine::Hub;
use pillion_engine::history::Lease;
use pillion_process::system::private;
use pillion_text::stable_hash;
use pillion_workspace::off_thread;
use tokio::sync::OnceCell;

use super::disk::{Error, entries};

pub const CHAT_FILE: &str = "chat.md";
const TASK_PREFIX: &str = "task-";

pub fn task_page_name(task_id: &str) -> String {
    format!("{TASK_PREFIX}{task_id}.md")
}

pub fn is_task_page(page: &Path) -> bool {
    page.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TASK_PREFIX))
}

/// The name of a workspace's folder of pages. It is the same in every run, so that an unsent draft is found again.
pub(super) fn folder_name(workspace: &Path) -> String {
    let name = workspace.file_name().unwrap_or_default().to_string_lossy();
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let hash = stable_hash(workspace.as_os_str().as_encoded_bytes());
    format!("{}-{}", &plain[..plain.len().min(32)], &hash[8..])
}

/// The folder is claimed when the first page is needed. A second editor on the same workspace gets another.
pub struct PageFolder {
    hub: Arc<Hub>,
    /// The folder that holds the folders of all workspaces and editors.
    parent: PathBuf,
    name: String,
    /// The name of a folder in which the editor has a page open from before, and which it should get again.
    preferred: Mutex<Option<String>>,
    claim: OnceCell<Claim>,
}

struct Claim {
    folder: PathBuf,
    /// `None` once the editor has left.
    lease: Mutex<Option<Lease>>,
}

impl PageFolder {
    pub fn new(hub: Arc<Hub>, parent: PathBuf, workspace: &Path) -> Self {
        Self {
            hub,
            parent,
            name: folder_name(workspace),
            preferred: Mutex::default(),
            claim: OnceCell::new(),
        }
    }

    /// The editor has opened a page by itself, as after a reload or for a new host.
    pub fn prefer_folder_of(&self, page: &Path) {
        let name = page.parent().and_then(Path::file_name).and_then(|name| name.to_str());
        *self.preferred.lock() = name.filter(|name| name.starts_with(&self.name)).map(str::to_owned);
    }

    /// The folder, which is claimed and made if need be.
    pub async fn claim(&self) -> Result<&Path, Error> {
        let claim = || {
            let hub = self.hub.clone();
            let parent = self.parent.clone();
            let name = self.name.clone();
            let numbered =
                (1..).map(move |serial| if serial == 1 { name.clone() } else { format!("{name}-{serial}") });
            let names = self.preferred.lock().clone().into_iter().chain(numbered);
            off_thread(move || claim_first_free(&hub, &parent, names))
        };
        Ok(&self.claim.get_or_try_init(claim).await?.folder)
    }

    /// Frees the folder, so that the same editor gets it again after a reload.
    pub fn release(&self) {
        self.claim.get().inspect(|claim| drop(claim.lease.lock().take()));
    }

    pub fn claimed(&self) -> Option<&Path> {
        self.claim.get().map(|claim| claim.folder.as_path())
    }

    /// Whether a file is a page, of this editor or any other.
    pub fn is_page(&self, path: &Path) -> bool {
        path.starts_with(&self.parent)
    }
}

fn claim_first_free(hub: &Hub, parent: &Path, names: impl Iterator<Item = String>) -> Result<Claim, Error> {
    for name in names {
        let Some(lease) = hub.history.lease(&format!("pages-{name}"))? else { continue };
        let folder = parent.join(name);
        if let Err(source) = private::create_folder(&folder) {
            return Err(Error::Create { folder, source });
        }
        // The tasks of an earlier run have ended.
        for page in entries(&folder).filter(|page| is_task_page(page)) {
            let _ = std::fs::remove_file(page);
        }
        return Ok(Claim { folder, lease: Mutex::new(Some(lease)) });
    }
    unreachable!("some number is free")
}
