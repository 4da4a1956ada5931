//! The folders in which the library's files are looked for, and the reading of one such file.

use std::path::{Path, PathBuf};

use pillion_config::folders::PROJECT_FOLDERS;
use pillion_config::{Config, ConfigLoader, ToolNames};
use pillion_policy::PathRules;
use pillion_workspace::{guarded, read_text, resolve};

use super::error::{FileProblem, UnusedFile};

/// The folders under the home folder that are searched. The first that has a name wins.
const HOME_FOLDERS: [&str; 2] = [".agents", ".claude"];

/// Where to look, for one workspace.
pub(super) struct Sources<'a> {
    pub settings: &'a Config,
    pub paths: PathRules,
    /// The folder of the user's settings file.
    pub settings_folder: PathBuf,
    pub data_folder: &'a Path,
    pub tools: &'a ToolNames,
}

/// A folder to look in.
pub(super) struct SearchFolder {
    pub folder: PathBuf,
    pub is_projects: bool,
}

impl<'a> Sources<'a> {
    pub fn new(settings: &'a Config, loader: &'a ConfigLoader) -> Self {
        Self {
            settings,
            paths: settings.path_rules(vec![settings.workspace.clone()], loader.data_folder()),
            settings_folder: loader.path().with_file_name(""),
            data_folder: loader.data_folder(),
            tools: loader.tool_names(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.settings.workspace
    }

    /// The user's folders: Pillion's own, and then those of other agents.
    pub fn users_folders(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir().map(|home| HOME_FOLDERS.map(|name| home.join(name)));
        [self.settings_folder.clone()].into_iter().chain(home.into_iter().flatten()).collect()
    }

    /// The folders of this name, such as `skills`: the project's, and then the user's.
    pub fn search_folders(&self, name: &str) -> Vec<SearchFolder> {
        let users = self.users_folders();
        // The workspace may be the home folder.
        let projects = PROJECT_FOLDERS.map(|folder| self.root().join(folder));
        let projects = projects.iter().filter(|folder| !users.contains(folder)).map(|folder| (folder, true));
        let all = projects.chain(users.iter().map(|folder| (folder, false)));
        all.map(|(folder, is_projects)| SearchFolder { folder: folder.join(name), is_projects }).collect()
    }

    /// `search_folders`, with the project's only if it is trusted.
    pub fn trusted_folders(&self, name: &str) -> impl Iterator<Item = SearchFolder> {
        let is_trusted = self.settings.project.as_ref().is_some_and(|project| project.is_trusted);
        self.search_folders(name).into_iter().filter(move |place| is_trusted || !place.is_projects)
    }

    /// Reads a file. A project's file counts only if it is really `within` that folder, since a link could name any
    /// file of the user's.
    pub fn read(&self, path: &Path, within: Option<&Path>) -> Result<Option<String>, FileProblem> {
        let real = resolve(path);
        let is_barred = |top| !real.starts_with(top) || self.paths.hides(&real);
        if real.exists() && within.is_some_and(is_barred) {
            return Err(FileProblem::LeadsToHiddenFile);
        }
        Ok(read_text(&real)?.map(|text| pillion_text::to_lf(&text).replace('\r', "\n")))
    }

    /// A path as the user is shown it.
    pub fn name(&self, path: &Path) -> String {
        pillion_text::name_in(self.root(), path)
    }

    pub fn unused(&self, path: &Path, problem: FileProblem) -> UnusedFile {
        UnusedFile { name: self.name(path), problem }
    }
}

/// A folder's entries in the order of their names, but for hidden ones.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    const MOST_ENTRIES: usize = 2000;
    let all =
        std::fs::read_dir(guarded(folder.to_owned())).into_iter().flatten().flatten().take(MOST_ENTRIES);
    let shown = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| guarded(entry.path())).collect();
    paths.sort();
    paths
}

/// The Markdown files in a folder, and in the folders straight below it.
pub(super) fn markdown_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let nested = |path: PathBuf| if path.is_dir() { entries(&path) } else { vec![path] };
    let files = entries(folder).into_iter().flat_map(nested);
    files.filter(|file| file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
}

/// The name of a skill or a role: up to 64 small letters, digits and hyphens.
pub(super) fn plain_name(given: &str) -> String {
    const LONGEST: usize = 64;
    let lower = given.to_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-").chars().take(LONGEST).collect()
}

/// The text, cut to this many characters. A text that is cut ends with a note that says so.
pub(super) fn truncated(text: &str, characters: usize) -> String {
    match text.trim().char_indices().nth(characters) {
        Some((end, _)) => format!("{}\n[Cut here. Read the file for the rest.]", &text.trim()[..end]),
        None => text.trim().to_owned(),
    }
}
