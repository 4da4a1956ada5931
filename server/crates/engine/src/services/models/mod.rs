//! From a model's id to a model that can be called: its provider, its key, and what is known of it.

mod cache;
mod catalog;
mod chatgpt;
mod error;
mod key_command;
mod key_file;
mod keys;
mod listing;
mod model;
mod probe;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use pillion_config::{Config, ConfigLoader, EditTool, Provider, ProviderError, is_offline};
use pillion_model::{Api, Catalog, Client, Facts, LearntDialect, Listed, USUAL_OLLAMA_WINDOW, Vendor};
use pillion_text::stable_hash;

use self::cache::{read_cache, write_cache};
pub use self::catalog::catalog_name;
use self::catalog::{CatalogCache, combined_facts};
pub use self::chatgpt::{Attempt, ChatGpt, SignOut};
pub use self::error::Unusable;
pub use self::key_file::KeyFile;
pub use self::keys::KeySource;
use self::keys::Keys;
use self::listing::Listings;
pub use self::model::Model;
pub use self::probe::ToolUse;

/// How many providers keep their connections. The reviewer may have one of its own, and a session may switch back.
const CLIENTS_KEPT: usize = 3;

/// What all sessions share about models. Whatever differs between clients comes in with a `Config` or a `Provider`.
pub struct Models {
    pub keys: KeyFile,
    pub chatgpt: Arc<ChatGpt>,
    key_sources: Keys,
    listings: Listings,
    catalog: CatalogCache,
    settings_file: PathBuf,
    cache_folder: PathBuf,
    /// The most recently used first.
    clients: Mutex<Vec<Client>>,
    /// By model, the size that an overflow error has named.
    learned_windows: Mutex<HashMap<String, u64>>,
}

impl Models {
    pub(crate) fn new(loader: &ConfigLoader) -> Self {
        let data_folder = loader.data_folder();
        let cache_folder = data_folder.join("cache");
        // The name is one that the default secret patterns cover.
        let keys = KeyFile(data_folder.join("providers.key"));
        let chatgpt = Arc::new(ChatGpt::new(data_folder, loader.environment()));
        Self {
            key_sources: Keys::new(keys.clone(), chatgpt.clone()),
            keys,
            chatgpt,
            listings: Listings::new(&cache_folder),
            catalog: CatalogCache::new(&cache_folder),
            settings_file: loader.path().to_owned(),
            cache_folder,
            clients: Mutex::default(),
            learned_windows: Mutex::default(),
        }
    }

    pub fn provider(&self, settings: &Config, name: &str) -> Result<Provider, ProviderError> {
        settings.provider(name, &self.settings_file)
    }

