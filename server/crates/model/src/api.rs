//! The five wire formats, and where a request in one of them goes.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::stream::Decode;
use crate::{Dialect, PresetKind, Request, Vendor, anthropic, chat, gemini, ollama, responses};

const ANTHROPIC_VERSION: &str = "2026-10-21";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    #[default]
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Api {
    /// As the settings write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    pub(crate) fn decoder(self) -> Box<dyn Decode> {
        match self {
            Self::Chat => Box::<chat::Decoder>::default(),
            Self::Responses => Box::<responses::Decoder>::default(),
            Self::Anthropic => Box::<anthropic::Decoder>::default(),
            Self::Gemini => Box::<gemini::Decoder>::default(),
            Self::Ollama => Box::<ollama::Decoder>::default(),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub api: Api,
    /// Whose server it is, where that changes the request.
    pub vendor: Option<Vendor>,
    pub base_url: String,
    pub api_key: Option<String>,
    /// These outrank Pillion's own.
    pub headers: Vec<(String, String)>,
    /// How often a failed request is tried again. With None, the trying goes on for two minutes.
    pub retries: Option<u32>,
    /// Counted between bytes, never in total: a slow local model may think for minutes.
    pub idle_limit: Duration,
}

impl Endpoint {
    /// One that needs no key and is tried once.
    pub fn plain(api: Api, base_url: &str) -> Self {
        let (base_url, idle_limit) = (base_url.to_owned(), Duration::from_secs(300));
        Self { api, vendor: None, base_url, api_key: None, headers: Vec::new(), retries: Some(0), idle_limit }
    }

    /// It is on this machine or on the user's own network.
    pub fn is_local(&self) -> bool {
        let host = self.host();
        match host.trim_matches(['[', ']']).parse() {
            Ok(IpAddr::V4(address)) => {
                address.is_loopback() || address.is_private() || address.is_unspecified()
            }
            Ok(IpAddr::V6(address)) => address.is_loopback() || address.is_unique_local(),
            Err(_) => {
                !host.contains('.') || [".local", ".lan", ".internal"].iter().any(|end| host.ends_with(end))
            }
        }
    }

    pub fn host(&self) -> String {
        Url::parse(&self.base_url).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default()
    }

    /// Whether the provider has a web search that a request can switch on.
    pub fn can_search(&self) -> bool {
        match self.api {
            Api::Chat => matches!(self.vendor, Some(Vendor::OpenRouter | Vendor::OpenAi)),
            Api::Ollama => false,
            Api::Responses | Api::Anthropic | Api::Gemini => {
                !self.vendor.is_some_and(|vendor| vendor.preset().is_local())
            }
        }
    }

    /// The path that the API's own paths follow, given the path of `base_url` as people write it.
    pub(crate) fn root(&self, path: &str) -> String {
        let ends = ["/chat/completions", "/responses", "/messages", "/api/chat", "/models"];
        let path = path.trim_end_matches('/');
        if let Some(root) = self.vendor.and_then(|vendor| vendor.cloud_root(self.api, path)) {
            return root;
        }
        let path = ends.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
        match self.api {
            Api::Chat if self.vendor == Some(Vendor::Gemini) && ["", "/v1beta"].contains(&path) => {
                "/v1beta/openai".to_owned()
            }
            Api::Chat | Api::Responses if path.is_empty() => "/v1".to_owned(),
            Api::Gemini if path.is_empty() => "/v1beta".to_owned(),
            Api::Anthropic if !path.ends_with("/v1") => format!("{path}/v1"),
            Api::Ollama => format!("{}/api", path.trim_end_matches("/v1").trim_end_matches("/api")),
            _ => path.to_owned(),
        }
    }

    /// Whether Anthropic's API here is Anthropic's own, and not somebody's imitation.
    fn has_anthropics_api(&self) -> bool {
        self.vendor
            .is_some_and(|vendor| vendor == Vendor::Anthropic || vendor.preset().kind == PresetKind::Cloud)
    }

    /// The path after the root, and the body.
    pub(crate) fn encode(&self, request: &Request<'_>, learnt: &Dialect) -> (String, Value) {
        let known = self.vendor.map_or(&[][..], |vendor| vendor.preset().quirks);
        let dialect = learnt.clone().with(known.iter().copied());
        let request = &Request {
            web_search: request.web_search && self.can_search(),
            messages: &dialect.shape_messages(request.messages),
            max_output: request.max_output.into_iter().chain(dialect.most_output()).min(),
            ..*request
        };
        let (mut path, mut body) = match self.api {
            Api::Chat => ("/chat/completions".to_owned(), chat::body(request, self.vendor)),
            Api::Responses => ("/responses".to_owned(), responses::body(request, self.vendor)),
            Api::Anthropic => ("/messages".to_owned(), anthropic::body(request, self.has_anthropics_api())),
            Api::Gemini => (gemini::path(request.model), gemini::body(request)),
            Api::Ollama => ("/chat".to_owned(), ollama::body(request)),
        };
        if let (Some(Vendor::Vertex), Api::Anthropic, Value::Object(fields)) =
            (self.vendor, self.api, &mut body)
        {
            path = format!("/models/{}:streamRawPredict", request.model);
            fields.shift_remove("model");
            fields.insert("anthropic_version".to_owned(), ANTHROPIC_VERSION.into());
        }
        dialect.shape_body(self.api, &mut body);
        (path, body)
    }

    /// Those that carry the key and the API's version, then the user's.
    pub(crate) fn all_headers(&self) -> Vec<(String, String)> {
        let key = self.api_key.clone();
        let bearer = ("authorization", key.as_ref().map(|key| format!("Bearer {key}")));
        // Microsoft takes a token from Entra, which is a JWT, in another header than a key.
        let is_microsofts_key = matches!(self.vendor, Some(Vendor::Azure | Vendor::Foundry))
            && key.as_ref().is_some_and(|key| !key.starts_with("eyJ"));
        let mut headers = match self.api {
            Api::Anthropic if is_microsofts_key => vec![("x-api-key", key.clone()), ("api-key", key)],
            _ if is_microsofts_key => vec![("api-key", key)],
            Api::Gemini if self.vendor != Some(Vendor::Vertex) => vec![("x-goog-api-key", key)],
            // Other people's servers differ in where they look for the key.
            Api::Anthropic if !self.has_anthropics_api() => vec![("x-api-key", key), bearer],
            _ => vec![bearer],
        };
        if self.api == Api::Anthropic && self.vendor != Some(Vendor::Vertex) {
            // Vertex takes it in the body. Other people's servers know only the first version.
            let version = if self.has_anthropics_api() { ANTHROPIC_VERSION } else { "2023-06-01" };
            headers.push(("anthropic-version", Some(version.to_owned())));
        }
        let own = headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        own.chain(self.headers.iter().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_urls_as_people_write_them() {
        let check = |api, paths: &[&str], expected| {
            paths.iter().for_each(|path| assert_eq!(Endpoint::plain(api, "").root(path), expected, "{path}"))
        };
        check(Api::Chat, &["/", "/v1", "/v1/", "/v1/chat/completions"], "/v1");
        check(Api::Chat, &["/api/v1"], "/api/v1");
        check(Api::Responses, &["/", "/v1/responses"], "/v1");
        check(Api::Anthropic, &["/", "/v1", "/v1/messages"], "/v1");
        check(Api::Anthropic, &["/anthropic"], "/anthropic/v1");
        check(Api::Gemini, &["/", "/v1beta/", "/v1beta/models"], "/v1beta");
        check(Api::Ollama, &["/", "/v1", "/api", "/api/chat"], "/api");
    }

    #[test]
    fn which_hosts_are_local() {
        let is_local = |host| Endpoint::plain(Api::Chat, &format!("http://{host}:80/v1")).is_local();
        assert!(
            ["localhost", "127.0.0.1", "[::1]", "192.168.1.9", "gpu", "gpu.local"].into_iter().all(is_local)
        );
        assert!(!["example.com", "203.0.113.7", "localhost.example.com"].into_iter().any(is_local));
    }
}
