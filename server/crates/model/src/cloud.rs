//! The company clouds. Each customer has an address of their own there, and which API it speaks depends on the model.

use crate::{Api, Vendor};

impl Vendor {
    /// The API in which a cloud serves a model. None where the preset's one API serves all.
    pub fn api_for(self, model: &str) -> Option<Api> {
        let is_claude = model.contains("claude");
        match self {
            Self::Bedrock | Self::Vertex | Self::Azure if is_claude => Some(Api::Anthropic),
            Self::Bedrock if model.contains("openai.gpt-") && !model.contains("gpt-oss") => {
                Some(Api::Responses)
            }
            _ => None,
        }
    }

    /// The address that follows from the variables which the cloud's own tools read.
    pub fn address_from(self, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
        let first = |names: &[&str]| names.iter().find_map(|name| variable(name));
        match self {
            Self::Foundry => {
                Some(format!("https://{}.services.ai.azure.com", variable("ANTHROPIC_FOUNDRY_RESOURCE")?))
            }
            Self::Bedrock => Some(format!(
                "https://bedrock-mantle.{}.api.aws",
                first(&["AWS_REGION", "AWS_DEFAULT_REGION"])?
            )),
            Self::Vertex => {
                let project = first(&["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"])?;
                let region =
                    first(&["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"]).unwrap_or("global".to_owned());
                let host = match &*region {
                    "global" => "aiplatform.googleapis.com".to_owned(),
                    "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
                    _ => format!("{region}-aiplatform.googleapis.com"),
                };
                Some(format!("https://{host}/v1/projects/{project}/locations/{region}"))
            }
            _ => None,
        }
    }

    /// The path that an API's own paths follow at a cloud. People paste any address that its console shows, so
    /// `path` counts only as far as it is theirs.
    pub(crate) fn cloud_root(self, api: Api, path: &str) -> Option<String> {
        let before = |marks: &[&str]| {
            let end = marks.iter().filter_map(|mark| format!("{path}/").find(mark)).min();
            &path[..end.unwrap_or(path.len())]
        };
        let (own_part, ending) = match (self, api) {
            (Self::Vertex, Api::Anthropic) => (before(&["/publishers/"]), "/publishers/anthropic"),
            (Self::Vertex, Api::Gemini) => (before(&["/publishers/"]), "/publishers/google"),
            (Self::Azure | Self::Foundry | Self::Bedrock, _) => {
                let ending = match api {
                    Api::Anthropic => "/anthropic/v1",
                    Api::Chat if self == Self::Bedrock => "/v1",
                    _ => "/openai/v1",
                };
                (before(&["/openai/", "/anthropic/", "/v1/", "/api/projects/"]), ending)
            }
            _ => return None,
        };
        Some(format!("{own_part}{ending}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_from_a_clouds_console_leads_to_the_api() {
        let cases = [
            (Vendor::Azure, Api::Responses, "", "/openai/v1"),
            (Vendor::Azure, Api::Responses, "/openai/deployments/big/chat/completions", "/openai/v1"),
            (Vendor::Azure, Api::Responses, "/gateway/openai", "/gateway/openai/v1"),
            (Vendor::Foundry, Api::Anthropic, "/api/projects/mine", "/anthropic/v1"),
            (Vendor::Bedrock, Api::Anthropic, "/v1", "/anthropic/v1"),
            (Vendor::Bedrock, Api::Chat, "/anthropic", "/v1"),
            (
                Vendor::Vertex,
                Api::Gemini,
                "/v1/projects/p/locations/r",
                "/v1/projects/p/locations/r/publishers/google",
            ),
        ];
        for (vendor, api, path, root) in cases {
            assert_eq!(vendor.cloud_root(api, path).unwrap(), root, "{path}");
        }
    }
}
