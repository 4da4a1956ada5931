//! Notes that last across sessions: two Markdown files, which the user may edit too.

use std::path::PathBuf;

use pillion_text::{one_line, stable_hash, with_endings_of};
use pillion_workspace::{read_text, write_text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Found, Library, bounded};
use crate::prompt::Section;

/// Of each file. Every request pays for it.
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

impl Library<'_> {
    /// A project's is kept outside of it, so that it is never committed.
    pub fn memory_file(&self, scope: Scope) -> PathBuf {
        let name = self.root().file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().take(40).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
        let hash = stable_hash(self.root().as_os_str().as_encoded_bytes());
        match scope {
            Scope::User => self.own_folder().join("memory.md"),
            Scope::Project => self.engine.settings.data_folder().join(format!("memory/{name}-{hash}.md")),
        }
    }

    pub fn memory(&self, scope: Scope) -> Result<String, String> {
        let file = self.memory_file(scope);
        self.read(&file, None).map(Option::unwrap_or_default).map_err(|why| self.unused(&file, &why))
    }

    pub(crate) fn memories(&self) -> Found<Section> {
        let mut found = Found::default();
        for scope in Scope::ALL {
            match self.memory(scope) {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => {
                    let text =
                        format!("# Your notes on {}\n{}", scope.meaning(), bounded(&text, MOST_CHARACTERS));
                    found.items.push(Section::new(&format!("{} memory", scope.name()), text));
                }
                Err(warning) => found.warnings.push(warning),
            }
        }
        found
    }

    /// Takes out the one line that has `old` in it, and adds `new` as a line.
    pub fn change_memory(&self, scope: Scope, old: Option<&str>, new: Option<&str>) -> Result<(), String> {
        let (file, text) = (self.memory_file(scope), self.memory(scope)?);
        let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
        if let Some(old) = old.map(str::trim) {
            match lines.extract_if(.., |line| !old.is_empty() && line.contains(old)).count() {
                1 => {}
                count => {
                    return Err(format!("{count} notes on {} have that text, and not one.", scope.meaning()));
                }
            }
        }
        if let Some(new) = new {
            if !(1..=LONGEST_NOTE).contains(&new.trim().chars().count()) {
                return Err(format!("A note has 1 to {LONGEST_NOTE} characters."));
            }
            let line = format!("- {}", one_line(new, LONGEST_NOTE));
            lines.retain(|known| *known != line);
            lines.push(line);
        }
        let changed: String = lines.iter().map(|line| format!("{line}\n")).collect();
        if changed.chars().count() > MOST_CHARACTERS && changed.len() > text.len() {
            return Err(format!(
                "The notes are at their limit of {MOST_CHARACTERS} characters. Remove some first."
            ));
        }
        let failed = |error: &dyn std::fmt::Display| format!("Cannot change {}: {error}.", file.display());
        file.parent()
            .map(pillion_process::system::private::create_folder)
            .transpose()
            .map_err(|error| failed(&error))?;
        let saved = read_text(&file).ok().flatten().unwrap_or_default();
        write_text(&file, &with_endings_of(&saved, &changed)).map_err(|error| failed(&error))
    }
}
