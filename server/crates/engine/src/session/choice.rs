//! Which model a session uses.

use std::collections::BTreeSet;
use std::sync::Arc;

use pillion_model::Effort;

use crate::models::{Model, Unusable};
use crate::{Event, Session};

#[derive(Default)]
pub(super) struct Choice {
    /// Chosen for this session. Otherwise it follows the settings.
    model: Option<String>,
    /// It is the one that a resumed session last had, and may be gone.
    is_restored: bool,
    /// Why that one could not be restored.
    pub lost_because: Option<String>,
    /// The default, where nothing names a model.
    found: Option<String>,
    /// The fallback model, if it has taken over the last turn.
    fallback: Option<String>,
    effort: Option<Effort>,
    /// The model of the last turn takes no images.
    is_blind: bool,
    /// The last request was refused for a key that a login would replace.
    pub key_was_refused: bool,
}

impl Session {
    pub fn model(&self) -> Option<String> {
        let state = self.state.lock();
        state
            .choice
            .model
            .clone()
            .or_else(|| state.settings.model.clone())
            .or_else(|| state.choice.found.clone())
    }

    /// The model that the last turn ended with, which may be the fallback.
    pub fn last_model(&self) -> Option<String> {
        let fallback = self.state.lock().choice.fallback.clone();
        fallback.or_else(|| self.model())
    }

    /// Takes effect from the next turn.
    pub fn set_model(self: &Arc<Self>, id: &str) -> Result<(), String> {
        self.engine.models.check(&*self.reload_settings()?, id)?;
        let mut state = self.state.lock();
        (state.choice.model, state.choice.is_restored) = (Some(id.trim().to_owned()), false);
        drop(state);
        self.emit(Event::ModelChanged);
        Ok(())
    }

    /// What a picker can offer without asking any provider.
    pub fn model_choices(&self) -> BTreeSet<String> {
        self.engine.models.choices(&self.settings())
    }

    /// `None` leaves it to the provider.
    pub fn effort(&self) -> Option<Effort> {
        let (id, state) = (self.model(), self.state.lock());
        state.choice.effort.or(state.settings.effort_for(id.as_deref().unwrap_or_default()))
    }

    /// Takes effect from the next turn. `default` goes back to the settings.
    pub fn set_effort(self: &Arc<Self>, name: &str) -> Result<(), String> {
        self.state.lock().choice.effort = if name == "default" {
            None
        } else {
            Some(name.parse::<Effort>().map_err(|error| error.to_string())?)
        };
        self.emit(Event::ModelChanged);
        Ok(())
    }

    /// The model's id, if it can be used. Where nothing names one, this looks for one.
    pub async fn find_model(&self) -> Result<String, Unusable> {
        let (settings, models) = (self.reload_settings()?, &self.engine.models);
        // After a logout, another may be found.
        self.state.lock().choice.found.take_if(|found| models.check(&settings, found).is_err());
        let id = match self.model() {
            Some(id) => id,
            None => {
                let found = models.find_default(&settings).await?;
                self.state.lock().choice.found.insert(found).clone()
            }
        };
        models.check(&settings, &id)?;
        Ok(id)
    }

    /// A flag outranks the session's own model, and that the settings.
    pub(super) fn restore_model(&self) {
        let (settings, epoch) = (self.settings(), self.history.lock().context.epoch.clone());
        let is_in_settings =
            |id: &str| settings.model.iter().chain(&settings.fallback_model).any(|set| set.trim() == id);
        let Some(epoch) = epoch.filter(|epoch| !settings.model_is_forced && !is_in_settings(&epoch.model))
        else {
            return;
        };
        let (checked, choice) =
            (self.engine.models.check(&settings, &epoch.model), &mut self.state.lock().choice);
        match checked {
            Ok(_) => (choice.model, choice.is_restored) = (Some(epoch.model.clone()), true),
            Err(unusable) => choice.lost_because = Some(unusable.to_string()),
        }
    }

    /// Gives up a restored model that its provider no longer has. Returns whether it was one.
    pub(super) fn lose_restored_model(&self, why: String) -> bool {
        let choice = &mut self.state.lock().choice;
        let was_restored = std::mem::take(&mut choice.is_restored);
        if was_restored {
            (choice.model, choice.lost_because) = (None, Some(why));
        }
        was_restored
    }

    pub fn key_was_refused(&self) -> bool {
        self.state.lock().choice.key_was_refused
    }

    pub(crate) fn takes_images(&self) -> bool {
        !self.state.lock().choice.is_blind
    }

    fn note_limits(&self, model: &Model) {
        let mut state = self.state.lock();
        state.choice.is_blind = model.facts.images == Some(false) || state.settings.context.max_images == 0;
        state.meter.window = model.window();
        state.meter.window_is_assumed = model.facts.window.is_none();
    }

    /// For the rest of a turn. The session's own model stays what it is.
    pub(super) async fn choose_fallback(self: &Arc<Self>, id: &str) -> Result<Model, Unusable> {
        let model = self.engine.models.resolve(&self.settings(), id).await?;
        self.note_limits(&model);
        self.state.lock().choice.fallback = Some(model.id.clone());
        model.warnings().into_iter().for_each(|warning| self.warn_once(warning));
        Ok(model)
    }

    pub(super) async fn choose_model(self: &Arc<Self>) -> Result<Model, Unusable> {
        let before = self.model();
        let id = self.find_model().await?;
        let settings = self.settings();
        settings.warnings().for_each(|warning| self.warn_once(warning));
        let mut model = self.engine.models.resolve(&settings, &id).await?;
        model.effort = self.effort();
        self.note_limits(&model);
        let mut state = self.state.lock();
        state.choice.key_was_refused = false;
        state.choice.fallback = None;
        let is_found = state.choice.model.is_none() && settings.model.is_none();
        drop(state);
        if is_found {
            let how = match model.provider.endpoint.is_local() && model.key_source == crate::KeySource::None {
                true => "which is running".to_owned(),
                false => format!("with {}", model.key_source),
            };
            self.warn_once(format!(
                "No model is set, so Pillion uses {id}, {how}. `pillion setup` chooses another."
            ));
        }
        if before.as_ref() != Some(&id) {
            self.emit(Event::ModelChanged);
        }
        model.warnings().into_iter().for_each(|warning| self.warn_once(warning));
        Ok(model)
    }
}
