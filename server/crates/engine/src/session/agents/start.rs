//! Gives a subagent its task: a new one, one that is running, or one that has ended, in any process.

use std::sync::Arc;

use pillion_store::record::{Agent, Entry};
use pillion_text::one_line;

use super::Parent;
use crate::{Mode, Prompt, Session, random_id};

const LONGEST_NAME: usize = 32;

pub(crate) struct Assignment {
    pub task: String,
    pub name: Option<String>,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub scope: Option<Vec<String>>,
    pub skills: Vec<String>,
}

impl Session {
    pub(crate) fn may_delegate(&self) -> bool {
        self.depth() < self.settings().agents.max_depth
    }

    /// Returns its name. All is settled before the first wait, since calls that run together must see each other.
    pub(crate) async fn assign(self: &Arc<Self>, assignment: Assignment) -> Result<String, String> {
        let name = self.name_for(assignment.name.as_deref())?;
        let skills: Result<Vec<_>, _> =
            assignment.skills.iter().map(|name| self.skill(name, false)).collect();
        let prompt =
            Prompt { text: assignment.task.clone(), context: skills?.join("\n"), ..Prompt::default() };
        if let Some(running) = self.child(&name).filter(|child| child.is_busy()) {
            if assignment.model.is_some() || assignment.mode.is_some() || assignment.scope.is_some() {
                return Err(format!(
                    "The subagent {name} is running, so only `task` can be given. Or use another name."
                ));
            }
            drop(running.prompt(prompt));
            return Ok(name);
        }
        let most = self.settings().agents.max_running;
        if !self.may_delegate() {
            return Err(
                "No subagent may be started from here (`agents.max_depth`). Do the work yourself.".to_owned()
            );
        } else if self.top().family().len() > most {
            return Err(format!(
                "{most} subagents are running, which is `agents.max_running`. Wait for one."
            ));
        }
        // Its last report must not be lost to its next.
        self.news_of(self.child(&name)).into_iter().for_each(|entry| self.tell_model(entry));
        self.state.lock().notes.retain(|note| !matches!(note, Entry::Agent(ended) if ended.name == name));
        let agent = self.terms(name.clone(), assignment)?;
        let child = self.new_child(agent.clone())?;
        let (workspace, title) = (self.workspace.root().to_string_lossy(), one_line(&prompt.text, 60));
        // The store takes its jobs in order, so this comes before the child's first entry.
        let adopted = self.engine.store.adopt(
            &self.id,
            &child.id,
            &workspace,
            &pillion_secrets::mask(&format!("[{name}] {title}")),
        );
        self.engine.store_in_background(&self.id, adopted);
        drop(child.prompt(prompt));
        self.children.lock().push(child);
        self.record_aside(Entry::Agent(agent)).await.map_err(|error| error.to_string())?;
        Ok(name)
    }

    fn name_for(&self, given: Option<&str>) -> Result<String, String> {
        let Some(name) = given.map(str::trim).filter(|name| !name.is_empty()) else {
            let agents = &self.history.lock().agents;
            return Ok((1..)
                .map(|at| format!("agent-{at}"))
                .find(|name| !agents.contains_key(name))
                .unwrap_or_default());
        };
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let fault = format!("A name has at most {LONGEST_NAME} letters, digits, `-`, `_` and `.`.");
        (is_plain && name.chars().count() <= LONGEST_NAME).then(|| name.to_owned()).ok_or(fault)
    }

    /// What is not given stays as it was last time, or is this session's own.
    fn terms(
        self: &Arc<Self>,
        name: String,
        Assignment { model, mode, scope, .. }: Assignment,
    ) -> Result<Agent, String> {
        let (earlier, settings) = (self.history.lock().agents.get(&name).cloned(), self.settings());
        let own = self.model().unwrap_or_default();
        let provider = |id: &str| id.split_once('/').map(|(provider, _)| provider.to_owned());
        let model = match model.as_deref().map(str::trim) {
            Some(id) if provider(id).is_none() => format!("{}/{id}", provider(&own).unwrap_or_default()),
            Some(id) => id.to_owned(),
            None => earlier.as_ref().map_or(own.clone(), |earlier| earlier.model.clone()),
        };
        let (theirs, ..) =
            self.engine.models.check(&settings, &model).map_err(|unusable| unusable.to_string())?;
        // A key that happens to be in the environment is no leave to send the code there.
        if provider(&model) != provider(&own) && !theirs.is_named && !settings.models.contains_key(&model) {
            return Err(format!(
                "The user's settings do not name {model} or its provider, so it cannot be used."
            ));
        }
        let key = earlier.as_ref().map_or_else(|| random_id(6), |earlier| earlier.key.clone());
        let mode = mode.or_else(|| earlier.as_ref()?.mode.parse().ok()).unwrap_or(Mode::FullAuto);
        let scope = scope.or_else(|| earlier?.scope);
        let scope = scope.map(|scope| self.grantable(&format!("{}.{key}", self.id), &scope)).transpose()?;
        Ok(Agent { name, key, model, mode: mode.name().to_owned(), scope, is_running: true })
    }

    fn new_child(self: &Arc<Self>, agent: Agent) -> Result<Arc<Session>, String> {
        let (id, model, mode) =
            (format!("{}.{}", self.id, agent.key), agent.model.clone(), agent.mode.parse()?);
        let (claimed, endings) = Default::default();
        let child = Arc::new(Session {
            parent: Some(Parent { session: Arc::downgrade(self), agent, claimed, endings }),
            spill_folder: self.spill_folder.clone(),
            tasks: self.tasks.clone(),
            sandboxing: self.sandboxing.clone(),
            guarding: self.guarding.clone(),
            records: self.records.clone(),
            command_watch: self.command_watch.clone(),
            review_changes: self.review_changes.clone(),
            ..Session::blank(
                self.engine.clone(),
                id,
                self.workspace.clone(),
                self.frontend.clone(),
                self.settings(),
            )
        });
        let (variables, git) = (self.turn_variables(), self.state.lock().git.clone());
        let mut state = child.state.lock();
        (state.mode, state.turn_variables, state.git) = (mode, variables, git);
        drop(state);
        child.set_model(&model)?;
        if let Some(effort) = self.effort().filter(|_| self.model() == Some(model)) {
            child.set_effort(effort.name())?;
        }
        Ok(child)
    }
}
