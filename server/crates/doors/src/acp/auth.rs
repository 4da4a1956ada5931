//! ACP's ways to sign in and out. Keys are kept by `pillion login`, and never pass through the client.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol_schema::v1::{self as acp, AuthState};
use pillion_config::{Config, Provider, folders};
use pillion_engine::{ChatGpt, Hub, KeySource, Unusable};
use serde::Serialize;
use serde_json::Value;

use super::sign_in::SignIn;
use crate::api::error::AUTH_REQUIRED;
use crate::api::to_wire::meta_field;
use crate::rpc::{self, Peer};

const FOUND: &str = "found";
const SETUP: &str = "setup";
const CHATGPT: &str = "chatgpt";

/// ACP's code for a request that was cancelled.
const CANCELLED: i64 = -32800;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The methods are `{FOUND}`, `{SETUP}` and `{CHATGPT}`.")]
    UnknownMethod,
    #[error(transparent)]
    UnusableModel(Unusable),
    #[error(transparent)]
    SignIn(pillion_oauth::Error),
    #[error(transparent)]
    SignOut(pillion_oauth::Error),
    /// The settings or the stored keys cannot be read or written.
    #[error(transparent)]
    Storage(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    fn storage(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Storage(cause.into())
    }
}

impl From<Error> for rpc::Error {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::UnknownMethod => Self::INVALID_PARAMS,
            Error::SignIn(pillion_oauth::Error::Cancelled) => CANCELLED,
            Error::SignIn(_) => AUTH_REQUIRED,
            Error::UnusableModel(unusable) if unusable.needs_login() => AUTH_REQUIRED,
            Error::UnusableModel(_) | Error::SignOut(_) | Error::Storage(_) => Self::INTERNAL,
        };
        Self::new(code, error)
    }
}

pub fn capabilities() -> acp::AgentAuthCapabilities {
    acp::AgentAuthCapabilities::new()
        .logout(acp::LogoutCapabilities::new())
        .status(acp::AuthStatusCapabilities::new())
}

/// `has_terminal` is the capability `auth.terminal`. Clients from before that capability set a flag instead, which
/// is `wants_whole_command`.
pub fn methods(has_terminal: bool, wants_whole_command: bool) -> Vec<acp::AuthMethod> {
    // Some clients call the first method unasked, so that must be the one that needs no user.
    let found = acp::AuthMethodAgent::new(FOUND, "Use my key or local server").description(
        "A key from `pillion login` or the environment, or a running Ollama, llama.cpp or LM Studio",
    );
    let mut methods = vec![acp::AuthMethod::Agent(found)];
    if has_terminal || wants_whole_command {
        methods.push(acp::AuthMethod::Terminal(setup_method(wants_whole_command)));
    }
    let chatgpt = acp::AuthMethodAgent::new(CHATGPT, "Continue with ChatGPT")
        .description("Sign in with your browser, and use your ChatGPT plan");
    methods.push(acp::AuthMethod::Agent(chatgpt));
    methods
}

/// The `_meta["terminal-auth"]` of an auth method.
#[derive(Serialize)]
struct WholeCommand {
    command: String,
    args: [&'static str; 1],
    env: BTreeMap<&'static str, String>,
    label: &'static str,
}

fn setup_method(wants_whole_command: bool) -> acp::AuthMethodTerminal {
    let label = "Set up a model";
    let mut method = acp::AuthMethodTerminal::new(SETUP, label)
        .description("Enter a key, or choose a local model, in a terminal")
        .args(vec!["--setup".to_owned()]);
    if wants_whole_command && let Ok(program) = std::env::current_exe() {
        let env = std::env::var("PILLION_HOME").into_iter().map(|home| ("PILLION_HOME", home)).collect();
        let command =
            WholeCommand { command: program.to_string_lossy().into_owned(), args: [SETUP], env, label };
        method.meta = meta_field("terminal-auth", command);
    }
    method
}

pub struct Auth {
    hub: Arc<Hub>,
    sign_in: SignIn,
    /// Whether the provider refused the key in the last turn, and the client has not authenticated since.
    key_was_refused: AtomicBool,
}

impl Auth {
    pub fn new(hub: Arc<Hub>, peer: Peer) -> Self {
        Self { sign_in: SignIn::new(hub.clone(), peer), hub, key_was_refused: AtomicBool::new(false) }
    }

