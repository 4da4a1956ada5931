//! Amazon Bedrock.

use super::cloud::{api_for_claude, customers_part, side_by_side_root};
use super::preset::{Cloud, Preset, Variables, cloud};
use crate::{Api, Vendor};

pub(super) const PRESET: Preset = Preset {
    url_variable: Some("ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
    key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
    key_page: "https://console.aws.amazon.com/bedrock",
    default_model: "anthropic.claude-sonnet-5-5",
    ..cloud(
        Vendor::Bedrock,
        "bedrock",
        "Amazon Bedrock",
        "https://bedrock-mantle.REGION.api.aws",
        Cloud { api_for, address, root },
    )
};

fn api_for(model: &str) -> Option<Api> {
    let is_gpt = model.contains("openai.gpt-") && !model.contains("gpt-oss");
    api_for_claude(model).or(is_gpt.then_some(Api::Responses))
}

fn address(variable: Variables<'_>) -> Option<String> {
    let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"))?;
    Some(format!("https://bedrock-mantle.{region}.api.aws"))
}

fn root(api: Api, path: &str) -> Option<String> {
    match api {
        Api::Chat => Some(format!("{}/v1", customers_part(path))),
        _ => side_by_side_root(api, path),
    }
}
