//! What the clouds' presets share.

use crate::Api;

/// The clouds serve Claude in Anthropic's own API.
pub(super) fn api_for_claude(model: &str) -> Option<Api> {
    model.contains("claude").then_some(Api::Anthropic)
}

/// The start of a path, up to the first of these marks. People paste any address that a cloud's console shows, and
/// only this part of it is their own.
pub(super) fn before<'a>(path: &'a str, marks: &[&str]) -> &'a str {
    let end = marks.iter().filter_map(|mark| format!("{path}/").find(mark)).min();
    &path[..end.unwrap_or(path.len())]
}

/// The customer's own part of a path, at a cloud that serves Anthropic's and OpenAI's APIs side by side.
pub(super) fn customers_part(path: &str) -> &str {
    before(path, &["/openai/", "/anthropic/", "/v1/", "/api/projects/"])
}

/// The root of an API at such a cloud.
pub(super) fn side_by_side_root(api: Api, path: &str) -> Option<String> {
    let ending = if api == Api::Anthropic { "/anthropic/v1" } else { "/openai/v1" };
    Some(format!("{}{ending}", customers_part(path)))
}
