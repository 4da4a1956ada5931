//! From a model's id to a model that can be called: its provider, its key, and what is known of it.

mod chatgpt;
mod default;
pub(crate) mod keys;
mod listing;
mod model;
mod probe;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pillion_config::{Config, EditTool, Provider};
use pillion_model::{Api, Catalog, Client, Facts, USUAL_OLLAMA_WINDOW, Vendor};

pub use self::chatgpt::{Attempt, ChatGpt, SignOut};
pub use self::keys::{KeyFile, KeySource};
pub use self::listing::catalog_name;
pub use self::model::Model;
pub use self::probe::ToolUse;

/// The reviewer may have a provider of its own, and a session may switch back.
const CLIENTS_KEPT: usize = 3;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unusable {
    pub message: String,
    /// A key would cure it.
    pub needs_login: bool,
}

impl From<String> for Unusable {
    fn from(message: String) -> Self {
        Self { message, needs_login: false }
    }
}

impl From<Unusable> for String {
    fn from(unusable: Unusable) -> Self {
        unusable.message
    }
}

pub struct Models {
    pub keys: KeyFile,
    pub chatgpt: ChatGpt,
    pub is_offline: bool,
    settings_file: PathBuf,
    cache: PathBuf,
    clients: Mutex<Vec<Client>>,
    /// By the command that printed them.
    printed_keys: Mutex<HashMap<String, String>>,
    /// By provider, from an editor.
    lent_keys: Mutex<HashMap<String, String>>,
    listings: Mutex<Vec<listing::Listing>>,
    /// By model, the size that an overflow error has named.
    learned_windows: Mutex<HashMap<String, u64>>,
}

impl Models {
    pub(crate) fn new(settings_file: &Path, data_folder: &Path) -> Self {
        let is_offline =
            std::env::var("PILLION_OFFLINE").is_ok_and(|value| !["", "0", "false"].contains(&value.trim()));
        Self {
            // The name is one that the default secret patterns cover.
            keys: KeyFile(data_folder.join("providers.key")),
            chatgpt: ChatGpt::new(data_folder, is_offline),
            is_offline,
            settings_file: settings_file.to_owned(),
            cache: data_folder.join("cache"),
            clients: Mutex::default(),
            printed_keys: Mutex::default(),
            lent_keys: Mutex::default(),
            listings: Mutex::default(),
            learned_windows: Mutex::default(),
        }
    }

    pub fn provider(&self, settings: &Config, name: &str) -> Result<Provider, String> {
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
            return Err(format!(
                "PILLION_OFFLINE is set, and the settings do not name {id}. Name it with --model or `model`."
            )
            .into());
        }
        Ok((provider, key_source, name))
    }

    pub async fn client(&self, provider: &Provider) -> Result<Client, Unusable> {
        let key = self.key(provider, &self.key_source(provider)?).await?;
        Ok(self.client_with(provider, key)?)
    }

    pub fn client_with(&self, provider: &Provider, api_key: Option<String>) -> Result<Client, String> {
        let mut endpoint = provider.endpoint.clone();
        endpoint.api_key = api_key;
        endpoint.headers.extend(keys::secret_headers(provider)?);
        let mut kept = self.clients.lock();
        let known = kept.extract_if(.., |client| *client.endpoint() == endpoint).next();
        let client = known.map_or_else(|| Client::new(endpoint), Ok).map_err(|error| error.to_string())?;
        kept.truncate(CLIENTS_KEPT - 1);
        kept.insert(0, client.clone());
        Ok(client)
    }

    /// The settings outrank the provider's word, and that the catalogs'. An unknown model works too.
    pub async fn resolve(&self, settings: &Config, id: &str) -> Result<Model, Unusable> {
        let (id, (provider, key_source, name)) = (id.trim(), self.check(settings, id)?);
        let client = self.client_with(&provider, self.key(&provider, &key_source).await?)?;
        let own = settings.models.get(id).cloned().unwrap_or_default();
        let listed = self.listed(&provider, &client, name).await.unwrap_or_default();
        let facts = own.facts().or(listed.facts.clone());
        let has_price =
            |catalog: &Catalog| self.facts(&provider, name, facts.clone(), catalog).price.is_some();
        let catalog = match catalog_name(&provider) {
            "" => Catalog::default(),
            _ => self.catalog_for_turn(settings, has_price).await,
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
        // Ollama's own default is too small, and nothing would tell of it.
        let is_ollama = provider.endpoint.api == Api::Ollama;
        let window = facts.window.or(is_ollama.then_some(USUAL_OLLAMA_WINDOW));
        let window = [window, learned, served].into_iter().flatten().min();
        Ok(Model {
            id: id.to_owned(),
            name: name.to_owned(),
            facts: Facts { window, ..facts },
            server: listed.server.or(provider.endpoint.vendor).or(is_ollama.then_some(Vendor::Ollama)),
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

    pub(crate) fn learn_window(&self, model: &mut Model, window: u64) {
        let window = model.facts.window.map_or(window, |known| known.min(window));
        model.facts.window = Some(window);
        self.learned_windows.lock().insert(model.id.clone(), window);
    }
}
