//! The model for a user who has named none, and the models that a picker can offer.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use pillion_config::{Config, Provider};
use pillion_model::{Catalog, Listed};

use super::{KeySource, Models, Unusable, catalog_name};

impl Models {
    /// Those that have an address: the presets, then the user's own.
    pub fn providers(&self, settings: &Config) -> Vec<Provider> {
        settings.provider_names().filter_map(|name| self.provider(settings, name).ok()).collect()
    }

    /// Those that have what they need to be used.
    fn usable_providers(&self, settings: &Config) -> Vec<Provider> {
        self.providers(settings).into_iter().filter(|provider| self.key_source(provider).is_ok()).collect()
    }

    /// Offline, only the providers that the user has named are asked anything.
    pub fn may_look_at(&self, provider: &Provider) -> bool {
        !self.is_offline || provider.is_named
    }

    /// The model that a new session would start with.
    pub async fn usual(&self, settings: &Config) -> Result<String, Unusable> {
        match &settings.model {
            Some(id) => Ok(id.clone()),
            None => self.find_default(settings).await,
        }
    }

    /// A provider with a key comes first, then a server that is running, then a preset that gives way.
    pub(crate) async fn find_default(&self, settings: &Config) -> Result<String, Unusable> {
        self.keys.all()?;
        let has_key =
            |provider: &Provider| self.key_source(provider).is_ok_and(|source| source != KeySource::None);
        let (keyed, keyless): (Vec<_>, Vec<_>) =
            self.usable_providers(settings).into_iter().partition(has_key);
        let gives_way = |provider: &&Provider| {
            let is_by_chance =
                !provider.is_named && matches!(self.key_source(provider), Ok(KeySource::Variable(_)));
            is_by_chance && provider.preset.is_some_and(|preset| preset.gives_way)
        };
        let (last, first): (Vec<_>, Vec<_>) = keyed.iter().partition(gives_way);
        if let Some(id) = self.first_default(&first).await {
            return Ok(id);
        }
        let running = join_all(
            keyless.iter().filter(|provider| provider.is_server()).map(|provider| self.default_of(provider)),
        );
        if let Some(id) = running.await.into_iter().flatten().next() {
            return Ok(id);
        }
        self.first_default(&last).await.ok_or_else(|| Unusable {
            message: format!(
                "No model is set, and {}. Run `pillion setup`, or put `model = \"PROVIDER/NAME\"` in {}.",
                match keyed.first() {
                    Some(provider) => format!("the provider `{}` listed none", provider.name),
                    None => "no key or local server with a model was found".to_owned(),
                },
                self.settings_file.display()
            ),
            needs_login: keyed.is_empty(),
        })
    }

    async fn first_default(&self, providers: &[&Provider]) -> Option<String> {
        for provider in providers {
            if let Some(id) = self.default_of(provider).await {
                return Some(id);
            }
        }
        None
    }

    pub async fn default_of(&self, provider: &Provider) -> Option<String> {
        let wanted = provider.preset.map_or("*", |preset| preset.default_model);
        let Some(start) = wanted.strip_suffix('*') else {
            return Some(format!("{}/{wanted}", provider.name));
        };
        // Among a host's many models, any pick would be a guess with the user's money.
        if !self.may_look_at(provider) || start.is_empty() && !provider.endpoint.is_local() {
            return None;
        }
        let models = match self.last_list(provider, "") {
            (models, true) if !models.is_empty() => models,
            _ => self.list(provider, &self.client(provider).await.ok()?, None).await.ok()?,
        };
        let fitting = models
            .iter()
            .filter(|listed| listed.id.starts_with(start) && (start.is_empty() || !listed.id.contains(':')));
        let rank = |listed: &&Listed| {
            (
                listed.facts.tools != Some(false),
                listed.id.to_lowercase().contains("coder"),
                listed.is_loaded,
                listed.created,
            )
        };
        Some(format!("{}/{}", provider.name, fitting.rev().max_by_key(rank)?.id))
    }

    /// Those of the settings, and those known without asking of the providers that can be used.
    pub fn choices(&self, settings: &Config) -> BTreeSet<String> {
        let mut choices: BTreeSet<_> = settings.model_ids().map(str::to_owned).collect();
        for provider in self.usable_providers(settings) {
            let listed = self.last_list(&provider, "").0;
            let listed =
                listed.iter().filter(|listed| listed.facts.tools != Some(false)).map(|listed| &listed.id);
            let bundled = Catalog::bundled().models(catalog_name(&provider)).map(|(name, _)| name);
            choices.extend(listed.chain(bundled).map(|name| format!("{}/{name}", provider.name)));
        }
        choices
    }
}
