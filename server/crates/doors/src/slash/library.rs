//! The slash commands for skills and the memory.

use std::sync::Arc;

use pillion_engine::Session;
use pillion_engine::library::memory::Scope;
use pillion_engine::library::skills::Skill;
use pillion_text::one_line;

use crate::render::wording::fenced;

pub fn skills(session: &Arc<Session>) -> Result<String, String> {
    let (settings, skills) = (session.reload_settings()?, session.skills());
    let line = |skill: &Skill| format!("/{}  {}\n", skill.name, one_line(&skill.description, 100));
    let mut said = match skills.is_empty() {
        true => "There are no skills. `pillion skills install` adds some.".to_owned(),
        false => fenced("", &skills.iter().map(line).collect::<String>()),
    };
    if settings.project.as_ref().is_some_and(|project| !project.is_trusted && !project.skills.is_empty()) {
        said += "\nThis project's own skills are not loaded until /trust.";
    }
    Ok(said)
}

pub fn memory(session: &Session, argument: &str) -> Result<String, String> {
    let settings = session.reload_settings()?;
    let library = session.engine().library(&settings);
    let (scope, argument) = match argument.strip_prefix("--user") {
        Some(rest) => (Scope::User, rest.trim()),
        None => (Scope::Project, argument),
    };
    if let Some(old) = argument.strip_prefix("--forget") {
        return library.change_memory(scope, Some(old), None).map(|()| "That note is gone.".to_owned());
    } else if !argument.is_empty() {
        return library
            .change_memory(scope, None, Some(argument))
            .map(|()| format!("Noted for {}.", scope.meaning()));
    }
    let shown = |scope: Scope| {
        let (text, file) = (library.memory(scope)?, library.memory_file(scope));
        Ok(match text.trim().is_empty() {
            true => format!("No notes are kept for {}.", scope.meaning()),
            false => {
                format!("The notes on {}, in `{}`:\n{}", scope.meaning(), file.display(), fenced("", &text))
            }
        })
    };
    Ok(Scope::ALL.map(shown).into_iter().collect::<Result<Vec<_>, String>>()?.join("\n\n"))
}
