//! Reads a server's address as people paste it, and guesses where its API is.

use pillion_model::{Api, Endpoint, Preset};
use url::{Host, Url};

/// The ends of the paths that requests go to, each with the API that it gives away.
const REQUEST_PATHS: [(&str, Api); 6] = [
    ("/chat/completions", Api::Chat),
    ("/responses", Api::Responses),
    ("/messages", Api::Anthropic),
    ("/api/chat", Api::Ollama),
    ("/api/generate", Api::Ollama),
    ("/api/tags", Api::Ollama),
];
const KEY_PARAMETERS: [&str; 5] = ["key", "api_key", "api-key", "apikey", "token"];

/// None of these repeats the text, which may be a key that was pasted too early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("That is no address. One looks like localhost:8080 or https://llm.example.com/v1.")]
    Malformed,
    #[error("The address must start with http:// or https://.")]
    WrongScheme,
    #[error("The address has a key or a password in it. Leave that out: the key is asked for next.")]
    HasCredentials,
}

pub struct Address(Url);

/// One way in which a server might be spoken to.
#[derive(Clone, PartialEq)]
pub struct Guess {
    pub api: Api,
    pub base_url: String,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim().trim_matches(['"', '\'', '`', '<', '>']);
        let has_scheme = text.contains("://");
        let whole = match text.trim_start_matches(':').parse::<u16>() {
            Ok(port) => format!("http://127.0.0.1:{port}"),
            Err(_) if has_scheme => text.to_owned(),
            Err(_) if text != "localhost" && !text.contains(['.', ':', '/']) => return Err(Error::Malformed),
            Err(_) if Endpoint::plain(Api::Chat, &format!("http://{text}")).is_local() => {
                format!("http://{text}")
            }
            Err(_) => format!("https://{text}"),
        };
        let mut url = Url::parse(&whole)
            .ok()
            .filter(|_| !text.contains(char::is_whitespace))
            .ok_or(Error::Malformed)?;
        if !["http", "https"].contains(&url.scheme()) {
            return Err(Error::WrongScheme);
        }
        let has_key = url.query_pairs().any(|(name, _)| KEY_PARAMETERS.contains(&&*name.to_lowercase()));
        if has_key || !url.username().is_empty() || url.password().is_some() {
            return Err(Error::HasCredentials);
        }
        // A server prints this as the address that it listens on.
        if url.host_str() == Some("0.0.0.0") {
            url.set_host(Some("127.0.0.1")).map_err(|_| Error::Malformed)?;
        }
        url.set_fragment(None);
        Ok(Self(url))
    }

    pub fn base_url(&self) -> String {
        self.with_path(self.0.path().trim_end_matches('/'))
    }

    /// Whether a key would cross the internet unencrypted.
    pub fn is_exposed(&self) -> bool {
        self.0.scheme() == "http" && !Endpoint::plain(Api::Chat, self.0.as_str()).is_local()
    }

    /// A provider's name for it: `example` for `llm.example.com`, and `local` for this machine.
    pub fn name(&self) -> &str {
        match self.0.host() {
            Some(Host::Domain("localhost")) => "local",
            Some(Host::Domain(domain)) => domain.rsplit('.').nth(1).unwrap_or(domain),
            Some(Host::Ipv4(address)) if address.is_loopback() => "local",
            Some(Host::Ipv6(address)) if address.is_loopback() => "local",
            _ => "server",
        }
    }

    /// The likeliest first. The address of a request leaves only one.
    pub fn guesses(&self) -> Vec<Guess> {
        let guess = |api, path: &str| Guess { api, base_url: self.with_path(path) };
        let path = self.0.path().trim_end_matches('/');
        for (end, api) in REQUEST_PATHS {
            if let Some(base) = path.strip_suffix(end) {
                return vec![guess(api, base)];
            }
        }
        if let Some((base, _)) = path.split_once("/models/").filter(|_| path.ends_with("enerateContent")) {
            let mut url = self.0.clone();
            url.set_query(None);
            return vec![Guess { api: Api::Gemini, base_url: Self(url).with_path(base) }];
        }
        let path = path.strip_suffix("/models").unwrap_or(path);
        let unversioned = path.strip_suffix("/v1").unwrap_or(path);
        let versioned = format!("{unversioned}/v1");
        let as_given = if path.is_empty() { &versioned } else { path };
        let mut guesses = vec![guess(Api::Chat, as_given)];
        if as_given != versioned {
            guesses.push(guess(Api::Chat, &versioned));
        }
        guesses.push(guess(Api::Responses, as_given));
        if as_given != versioned {
            guesses.push(guess(Api::Responses, &versioned));
        }
        guesses.extend([
            guess(Api::Anthropic, path),
            guess(Api::Gemini, path),
            guess(Api::Ollama, unversioned),
        ]);
        let likely = match self.0.host_str().and_then(Preset::at) {
            _ if unversioned.ends_with("/anthropic") => Api::Anthropic,
            _ if unversioned.ends_with("/openai") => Api::Chat,
            _ if path.ends_with("/v1beta") => Api::Gemini,
            Some(preset) => preset.api,
            None => Api::Chat,
        };
        guesses.sort_by_key(|guess| guess.api != likely);
        guesses
    }

    fn with_path(&self, path: &str) -> String {
        let query = self.0.query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{}{path}{query}", self.0.origin().ascii_serialization())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_as_people_paste_them() {
        for (pasted, api, base_url, name) in [
            ("8080", Api::Chat, "http://127.0.0.1:8080/v1", "local"),
            ("0.0.0.0:8000/", Api::Chat, "http://127.0.0.1:8000/v1", "local"),
            ("gpu:8000/v1/models", Api::Chat, "http://gpu:8000/v1", "gpu"),
            ("192.168.1.9:8080/#/chat", Api::Chat, "http://192.168.1.9:8080/v1", "server"),
            ("\"llm.example.com/api\"", Api::Chat, "https://llm.example.com/api", "example"),
            ("https://a.test/x/chat/completions?v=1", Api::Chat, "https://a.test/x?v=1", "a"),
            ("https://a.test/v1/responses", Api::Responses, "https://a.test/v1", "a"),
            ("https://a.test/anthropic", Api::Anthropic, "https://a.test/anthropic", "a"),
            ("a.test/v1/models/m:streamGenerateContent?alt=sse", Api::Gemini, "https://a.test/v1", "a"),
            ("localhost:11434/api/generate", Api::Ollama, "http://localhost:11434", "local"),
        ] {
            let address = Address::parse(pasted).unwrap();
            let first = address.guesses().remove(0);
            assert_eq!((first.api, &*first.base_url, address.name()), (api, base_url, name), "{pasted}");
        }
    }
}
