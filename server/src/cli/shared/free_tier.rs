//! A Gemini key with no billing works only with some of Google's models. This finds the ones to try.

use pillion_config::Config;
use pillion_engine::{Hub, Model};
use pillion_model::{Error, Listed, Vendor};

use super::offered::offered;
use super::trial::Fault;

/// Each try is a request, and a free key has few of them a minute.
const MOST_TRIED: usize = 3;

/// Whether the fault is that the key's free tier does not include the model.
pub fn excludes(model: &Model, fault: &Fault) -> bool {
    model.provider.endpoint.vendor() == Some(Vendor::Gemini)
        && matches!(fault, Fault::Request(Error::Quota(said)) if said.to_lowercase().contains("free tier"))
}

pub fn cause(model: &Model) -> String {
    format!("{} is not in the free tier, and this key has no billing.", model.id)
}

/// Names the model that `setup` would try first.
pub async fn cure(hub: &Hub, settings: &Config, model: &Model) -> String {
    let provider = &model.provider;
    let (catalog, _) = hub.models.catalog(settings, false).await;
    let (listed, _) = offered(hub, settings, provider, &catalog).await;
    let mut ids = flash_models(&listed).into_iter().map(|name| format!("{}/{name}", provider.name));
    let example = ids.find(|id| *id != model.id).map(|id| format!(", such as {id}")).unwrap_or_default();
    format!("Run `pillion setup` to find a model that is free{example}, or turn on billing for the key.")
}

/// The names of the newest Flash models, newest first. A release comes before its own preview.
pub fn flash_models(listed: &[Listed]) -> Vec<String> {
    let mut ranked: Vec<_> = listed.iter().filter_map(|model| Some((rank(&model.id)?, &model.id))).collect();
    ranked.sort();
    ranked.into_iter().rev().take(MOST_TRIED).map(|(_, name)| name.clone()).collect()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    version: Vec<u32>,
    is_released: bool,
}

/// `None` for any other family, and for the variants for images, speech or small tasks.
fn rank(name: &str) -> Option<Rank> {
    let (version, variant) = name.strip_prefix("gemini-")?.split_once("-flash")?;
    let version = version.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let is_plain =
        variant.split('-').all(|word| word == "preview" || word.chars().all(|c| c.is_ascii_digit()));
    is_plain.then(|| Rank { version, is_released: !variant.contains("preview") })
}
