//! Gemini's list of models.

use serde_json::Value;

use crate::http::Http;
use crate::json::{has, items, size, text};
use crate::{Error, Facts, Listed, Thinking};

pub(super) async fn list(http: &Http) -> Result<Vec<Listed>, Error> {
    let list = http.json(http.get("/models?pageSize=1000")).await?;
    Ok(items(&list["models"]).filter_map(row).collect())
}

fn row(model: &Value) -> Option<Listed> {
    let facts = Facts {
        window: size(&model["inputTokenLimit"]),
        max_output: size(&model["outputTokenLimit"]),
        thinking: (model["thinking"] == false).then_some(Thinking::No),
        ..Facts::default()
    };
    let id = text(&model["name"]).trim_start_matches("models/").to_owned();
    has(&model["supportedGenerationMethods"], "generateContent").unwrap_or(true).then(|| Listed {
        id,
        facts,
        ..Listed::default()
    })
}
