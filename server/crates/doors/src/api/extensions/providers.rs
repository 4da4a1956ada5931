//! The providers, and the keys for them that an editor keeps in its own secret storage and lends to this process.

use std::sync::Arc;

use pillion_config::{Config, Provider};
use pillion_engine::KeySource;
use pillion_protocol::wire;

use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::key_check::{self, Verdict};

/// The settings that hold where no session is meant.
pub async fn settings(door: &dyn ApiDoor) -> Result<Arc<Config>, Error> {
    let folder = match door.root() {
        Some(root) => root.to_owned(),
        None => pillion_config::folders::current().map_err(Error::invalid)?,
    };
    door.live().hub.load_config(&folder).await.map_err(Error::invalid)
}

pub async fn list(door: &Arc<dyn ApiDoor>, _: wire::Empty) -> Result<wire::ProvidersResult, Error> {
    let hub = &door.live().hub;
    let row = |provider: Provider| {
        let source = hub.models.key_source(&provider).ok().filter(|source| *source != KeySource::None);
        wire::Provider {
            title: provider.preset.map_or(&*provider.name, |preset| preset.title).to_owned(),
            key_page: provider
                .preset
                .map(|preset| preset.key_page.to_owned())
                .filter(|page| !page.is_empty()),
            signs_in: provider.signs_in(),
            key: source.map(|source| source.to_string()),
            name: provider.name,
        }
    };
    let providers = hub.models.providers(&settings(&**door).await.unwrap_or_default()).into_iter();
    let hosted = providers.filter(|provider| provider.preset.is_none_or(|preset| !preset.is_local()));
    Ok(wire::ProvidersResult {
        providers: hosted.map(row).collect(),
        settings_file: hub.config.path().to_string_lossy().into_owned(),
    })
}

/// Without `check` this waits for nothing, so the very next request has the key.
pub async fn lend_key(door: &Arc<dyn ApiDoor>, params: wire::KeyParams) -> Result<wire::Empty, Error> {
    let hub = &door.live().hub;
    if let (Some(key), Some(true)) = (&params.key, params.check) {
        let provider =
            hub.models.provider(&*settings(&**door).await?, &params.provider).map_err(Error::invalid)?;
        if let Verdict::Bad(fault) =
            key_check::typed_key(hub, &provider, key).await.map_err(Error::invalid)?
        {
            return Err(Error::invalid(fault));
        }
    }
    hub.config.lend_key(params.provider, params.key);
    Ok(wire::Empty {})
}
