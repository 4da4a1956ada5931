//! Where a provider's key comes from, and the file that `pillion login` keeps keys in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use pillion_config::{Provider, variable};
use pillion_model::Client;
use pillion_process::system::{self, private};
use pillion_text::one_line;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::{Models, Unusable};

/// A password manager may ask for a fingerprint first.
const COMMAND_LIMIT: Duration = Duration::from_secs(60);
const MOST_PRINTED_BYTES: u64 = 64 << 10;

/// Has the masker learn a key that did not come from a variable.
pub(super) fn seen(key: String) -> String {
    pillion_secrets::learn_key("key", &key);
    key
}

#[derive(Clone, PartialEq)]
pub enum KeySource {
    Command(String),
    Variable(String),
    Editor,
    Login,
    /// The access token of the sign-in with ChatGPT.
    SignIn,
    None,
}

impl std::fmt::Display for KeySource {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Command(_) => write!(out, "the key that `api_key_command` prints"),
            Self::Variable(name) => write!(out, "the key in {name}"),
            Self::Editor => write!(out, "the key that the editor keeps"),
            Self::Login => write!(out, "the key from `pillion login`"),
            Self::SignIn => write!(out, "your ChatGPT sign-in"),
            Self::None => write!(out, "no key"),
        }
    }
}

/// A JSON object from provider to key.
pub struct KeyFile(pub PathBuf);

impl KeyFile {
    pub fn all(&self) -> Result<BTreeMap<String, String>, String> {
        let path = self.0.display();
        let text =
            pillion_workspace::read_text(&self.0).map_err(|error| format!("Cannot read {path}: {error}."))?;
        // Serde's own message could quote a key.
        let keys: BTreeMap<String, String> =
            serde_json::from_str(text.as_deref().unwrap_or("{}")).map_err(|error| {
                format!("{path} is damaged at line {}. Mend or delete it, and log in again.", error.line())
            })?;
        Ok(keys.into_iter().map(|(provider, key)| (provider, seen(key))).collect())
    }

    /// Without a key, it removes the provider's.
    pub fn set(&self, provider: &str, key: Option<&str>) -> Result<(), String> {
        let mut keys = self.all()?;
        keys.remove(provider);
        keys.extend(key.map(|key| (provider.to_owned(), key.to_owned())));
        private::replace_for_good(&self.0, format!("{:#}\n", serde_json::json!(keys)).as_bytes())
            .map_err(|error| format!("Cannot write {}: {error}.", self.0.display()))
    }

    pub fn is_open_to_others(&self) -> bool {
        private::is_open_to_others(&self.0)
    }
}

/// People paste the secret itself in place of a name, and it must not be echoed into logs or history.
fn unset(name: &str, setting: &str, provider: &str) -> String {
    match name.trim().chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
        true => format!("Set {} where Pillion or the editor starts", name.trim()),
        false => format!(
            "`{setting}` of [providers.{provider}] names no variable that is set. It must be a name, not the key"
        ),
    }
}

impl Models {
    /// What the settings say comes first, then the editor's, then a login, then the usual variable. It runs nothing.
    pub fn key_source(&self, provider: &Provider) -> Result<KeySource, Unusable> {
        let (name, own) = (&provider.name, &provider.own);
        let set = |name: &str| variable(name).map(|_| KeySource::Variable(name.trim().to_owned()));
        let has_login = self.keys.all()?.contains_key(name);
        // Whichever provider is meant, reading the tokens has the masker learn them.
        let is_signed_in = self.chatgpt.is_signed_in();
        let usual =
            || provider.key_variables.iter().filter(|_| own.api_key_env.is_none()).find_map(|name| set(name));
        let found = (own.api_key_command.clone().map(KeySource::Command))
            .or_else(|| set(own.api_key_env.as_ref()?))
            .or(self.lent_keys.lock().contains_key(name).then_some(KeySource::Editor))
            .or(has_login.then_some(KeySource::Login))
            .or_else(usual);
        if found.is_none() && own.api_key_env.is_none() && provider.signs_in() {
            return self.sign_in_source(provider, is_signed_in.map_err(String::from)?);
        }
        let wanted = own.api_key_env.as_deref().or(provider
            .key_variables
            .first()
            .copied()
            .filter(|_| provider.needs_key));
        match (found, wanted) {
            (None, Some(wanted)) => Err(Unusable {
                message: format!(
                    "The provider `{name}` needs a key. {}. Or run `pillion login {name}`.",
                    unset(wanted, "api_key_env", name)
                ),
                needs_login: true,
            }),
            (found, _) => Ok(found.unwrap_or(KeySource::None)),
        }
    }

