//! `AGENTS.md`: the user's, the project's, and those of its folders.

use std::path::{Path, PathBuf};

use super::found::Found;
use super::sources::{Sources, truncated};
use crate::services::library::Section;

/// The names of files of instructions. In each folder, only the first that exists is read.
const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MOST_CHARACTERS: usize = 32_000;
/// The start of the topic of a nested folder's instructions.
pub(crate) const NESTED: &str = "within ";
/// Folders of other people's code, whose instructions are not meant for this user's agent.
const OTHERS_CODE: [&str; 4] = [".git", "node_modules", "site-packages", "vendor"];

pub(super) fn instructions(sources: &Sources<'_>) -> Found<Section> {
    let mut found = Found::default();
    let root = sources.root();
    if let Some(file) = sources.users_folders().iter().find_map(|folder| file_in(folder)) {
        add(sources, &mut found, &file, None, "The user's instructions");
    }
    let top = pillion_workspace::work_tree(root).unwrap_or(root);
    let folders: Vec<_> = root.ancestors().take_while(|folder| folder.starts_with(top)).collect();
    for file in folders.into_iter().rev().filter_map(file_in) {
        add(sources, &mut found, &file, Some(top), "The project's instructions");
    }
    found
}

pub(super) fn nested_instructions(sources: &Sources<'_>, folders: &[PathBuf]) -> Found<Section> {
    let mut found = Found::default();
    for folder in folders {
        let Ok(inside) = folder.strip_prefix(sources.root()) else { continue };
        let is_others = inside.iter().any(|part| OTHERS_CODE.iter().any(|name| part == *name));
        if let Some(file) = file_in(folder).filter(|_| folder != sources.root() && !is_others) {
            let heading = format!("Instructions that come first within {}/", inside.display());
            add(sources, &mut found, &file, Some(sources.root()), &heading);
        }
    }
    found.items.iter_mut().for_each(|section| section.topic.insert_str(0, NESTED));
    found
}

fn add(sources: &Sources<'_>, found: &mut Found<Section>, file: &Path, within: Option<&Path>, heading: &str) {
    let name = sources.name(file);
    match sources.read(file, within) {
        Ok(text) => found.items.extend(text.filter(|text| !text.trim().is_empty()).map(|text| {
            Section::new(&name, format!("# {heading} ({name})\n{}", truncated(&text, MOST_CHARACTERS)))
        })),
        Err(problem) => found.warnings.push(sources.unused(file, problem).to_string()),
    }
}

fn file_in(folder: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| folder.join(name)).find(|file| file.exists())
}
