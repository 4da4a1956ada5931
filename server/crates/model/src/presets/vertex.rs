//! Google Vertex AI.

use super::cloud::{api_for_claude, before};
use super::preset::{Cloud, Preset, Variables, cloud};
use crate::{Api, Vendor};

pub(super) const PRESET: Preset = Preset {
    api: Api::Gemini,
    key_command: Some("gcloud auth print-access-token"),
    ..cloud(
        Vendor::Vertex,
        "vertex",
        "Google Vertex AI",
        "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global",
        Cloud { api_for: api_for_claude, address, root },
    )
};

fn address(variable: Variables<'_>) -> Option<String> {
    let project = variable("ANTHROPIC_VERTEX_PROJECT_ID").or_else(|| variable("GOOGLE_CLOUD_PROJECT"))?;
    let region = variable("CLOUD_ML_REGION").or_else(|| variable("GOOGLE_CLOUD_LOCATION"));
    let region = region.as_deref().unwrap_or("global");
    let host = match region {
        "global" => "aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
        _ => format!("{region}-aiplatform.googleapis.com"),
    };
    Some(format!("https://{host}/v1/projects/{project}/locations/{region}"))
}

fn root(api: Api, path: &str) -> Option<String> {
    let publisher = match api {
        Api::Anthropic => "anthropic",
        Api::Gemini => "google",
        _ => return None,
    };
    Some(format!("{}/publishers/{publisher}", before(path, &["/publishers/"])))
}
