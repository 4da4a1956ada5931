//! The Markdown that users and projects keep for the agent: instructions, skills, commands and memory.

pub mod commands;
mod front_matter;
pub mod install;
pub(crate) mod instructions;
pub mod memory;
pub mod skills;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_config::{Config, folders::PROJECT_FOLDERS};
use pillion_policy::PathRules;
use pillion_workspace::{read_text, resolve};

use crate::Engine;

/// The folders under the home folder that are searched. The first that has a name wins.
const HOME_FOLDERS: [&str; 2] = [".agents", ".claude"];

/// What could be read. A file that could not has a warning, which names it and the cause.
pub struct Found<T> {
    pub items: Vec<T>,
    pub warnings: Vec<String>,
}

impl<T> Default for Found<T> {
    fn default() -> Self {
        Self { items: Vec::new(), warnings: Vec::new() }
    }
}

/// Where to look, for one workspace.
pub struct Library<'a> {
    engine: &'a Engine,
    settings: &'a Config,
    paths: PathRules,
}

/// A folder to look in.
struct Shelf {
    folder: PathBuf,
    is_projects: bool,
}

impl Engine {
    pub fn library<'a>(&'a self, settings: &'a Arc<Config>) -> Library<'a> {
        Library { engine: self, settings, paths: self.paths(settings) }
    }
}

impl Library<'_> {
    fn root(&self) -> &Path {
        &self.settings.workspace
    }

    /// Pillion's own comes first.
    fn users_folders(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir().map(|home| HOME_FOLDERS.map(|name| home.join(name)));
        [self.own_folder()].into_iter().chain(home.into_iter().flatten()).collect()
    }

    fn own_folder(&self) -> PathBuf {
        self.engine.settings.path().with_file_name("")
    }

    /// The project's, and then the user's.
    fn shelves(&self, name: &str) -> Vec<Shelf> {
        let users = self.users_folders();
        // The workspace may be the home folder.
        let projects = PROJECT_FOLDERS.map(|folder| self.root().join(folder));
        let projects = projects.iter().filter(|folder| !users.contains(folder)).map(|folder| (folder, true));
        let all = projects.chain(users.iter().map(|folder| (folder, false)));
        all.map(|(folder, is_projects)| Shelf { folder: folder.join(name), is_projects }).collect()
    }

    /// A project's file counts only if it is really `within` that folder, since a link could name any of the user's.
    fn read(&self, path: &Path, within: Option<&Path>) -> Result<Option<String>, String> {
        let real = resolve(path);
        let is_barred = |top| !real.starts_with(top) || self.paths.hides(&real);
        if real.exists() && within.is_some_and(is_barred) {
            return Err("it leads to a file that the model may not read".to_owned());
        }
        let text = read_text(&real).map_err(|error| error.to_string())?;
        Ok(text.map(|text| pillion_text::to_lf(&text).replace('\r', "\n")))
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(self.root()).unwrap_or(path).to_string_lossy().into_owned()
    }

    fn unused(&self, path: &Path, why: &str) -> String {
        format!(
            "{} is not used: {}.",
            pillion_text::exactly(&self.name(path), 300),
            pillion_text::one_line(why, 300)
        )
    }
}

/// A folder's entries in the order of their names, but for hidden ones.
fn entries(folder: &Path) -> Vec<PathBuf> {
    const MOST_ENTRIES: usize = 2000;
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_ENTRIES);
    let shown = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The start of a text that is too long, with a word on that.
pub(crate) fn bounded(text: &str, characters: usize) -> String {
    match text.trim().char_indices().nth(characters) {
        Some((end, _)) => format!("{}\n[Cut here. Read the file for the rest.]", &text.trim()[..end]),
        None => text.trim().to_owned(),
    }
}
