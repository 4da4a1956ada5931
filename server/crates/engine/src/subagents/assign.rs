//! Gives a subagent its task: a new one, one that is running, or one that has ended, in any process.

use std::path::Path;
use std::sync::Arc;

use pillion_config::Config;
use pillion_protocol::{Mode, Prompt};
use pillion_store::record::{Agent, Entry};
use pillion_text::{PathStyle, one_line, suggestion};

use super::error::{LONGEST_NAME, SubagentError};
use super::role_model::model_of_role;
use crate::briefing;
use crate::random_id;
use crate::services::library::roles::{Role, role_name};
use crate::thread::Thread;
use crate::thread::subagent::Report;

pub(crate) struct Assignment {
    pub task: String,
    pub name: Option<String>,
    pub role: Option<String>,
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
    let role = assignment.role.as_deref().map(role_name);
    let name = name_for(thread, assignment.name.as_deref(), role.as_deref())?;
    let role = new_role(thread, config, &name, role).await?;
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

    let (agent, mode) = terms(thread, config, name.clone(), role, assignment)?;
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

fn name_for(thread: &Thread, given: Option<&str>, role: Option<&str>) -> Result<String, SubagentError> {
    let Some(name) = given.map(str::trim).filter(|name| !name.is_empty()) else {
        let agents = &thread.log.conversation().agents;
        let start: String = role.unwrap_or("agent").chars().take(LONGEST_NAME - 5).collect();
        let mut names = (1..).map(|number| format!("{start}-{number}"));
        return Ok(names.find(|name| !agents.contains_key(name)).unwrap_or_default());
    };
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain && name.chars().count() <= LONGEST_NAME {
        Ok(name.to_owned())
    } else {
        Err(SubagentError::BadName)
    }
}

/// Finds the role for a new subagent. One that is continued has its role in the log, whatever has become of the file.
async fn new_role(
    thread: &Thread,
    config: &Arc<Config>,
    name: &str,
    role: Option<String>,
) -> Result<Option<Role>, SubagentError> {
    let Some(wanted) = role else { return Ok(None) };
    if let Some(earlier) = thread.log.conversation().agents.get(name) {
        let is_same = earlier.role.as_ref().is_some_and(|role| role.name == wanted);
        return if is_same { Ok(None) } else { Err(SubagentError::RoleIsFixed(name.to_owned())) };
    }
    let roles = briefing::roles(thread, config).await;
    match roles.iter().find(|role| role.name() == wanted) {
        Some(role) => Ok(Some(role.clone())),
        None => {
            let suggestion = suggestion(&wanted, roles.iter().map(Role::name));
            Err(SubagentError::UnknownRole { name: wanted, suggestion })
        }
    }
}

/// The subagent's model, mode and scope. What is not given stays as it was last time, or is the role's, or the
/// parent's own. `role` is that of a new subagent.
fn terms(
    parent: &Thread,
    config: &Config,
    name: String,
    role: Option<Role>,
    Assignment { model, mode, scope, .. }: Assignment,
) -> Result<(Agent, Mode), SubagentError> {
    let earlier = parent.log.conversation().agents.get(&name).cloned();
    let own = parent.model.id().unwrap_or_default();
    let provider = |id: &str| id.split_once('/').map(|(provider, _)| provider.to_owned());
    let known = || parent.shared.services.models.choices(config);
    let model = model.or_else(|| Some(model_of_role(role.as_ref()?.model.as_ref()?, &own, known)));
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
    let role = role.map(|role| role.terms).or_else(|| earlier.as_ref()?.role.clone());
    let highest =
        role.as_ref().and_then(|role| role.mode.as_ref()).map(|mode| mode.parse().unwrap_or(Mode::Plan));
    let mode = mode.min(highest.unwrap_or(mode));
    let scope = scope.or_else(|| earlier?.scope);
    let scope = scope.map(|scope| grant_scope(parent, &parent.child_id(&key), &scope)).transpose()?;
    Ok((Agent { name, key, model, mode: mode.name().to_owned(), scope, is_running: true, role }, mode))
}

/// Resolves the paths of a scope that the model has given, if the child with this id can have them.
fn grant_scope(parent: &Thread, child_id: &str, given: &[String]) -> Result<Vec<String>, SubagentError> {
    let held = parent.held_beside(child_id);
    let allowed = parent.scope().unwrap_or_else(|| parent.shared.checkout.roots());
    let grant = |name: &String| {
        let slashed = PathStyle::NATIVE.slashed(name.trim());
        let plain = slashed.trim_end_matches("**").trim_end_matches("/*");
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
