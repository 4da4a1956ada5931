//! Skills: folders with a `SKILL.md`, which the model is told of up front and loads when it needs one.

use std::path::{Path, PathBuf};

use pillion_text::{one_line, slashed};
use pillion_workspace::{guarded, resolve};

use super::error::FileProblem;
use super::found::Found;
use super::front_matter;
use super::section::described_list;
use super::sources::{Sources, entries, plain_name, truncated};
use crate::services::library::Section;

pub(super) const FILE: &str = "SKILL.md";
const DEEPEST: usize = 4;
const MOST_FOLDERS: usize = 2000;
const LONGEST_DESCRIPTION: usize = 1024;
/// With many skills, each description gets a share of this.
const LISTED_CHARACTERS: usize = 12_000;
const MOST_CHARACTERS: usize = 64_000;
const MOST_FILES_NAMED: usize = 40;

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// The skill's folder, with its links resolved.
    pub folder: PathBuf,
    pub is_projects: bool,
    /// The skill asks to be run only as a slash command.
    pub is_for_users: bool,
    body: String,
}

impl Skill {
    /// Parses a `SKILL.md`. Also returns a warning if the skill loads despite a fault.
    pub(super) fn parse(
        folder: &Path,
        text: &str,
        is_projects: bool,
    ) -> Result<(Self, Option<String>), FileProblem> {
        let front_matter::Document { mut fields, body, .. } = front_matter::parse(text)?;
        let description = fields.remove("description").filter(|text| !text.is_empty());
        let description = description.ok_or(FileProblem::NoDescription)?;
        let usual = folder.file_name().unwrap_or_default().to_string_lossy();
        let given = fields.remove("name").filter(|name| !name.is_empty());
        let name = plain_name(given.as_deref().unwrap_or(&usual));
        let warning = match given {
            _ if name.is_empty() => return Err(FileProblem::EmptyName),
            None => Some("it has no `name`"),
            Some(given) if given != name => Some("a name has at most 64 small letters, digits and hyphens"),
            Some(_) if name != usual => Some("its `name` is not its folder's"),
            Some(_) => None,
        };
        let warning = warning.map(|why| format!("is loaded as `{name}`, but {why}"));
        let is_for_users = fields
            .get("disable-model-invocation")
            .is_some_and(|flag| !["false", "no", "off"].contains(&&*flag.to_lowercase()));
        let description = one_line(&description, LONGEST_DESCRIPTION);
        let body = truncated(body, MOST_CHARACTERS);
        Ok((Self { name, description, folder: resolve(folder), is_projects, is_for_users, body }, warning))
    }

    /// The text that the model gets when it loads the skill.
    pub(crate) fn loaded(&self) -> String {
        let nested = |path: PathBuf| if path.is_dir() { entries(&path) } else { vec![path] };
        let files = entries(&self.folder).into_iter().flat_map(nested).filter(|path| !path.ends_with(FILE));
        let names = files.filter_map(|path| path.strip_prefix(&self.folder).ok().map(slashed));
        let names = match names.take(MOST_FILES_NAMED).collect::<Vec<_>>() {
            names if names.is_empty() => String::new(),
            names => format!("\n\nIts files are in {}: {}", slashed(&self.folder), names.join(", ")),
        };
        format!("<skill name=\"{}\">\n{}{names}\n</skill>", self.name, self.body)
    }
}

pub(super) fn skills(sources: &Sources<'_>) -> Found<Skill> {
    let mut found = Found::<Skill>::default();
    for place in sources.trusted_folders("skills") {
        for folder in folders(&place.folder) {
            let file = folder.join(FILE);
            let text = sources.read(&file, place.is_projects.then(|| sources.root()));
            match text.and_then(|text| Skill::parse(&folder, &text.unwrap_or_default(), place.is_projects)) {
                Ok((skill, _)) if found.items.iter().any(|first| first.name == skill.name) => {}
                Ok((skill, warning)) => {
                    found
                        .warnings
                        .extend(warning.map(|warning| format!("{} {warning}.", sources.name(&file))));
                    found.items.push(skill);
                }
                Err(problem) => found.warnings.push(sources.unused(&file, problem).to_string()),
            }
        }
    }
    found
}

pub(super) fn skills_folder(sources: &Sources<'_>) -> PathBuf {
    sources.settings_folder.join("skills")
}

/// The folders at or below this one that hold a skill.
pub(super) fn folders(top: &Path) -> Vec<PathBuf> {
    let mut level = vec![top.to_owned()];
    let mut skills = Vec::new();
    let mut room = MOST_FOLDERS;
    for _ in 0..=DEEPEST {
        let (here, others): (Vec<_>, Vec<_>) =
            level.into_iter().partition(|folder| guarded(folder.join(FILE)).exists());
        skills.extend(here);
        let below = others.iter().flat_map(|folder| entries(folder));
        level = below.filter(|path| path.is_dir() && !path.ends_with("node_modules")).take(room).collect();
        room -= level.len();
    }
    skills
}

/// The loaded skills that a result or a prompt holds.
pub(crate) fn loaded_in(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split_inclusive("\n</skill>").filter(|part| part.ends_with("\n</skill>"));
    parts.filter_map(|part| Some(&part[part.find("<skill name=")?..]))
}

pub(crate) fn listing(skills: &[Skill]) -> Option<Section> {
    let offered = skills.iter().filter(|skill| !skill.is_for_users);
    let lines = described_list(
        &Vec::from_iter(offered.map(|skill| (&*skill.name, &*skill.description))),
        LISTED_CHARACTERS,
    );
    let text = format!("# Skills\nWhen one fits the task, load it with `skill` first.{lines}");
    (!lines.is_empty()).then(|| Section::new("skills", text))
}
