//! Why a model cannot be called. Each message names the cause and the cure, and holds no key.

use std::path::PathBuf;

use pillion_config::{ConfigError, ProviderError};

use super::key_command::KeyCommandError;
use super::key_file::KeyFileError;

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error(transparent)]
    KeyFile(#[from] KeyFileError),
    /// No client can be made for the provider's address and headers.
    #[error(transparent)]
    Client(#[from] pillion_model::Error),
    #[error(
        "The provider `{provider}` needs a key. {}. Or run `pillion login {provider}`.",
        how_to_set(variable, "api_key_env", provider)
    )]
    NoKey { provider: String, variable: String },
    #[error("The header `{header}` has no value. {}.", how_to_set(variable, "headers_env", provider))]
    NoHeaderValue { provider: String, header: String, variable: String },
    #[error("`api_key_command` of [providers.{provider}] {cause}. Try it in a terminal.")]
    KeyCommand { provider: String, cause: KeyCommandError },
    #[error("PILLION_OFFLINE is set, and the settings do not name {id}. Name it with --model or `model`.")]
    Offline { id: String },
    #[error("You are not signed in to ChatGPT. Run `pillion login chatgpt`.")]
    NotSignedIn,
    #[error("Your ChatGPT sign-in has expired or was revoked. Run `pillion login chatgpt`.")]
    SignInExpired,
    #[error("The ChatGPT sign-in could not be renewed. {0}")]
    SignInNotRenewed(pillion_oauth::Error),
    #[error(transparent)]
    SignInUnreadable(pillion_oauth::Error),
    #[error(
        "This project's settings set `base_url` of [providers.{provider}], so your ChatGPT sign-in is not sent \
         there. Only your own settings may move it."
    )]
    SignInMovedByProject { provider: String },
    #[error("No model is set, and no key or local server with a model was found. {}", how_to_set_model(file))]
    NoProvider { file: PathBuf },
    #[error("No model is set, and the provider `{provider}` listed none. {}", how_to_set_model(file))]
    NoModelListed { provider: String, file: PathBuf },
}

impl Unusable {
    /// Whether a key or a sign-in would cure it.
    pub fn needs_login(&self) -> bool {
        matches!(self, Self::NoKey { .. } | Self::NotSignedIn | Self::SignInExpired | Self::NoProvider { .. })
    }
}

/// People paste the secret itself in place of a variable's name, so only what looks like a name is echoed.
fn how_to_set(variable: &str, setting: &str, provider: &str) -> String {
    let variable = variable.trim();
    if variable.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_') {
        return format!("Set {variable} where Pillion or the editor starts");
    }
    format!(
        "`{setting}` of [providers.{provider}] names no variable that is set. It must be a name, not the key"
    )
}

fn how_to_set_model(file: &std::path::Path) -> String {
    format!("Run `pillion setup`, or put `model = \"PROVIDER/NAME\"` in {}.", file.display())
}
