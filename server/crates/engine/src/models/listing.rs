//! What providers and catalogs say of models, kept so that a request seldom waits for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pillion_config::{Config, Provider};
use pillion_model::{Api, Catalog, Client, Facts, LearntDialect, Listed, PresetKind, Price};
use pillion_process::system::private;
use pillion_text::stable_hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{KeySource, Models};

/// A local server is restarted with another model or window at any time.
const LOCAL_AGE: Duration = Duration::from_secs(60);
const HOSTED_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const LOCAL_LIMIT: Duration = Duration::from_secs(2);
const HOSTED_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Listing {
    provider: String,
    address: String,
    /// The one model that it has details of, if not of all.
    only: Option<String>,
    made: Instant,
    models: Arc<[Listed]>,
}

impl Models {
    /// Asks the provider now.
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
        let (models, mut listings) = (Arc::<[Listed]>::from(models), self.listings.lock());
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
    pub(super) fn last_list(&self, provider: &Provider, name: &str) -> (Arc<[Listed]>, bool) {
        let is_server = provider.is_server();
        let is_its =
            |kept: &&Listing| kept.provider == provider.name && kept.address == provider.endpoint.base_url;
        if let Some(kept) = self.listings.lock().iter().find(is_its) {
            let is_recent = kept.made.elapsed() < if is_server { LOCAL_AGE } else { HOSTED_AGE };
            return (kept.models.clone(), is_recent && kept.only.as_ref().is_none_or(|only| only == name));
        }
        match (!is_server).then(|| read_cache(&self.listing_file(provider))).flatten() {
            Some((models, true)) => (self.keep(provider, None, models), true),
            stale => (stale.unwrap_or_default().0.into(), false),
        }
    }

