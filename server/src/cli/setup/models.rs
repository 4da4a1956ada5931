//! `pillion models`.

use futures_util::future::join_all;
use pillion_config::{Config, Provider};
use pillion_engine::{Engine, catalog_name, tokens};
use pillion_model::{Catalog, Facts, Listed};
use serde_json::json;

use crate::cli::Models;
use crate::terminal::{err, out, out_json};

pub async fn run(engine: &Engine, settings: &Config, Models { filter, json }: Models) -> Result<(), String> {
    let (catalog, problem) = engine.models.catalog(settings, true).await;
    let providers = engine.models.providers(settings);
    let offers =
        join_all(providers.iter().map(|provider| offered(engine, settings, provider, &catalog))).await;
    let (mut rows, mut problems) = (Vec::new(), Vec::from_iter(problem));
    for (provider, (listed, problem)) in providers.iter().zip(offers) {
        problems.extend(problem);
        let is_ready = engine.models.key_source(provider).is_ok();
        rows.extend(
            listed
                .into_iter()
                .map(|model| (format!("{}/{}", provider.name, model.id), model.facts, is_ready)),
        );
    }
    let filter = filter.unwrap_or_default().to_lowercase();
    rows.retain(|(id, ..)| id.to_lowercase().contains(&filter));
    // What can be used comes last, where a terminal leaves it in sight.
    rows.sort_by_key(|(.., is_ready)| *is_ready);
    if json {
        let row = |(id, facts, is_ready): &(String, Facts, bool)| {
            json!({
                "id": id,
                "ready": is_ready,
                "context_window": facts.window,
                "max_output": facts.max_output,
                "price": facts.price,
                "tools": facts.tools,
                "images": facts.images,
            })
        };
        out_json(&rows.iter().map(row).collect());
    } else if rows.is_empty() {
        err("No model matches.\n");
    } else {
        let width = rows.iter().map(|(id, ..)| id.len()).max().unwrap_or(0).min(48);
        for (id, facts, is_ready) in &rows {
            let mark = if settings.model.as_ref() == Some(id) { '*' } else { ' ' };
            out(&format!(
                "{mark} {id:width$}  {}{}\n",
                describe(facts),
                if *is_ready { "" } else { ", needs a key" }
            ));
        }
        err("Prices are for a million tokens. `pillion setup` or --model chooses one.\n");
    }
    problems.into_iter().for_each(|problem| err(&format!("{problem}\n")));
    Ok(())
}

/// What the provider lists, or failing that the catalogs, and what the settings name. With what went wrong.
pub async fn offered(
    engine: &Engine,
    settings: &Config,
    provider: &Provider,
    catalog: &Catalog,
) -> (Vec<Listed>, Option<String>) {
    let (models, name) = (&engine.models, catalog_name(provider));
    let asked = match models.key_source(provider).is_ok() && models.may_look_at(provider) {
        false => Err(None),
        true => match models.client(provider).await {
            Ok(client) => models.list(provider, &client, None).await.map_err(|error| Some(error.to_string())),
            Err(unusable) => Err(Some(unusable.message)),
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
