//! Keys that an editor keeps in its own secret storage, and lends to this process.

use pillion_config::{Config, Provider};
use pillion_engine::{Engine, KeySource};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::error::invalid;
use crate::key_check::{self, Verdict};
use crate::rpc::Outcome;

#[derive(Deserialize)]
pub(super) struct Lend {
    provider: String,
    key: Option<String>,
    #[serde(default)]
    check: bool,
}

pub(super) fn providers(engine: &Engine, settings: &Config) -> Outcome {
    let row = |provider: Provider| {
        let source = engine.models.key_source(&provider).ok().filter(|source| *source != KeySource::None);
        json!({
            "name": provider.name,
            "title": provider.preset.map_or(&*provider.name, |preset| preset.title),
            "keyPage": provider.preset.map(|preset| preset.key_page).filter(|page| !page.is_empty()),
            "signsIn": provider.signs_in(),
            "key": source.map(|source| source.to_string()),
        })
    };
    let providers = engine.models.providers(settings).into_iter();
    let hosted = providers.filter(|provider| provider.preset.is_none_or(|preset| !preset.is_local()));
    Ok(json!({ "providers": Vec::from_iter(hosted.map(row)), "settingsFile": engine.settings.path() }))
}

/// Without `check` it waits for nothing, so a request that follows has the key.
pub(super) async fn lend(
    engine: &Engine,
    settings: impl FnOnce() -> Result<std::sync::Arc<Config>, String>,
    Lend { provider, key, check }: Lend,
) -> Outcome {
    if let Some(key) = key.as_deref().filter(|_| check) {
        let provider = engine.models.provider(&*settings().map_err(invalid)?, &provider).map_err(invalid)?;
        if let Verdict::Bad(fault) = key_check::typed_key(engine, &provider, key).await.map_err(invalid)? {
            return Err(invalid(fault));
        }
    }
    engine.models.lend_key(provider, key);
    Ok(Value::Object(Default::default()))
}
