//! What the model is told besides the conversation: instructions, memory, skills, roles and the date.
//!
//! It is in the system prompt as it stood when the epoch began. A change comes as a note, which leaves the
//! provider's cache whole.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_config::Config;
use pillion_store::record::Entry;
use pillion_text::{stable_hash, suggestion};

use crate::services::library::Found;
use crate::services::library::Section;
use crate::services::library::instructions::NESTED;
use crate::services::library::roles::{self, Role};
use crate::services::library::skills::{self, Skill};
use crate::thread::Thread;

#[derive(Debug, thiserror::Error)]
#[error("There is no skill `{name}`.{suggestion}")]
pub struct NoSuchSkill {
    name: String,
    suggestion: String,
}

/// The sections of the system prompt, as they are now. Roles are listed only for a model that is offered `agent`.
pub(crate) async fn sections(thread: &Thread, config: &Arc<Config>, has_agent_tool: bool) -> Vec<Section> {
    let shared = &thread.shared;
    let (instructions, memories, skills, roles) = shared
        .services
        .with_library(config, move |library| {
            (
                library.instructions(),
                library.memories(),
                library.skills(),
                has_agent_tool.then(|| library.roles()),
            )
        })
        .await;
    let mut sections = vec![Section::new("date", format!("Date: {}", jiff::ZonedDateTime::now().date()))];
    let folders =
        Vec::from_iter(shared.checkout.other_folders().iter().map(|folder| pillion_text::slashed(folder)));
    if !folders.is_empty() {
        sections.push(Section::new("folders", format!("You may also work in: {}", folders.join(", "))));
    }
    sections.extend(items_after_warnings(thread, instructions));
    sections.extend(items_after_warnings(thread, memories));
    sections
        .extend(skills::listing(&take_skills(thread, skills)).filter(|_| thread.has_tool(config, "skill")));
    sections.extend(roles.map(|roles| roles::listing(&items_after_warnings(thread, roles))));
    sections.extend(shared.mcp.section(|tool| thread.has_tool(config, tool)));
    sections.extend(config.run.appended_prompt.clone().map(|text| Section::new("appended", text)));
    sections.extend(
        thread.subagent.as_ref().map(|subagent| subagent.section(thread.workspace(), thread.scope())),
    );
    sections
}

/// All the instructions that hold for one file, for an inline edit.
pub(crate) async fn instructions_for(thread: &Thread, config: &Arc<Config>, file: &Path) -> Vec<Section> {
    let mut folders = Vec::from_iter(file.ancestors().map(Path::to_owned));
    folders.reverse();
    let services = &thread.shared.services;
    let found = services
        .with_library(config, move |library| [library.instructions(), library.nested_instructions(&folders)])
        .await;
    found.into_iter().flat_map(|found| items_after_warnings(thread, found)).collect()
}

/// The instructions in the folders above these paths and above the known files, that were not searched yet.
pub(crate) async fn nested_instructions(
    thread: &Thread,
    config: &Arc<Config>,
    mut paths: Vec<PathBuf>,
) -> Vec<Section> {
    paths.extend(thread.log.known_files().paths());
    let root = thread.workspace().root();
    let mut folders = Vec::new();
    {
        let searched = &mut thread.log.conversation().searched_folders;
        for path in &paths {
            // Whatever is above a folder that was searched was searched too.
            let is_new = |folder: &&Path| {
                !searched.contains(*folder)
                    && folder.starts_with(root)
                    && searched.insert(folder.to_path_buf())
            };
            folders.extend(path.ancestors().take_while(is_new).map(Path::to_owned));
        }
    }
    if folders.is_empty() {
        return Vec::new();
    }
    folders.sort();
    let found = thread
        .shared
        .services
        .with_library(config, move |library| library.nested_instructions(&folders))
        .await;
    items_after_warnings(thread, found)
}

/// Adds a word on each section that the model has had, and that is gone.
pub(crate) fn with_retractions(thread: &Thread, mut sections: Vec<Section>) -> Vec<Section> {
    let conversation = thread.log.conversation();
    for topic in BTreeSet::from_iter(conversation.topics.iter().chain(conversation.told.keys())) {
        let stays = ["git", "appended"].contains(&topic.as_str()) || topic.starts_with(NESTED);
        if !stays && sections.iter().all(|section| section.topic != *topic) {
            sections.push(Section::new(topic, format!("What you were given as {topic} no longer holds.")));
        }
    }
    sections
}

/// A note for each of these sections that the model does not have as it is.
pub(crate) fn notes_on_changes(thread: &Thread, mut sections: Vec<Section>) -> Vec<Entry> {
    let conversation = thread.log.conversation();
    let Some(epoch) = &conversation.context.epoch else { return Vec::new() };
    // The model has them masked.
    sections.iter_mut().for_each(|section| pillion_secrets::mask_in_place(&mut section.text));
    let is_news = |section: &Section| match conversation.told.get(&section.topic) {
        Some(told) => *told != stable_hash(section.text.as_bytes()),
        None => !epoch.system.contains(&section.in_prompt()),
    };
    let note = |Section { topic, text }| Entry::Note { text, mode: None, topic: Some(topic) };
    sections.into_iter().filter(is_news).map(note).collect()
}

pub(crate) async fn skills(thread: &Thread, config: &Arc<Config>) -> Vec<Skill> {
    take_skills(thread, thread.shared.services.with_library(config, |library| library.skills()).await)
}

pub(crate) async fn roles(thread: &Thread, config: &Arc<Config>) -> Vec<Role> {
    items_after_warnings(thread, thread.shared.services.with_library(config, |library| library.roles()).await)
}

/// A skill's instructions. Some skills can be loaded only by the user.
pub(crate) async fn load_skill(
    thread: &Thread,
    config: &Arc<Config>,
    name: &str,
    is_for_user: bool,
) -> Result<String, NoSuchSkill> {
    let mut skills = skills(thread, config).await;
    skills.retain(|skill| is_for_user || !skill.is_for_users);
    let skill = skills.iter().find(|skill| skill.name == name.trim().to_lowercase());
    skill.map(Skill::loaded).ok_or_else(|| NoSuchSkill {
        name: name.to_owned(),
        suggestion: suggestion(name, skills.iter().map(|skill| &*skill.name)),
    })
}

/// Lets the model read the folders of the user's own skills.
fn take_skills(thread: &Thread, found: Found<Skill>) -> Vec<Skill> {
    let skills = items_after_warnings(thread, found);
    let users = skills.iter().filter(|skill| !skill.is_projects).map(|skill| skill.folder.clone());
    thread.shared.guard.set_skill_folders(users.collect());
    skills
}

fn items_after_warnings<T>(thread: &Thread, found: Found<T>) -> Vec<T> {
    found.warnings.into_iter().for_each(|warning| thread.events.warn_once(warning));
    found.items
}
