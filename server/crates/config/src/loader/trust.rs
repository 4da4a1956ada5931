//! A project's own settings, and the list of those that the user trusts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pillion_workspace::{read_text, resolve, write_text};
use sha2::{Digest, Sha256};

use crate::config::Project;
use crate::folders::PROJECT_FOLDERS;

const SETTINGS: &str = ".pillion/config.toml";
const MCP: &str = ".mcp.json";
/// A change to any of these needs the user's trust anew.
const COVERED: [&str; 2] = [".pillion/hooks", MCP];
const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 8 << 20;

/// For each workspace, the digest of what was trusted there.
pub struct TrustList(pub PathBuf);

impl TrustList {
    fn read(&self) -> Result<BTreeMap<String, String>, String> {
        let failed = |error: &dyn std::fmt::Display| format!("Cannot read {}: {error}.", self.0.display());
        let text = read_text(&self.0).map_err(|error| failed(&error))?;
        text.map_or(Ok(BTreeMap::new()), |text| serde_json::from_str(&text).map_err(|error| failed(&error)))
    }

    /// With no digest, it takes the trust back. Returns whether there was any.
    pub fn set(&self, workspace: &Path, digest: Option<&str>) -> Result<bool, String> {
        let (mut list, name) = (self.read()?, workspace.to_string_lossy().into_owned());
        let old = match digest {
            Some(digest) => list.insert(name, digest.to_owned()),
            None => list.remove(&name),
        };
        let failed = |error: &dyn std::fmt::Display| format!("Cannot change {}: {error}.", self.0.display());
        self.0
            .parent()
            .map(pillion_process::system::private::create_folder)
            .transpose()
            .map_err(|error| failed(&error))?;
        write_text(&self.0, &format!("{:#}\n", serde_json::json!(list))).map_err(|error| failed(&error))?;
        Ok(old.is_some())
    }

    /// A project that cannot be read must not stop Pillion. It only cannot be trusted.
    pub fn project(&self, workspace: &Path) -> Result<Option<Project>, String> {
        let file = workspace.join(SETTINGS);
        let (mut hasher, mut others) = (Sha256::new(), Vec::new());
        // In the home folder they are the user's own.
        let is_home = || std::env::home_dir().is_some_and(|home| resolve(&home) == workspace);
        let skills = PROJECT_FOLDERS.map(|folder| format!("{folder}/skills")).into_iter();
        let skills: Vec<_> = skills.filter(|name| workspace.join(name).is_dir() && !is_home()).collect();
        let read = match (file.exists(), workspace.join(MCP).exists()) {
            (true, _) => read_text(&file).map(Option::unwrap_or_default).map_err(|error| error.to_string()),
            (false, false) if skills.is_empty() => return Ok(None),
            (false, _) => Ok(String::new()),
        };
        let text = read.and_then(|text| {
            add(&mut hasher, text.as_bytes());
            let mut room = (MOST_FILES, MOST_BYTES);
            COVERED.iter().try_for_each(|name| {
                take_in(workspace, name.as_ref(), &mut hasher, &mut others, &mut room)
            })?;
            Ok(text)
        });
        let mcp = others
            .iter()
            .any(|name| name == MCP)
            .then(|| read_text(&workspace.join(MCP)).ok().flatten().unwrap_or_default());
        if let Some(mcp) = &mcp {
            // What is started is this very text, though the file may have changed since it was taken in.
            add(&mut hasher, mcp.as_bytes());
        }
        let digest: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let trusted = self.read()?.remove(&*workspace.to_string_lossy());
        let is_trusted = text.is_ok() && trusted.as_ref() == Some(&digest);
        let (text, problem) = text.map_or_else(|problem| (String::new(), Some(problem)), |text| (text, None));
        Ok(Some(Project {
            file,
            text,
            others,
            mcp,
            skills,
            problem,
            digest,
            is_trusted,
            was_trusted: trusted.is_some(),
        }))
    }
}

/// With its length, so that no two lists of parts give the same bytes.
fn add(hasher: &mut Sha256, bytes: &[u8]) {
    hasher.update((bytes.len() as u64).to_le_bytes());
    hasher.update(bytes);
}

/// Links are followed, since what they lead to is what would run.
fn take_in(
    workspace: &Path,
    name: &Path,
    hasher: &mut Sha256,
    names: &mut Vec<String>,
    room: &mut (usize, u64),
) -> Result<(), String> {
    let (path, failed) =
        (workspace.join(name), |error: std::io::Error| format!("{}: {error}", name.display()));
    let Ok(about) = path.metadata() else { return Ok(()) };
    let too_much = || format!("its hooks are more than {MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
    room.0 = room.0.checked_sub(1).ok_or_else(too_much)?;
    if about.is_dir() {
        let entries = std::fs::read_dir(&path).map_err(failed)?.flatten().take(MOST_FILES);
        let mut entries: Vec<_> = entries.map(|entry| entry.file_name()).collect();
        entries.sort();
        return entries
            .iter()
            .try_for_each(|entry| take_in(workspace, &name.join(entry), hasher, names, room));
    } else if !about.is_file() || about.len() == 0 && path.is_symlink() {
        return Err(format!("{} is not an ordinary file", name.display()));
    }
    room.1 = room.1.checked_sub(about.len()).ok_or_else(too_much)?;
    add(hasher, name.as_os_str().as_encoded_bytes());
    add(hasher, &std::fs::read(&path).map_err(failed)?);
    names.push(name.to_string_lossy().into_owned());
    Ok(())
}
