//! The lists of models that providers give, kept so that a request seldom waits for one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pillion_config::Provider;
use pillion_model::{Api, Catalog, Client, Listed, PresetKind};
use pillion_text::stable_hash;

use super::cache::{self, read_cache, write_cache};
use super::catalog::catalog_name;

/// A local server is restarted with another model or window at any time.
const LOCAL_AGE: Duration = Duration::from_secs(60);
const LOCAL_LIMIT: Duration = Duration::from_secs(2);
const HOSTED_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Listings {
    cache_folder: PathBuf,
    /// The latest list of each provider.
    latest: Mutex<Vec<Listing>>,
}

struct Listing {
    provider: String,
    address: String,
    /// The one model that the list has details of. `None` if it has them for all.
    only: Option<String>,
    made: Instant,
    models: Arc<[Listed]>,
}

impl Listings {
    pub fn new(cache_folder: &Path) -> Self {
        Self { cache_folder: cache_folder.to_owned(), latest: Mutex::default() }
    }

    /// Asks the provider for its models now. Where details cost a request each, `only` names the one to get them for.
    pub async fn list(
        &self,
        provider: &Provider,
        client: &Client,
        only: Option<&str>,
    ) -> Result<Arc<[Listed]>, pillion_model::Error> {
        let is_server = provider.is_server();
        let limit = if is_server && only.is_some() { LOCAL_LIMIT } else { HOSTED_LIMIT };
        let silent = |_| pillion_model::Error::Unreachable {
            url: provider.endpoint.host(),
            cause: format!("no list of models came within {} s", limit.as_secs()),
        };
        let models = tokio::time::timeout(limit, client.models(only)).await.map_err(silent)??;
        if !is_server {
            write_cache(&self.listing_file(provider), &models);
        }
        Ok(self.keep(provider, only, models))
    }

    fn keep(&self, provider: &Provider, only: Option<&str>, models: Vec<Listed>) -> Arc<[Listed]> {
        let models = Arc::<[Listed]>::from(models);
        let mut listings = self.latest.lock();
        listings.retain(|listing| listing.provider != provider.name);
        listings.push(Listing {
            provider: provider.name.clone(),
            address: provider.endpoint.base_url.clone(),
            only: only.filter(|_| provider.endpoint.api == Api::Ollama).map(str::to_owned),
            made: Instant::now(),
            models: models.clone(),
        });
        models
    }

    /// The last list, and whether it is recent enough to stand for what the provider would say of `name`.
    pub fn last_list(&self, provider: &Provider, name: &str) -> (Arc<[Listed]>, bool) {
        let is_server = provider.is_server();
        let is_providers =
            |kept: &&Listing| kept.provider == provider.name && kept.address == provider.endpoint.base_url;
        if let Some(kept) = self.latest.lock().iter().find(is_providers) {
            let is_recent = kept.made.elapsed() < if is_server { LOCAL_AGE } else { cache::LIFETIME };
            return (kept.models.clone(), is_recent && kept.only.as_ref().is_none_or(|only| only == name));
        }
        match (!is_server).then(|| read_cache(&self.listing_file(provider))).flatten() {
            Some((models, true)) => (self.keep(provider, None, models), true),
            stale => (stale.unwrap_or_default().0.into(), false),
        }
    }

    /// What the provider's list says of one model. `None` if there is no list, and a request goes ahead without it.
    pub async fn listed(&self, provider: &Provider, client: &Client, name: &str) -> Option<Listed> {
        let (mut models, is_recent) = self.last_list(provider, name);
        let is_bundled = Catalog::bundled().facts(catalog_name(provider), name).is_some();
        let is_cloud = provider.preset.is_some_and(|preset| preset.kind == PresetKind::Cloud);
        if !is_recent && !is_bundled && !is_cloud {
            match self.list(provider, client, Some(name)).await {
                Ok(fresh) => models = fresh,
                // The server may be starting, or the key about to be mended.
                Err(pillion_model::Error::Key { .. }) => {}
                Err(error) if error.is_temporary() && provider.is_server() => {}
                Err(_) => models = self.keep(provider, None, models.to_vec()),
            }
        }
        Listed::find(&models, name).cloned()
    }

    fn listing_file(&self, provider: &Provider) -> PathBuf {
        // A plan has the same address as its vendor's API, and other models.
        let place = format!("{} {}", provider.name, provider.endpoint.base_url);
        self.cache_folder.join(format!("models-{}.json", stable_hash(place.as_bytes())))
    }
}
