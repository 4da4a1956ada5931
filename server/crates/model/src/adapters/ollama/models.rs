//! Ollama's list of models.

use serde_json::{Value, json};

use crate::http::Http;
use crate::json::{has, items, size, text};
use crate::{Error, Facts, Listed, Thinking, Vendor};

/// Ollama reserves memory for the whole window, so a model's maximum is used only if the user asks.
pub const USUAL_OLLAMA_WINDOW: u64 = 32_768;

pub(super) async fn list(http: &Http, only: Option<&str>) -> Result<Vec<Listed>, Error> {
    let tags = http.json(http.get("/tags")).await?;
    let running = http.json(http.get("/ps")).await.unwrap_or_default();
    let mut all = Vec::new();
    for id in items(&tags["models"]).map(|model| text(&model["name"])) {
        let loaded = items(&running["models"]).find(|model| model["name"] == id);
        let is_loaded = loaded.is_some();
        let mut listed =
            Listed { id: id.to_owned(), is_loaded, server: Some(Vendor::Ollama), ..Listed::default() };
        if only.is_none_or(|name| Listed::find(std::slice::from_ref(&listed), name).is_some()) {
            let shown = http.json(http.post("/show", &json!({ "model": id }))).await.unwrap_or_default();
            if has(&shown["capabilities"], "completion") == Some(false) {
                continue;
            }
            listed.facts = ollama_facts(&shown, loaded.and_then(|model| size(&model["context_length"])));
        }
        all.push(listed);
    }
    Ok(all)
}

/// `loaded` is the window with which the model is running. If that is larger than the usual one, the user has the
/// memory for it, and asking for less would make Ollama load the model again.
fn ollama_facts(shown: &Value, loaded: Option<u64>) -> Facts {
    let info = &shown["model_info"];
    let can = |what| has(&shown["capabilities"], what);
    let most = size(&info[format!("{}.context_length", text(&info["general.architecture"]))]);
    let own =
        text(&shown["parameters"]).lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    // A model that only passes requests on to Ollama's cloud takes no memory here.
    let usual = if shown["remote_host"].is_string() { u64::MAX } else { own.unwrap_or(USUAL_OLLAMA_WINDOW) };
    Facts {
        window: most.map(|most| most.min(usual.max(loaded.unwrap_or(0)))),
        tools: can("tools"),
        images: can("vision"),
        thinking: can("thinking").map(|can| if can { Thinking::Effort } else { Thinking::No }),
        ..Facts::default()
    }
}
