//! Reads a project's own settings, and keeps the list of the projects that the user trusts.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use pillion_process::system::private;
use pillion_workspace::{guarded, read_text, resolve, write_text};
use sha2::{Digest, Sha256};

use crate::error::ConfigError;
use crate::folders::PROJECT_FOLDERS;
use pillion_protocol::Project;

const SETTINGS: &str = ".pillion/config.toml";
const MCP: &str = ".mcp.json";
/// What the digest covers besides the settings. A change to any of it needs the user's trust anew.
const COVERED: [&str; 2] = [".pillion/hooks", MCP];
const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 8 << 20;

/// Why a project's files cannot be read whole, and so cannot be trusted.
#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error(transparent)]
    Settings(#[from] pillion_workspace::Error),
    #[error("{}: {cause}", name.display())]
    File { name: PathBuf, cause: io::Error },
    #[error("{} is not an ordinary file", name.display())]
    SpecialFile { name: PathBuf },
    #[error("its hooks are more than {MOST_FILES} files or {} MiB", MOST_BYTES >> 20)]
    TooLarge,
}

/// A JSON object from each workspace's path to the digest of what the user has trusted there.
pub struct TrustList(pub PathBuf);

impl TrustList {
    fn read(&self) -> Result<BTreeMap<String, String>, ConfigError> {
        let text = read_text(&self.0).map_err(|error| ConfigError::read(&self.0, error))?;
        serde_json::from_str(text.as_deref().unwrap_or("{}"))
            .map_err(|error| ConfigError::read(&self.0, error))
    }

    /// Trusts this digest, or with `None` takes the trust back. Returns whether the workspace had an entry.
    pub fn set(&self, workspace: &Path, digest: Option<&str>) -> Result<bool, ConfigError> {
        let mut list = self.read()?;
        let name = workspace.to_string_lossy().into_owned();
        let old = match digest {
            Some(digest) => list.insert(name, digest.to_owned()),
            None => list.remove(&name),
        };
        if let Some(folder) = self.0.parent() {
            private::create_folder(folder).map_err(|error| ConfigError::change(&self.0, error))?;
        }
        write_text(&self.0, &format!("{:#}\n", serde_json::json!(list)))
            .map_err(|error| ConfigError::change(&self.0, error))?;
        Ok(old.is_some())
    }

    /// Reads a workspace's own settings. Files that cannot be read do not stop Pillion: they only cannot be trusted.
    pub fn project(&self, workspace: &Path) -> Result<Option<Project>, ConfigError> {
        let file = guarded(workspace.join(SETTINGS));
        let skills = folders_named(workspace, "skills");
        let roles = folders_named(workspace, "agents");
        if !file.exists() && !guarded(workspace.join(MCP)).exists() && skills.is_empty() && roles.is_empty() {
            return Ok(None);
        }
        let mut digest = ProjectDigest::new(workspace);
        let (text, problem) = match digest.add_project(&file) {
            Ok(text) => (text, None),
            Err(problem) => (String::new(), Some(problem.to_string())),
        };
        let has_mcp = digest.names.iter().any(|name| name == MCP);
        let mcp = has_mcp.then(|| read_text(&workspace.join(MCP)).ok().flatten().unwrap_or_default());
        if let Some(mcp) = &mcp {
            // The servers are started from this very text, and the file may have changed since it was hashed.
            digest.add_part(mcp.as_bytes());
        }
        let others = digest.names;
        let digest: String = digest.hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let trusted = self.read()?.remove(&*workspace.to_string_lossy());
        let is_trusted = problem.is_none() && trusted.as_ref() == Some(&digest);
        let was_trusted = trusted.is_some();
        Ok(Some(Project { file, text, others, mcp, skills, roles, problem, digest, is_trusted, was_trusted }))
    }
}

/// A workspace's folders of skills or of roles. Those in the home folder are the user's own, and no project's.
fn folders_named(workspace: &Path, name: &str) -> Vec<String> {
    let is_home = || std::env::home_dir().is_some_and(|home| resolve(&home) == workspace);
    let names = PROJECT_FOLDERS.iter().map(|folder| format!("{folder}/{name}"));
    names.filter(|name| guarded(workspace.join(name)).is_dir() && !is_home()).collect()
}

/// Hashes all the files that trust covers.
struct ProjectDigest<'a> {
    workspace: &'a Path,
    hasher: Sha256,
    /// The files hashed so far, other than the settings file.
    names: Vec<String>,
    files_left: usize,
    bytes_left: u64,
}

impl<'a> ProjectDigest<'a> {
    fn new(workspace: &'a Path) -> Self {
        Self {
            workspace,
            hasher: Sha256::new(),
            names: Vec::new(),
            files_left: MOST_FILES,
            bytes_left: MOST_BYTES,
        }
    }

    /// Hashes the settings file and all that is `COVERED`. Returns the text of the settings.
    fn add_project(&mut self, settings_file: &Path) -> Result<String, Unreadable> {
        let text = if settings_file.exists() { read_text(settings_file)? } else { None }.unwrap_or_default();
        self.add_part(text.as_bytes());
        for name in COVERED {
            self.add_path(Path::new(name))?;
        }
        Ok(text)
    }

    /// Each part is hashed with its length, so that no two lists of parts give the same bytes.
    fn add_part(&mut self, bytes: &[u8]) {
        self.hasher.update((bytes.len() as u64).to_le_bytes());
        self.hasher.update(bytes);
    }

    /// Hashes a file, or all that is in a folder. Links are followed, since what they lead to is what would run.
    fn add_path(&mut self, name: &Path) -> Result<(), Unreadable> {
        let path = guarded(self.workspace.join(name));
        let failed = |cause| Unreadable::File { name: name.to_owned(), cause };
        let Ok(metadata) = path.metadata() else { return Ok(()) };
        self.files_left = self.files_left.checked_sub(1).ok_or(Unreadable::TooLarge)?;
        if metadata.is_dir() {
            let entries = std::fs::read_dir(&path).map_err(failed)?.flatten().take(MOST_FILES);
            let mut entries: Vec<_> = entries.map(|entry| entry.file_name()).collect();
            entries.sort();
            return entries.iter().try_for_each(|entry| self.add_path(&name.join(entry)));
        }
        if !metadata.is_file() || metadata.len() == 0 && path.is_symlink() {
            return Err(Unreadable::SpecialFile { name: name.to_owned() });
        }
        self.bytes_left = self.bytes_left.checked_sub(metadata.len()).ok_or(Unreadable::TooLarge)?;
        self.add_part(name.as_os_str().as_encoded_bytes());
        self.add_part(&std::fs::read(&path).map_err(failed)?);
        self.names.push(pillion_text::slashed(name));
        Ok(())
    }
}
