//! Where a provider's key comes from.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::Provider;
use pillion_model::Client;
use pillion_process::Environment;

use super::chatgpt::ChatGpt;
use super::error::Unusable;
use super::key_command;
use super::key_file::KeyFile;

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

/// All the sources of keys.
pub(super) struct Keys {
    file: KeyFile,
    chatgpt: Arc<ChatGpt>,
    /// What each `api_key_command` has printed. In another environment, the same command may print another key.
    printed: Mutex<HashMap<(String, Environment), String>>,
}

impl Keys {
    pub fn new(file: KeyFile, chatgpt: Arc<ChatGpt>) -> Self {
        Self { file, chatgpt, printed: Mutex::default() }
    }

    /// What the settings say comes first, then the editor's key, then a login, then the usual variable.
    pub fn source(&self, provider: &Provider) -> Result<KeySource, Unusable> {
        let Provider { name, own, environment, .. } = provider;
        let if_set = |name: &str| environment.text(name).map(|_| KeySource::Variable(name.trim().to_owned()));
        let has_login = self.file.all()?.contains_key(name);
        // This is asked for every provider, since reading the tokens has the masker learn them.
        let is_signed_in = self.chatgpt.is_signed_in();
        let usual = || {
            provider.key_variables.iter().filter(|_| own.api_key_env.is_none()).find_map(|name| if_set(name))
        };
        let found = (own.api_key_command.clone().map(KeySource::Command))
            .or_else(|| if_set(own.api_key_env.as_ref()?))
            .or(provider.lent_keys.get(name).map(|_| KeySource::Editor))
            .or(has_login.then_some(KeySource::Login))
            .or_else(usual);
        if let Some(source) = found {
            return Ok(source);
        }
        if own.api_key_env.is_none() && provider.signs_in() {
            return self.sign_in_source(provider, is_signed_in.map_err(Unusable::SignInUnreadable)?);
        }
        let usual_variable = provider.key_variables.first().copied().filter(|_| provider.needs_key);
        match own.api_key_env.as_deref().or(usual_variable) {
            Some(variable) => Err(Unusable::NoKey { provider: name.clone(), variable: variable.to_owned() }),
            None => Ok(KeySource::None),
        }
    }

    /// A project cannot have the user's plan sent to an address of its choice, even if it is trusted.
    fn sign_in_source(&self, provider: &Provider, is_signed_in: bool) -> Result<KeySource, Unusable> {
        if provider.is_address_from_project {
            return Err(Unusable::SignInMovedByProject { provider: provider.name.clone() });
        }
        if is_signed_in { Ok(KeySource::SignIn) } else { Err(self.chatgpt.sign_in_needed()) }
    }

    /// Gets the key from its source, which may run a command or renew a token.
    pub async fn get(&self, provider: &Provider, source: &KeySource) -> Result<Option<String>, Unusable> {
        Ok(match source {
            KeySource::Variable(name) => provider.environment.text(name),
            KeySource::Editor => provider.lent_keys.get(&provider.name),
            KeySource::Login => self.file.all()?.remove(&provider.name),
            KeySource::SignIn => Some(self.chatgpt.access_token().await?),
            KeySource::Command(command) => Some(self.printed_by(command, provider).await?),
            KeySource::None => None,
        })
    }

    async fn printed_by(&self, command: &str, provider: &Provider) -> Result<String, Unusable> {
        let run = (command.to_owned(), provider.environment.clone());
        if let Some(key) = self.printed.lock().get(&run) {
            return Ok(key.clone());
        }
        let key = key_command::run(command, &provider.workspace, &provider.environment)
            .await
            .map_err(|cause| Unusable::KeyCommand { provider: provider.name.clone(), cause })?;
        pillion_secrets::learn_key("key", &key);
        self.printed.lock().insert(run, key.clone());
        Ok(key)
    }

    /// Forgets a refused key. Returns whether the source may now give another.
    pub fn forget(&self, source: &KeySource, client: &Client, status: u16) -> bool {
        match source {
            KeySource::Command(command) => {
                self.printed.lock().extract_if(|(known, _), _| known == command).count() > 0
            }
            // A 403 is about the plan or the region, which a new token would not change.
            KeySource::SignIn if status == 401 => {
                self.chatgpt.note_refusal(client.endpoint().api_key.clone());
                true
            }
            _ => false,
        }
    }
}

/// The headers of `headers_env`, each with its variable's value.
pub(super) fn secret_headers(provider: &Provider) -> Result<Vec<(String, String)>, Unusable> {
    let with_value = |(header, variable): (&String, &String)| match provider.environment.text(variable) {
        Some(value) => Ok((header.clone(), value)),
        None => Err(Unusable::NoHeaderValue {
            provider: provider.name.clone(),
            header: header.clone(),
            variable: variable.clone(),
        }),
    };
    provider.own.headers_env.iter().map(with_value).collect()
}

#[cfg(test)]
mod tests {
    use pillion_config::Config;

    use super::*;

    #[tokio::test]
    async fn each_client_gets_the_key_of_its_own_environment() {
        let folder = tempfile::tempdir().unwrap();
        let chatgpt = Arc::new(ChatGpt::new(folder.path(), &Environment::default()));
        let keys = Keys::new(KeyFile(folder.path().join("providers.key")), chatgpt);
        for source in [("api_key_env", "KEY"), ("api_key_command", "echo $KEY")] {
            for key in ["first-clients-key", "second-clients-key"] {
                let table = serde_json::json!({ "providers": { "vllm": { source.0: source.1 } } });
                let mut config: Config = serde_json::from_value(table).unwrap();
                config.workspace = folder.path().to_owned();
                config.environment = Environment::from_iter([("KEY", key), ("PATH", "/usr/bin:/bin")]);
                let provider = config.provider("vllm", folder.path()).unwrap();
                let found = keys.get(&provider, &keys.source(&provider).unwrap()).await.unwrap();
                assert_eq!(found.as_deref(), Some(key));
            }
        }
    }
}