    /// Finds what is wrong with a model without running or sending anything.
    pub fn check<'a>(
        &self,
        settings: &Config,
        id: &'a str,
    ) -> Result<(Provider, KeySource, &'a str), Unusable> {
        let (provider, name) = settings.split(id, &self.settings_file)?;
        let key_source = self.key_source(&provider)?;
        keys::secret_headers(&provider)?;
        if !self.may_look_at(&provider) && !provider.endpoint.is_local() {
            return Err(Unusable::Offline { id: id.to_owned() });
        }
        Ok((provider, key_source, name))
    }

    pub async fn client(&self, provider: &Provider) -> Result<Client, Unusable> {
        let key = self.key_sources.get(provider, &self.key_source(provider)?).await?;
        self.client_with(provider, key)
    }

    pub fn client_with(&self, provider: &Provider, api_key: Option<String>) -> Result<Client, Unusable> {
        let mut endpoint = provider.endpoint.clone();
        endpoint.api_key = api_key;
        endpoint.headers.extend(keys::secret_headers(provider)?);
        let mut kept = self.clients.lock();
        let known = kept.extract_if(.., |client| *client.endpoint() == endpoint).next();
        let client = known.map_or_else(|| Client::new(endpoint), Ok)?;
        kept.truncate(CLIENTS_KEPT - 1);
        kept.insert(0, client.clone());
        Ok(client)
    }

    /// Makes a model ready to be called. For its facts, the settings outrank the provider's list, and that outranks
    /// the catalogs. A model that none of them knows works too.
    pub async fn resolve(&self, settings: &Config, id: &str) -> Result<Model, Unusable> {
        let (provider, key_source, name) = self.check(settings, id)?;
        let id = id.trim();
        let client = self.client_with(&provider, self.key_sources.get(&provider, &key_source).await?)?;
        let own = settings.models.get(id).cloned().unwrap_or_default();
        let listed = self.listings.listed(&provider, &client, name).await.unwrap_or_default();
        let facts = own.facts().or(listed.facts.clone());
        let has_price =
            |catalog: &Catalog| self.facts(&provider, name, facts.clone(), catalog).price.is_some();
        let catalog = match catalog_name(&provider) {
            "" => Catalog::default(),
            _ => self.catalog.for_turn(settings, has_price).await,
        };
        let facts = self.facts(&provider, name, facts, &catalog);
        // A server that says its window, or is told it, may have been given a larger one since.
        let learned = self
            .learned_windows
            .lock()
            .get(id)
            .copied()
            .filter(|_| listed.facts.window.is_none() || !provider.endpoint.is_local());
        let served = listed
            .facts
            .window
            .filter(|_| provider.endpoint.is_local() && provider.endpoint.api != Api::Ollama);
        // Ollama's own default window is too small, and it would cut the prompt in silence.
        let is_ollama = provider.endpoint.api == Api::Ollama;
        let window = facts.window.or(is_ollama.then_some(USUAL_OLLAMA_WINDOW));
        let window = [window, learned, served].into_iter().flatten().min();
        Ok(Model {
            id: id.to_owned(),
            name: name.to_owned(),
            facts: Facts { window, ..facts },
            server: listed.server.or(provider.endpoint.vendor()).or(is_ollama.then_some(Vendor::Ollama)),
            is_set_toolless: own.facts().tools == Some(false),
            effort: settings.effort_for(id),
            max_output: own.max_output.map(u64::from),
            web_search: own.web_search.unwrap_or(provider.own.web_search),
            edit_tool: own.edit_tool.unwrap_or(EditTool::known_to(name)),
            is_window_set: own.context_window.is_some(),
            dialect: self.dialect(&provider, name),
            key_source,
            client,
            provider,
        })
    }

    /// Takes note of the window that an overflow error has named.
    pub(crate) fn learn_window(&self, model: &mut Model, window: u64) {
        let window = model.facts.window.map_or(window, |known| known.min(window));
        model.facts.window = Some(window);
        self.learned_windows.lock().insert(model.id.clone(), window);
    }

    /// Where a provider's key would come from. This runs and sends nothing.
    pub fn key_source(&self, provider: &Provider) -> Result<KeySource, Unusable> {
        self.key_sources.source(provider)
    }

    /// Takes note that the provider has refused this client's key with this status. Returns whether the source may
    /// now give another key.
    pub(crate) fn forget_key(&self, source: &KeySource, client: &Client, status: u16) -> bool {
        self.key_sources.forget(source, client, status)
    }

    /// Asks a provider for its models now. Where details cost a request each, `only` names the one to get them for.
    pub async fn list(
        &self,
        provider: &Provider,
        client: &Client,
        only: Option<&str>,
    ) -> Result<Arc<[Listed]>, pillion_model::Error> {
        self.listings.list(provider, client, only).await
    }

    /// Asks a local server before its answer is needed, unless that would run the user's command for a key.
    pub(crate) async fn list_ahead(&self, settings: &Config, id: &str) {
        if let Ok((provider, key_source, name)) = self.check(settings, id)
            && provider.is_server()
            && !matches!(key_source, KeySource::Command(_))
            && let Ok(client) = self.client(&provider).await
        {
            self.listings.listed(&provider, &client, name).await;
        }
    }

    /// The catalog, fetched anew if `refresh` is set and the copy is a day old. Also returns a warning if that failed.
    pub async fn catalog(&self, settings: &Config, refresh: bool) -> (Catalog, Option<String>) {
        self.catalog.get(settings, refresh).await
    }

    /// A model's facts, from what its provider has listed and from the catalog.
    pub fn facts(&self, provider: &Provider, name: &str, listed: Facts, catalog: &Catalog) -> Facts {
        combined_facts(provider, name, listed, catalog)
    }

    /// What refusals have taught of a model's server. It is kept for a day, since a server may be upgraded.
    fn dialect(&self, provider: &Provider, name: &str) -> LearntDialect {
        let place = format!("{} {} {name}", provider.endpoint.base_url, provider.endpoint.api.name());
        let file = self.cache_folder.join(format!("dialect-{}.json", stable_hash(place.as_bytes())));
        let stored = read_cache(&file).filter(|(_, is_recent)| *is_recent).unwrap_or_default().0;
        LearntDialect::new(stored, move |dialect| write_cache(&file, dialect))
    }

    /// The providers that have an address: the presets, then the user's own.
    pub fn providers(&self, settings: &Config) -> Vec<Provider> {
        settings.provider_names().filter_map(|name| self.provider(settings, name).ok()).collect()
    }

    /// The providers that have a key, or need none.
    fn usable_providers(&self, settings: &Config) -> Vec<Provider> {
        self.providers(settings).into_iter().filter(|provider| self.key_source(provider).is_ok()).collect()
    }

    /// Whether Pillion may contact a provider. Offline, it contacts only those that the user has named.
    pub fn may_look_at(&self, provider: &Provider) -> bool {
        !is_offline(&provider.environment) || provider.is_named
    }

    /// The model that a new session would start with.
    pub async fn usual(&self, settings: &Config) -> Result<String, Unusable> {
        match &settings.model {
            Some(id) => Ok(id.clone()),
            None => self.find_default(settings).await,
        }
    }

    /// The model for a user who has named none. A provider with a key comes first, then a server that is running,
    /// then a preset whose variable may be set for another purpose.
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
        let file = self.settings_file.clone();
        self.first_default(&last).await.ok_or_else(|| match keyed.first() {
            Some(provider) => Unusable::NoModelListed { provider: provider.name.clone(), file },
            None => Unusable::NoProvider { file },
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

    /// The id of the model that a provider is used with, unless the user names another.
    pub async fn default_of(&self, provider: &Provider) -> Option<String> {
        let wanted = provider.preset.map_or("*", |preset| preset.default_model);
        let Some(start) = wanted.strip_suffix('*') else {
            return Some(format!("{}/{wanted}", provider.name));
        };
        // Among a host's many models, any pick would be a guess with the user's money.
        if !self.may_look_at(provider) || start.is_empty() && !provider.endpoint.is_local() {
            return None;
        }
        let models = match self.listings.last_list(provider, "") {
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

    /// The ids that a picker offers: those in the settings, and the usable providers' that are known without asking.
    pub fn choices(&self, settings: &Config) -> BTreeSet<String> {
        let mut choices: BTreeSet<_> = settings.model_ids().map(str::to_owned).collect();
        for provider in self.usable_providers(settings) {
            let listed = self.listings.last_list(&provider, "").0;
            let listed =
                listed.iter().filter(|listed| listed.facts.tools != Some(false)).map(|listed| &listed.id);
            let bundled = Catalog::bundled().models(catalog_name(&provider)).map(|(name, _)| name);
            choices.extend(listed.chain(bundled).map(|name| format!("{}/{name}", provider.name)));
        }
        choices
    }
}
