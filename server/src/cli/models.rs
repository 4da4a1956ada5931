//! `pillion models`.

use clap::Args;
use futures_util::future::join_all;
use pillion_config::Config;
use pillion_engine::Hub;
use pillion_model::{Facts, Price};
use serde::Serialize;

use super::shared::ending::Failure;
use super::shared::here;
use super::shared::offered::{describe, offered};
use crate::terminal::{err, out, out_json, warn};

/// A longer id does not widen the column for all the others.
const WIDEST_ID: usize = 48;

#[derive(Args)]
pub struct Arguments {
    /// Only those whose id has this in it
    filter: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

struct Row {
    id: String,
    facts: Facts,
    /// Its provider has a key, or needs none.
    is_ready: bool,
}

#[derive(Serialize)]
struct RowJson<'a> {
    id: &'a str,
    ready: bool,
    context_window: Option<u64>,
    max_output: Option<u64>,
    price: Option<&'a Price>,
    tools: Option<bool>,
    images: Option<bool>,
}

impl<'a> From<&'a Row> for RowJson<'a> {
    fn from(Row { id, facts, is_ready }: &'a Row) -> Self {
        Self {
            id,
            ready: *is_ready,
            context_window: facts.window,
            max_output: facts.max_output,
            price: facts.price.as_ref(),
            tools: facts.tools,
            images: facts.images,
        }
    }
}

pub async fn run(hub: &Hub, Arguments { filter, json }: Arguments) -> Result<(), Failure> {
    let settings = here::settings(hub)?;
    let (catalog, problem) = hub.models.catalog(&settings, true).await;
    let mut problems = Vec::from_iter(problem.map(|problem| problem.to_string()));
    let providers = hub.models.providers(&settings);
    let offers = join_all(providers.iter().map(|provider| offered(hub, &settings, provider, &catalog))).await;
    let mut rows = Vec::new();
    for (provider, (listed, problem)) in providers.iter().zip(offers) {
        problems.extend(problem);
        let is_ready = hub.models.key_source(provider).is_ok();
        for model in listed {
            rows.push(Row { id: format!("{}/{}", provider.name, model.id), facts: model.facts, is_ready });
        }
    }
    let filter = filter.unwrap_or_default().to_lowercase();
    rows.retain(|row| row.id.to_lowercase().contains(&filter));
    // What can be used comes last, where a terminal leaves it in sight.
    rows.sort_by_key(|row| row.is_ready);
    if json {
        out_json(&Vec::from_iter(rows.iter().map(RowJson::from)));
    } else {
        print_table(&rows, &settings);
    }
    warn(problems);
    Ok(())
}

fn print_table(rows: &[Row], settings: &Config) {
    let Some(longest) = rows.iter().map(|row| row.id.len()).max() else {
        return err("No model matches.\n");
    };
    let width = longest.min(WIDEST_ID);
    for Row { id, facts, is_ready } in rows {
        let mark = if settings.model.as_ref() == Some(id) { '*' } else { ' ' };
        let need = if *is_ready { "" } else { ", needs a key" };
        out(&format!("{mark} {id:width$}  {}{need}\n", describe(facts)));
    }
    err("Prices are for a million tokens. `pillion setup` or --model chooses one.\n");
}
