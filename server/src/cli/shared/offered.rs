//! The models that a provider offers, and their facts in words.

use pillion_config::{Config, Provider};
use pillion_engine::{Hub, catalog_name};
use pillion_model::{Catalog, Facts, Listed};
use pillion_protocol::tokens;

/// The models that the provider lists, or failing that those in the catalogs, and those that the settings name.
/// The second value is a warning if the provider was expected to answer and did not.
pub async fn offered(
    hub: &Hub,
    settings: &Config,
    provider: &Provider,
    catalog: &Catalog,
) -> (Vec<Listed>, Option<String>) {
    let models = &hub.models;
    let name = catalog_name(provider);
    let asked = match models.key_source(provider).is_ok() && models.may_look_at(provider) {
        false => Err(None),
        true => match models.client(provider).await {
            Ok(client) => models.list(provider, &client, None).await.map_err(|error| Some(error.to_string())),
            Err(unusable) => Err(Some(unusable.to_string())),
        },
    };
    // Most people run none of the local servers.
    let problem = asked.clone().err().flatten().filter(|_| provider.is_named || !name.is_empty());
    let known = catalog
        .models(name)
        .chain(Catalog::bundled().models(name))
        .map(|(id, _)| id.as_str())
        .filter(|_| asked.is_err());
    let named = settings.model_ids().filter_map(|id| id.strip_prefix(&*provider.name)?.strip_prefix('/'));
    let mut listed = asked.as_deref().unwrap_or_default().to_vec();
    for id in known.chain(named) {
        if Listed::find(&listed, id).is_none() {
            listed.push(Listed { id: id.to_owned(), ..Listed::default() });
        }
    }
    for model in &mut listed {
        let own = settings.facts(&format!("{}/{}", provider.name, model.id));
        model.facts = models.facts(provider, &model.id, own.or(model.facts.clone()), catalog);
    }
    listed.sort_by(|a, b| a.id.cmp(&b.id));
    (listed, problem.map(|problem| format!("{} gave no list. {problem}", provider.name)))
}

pub fn describe(facts: &Facts) -> String {
    let window =
        facts.window.map_or("window unknown".to_owned(), |window| format!("{} window", tokens(window)));
    let price = facts
        .price
        .as_ref()
        .map_or("price unknown".to_owned(), |price| format!("${} in, ${} out", price.input, price.output));
    let tools = if facts.tools == Some(false) { ", no tools" } else { "" };
    format!("{window}, {price}{tools}{}", if facts.images == Some(true) { ", images" } else { "" })
}
