//! The catalog of models' windows and prices: its cached copy, and how it combines with what a provider says.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_config::{Config, Provider};
use pillion_model::{Catalog, Facts, PresetKind, Price};

use super::cache::{read_cache, write_cache};

const FETCH_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct CatalogCache {
    file: PathBuf,
}

impl CatalogCache {
    pub fn new(cache_folder: &Path) -> Self {
        Self { file: cache_folder.join("catalog.json") }
    }

    /// The cached copy, fetched anew if `refresh` is set and it is a day old. Also returns a warning if that failed.
    pub async fn get(&self, settings: &Config, refresh: bool) -> (Catalog, Option<String>) {
        let (cached, is_recent) = read_cache(&self.file).unwrap_or_default();
        match self.renewal(settings).filter(|_| refresh && !is_recent) {
            Some(renewal) => renewal.await,
            None => (cached, None),
        }
    }

    /// The cached catalog, if `is_enough` says so. One that is a day old is then renewed in the background, for the
    /// next turn. Otherwise this waits for the renewal.
    pub async fn for_turn(&self, settings: &Config, is_enough: impl Fn(&Catalog) -> bool) -> Catalog {
        let (cached, is_recent) = read_cache(&self.file).unwrap_or_default();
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
        let url = own_url.or((!settings.is_offline()).then_some(Catalog::URL))?.to_owned();
        let providers: Vec<_> = settings.provider_names().map(str::to_owned).collect();
        let file = self.file.clone();
        Some(async move {
            let fetch = Catalog::fetch(&url, |name| providers.iter().any(|known| known == name));
            let (catalog, problem) = match tokio::time::timeout(FETCH_LIMIT, fetch).await {
                Ok(Ok(fresh)) => (fresh, None),
                _ => (
                    read_cache(&file).unwrap_or_default().0,
                    Some(format!("The catalog at {url} could not be read, so prices may be old or missing.")),
                ),
            };
            // The file is written after a failure too, or every turn would try again.
            write_cache(&file, &catalog);
            (catalog, problem)
        })
    }
}

/// A model's facts. What the provider has listed comes first, then the catalog, then the table in the binary.
pub(super) fn combined_facts(provider: &Provider, name: &str, listed: Facts, catalog: &Catalog) -> Facts {
    let known = |catalog: &Catalog| {
        let own = catalog.facts(catalog_name(provider), name).cloned().unwrap_or_default();
        own.or(facts_by_name(provider, name, catalog))
    };
    let bundled = known(Catalog::bundled());
    let mut facts = listed.or(known(catalog)).or(bundled.clone());
    if let (Some(price), Some(bundled)) = (&mut facts.price, bundled.price) {
        // The catalog has no prices for searches and long prompts. The bundled ones hold while the rest agrees.
        if (price.input, price.output) == (bundled.input, bundled.output) {
            price.search = bundled.search;
            price.above = bundled.above.or(price.above.take());
        }
    }
    facts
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
