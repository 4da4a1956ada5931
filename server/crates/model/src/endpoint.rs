//! Where requests go, and in which wire format.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;
use serde_json::Value;

use crate::dialect::Quirk;
use crate::vendor::ServerInfo;
use crate::{Api, Dialect, Preset, Request, Vendor};

#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub api: Api,
    /// The preset that the server is spoken to as.
    pub preset: Option<&'static Preset>,
    pub base_url: String,
    pub api_key: Option<String>,
    /// The user's headers, which outrank Pillion's own.
    pub headers: Vec<(String, String)>,
    /// How often a failed request is tried again. With None, the trying goes on for two minutes.
    pub retries: Option<u32>,
    /// How long the server may be silent. There is no limit on the total: a slow local model may think for minutes.
    pub idle_limit: Duration,
}

impl Endpoint {
    /// An endpoint that needs no key and is tried once.
    pub fn plain(api: Api, base_url: &str) -> Self {
        Self {
            api,
            preset: None,
            base_url: base_url.to_owned(),
            api_key: None,
            headers: Vec::new(),
            retries: Some(0),
            idle_limit: Duration::from_secs(300),
        }
    }

    /// Whether the server is on this machine or on the user's own network.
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
        self.api.adapter().can_search(self.server())
    }

    pub fn vendor(&self) -> Option<Vendor> {
        self.preset.map(|preset| preset.vendor)
    }

    pub(crate) fn server(&self) -> ServerInfo {
        ServerInfo { vendor: self.vendor(), kind: self.preset.map(|preset| preset.kind) }
    }

    /// The path that the API's own paths follow, given the path of `base_url` as people write it.
    pub(crate) fn root(&self, path: &str) -> String {
        let path = path.trim_end_matches('/');
        if let Some(root) = self.preset.and_then(|preset| preset.cloud_root(self.api, path)) {
            return root;
        }
        let without_ending = Api::ALL.iter().find_map(|api| path.strip_suffix(api.adapter().path_ending()));
        self.api.adapter().root(without_ending.unwrap_or(path), self.server())
    }

    /// A request's path after the root, and its body, with the preset's quirks and the learnt ones applied.
    pub(crate) fn encode(&self, request: &Request<'_>, learnt: &Dialect) -> (String, Value) {
        let known = self.preset.map_or(&[][..], |preset| preset.quirks);
        let dialect = learnt.clone().with(known.iter().copied());
        let request = &Request {
            web_search: request.web_search && self.can_search(),
            messages: &dialect.shape_messages(request.messages),
            max_output: request.max_output.into_iter().chain(dialect.most_output()).min(),
            ..*request
        };
        let adapter = self.api.adapter();
        let (path, mut body) = adapter.encode(request, self.server());
        for quirk in dialect.quirks() {
            match quirk {
                Quirk::Without(field) => field.remove_from(&mut body),
                quirk => adapter.apply_quirk(quirk, &mut body),
            }
        }
        (path, body)
    }

    /// The headers that carry the key and the API's version, and then the user's.
    pub(crate) fn all_headers(&self) -> Vec<(String, String)> {
        let own = self.api.adapter().headers(self.api_key.as_deref(), self.server());
        own.into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .chain(self.headers.iter().cloned())
            .collect()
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
