//! `AGENTS.md`: the user's, the project's, and those of its folders.

use std::path::{Path, PathBuf};

use super::{Found, Library, bounded};
use crate::prompt::Section;

/// Of one folder, the first that is there.
const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MOST_CHARACTERS: usize = 32_000;
/// Starts the topic of a folder's.
pub(crate) const NESTED: &str = "within ";
/// What is in these speaks to other people's agents.
const OTHERS_CODE: [&str; 4] = [".git", "node_modules", "site-packages", "vendor"];

impl Library<'_> {
    /// The user's, and then the project's from the top of its repository down.
    pub(crate) fn instructions(&self) -> Found<Section> {
        let (mut found, root) = (Found::default(), self.root());
        if let Some(file) = self.users_folders().iter().find_map(|folder| file_in(folder)) {
            self.add(&mut found, &file, None, "The user's instructions");
        }
        let top = pillion_workspace::work_tree(root).unwrap_or(root);
        let folders: Vec<_> = root.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        for file in folders.into_iter().rev().filter_map(file_in) {
            self.add(&mut found, &file, Some(top), "The project's instructions");
        }
        found
    }

    /// Those of folders below the workspace's top.
    pub(crate) fn nested_instructions(&self, folders: &[PathBuf]) -> Found<Section> {
        let mut found = Found::default();
        for folder in folders {
            let Ok(inside) = folder.strip_prefix(self.root()) else { continue };
            let is_others = inside.iter().any(|part| OTHERS_CODE.iter().any(|name| part == *name));
            if let Some(file) = file_in(folder).filter(|_| folder != self.root() && !is_others) {
                let heading = format!("Instructions that come first within {}/", inside.display());
                self.add(&mut found, &file, Some(self.root()), &heading);
            }
        }
        found.items.iter_mut().for_each(|section| section.topic.insert_str(0, NESTED));
        found
    }

    fn add(&self, found: &mut Found<Section>, file: &Path, within: Option<&Path>, heading: &str) {
        let name = self.name(file);
        match self.read(file, within) {
            Ok(text) => found.items.extend(text.filter(|text| !text.trim().is_empty()).map(|text| {
                Section::new(&name, format!("# {heading} ({name})\n{}", bounded(&text, MOST_CHARACTERS)))
            })),
            Err(why) => found.warnings.push(self.unused(file, &why)),
        }
    }
}

fn file_in(folder: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| folder.join(name)).find(|file| file.exists())
}
