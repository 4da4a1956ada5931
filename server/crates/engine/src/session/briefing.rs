//! What the model is told besides the conversation. It is in the system prompt as it stood when the epoch began,
//! and a change comes as a note, which leaves the provider's cache whole.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_store::record::Entry;
use pillion_text::{stable_hash, suggestion};

use crate::Session;
use crate::library::instructions::NESTED;
use crate::library::{Found, skills};
use crate::prompt::Section;

impl Session {
    pub(super) fn briefing(self: &Arc<Self>) -> Vec<Section> {
        let settings = self.settings();
        let library = self.engine.library(&settings);
        let date = Section::new("date", format!("Date: {}", jiff::ZonedDateTime::now().date()));
        let folders =
            self.other_folders().iter().map(|folder| folder.display().to_string()).collect::<Vec<_>>();
        let folders = (!folders.is_empty())
            .then(|| Section::new("folders", format!("You may also work in: {}", folders.join(", "))));
        let mut sections: Vec<_> = [date].into_iter().chain(folders).collect();
        sections.extend(self.heeded(library.instructions()));
        sections.extend(self.heeded(library.memories()));
        sections.extend(skills::listing(&self.skills()));
        sections.extend(self.mcp_section());
        sections.extend(settings.run.appended_prompt.clone().map(|text| Section::new("appended", text)));
        sections.extend(self.role());
        sections
    }

    /// For an inline edit, which has no conversation.
    pub(super) fn instructions_for(self: &Arc<Self>, file: &Path) -> Vec<Section> {
        let (settings, mut folders) = (self.settings(), Vec::from_iter(file.ancestors().map(Path::to_owned)));
        folders.reverse();
        let library = self.engine.library(&settings);
        [library.instructions(), library.nested_instructions(&folders)]
            .into_iter()
            .flat_map(|found| self.heeded(found))
            .collect()
    }

    /// The instructions of the folders above these paths and above the files that the model knows.
    pub(super) fn nested_instructions(self: &Arc<Self>, touched: Vec<PathBuf>) -> Vec<Section> {
        let (paths, root) = ([touched, self.known_paths()].concat(), self.workspace.root());
        let mut folders: Vec<_> = {
            let looked_at = &mut self.history.lock().looked_at;
            let mut new = Vec::new();
            for path in &paths {
                // Whatever is above one that was looked at was looked at too.
                let is_new = |folder: &&Path| {
                    !looked_at.contains(*folder)
                        && folder.starts_with(root)
                        && looked_at.insert(folder.to_path_buf())
                };
                new.extend(path.ancestors().take_while(is_new).map(Path::to_owned));
            }
            new
        };
        if folders.is_empty() {
            return Vec::new();
        }
        folders.sort();
        self.heeded(self.engine.library(&self.settings()).nested_instructions(&folders))
    }

    /// Adds a word on each that the model has had, and that is gone.
    pub(super) fn with_retractions(&self, mut sections: Vec<Section>) -> Vec<Section> {
        let history = self.history.lock();
        for topic in BTreeSet::from_iter(history.topics.iter().chain(history.told.keys())) {
            let stays = ["git", "appended"].contains(&topic.as_str()) || topic.starts_with(NESTED);
            if !stays && sections.iter().all(|section| section.topic != *topic) {
                sections
                    .push(Section::new(topic, format!("What you were given as {topic} no longer holds.")));
            }
        }
        sections
    }

    /// A note for each of these that the model does not have as it is.
    pub(super) fn news_among(&self, mut sections: Vec<Section>) -> Vec<Entry> {
        let history = self.history.lock();
        let Some(epoch) = &history.context.epoch else { return Vec::new() };
        // The model has them masked.
        sections.iter_mut().for_each(|section| pillion_secrets::mask_in_place(&mut section.text));
        let is_news = |section: &Section| match history.told.get(&section.topic) {
            Some(told) => *told != stable_hash(section.text.as_bytes()),
            None => !epoch.system.contains(&section.in_prompt()),
        };
        let note = |Section { topic, text }| Entry::Note { text, mode: None, topic: Some(topic) };
        sections.into_iter().filter(is_news).map(note).collect()
    }

    pub(super) fn heeded<T>(self: &Arc<Self>, found: Found<T>) -> Vec<T> {
        found.warnings.into_iter().for_each(|warning| self.warn_once(warning));
        found.items
    }

    pub fn skills(self: &Arc<Self>) -> Vec<skills::Skill> {
        let skills = self.heeded(self.engine.library(&self.settings()).skills());
        let users = skills.iter().filter(|skill| !skill.is_projects).map(|skill| skill.folder.clone());
        self.state.lock().skill_folders = users.collect();
        skills
    }

    pub(crate) fn skill(self: &Arc<Self>, name: &str, is_for_user: bool) -> Result<String, String> {
        let mut skills = self.skills();
        skills.retain(|skill| is_for_user || !skill.is_for_users);
        let skill = skills.iter().find(|skill| skill.name == name.trim().to_lowercase());
        skill.map(skills::Skill::loaded).ok_or_else(|| {
            format!(
                "There is no skill `{name}`.{}",
                suggestion(name, skills.iter().map(|skill| &*skill.name))
            )
        })
    }
}
