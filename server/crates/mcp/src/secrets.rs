//! Makes what a server said fit for an error or the log: short, plain, and without the configured secrets.
//! An error is short and seldom needs them, so this hides more than the masker does.

use std::path::Path;

use pillion_secrets::{Suspicion, learn, mask, secrets_in_value};
use pillion_text::plain_text;
use url::Url;

use crate::Transport;
use crate::config::{is_plain, split_command, subject};

const HIDDEN: &str = "[hidden]";
/// Hiding a value such as `1` would only garble the message.
const SHORTEST: usize = 4;
const QUOTE_BYTES: usize = 2000;

#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(transport: &Transport) -> Self {
        let mut secrets = Self::default();
        match transport {
            Transport::Stdio { command, args, env, folder, .. } => {
                env.iter().for_each(|(name, value)| secrets.add_named(name, value));
                learn_arguments(args);
                let words = args.iter().map(String::as_str).chain(split_command(command).1.split(' '));
                for word in words.filter(|word| Some(*word) != subject(args)) {
                    secrets.add_argument(word, folder);
                }
            }
            Transport::Http { url, headers } => {
                headers.iter().for_each(|(name, value)| secrets.add_named(name, value));
                learn(secrets_in_value("url", url, Suspicion::ByLook));
                secrets.add_url(url);
            }
        }
        secrets
    }

    /// The masker learns it too if it looks secret, since a tool's result may repeat it.
    fn add_named(&mut self, name: &str, value: &str) {
        self.add(value);
        learn(secrets_in_value(name, value, Suspicion::ByLook));
    }

    /// Also its parts, since a server may repeat only the token of `Bearer token`, or a URL's password.
    pub fn add(&mut self, value: &str) {
        self.add_whole(value);
        value.lines().for_each(|line| self.add_whole(line));
        self.add_whole(value.rsplit([' ', '=']).next().unwrap_or_default());
        self.add_url(value);
    }

    fn add_whole(&mut self, value: &str) {
        let value = value.trim();
        if value.len() >= SHORTEST && !self.0.iter().any(|known| known == value) {
            // Longest first, so that hiding one leaves no rest of another.
            let place = self.0.partition_point(|known| known.len() > value.len());
            self.0.insert(place, value.to_owned());
        }
    }

    fn add_argument(&mut self, word: &str, folder: &Path) {
        let is_flag = word.starts_with('-') && is_plain(word);
        if !is_flag && !folder.join(word).exists() {
            self.add(word);
        }
    }

    fn add_url(&mut self, text: &str) {
        let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return };
        let query = url.query().unwrap_or_default();
        let values = query.split('&').filter_map(|pair| pair.splitn(2, '=').last());
        let path = url.path().split('/').filter(|part| !is_plain(part));
        for part in [url.username(), url.password().unwrap_or_default()].into_iter().chain(values).chain(path)
        {
            self.add_whole(part);
            url::form_urlencoded::parse(part.as_bytes()).for_each(|(decoded, _)| self.add_whole(&decoded));
        }
    }

    fn hide(&self, text: &str) -> String {
        // A control character stands in meanwhile, which plain text never holds.
        let hidden = self.0.iter().fold(plain_text(text), |text, secret| text.replace(secret, "\0"));
        mask(hidden.trim()).replace('\0', HIDDEN)
    }

    pub fn quote(&self, text: &str) -> String {
        clip(&self.hide(text), QUOTE_BYTES)
    }

    pub fn quote_end(&self, text: &str) -> String {
        let text = self.hide(text);
        match text.ceil_char_boundary(text.len().saturating_sub(QUOTE_BYTES)) {
            0 => text,
            start => format!("…{}", &text[start..]),
        }
    }
}

/// Has the masker learn the values of flags such as `--token VALUE` and `--token=VALUE`, and the passwords in URLs.
fn learn_arguments(args: &[String]) {
    let mut flag = "";
    for word in args {
        let (name, value) = word.split_once('=').unwrap_or((flag, word));
        learn(secrets_in_value(name.trim_start_matches('-'), value, Suspicion::ByName));
        learn(secrets_in_value("argument", word, Suspicion::ByName));
        flag = if word.starts_with('-') && !word.contains('=') { word } else { "" };
    }
}

pub(crate) fn clip(text: &str, bytes: usize) -> String {
    match text.len() > bytes {
        true => format!("{}… [cut]", &text[..text.floor_char_boundary(bytes)]),
        false => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_of_urls_and_headers_are_hidden() {
        let url = "https://alice:p%40ssword@a.test/mcp?key=k3y-value".into();
        let headers = vec![("Authorization".into(), "Bearer t0ken".into())];
        let secrets = Secrets::of(&Transport::Http { url, headers });
        assert_eq!(secrets.quote("alice p@ssword k3y-value t0ken mcp"), "[hidden] ".repeat(4) + "mcp");
    }

    #[test]
    fn a_cut_leaves_no_part_of_a_secret() {
        let mut secrets = Secrets::default();
        secrets.add("swordfish");
        let padding = "é".repeat(QUOTE_BYTES / 2 - 3);
        assert!(!secrets.quote(&format!("{padding}swordfish")).contains("sword"));
        assert!(!secrets.quote_end(&format!("swordfish{padding}")).contains("fish"));
    }
}
