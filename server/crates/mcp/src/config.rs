//! How to reach a server, and how much of that may be shown.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub transport: Transport,
    /// The time limit for the handshake, for each list, and for a request that reports no progress.
    pub timeout: Duration,
}

#[derive(Clone, PartialEq)]
pub enum Transport {
    Stdio {
        command: String,
        args: Vec<String>,
        env: Vec<(String, String)>,
        folder: PathBuf,
        /// The variables that the server starts from.
        inherited: pillion_process::Environment,
    },
    Http {
        url: String,
        headers: Vec<(String, String)>,
    },
}

impl Config {
    /// One line that tells servers apart, without anything that may be a secret.
    pub fn describe(&self) -> String {
        self.transport.describe()
    }
}

impl Transport {
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Stdio { command, args, .. } => {
                let (program, rest) = split_command(command);
                let subject = subject(args);
                let is_cut = !rest.is_empty() || args.len() > usize::from(subject.is_some());
                let words = [Some(program), subject, is_cut.then_some("…")];
                words.into_iter().flatten().collect::<Vec<_>>().join(" ")
            }
            Self::Http { url, .. } => Url::parse(url).map_or("an invalid URL".into(), |url| shown_url(&url)),
        }
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.describe())
    }
}

/// The program, and any arguments that were written into the command by mistake.
pub(crate) fn split_command(command: &str) -> (&str, &str) {
    match std::path::Path::new(command).is_file() {
        true => (command, ""),
        false => command.split_once(' ').unwrap_or((command, "")),
    }
}

/// The package or script that a launcher such as `npx` runs. Any other argument may be a token.
pub(crate) fn subject(args: &[String]) -> Option<&str> {
    let first = args.iter().find(|word| !["-y", "--yes", "-m", "-u", "run"].contains(&word.as_str()))?;
    let is_name = !first.starts_with('-') && (first.contains(['/', '.']) || first.contains("mcp"));
    (is_name && is_plain(first)).then_some(first)
}

/// Whether it reads as words and version numbers, which a generated token does not.
pub(crate) fn is_plain(text: &str) -> bool {
    text.split(['/', '.', '-', '_', '@', '~']).all(|word| {
        let is_word = word.len() <= 20 && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        word.bytes().all(|byte| byte.is_ascii_alphanumeric()) && (is_word || word.len() <= 4)
    })
}

/// Some services put the key in the path.
pub(crate) fn shown_url(url: &Url) -> String {
    let path: Vec<_> = url.path().split('/').map(|part| if is_plain(part) { part } else { "…" }).collect();
    match url.origin().is_tuple() {
        true => url.origin().ascii_serialization() + &path.join("/"),
        false => "an invalid URL".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stdio(command: &str, args: &[&str]) -> String {
        let args = args.iter().map(|word| word.to_string()).collect();
        let env = vec![("A".into(), "b".into())];
        Transport::Stdio {
            command: command.into(),
            args,
            env,
            folder: "/".into(),
            inherited: Default::default(),
        }
        .describe()
    }

    #[test]
    fn a_command_shows_only_what_it_runs() {
        assert_eq!(stdio("npx", &["-y", "@scope/files@2026.8.31", "x"]), "npx @scope/files@2026.8.31 …");
        assert_eq!(stdio("python3", &["tools/serve.py"]), "python3 tools/serve.py");
        assert_eq!(stdio("serve", &["swordfish"]), "serve …");
        assert_eq!(stdio("serve", &["--token", "a.b"]), "serve …");
        assert_eq!(stdio("serve", &["eyJhbGciOi.eyJzdWIiOi"]), "serve …");
        assert_eq!(stdio("serve", &["postgres://me:pass@db/app"]), "serve …");
        assert_eq!(stdio("serve --token abc", &[]), "serve …");
    }

    #[test]
    fn a_url_shows_no_credentials() {
        let http = |url: &str| Transport::Http { url: url.into(), headers: vec![] }.describe();
        assert_eq!(http("https://me:pass@a.test:8/v1/mcp?key=1#x"), "https://a.test:8/v1/mcp");
        assert_eq!(http("https://a.test/s/Zk81hQp0aa/mcp"), "https://a.test/s/…/mcp");
        assert_eq!(http("me:pass@a.test"), "an invalid URL");
    }
}