    pub fn set_key_was_refused(&self, was_refused: bool) {
        self.key_was_refused.store(was_refused, Ordering::Relaxed);
    }

    pub async fn authenticate(
        &self,
        request_id: Option<Value>,
        request: acp::AuthenticateRequest,
        client_opens_pages: bool,
    ) -> Result<acp::AuthenticateResponse, Error> {
        match &*request.method_id.0 {
            FOUND | SETUP => {
                self.provider_in_use(&*self.settings().await?).await.map_err(Error::UnusableModel)?;
            }
            CHATGPT => {
                let settings = self.settings().await?;
                let request_id = request_id.unwrap_or_default();
                self.sign_in.run(&settings, request_id, client_opens_pages).await.map_err(Error::SignIn)?;
            }
            _ => return Err(Error::UnknownMethod),
        }
        self.set_key_was_refused(false);
        Ok(acp::AuthenticateResponse::new())
    }

    /// Stops the `authenticate` request with this id, if it waits for the browser.
    pub fn cancel_request(&self, request_id: &Value) {
        self.sign_in.cancel(request_id);
    }

    /// Says whether a new session would have a key. It tries no key, and runs no `api_key_command`.
    pub async fn status(&self) -> acp::AuthStatusResponse {
        let Ok(settings) = self.settings().await else {
            return acp::AuthStatusResponse::new(AuthState::Unknown);
        };
        let in_use = self.provider_in_use(&settings).await;
        let state = match &in_use {
            Err(unusable) if unusable.needs_login() => AuthState::Unauthenticated,
            Err(_) => AuthState::Unknown,
            Ok(_) if self.key_was_refused.load(Ordering::Relaxed) => AuthState::Unauthenticated,
            Ok((_, KeySource::None)) => AuthState::NotRequired,
            Ok(_) => AuthState::Authenticated,
        };
        let models = &self.hub.models;
        let account = |provider: Provider| {
            let source = models.key_source(&provider).ok().filter(|source| *source != KeySource::None)?;
            let label = provider.preset.map_or(&*provider.name, |preset| preset.title);
            let is_active = in_use.as_ref().is_ok_and(|(in_use, _)| in_use.name == provider.name);
            Some(acp::AuthAccount::new(label).description(source.to_string()).active(is_active))
        };
        acp::AuthStatusResponse::new(state)
            .accounts(models.providers(&settings).into_iter().filter_map(account).collect())
    }

    /// Forgets the login of the provider in use.
    pub async fn logout(&self) -> Result<acp::LogoutResponse, Error> {
        let models = &self.hub.models;
        let model = models.usual(&*self.settings().await?).await.unwrap_or_default();
        let provider = model.split('/').next().unwrap_or_default();
        if provider == ChatGpt::PROVIDER {
            models.chatgpt.sign_out().await.map_err(Error::SignOut)?;
        }
        if models.keys.all().map_err(Error::storage)?.contains_key(provider) {
            models.keys.set(provider, None).map_err(Error::storage)?;
        }
        Ok(acp::LogoutResponse::new())
    }

    /// The provider of the model that a new session would use, and where its key comes from.
    async fn provider_in_use(&self, settings: &Config) -> Result<(Provider, KeySource), Unusable> {
        let model = self.hub.models.usual(settings).await?;
        let (provider, key_source, _) = self.hub.models.check(settings, &model)?;
        Ok((provider, key_source))
    }

    async fn settings(&self) -> Result<Arc<Config>, Error> {
        self.hub.load_config(&folders::current().map_err(Error::storage)?).await.map_err(Error::storage)
    }
}
