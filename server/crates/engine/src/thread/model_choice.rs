//! Which model a thread uses, and how hard it reasons.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::Config;
use pillion_model::Effort;
use pillion_protocol::Event;

use super::log::Log;
use super::reporter::Reporter;
use crate::services::models::{KeySource, Model, Models, Unusable};
use crate::shared::project::Project;

pub(crate) struct ModelChoice {
    project: Arc<Project>,
    events: Reporter,
    log: Arc<Log>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The model that was chosen for this thread. Without one, it follows the settings.
    chosen: Option<String>,
    /// `chosen` is the model that a resumed session last had, and its provider may no longer have it.
    is_restored: bool,
    /// Why a resumed session's last model could not be restored.
    lost_because: Option<String>,
    /// The model that was found by looking, where nothing names one.
    found: Option<String>,
    /// The fallback model, if it has taken over the last turn.
    fallback: Option<String>,
    effort: Option<Effort>,
    /// The model of the last turn takes no images.
    takes_no_images: bool,
    /// The last request was refused for a key that a login would replace.
    key_was_refused: bool,
}

impl ModelChoice {
    pub fn new(project: Arc<Project>, events: Reporter, log: Arc<Log>) -> Self {
        Self { project, events, log, state: Mutex::default() }
    }

    fn models(&self) -> &Models {
        &self.project.services.models
    }

    /// The id of the model for the next turn, if one is known.
    pub fn id(&self) -> Option<String> {
        let config = self.project.config();
        let state = self.state.lock();
        let chosen = state.chosen.clone().filter(|_| !(config.model_is_forced && self.follows_script()));
        chosen.or_else(|| config.model.clone()).or_else(|| state.found.clone())
    }

    /// A script's flags outrank what an editor has chosen for the main thread.
    fn follows_script(&self) -> bool {
        self.log.is_main() && self.project.client().is_script()
    }

    /// The effort that the user has chosen for this thread.
    pub fn chosen_effort(&self) -> Option<Effort> {
        self.state.lock().effort
    }

    /// The model that the last turn ended with, which may be the fallback.
    pub fn last_id(&self) -> Option<String> {
        let fallback = self.state.lock().fallback.clone();
        fallback.or_else(|| self.id())
    }

    /// Takes effect from the next turn.
    pub fn set(&self, config: &Config, id: &str) -> Result<(), Unusable> {
        self.models().check(config, id)?;
        let mut state = self.state.lock();
        state.chosen = Some(id.trim().to_owned());
        state.is_restored = false;
        drop(state);
        self.events.emit(Event::ModelChanged);
        Ok(())
    }

    /// `None` leaves the effort to the provider.
    pub fn effort(&self) -> Option<Effort> {
        let chosen = self
            .chosen_effort()
            .filter(|_| !(self.project.config().effort_is_forced && self.follows_script()));
        chosen.or_else(|| self.project.config().effort_for(&self.id().unwrap_or_default()))
    }

    /// Takes effect from the next turn. `None` goes back to the settings.
    pub fn set_effort(&self, effort: Option<Effort>) {
        self.state.lock().effort = effort;
        self.events.emit(Event::ModelChanged);
    }

    /// Goes back to the effort that a resumed session last had.
    pub fn restore_effort(&self, effort: Option<Effort>) {
        self.state.lock().effort = effort;
    }

    /// The model's id, if it can be used. Where nothing names one, this looks for one.
    pub async fn find(&self, config: &Config) -> Result<String, Unusable> {
        let models = self.models();
        // After a logout, another model may be found.
        self.state.lock().found.take_if(|found| models.check(config, found).is_err());
        let id = match self.id() {
            Some(id) => id,
            None => {
                let found = models.find_default(config).await?;
                self.state.lock().found.insert(found).clone()
            }
        };
        models.check(config, &id)?;
        Ok(id)
    }

    /// Goes back to the model that a resumed session last had. A flag outranks that model, and it outranks the
    /// settings.
    pub fn restore(&self) {
        let config = self.project.config();
        let Some(epoch) = self.log.epoch() else { return };
        let is_in_settings =
            config.model.iter().chain(&config.fallback_model).any(|set| set.trim() == epoch.model);
        if config.model_is_forced || is_in_settings {
            return;
        }
        let checked = self.models().check(&config, &epoch.model);
        let mut state = self.state.lock();
        match checked {
            Ok(_) => {
                state.chosen = Some(epoch.model.clone());
                state.is_restored = true;
            }
            Err(unusable) => state.lost_because = Some(unusable.to_string()),
        }
    }

    /// Gives up a restored model that its provider no longer has. Returns whether the model was such a one.
    pub fn lose_restored(&self, why: String) -> bool {
        let mut state = self.state.lock();
        let was_restored = std::mem::take(&mut state.is_restored);
        if was_restored {
            state.chosen = None;
            state.lost_because = Some(why);
        }
        was_restored
    }

    /// Why a resumed session's last model is not used. It is returned once.
    pub fn take_why_lost(&self) -> Option<String> {
        self.state.lock().lost_because.take()
    }

    pub fn key_was_refused(&self) -> bool {
        self.state.lock().key_was_refused
    }

    pub fn set_key_was_refused(&self, was_refused: bool) {
        self.state.lock().key_was_refused = was_refused;
    }

    pub fn takes_images(&self) -> bool {
        !self.state.lock().takes_no_images
    }

    /// Resolves the model for a new turn.
    pub async fn choose(&self, config: &Config) -> Result<Model, Unusable> {
        let before = self.id();
        let id = self.find(config).await?;
        config.warnings().for_each(|warning| self.events.warn_once(warning));
        let mut model = self.models().resolve(config, &id).await?;
        model.effort = self.effort();
        self.note_limits(config, &model);
        let mut state = self.state.lock();
        state.key_was_refused = false;
        state.fallback = None;
        let was_found = state.chosen.is_none() && config.model.is_none();
        drop(state);
        if was_found {
            let how = match model.provider.endpoint.is_local() && model.key_source == KeySource::None {
                true => "which is running".to_owned(),
                false => format!("with {}", model.key_source),
            };
            self.events.warn_once(format!(
                "No model is set, so Pillion uses {id}, {how}. `pillion setup` chooses another."
            ));
        }
        if before.as_ref() != Some(&id) {
            self.events.emit(Event::ModelChanged);
        }
        model.warnings().into_iter().for_each(|warning| self.events.warn_once(warning));
        Ok(model)
    }

    /// Resolves the fallback model, for the rest of a turn. The thread's own model stays what it is.
    pub async fn choose_fallback(&self, config: &Config, id: &str) -> Result<Model, Unusable> {
        let model = self.models().resolve(config, id).await?;
        self.note_limits(config, &model);
        self.state.lock().fallback = Some(model.id.clone());
        model.warnings().into_iter().for_each(|warning| self.events.warn_once(warning));
        Ok(model)
    }

    fn note_limits(&self, config: &Config, model: &Model) {
        self.state.lock().takes_no_images =
            model.facts.images == Some(false) || config.context.max_images == 0;
        self.log.set_window(model.window(), model.facts.window.is_none());
    }
}
