//! Claude on Microsoft Foundry.

use super::cloud::side_by_side_root;
use super::preset::{Cloud, Preset, Variables, cloud};
use crate::{Api, Vendor};

pub(super) const PRESET: Preset = Preset {
    api: Api::Anthropic,
    url_variable: Some("ANTHROPIC_FOUNDRY_BASE_URL"),
    key_variables: &["ANTHROPIC_FOUNDRY_API_KEY"],
    key_page: "https://ai.azure.com",
    ..cloud(
        Vendor::Foundry,
        "foundry",
        "Claude on Microsoft Foundry",
        "https://RESOURCE.services.ai.azure.com",
        Cloud { api_for: |_| None, address, root: side_by_side_root },
    )
};

fn address(variable: Variables<'_>) -> Option<String> {
    Some(format!("https://{}.services.ai.azure.com", variable("ANTHROPIC_FOUNDRY_RESOURCE")?))
}