    /// A project cannot have the user's plan sent to an address of its choice, even if it is trusted.
    fn sign_in_source(&self, provider: &Provider, is_signed_in: bool) -> Result<KeySource, Unusable> {
        if provider.is_address_from_project {
            return Err(Unusable::from(format!(
                "This project's settings set `base_url` of [providers.{}], so your ChatGPT sign-in is not sent \
                 there. Only your own settings may move it.",
                provider.name
            )));
        }
        if is_signed_in { Ok(KeySource::SignIn) } else { Err(self.chatgpt.sign_in_needed()) }
    }

    pub(super) async fn key(
        &self,
        provider: &Provider,
        source: &KeySource,
    ) -> Result<Option<String>, Unusable> {
        Ok(match source {
            KeySource::Variable(name) => variable(name),
            KeySource::Editor => self.lent_keys.lock().get(&provider.name).cloned().map(seen),
            KeySource::Login => self.keys.all()?.remove(&provider.name),
            KeySource::SignIn => Some(self.chatgpt.access_token().await?),
            KeySource::None => None,
            KeySource::Command(command) => {
                let known = self.printed_keys.lock().get(command).cloned();
                let key = match known {
                    Some(key) => key,
                    None => run(command, &provider.workspace).await.map(seen).map_err(|how| {
                        format!(
                            "`api_key_command` of [providers.{}] {how}. Try it in a terminal.",
                            provider.name
                        )
                    })?,
                };
                self.printed_keys.lock().insert(command.clone(), key.clone());
                Some(key)
            }
        })
    }

    /// For this process only. Without a key, it takes the provider's back.
    pub fn lend_key(&self, provider: String, key: Option<String>) {
        let mut lent = self.lent_keys.lock();
        lent.remove(&provider);
        lent.extend(key.map(|key| (provider, seen(key))));
    }

    /// Takes note that the provider has refused this client's key with this status. Returns whether the source may
    /// now give another key.
    pub(crate) fn forget_key(&self, source: &KeySource, client: &Client, status: u16) -> bool {
        match source {
            KeySource::Command(command) => self.printed_keys.lock().remove(command).is_some(),
            // A 403 is about the plan or the region, which a new token would not change.
            KeySource::SignIn if status == 401 => {
                self.chatgpt.note_refusal(client.endpoint().api_key.clone());
                true
            }
            _ => false,
        }
    }
}

pub(super) fn secret_headers(provider: &Provider) -> Result<Vec<(String, String)>, String> {
    let header = |(header, name): (&String, &String)| match variable(name) {
        Some(value) => Ok((header.clone(), value)),
        None => Err(format!(
            "The header `{header}` has no value. {}.",
            unset(name, "headers_env", &provider.name)
        )),
    };
    provider.own.headers_env.iter().map(header).collect()
}

/// Returns the first line that it prints. It neither starts in the workspace nor finds programs there, since
/// those files may be anybody's.
async fn run(command: &str, workspace: &Path) -> Result<String, String> {
    let mut shell = tokio::process::Command::from(system::shell(command));
    shell.env("PATH", pillion_workspace::path_outside(workspace)).current_dir("/").kill_on_drop(true);
    let child = shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| format!("could not start: {error}"))?;
    let (output, errors) = (start_of(child.stdout.take()), start_of(child.stderr.take()));
    let (printed, errors, status) =
        tokio::time::timeout(COMMAND_LIMIT, async { tokio::join!(output, errors, child.wait()) })
            .await
            .map_err(|_| format!("did not end within {} s", COMMAND_LIMIT.as_secs()))?;
    let status = status.map_err(|error| format!("failed: {error}"))?;
    if !status.success() {
        return Err(format!("failed ({status}): {}", one_line(&errors, 200)));
    }
    printed
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .map(str::to_owned)
        .ok_or("printed nothing".to_owned())
}

async fn start_of(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(MOST_PRINTED_BYTES).read_to_end(&mut bytes).await;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