    /// The provider's own word on a model. A request goes ahead without it.
    pub(super) async fn listed(&self, provider: &Provider, client: &Client, name: &str) -> Option<Listed> {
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

    /// Asks a local server before its answer is needed, unless that would run the user's command for a key.
    pub(crate) async fn list_ahead(&self, settings: &Config, id: &str) {
        if let Ok((provider, key_source, name)) = self.check(settings, id)
            && provider.is_server()
            && !matches!(key_source, KeySource::Command(_))
            && let Ok(client) = self.client(&provider).await
        {
            self.listed(&provider, &client, name).await;
        }
    }

    /// The cached copy, fetched anew if `refresh` is set and it is a day old. With why that failed.
    pub async fn catalog(&self, settings: &Config, refresh: bool) -> (Catalog, Option<String>) {
        let (cached, is_recent) = read_cache(&self.catalog_file()).unwrap_or_default();
        match self.renewal(settings).filter(|_| refresh && !is_recent) {
            Some(renewal) => renewal.await,
            None => (cached, None),
        }
    }

    /// The cached catalog, if `is_enough` says so. One that is a day old is then renewed in the background, for the
    /// next turn. Otherwise this waits for the renewal.
    pub(super) async fn catalog_for_turn(
        &self,
        settings: &Config,
        is_enough: impl Fn(&Catalog) -> bool,
    ) -> Catalog {
        let (cached, is_recent) = read_cache(&self.catalog_file()).unwrap_or_default();
        let Some(renewal) = self.renewal(settings).filter(|_| !is_recent) else { return cached };
        if !is_enough(&cached) {
            return renewal.await.0;
        }
        tokio::spawn(renewal);
        cached
    }

    /// Fetches the catalog and caches it. None if Pillion is offline and the user has named no catalog.
    fn renewal(&self, settings: &Config) -> Option<impl Future<Output = (Catalog, Option<String>)> + use<>> {
        let own_url = settings.catalog.url.as_ref().map(|url| url.0.as_str());
        let url = own_url.or((!self.is_offline).then_some(Catalog::URL))?.to_owned();
        let providers: Vec<_> = settings.provider_names().map(str::to_owned).collect();
        let file = self.catalog_file();
        Some(async move {
            let fetch = Catalog::fetch(&url, |name| providers.iter().any(|known| known == name));
            let (catalog, problem) = match tokio::time::timeout(HOSTED_LIMIT, fetch).await {
                Ok(Ok(fresh)) => (fresh, None),
                _ => (
                    read_cache(&file).unwrap_or_default().0,
                    Some(format!("The catalog at {url} could not be read, so prices may be old or missing.")),
                ),
            };
            // After a failure too, or every turn would try again.
            write_cache(&file, &catalog);
            (catalog, problem)
        })
    }

    fn catalog_file(&self) -> PathBuf {
        self.cache.join("catalog.json")
    }

    /// What refusals have taught of a model's server. It is kept for a day, since a server may be upgraded.
    pub(super) fn dialect(&self, provider: &Provider, name: &str) -> LearntDialect {
        let place = format!("{} {} {name}", provider.endpoint.base_url, provider.endpoint.api.name());
        let file = self.cache.join(format!("dialect-{}.json", stable_hash(place.as_bytes())));
        let stored = read_cache(&file).filter(|(_, is_recent)| *is_recent).unwrap_or_default().0;
        LearntDialect::new(stored, move |dialect| write_cache(&file, dialect))
    }

    /// What the provider has listed, then the catalog, then the table in the binary.
    pub fn facts(&self, provider: &Provider, name: &str, listed: Facts, catalog: &Catalog) -> Facts {
        let known = |catalog: &Catalog| {
            let own = catalog.facts(catalog_name(provider), name).cloned().unwrap_or_default();
            own.or(facts_by_name(provider, name, catalog))
        };
        let bundled = known(Catalog::bundled());
        let mut facts = listed.or(known(catalog)).or(bundled.clone());
        if let (Some(price), Some(bundled)) = (&mut facts.price, bundled.price) {
            // The catalog lacks these, which still hold while the rest agrees.
            if (price.input, price.output) == (bundled.input, bundled.output) {
                (price.search, price.above) = (bundled.search, bundled.above.or(price.above.take()));
            }
        }
        facts
    }

    fn listing_file(&self, provider: &Provider) -> PathBuf {
        // A plan has the same address as its vendor's API, and other models.
        let place = format!("{} {}", provider.name, provider.endpoint.base_url);
        self.cache.join(format!("models-{}.json", stable_hash(place.as_bytes())))
    }
}

/// What the model's maker says of it, where somebody else serves it.
fn facts_by_name(provider: &Provider, name: &str, catalog: &Catalog) -> Facts {
    let makers = catalog.facts_by_name(name).cloned().unwrap_or_default();
    match provider.preset.map(|preset| preset.kind) {
        Some(PresetKind::Server) => Facts::default(),
        // The clouds charge the maker's price. A gateway may charge anything.
        Some(PresetKind::Cloud) => makers,
        Some(PresetKind::Plan) => Facts { price: Some(Price::default()), ..makers },
        Some(PresetKind::Host) | None => Facts { price: None, ..makers },
    }
}

/// The name that a provider has in the catalogs. A local server's models are in none.
pub fn catalog_name(provider: &Provider) -> &str {
    match provider.preset {
        Some(preset) if !preset.is_local() => preset.name,
        None if !provider.endpoint.is_local() => &provider.name,
        _ => "",
    }
}

/// With whether it is less than a day old.
fn read_cache<T: DeserializeOwned>(file: &Path) -> Option<(T, bool)> {
    let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or(Duration::MAX);
    Some((serde_json::from_slice(&std::fs::read(file).ok()?).ok()?, age < HOSTED_AGE))
}

fn write_cache(file: &Path, value: &impl Serialize) {
    if let Err(error) = private::replace(file, serde_json::json!(value).to_string().as_bytes()) {
        tracing::warn!(%error, ?file, "not cached");
    }
}
