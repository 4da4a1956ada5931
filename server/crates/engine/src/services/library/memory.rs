//! Notes that last across sessions: two Markdown files, which the user may edit too.

use std::path::PathBuf;

use pillion_text::{one_line, stable_hash, with_endings_of};
use pillion_workspace::{read_text, write_text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::error::MemoryError;
use super::found::Found;
use super::sources::{Sources, truncated};
use crate::services::library::Section;

/// The most characters in each file of notes. Every request pays for them.
const MOST_CHARACTERS: usize = 8000;
const LONGEST_NOTE: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Project,
    User,
}

impl Scope {
    pub const ALL: [Self; 2] = [Self::Project, Self::User];

    pub fn name(self) -> &'static str {
        if self == Self::Project { "project" } else { "user" }
    }

    pub fn meaning(self) -> &'static str {
        if self == Self::Project { "this project" } else { "every project" }
    }
}

pub(super) fn memory_file(sources: &Sources<'_>, scope: Scope) -> PathBuf {
    let name = sources.root().file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().take(40).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    let hash = stable_hash(sources.root().as_os_str().as_encoded_bytes());
    match scope {
        Scope::User => sources.settings_folder.join("memory.md"),
        Scope::Project => sources.data_folder.join(format!("memory/{name}-{hash}.md")),
    }
}

pub(super) fn memory(sources: &Sources<'_>, scope: Scope) -> Result<String, MemoryError> {
    let file = memory_file(sources, scope);
    sources
        .read(&file, None)
        .map(Option::unwrap_or_default)
        .map_err(|problem| sources.unused(&file, problem).into())
}

pub(super) fn memories(sources: &Sources<'_>) -> Found<Section> {
    let mut found = Found::default();
    for scope in Scope::ALL {
        match memory(sources, scope) {
            Ok(text) if text.trim().is_empty() => {}
            Ok(text) => {
                let text =
                    format!("# Your notes on {}\n{}", scope.meaning(), truncated(&text, MOST_CHARACTERS));
                found.items.push(Section::new(&format!("{} memory", scope.name()), text));
            }
            Err(warning) => found.warnings.push(warning.to_string()),
        }
    }
    found
}

pub(super) fn change_memory(
    sources: &Sources<'_>,
    scope: Scope,
    old: Option<&str>,
    new: Option<&str>,
) -> Result<(), MemoryError> {
    let file = memory_file(sources, scope);
    let text = memory(sources, scope)?;
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    if let Some(old) = old.map(str::trim) {
        match lines.extract_if(.., |line| !old.is_empty() && line.contains(old)).count() {
            1 => {}
            count => {
                return Err(MemoryError::NotOneMatch { count, scope: scope.meaning() });
            }
        }
    }
    if let Some(new) = new {
        if !(1..=LONGEST_NOTE).contains(&new.trim().chars().count()) {
            return Err(MemoryError::NoteLength { most: LONGEST_NOTE });
        }
        let line = format!("- {}", one_line(new, LONGEST_NOTE));
        lines.retain(|known| *known != line);
        lines.push(line);
    }
    let changed: String = lines.iter().map(|line| format!("{line}\n")).collect();
    if changed.chars().count() > MOST_CHARACTERS && changed.len() > text.len() {
        return Err(MemoryError::Full { most: MOST_CHARACTERS });
    }
    if let Some(folder) = file.parent() {
        pillion_process::system::private::create_folder(folder)
            .map_err(|cause| MemoryError::Folder { file: file.clone(), cause })?;
    }
    let saved = read_text(&file).ok().flatten().unwrap_or_default();
    write_text(&file, &with_endings_of(&saved, &changed)).map_err(|cause| MemoryError::Write { file, cause })
}
