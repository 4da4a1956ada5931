//! Azure OpenAI.

use super::cloud::{api_for_claude, side_by_side_root};
use super::preset::{Cloud, Preset, cloud};
use crate::dialect::Quirk;
use crate::{Api, Vendor};

pub(super) const PRESET: Preset = Preset {
    api: Api::Responses,
    url_variable: Some("AZURE_OPENAI_ENDPOINT"),
    key_variables: &["AZURE_OPENAI_API_KEY"],
    key_page: "https://ai.azure.com",
    quirks: &[Quirk::MaxCompletionTokens],
    ..cloud(
        Vendor::Azure,
        "azure",
        "Azure OpenAI",
        "https://RESOURCE.openai.azure.com",
        Cloud { api_for: api_for_claude, address: |_| None, root: side_by_side_root },
    )
};
