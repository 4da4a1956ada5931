//! Gives a subagent its task: a new one, one that is running, or one that has ended, in any process.

use std::path::Path;
use std::sync::Arc;

use pillion_config::Config;
use pillion_protocol::{Mode, Prompt};
use pillion_store::record::{Agent, Entry};
use pillion_text::one_line;

use super::error::{LONGEST_NAME, SubagentError};
use crate::briefing;
use crate::random_id;
use crate::thread::Thread;
use crate::thread::role::Report;

pub(crate) struct Assignment {
    pub task: String,
    pub name: Option<String>,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub scope: Option<Vec<String>>,
    pub skills: Vec<String>,
}

pub(crate) fn may_delegate(thread: &Thread, config: &Config) -> bool {
    thread.depth() < config.agents.max_depth
}

/// Returns the subagent's name. The caller has waited for the earlier calls of `agent`.
pub(crate) async fn assign(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
    assignment: Assignment,
) -> Result<String, SubagentError> {
    let mut skills = Vec::new();
    for name in &assignment.skills {
        skills.push(briefing::load_skill(thread, config, name, false).await?);
    }
    let prompt = Prompt { text: assignment.task.clone(), context: skills.join("\n"), ..Prompt::default() };
    let name = name_for(thread, assignment.name.as_deref())?;
    if let Some(running) = thread.child(&name).filter(|child| child.queue.is_busy()) {
        if assignment.model.is_some() || assignment.mode.is_some() || assignment.scope.is_some() {
            return Err(SubagentError::TermsAreFixed(name));
        }
        drop(running.submit(prompt, None));
        return Ok(name);
    }
    if !may_delegate(thread, config) {
        return Err(SubagentError::TooDeep);
    } else if thread.main().family().len() > config.agents.max_running {
        return Err(SubagentError::TooMany(config.agents.max_running));
    }
    // The subagent's last report must not be lost to its next.
    let last_report = thread.child(&name).and_then(|ended| thread.dismiss(&ended));
    last_report.into_iter().flat_map(Report::into_notes).for_each(|entry| thread.tell_model(entry));
    thread.notes.drop_end_of(&name);

    let (agent, mode) = terms(thread, config, name.clone(), assignment)?;
    let child = thread.new_child(agent.clone(), mode);
    child.model.set(config, &agent.model)?;
    if thread.model.id().as_ref() == Some(&agent.model) {
        child.model.set_effort(thread.model.effort());
    }
    let title = format!("[{name}] {}", one_line(&prompt.text, 60));
    let root = thread.workspace().root().to_string_lossy();
    // The store takes its jobs in order, so this comes before the child's first entry.
    let adopted =
        thread.shared.services.store.adopt(&thread.id, &child.id, &root, &pillion_secrets::mask(&title));
    thread.shared.subscribers.report_failure_of(adopted);
    drop(child.submit(prompt, None));
    thread.add_child(child);
    thread.log.record_aside(Entry::Agent(agent)).await?;
    Ok(name)
}

fn name_for(thread: &Thread, given: Option<&str>) -> Result<String, SubagentError> {
    let Some(name) = given.map(str::trim).filter(|name| !name.is_empty()) else {
        let agents = &thread.log.conversation().agents;
        let mut names = (1..).map(|number| format!("agent-{number}"));
        return Ok(names.find(|name| !agents.contains_key(name)).unwrap_or_default());
    };
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain && name.chars().count() <= LONGEST_NAME {
        Ok(name.to_owned())
    } else {
        Err(SubagentError::BadName)
    }
}

/// The subagent's model, mode and scope. What is not given stays as it was last time, or is the parent's own.
fn terms(
    parent: &Thread,
    config: &Config,
    name: String,
    Assignment { model, mode, scope, .. }: Assignment,
) -> Result<(Agent, Mode), SubagentError> {
    let earlier = parent.log.conversation().agents.get(&name).cloned();
    let own = parent.model.id().unwrap_or_default();
    let provider = |id: &str| id.split_once('/').map(|(provider, _)| provider.to_owned());
    let model = match model.as_deref().map(str::trim) {
        Some(id) if provider(id).is_none() => format!("{}/{id}", provider(&own).unwrap_or_default()),
        Some(id) => id.to_owned(),
        None => earlier.as_ref().map_or(own.clone(), |earlier| earlier.model.clone()),
    };
    let (theirs, ..) = parent.shared.services.models.check(config, &model)?;
    // A key that happens to be in the environment is no leave to send the code there.
    if provider(&model) != provider(&own) && !theirs.is_named && !config.models.contains_key(&model) {
        return Err(SubagentError::UnnamedModel(model));
    }
    let key = earlier.as_ref().map_or_else(|| random_id(6), |earlier| earlier.key.clone());
    let mode = mode.or_else(|| earlier.as_ref()?.mode.parse().ok()).unwrap_or(Mode::FullAuto);
    let scope = scope.or_else(|| earlier?.scope);
    let scope = scope.map(|scope| grant_scope(parent, &parent.child_id(&key), &scope)).transpose()?;
    Ok((Agent { name, key, model, mode: mode.name().to_owned(), scope, is_running: true }, mode))
}

/// Resolves the paths of a scope that the model has given, if the child with this id can have them.
fn grant_scope(parent: &Thread, child_id: &str, given: &[String]) -> Result<Vec<String>, SubagentError> {
    let held = parent.held_beside(child_id);
    let allowed = parent.scope().unwrap_or_else(|| parent.shared.checkout.roots());
    let grant = |name: &String| {
        let plain = name.trim().trim_end_matches("**").trim_end_matches("/*");
        let path = parent.workspace().resolve(plain);
        let overlaps = |other: &Path| other.starts_with(&path) || path.starts_with(other);
        if plain.contains('*') {
            Err(SubagentError::ScopeIsPattern(name.clone()))
        } else if !allowed.iter().any(|folder| path.starts_with(folder)) {
            Err(SubagentError::ScopeOutside(name.clone()))
        } else if let Some((holder, _)) = held.iter().find(|(_, other)| overlaps(other)) {
            Err(SubagentError::ScopeOverlaps { path: name.clone(), holder: holder.clone() })
        } else {
            Ok(path.to_string_lossy().into_owned())
        }
    };
    given.iter().map(grant).collect()
}
