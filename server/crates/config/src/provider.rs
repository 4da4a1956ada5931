//! The table `[providers.NAME]`, and the provider that it comes to with the presets and the environment.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use crate::lent_keys::LentKeys;
use pillion_model::{Api, Endpoint, Preset, PresetKind};
use pillion_process::Environment;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::models::{HttpUrl, InvalidValue, preset_names};

/// A local server may send nothing for as long as it takes to read a prompt or to write a call.
const LOCAL_IDLE_LIMIT: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
    /// Speak as to this built-in provider. Its key is not sent.
    preset: Option<PresetName>,
    /// The protocol that the provider speaks.
    api: Option<Api>,
    /// The provider's address.
    base_url: Option<HttpUrl>,
    /// The variable that holds the provider's key.
    pub api_key_env: Option<String>,
    /// A command that prints the provider's key.
    pub api_key_command: Option<String>,
    /// Headers that are sent with every request.
    headers: BTreeMap<String, String>,
    /// For each header, the variable that holds its value.
    pub headers_env: BTreeMap<String, String>,
    /// Further tries of a request that fails. By default, a busy provider is tried for two minutes.
    retries: Option<u32>,
    /// How long a stream may be silent; 300000 by default, and an hour for a local server.
    idle_timeout_ms: Option<NonZeroU64>,
    /// Use the provider's own search.
    pub web_search: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
struct PresetName(&'static Preset);

impl TryFrom<String> for PresetName {
    type Error = InvalidValue;

    fn try_from(name: String) -> Result<Self, InvalidValue> {
        Preset::named(name.trim()).map(Self).ok_or(InvalidValue::Preset(name))
    }
}

/// Why a name or a model's id leads to no provider. `file` is the user's settings file.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ProviderError {
    #[error(
        "The provider `{name}` needs your own address. Run `pillion setup`, or put `preset = \"{}\"` \
         and `base_url = \"{}\"` under [providers.{name}] in {}.",
        preset.name, preset.address_hint, file.display()
    )]
    NeedsOwnAddress { name: String, preset: &'static Preset, file: PathBuf },
    #[error(
        "The provider `{name}` has no address. Use one of {}, or give it a `base_url` under \
         [providers.{name}] in {}.{suggestion}",
        preset_names(", "), file.display()
    )]
    NoAddress { name: String, file: PathBuf, suggestion: String },
    #[error(
        "The model `{id}` must be written PROVIDER/NAME, such as ollama/qwen3-coder. `pillion models` lists them."
    )]
    MalformedModelId { id: String },
}

/// A provider with an address.
#[derive(Clone)]
pub struct Provider {
    pub name: String,
    /// Where requests go. It has no key yet, since getting one may take a command.
    pub endpoint: Endpoint,
    pub preset: Option<&'static Preset>,
    /// The settings or a variable name this provider, so it may be contacted even when Pillion is offline.
    pub is_named: bool,
    /// The variables that usually hold this provider's key.
    pub key_variables: &'static [&'static str],
    pub needs_key: bool,
    /// The project's settings gave the provider its address, and not the user's.
    pub is_address_from_project: bool,
    /// The provider's own table in the settings.
    pub own: ProviderSettings,
    /// The workspace, whose programs `api_key_command` must not run.
    pub workspace: PathBuf,
    /// The variables of the client, from which the key and the headers are taken.
    pub environment: Environment,
    pub lent_keys: LentKeys,
}

/// What the rest of a configuration says about one provider.
pub(crate) struct ProviderContext<'a> {
    /// The provider has a table in the settings, or one of its models is named there.
    pub is_mentioned: bool,
    pub is_address_from_project: bool,
    pub workspace: PathBuf,
    pub environment: &'a Environment,
    pub lent_keys: &'a LentKeys,
}

/// Neither the settings, a variable nor a preset gives the provider an address.
pub(crate) struct MissingAddress {
    pub preset: Option<&'static Preset>,
}

impl Provider {
    pub(crate) fn new(
        name: &str,
        own: ProviderSettings,
        context: ProviderContext<'_>,
    ) -> Result<Self, MissingAddress> {
        let environment = context.environment;
        let by_name = Preset::named(name).filter(|named| match own.preset {
            Some(PresetName(chosen)) => named.gives_way && chosen.name == named.name,
            None => !named.gives_way || own.base_url.is_none(),
        });
        let chosen = own.preset.map(|preset| preset.0).or(by_name);
        let given_url =
            own.base_url.clone().map(|url| url.0).or_else(|| url_in_variable(by_name?, environment));
        let base_url = given_url.clone().or_else(|| chosen?.address(|name| environment.text(name)));
        let base_url = base_url.ok_or(MissingAddress { preset: chosen })?;

        let mut endpoint = Endpoint::plain(Api::Chat, &base_url);
        // A plan has the same host as its vendor's API, and must not be paid for with that API's key.
        let by_host = Preset::at(&endpoint.host()).filter(|_| !chosen.is_some_and(Preset::signs_in));
        let preset = by_host.or(chosen);
        endpoint.preset = preset;
        endpoint.api = own.api.or(preset.map(|preset| preset.api)).unwrap_or(Api::Chat);
        endpoint.retries = own.retries;
        endpoint.headers = own.headers.clone().into_iter().collect();
        if let Some(milliseconds) = own.idle_timeout_ms {
            endpoint.idle_limit = Duration::from_millis(milliseconds.into());
        } else if preset.map_or(endpoint.is_local(), Preset::is_local) {
            endpoint.idle_limit = LOCAL_IDLE_LIMIT;
        }

        let is_cloud_or_plan =
            by_name.is_some_and(|preset| matches!(preset.kind, PresetKind::Cloud | PresetKind::Plan));
        let always_needs_key = by_host.is_some() || is_cloud_or_plan;
        Ok(Self {
            name: name.to_owned(),
            endpoint,
            preset,
            is_named: given_url.is_some() || context.is_mentioned,
            // Only the vendor's name or host gets the vendor's key. The setting `preset` only chooses the protocol.
            key_variables: by_host.or(by_name).map_or(&[], |preset| preset.key_variables),
            needs_key: always_needs_key && own.headers.is_empty() && own.headers_env.is_empty(),
            is_address_from_project: context.is_address_from_project,
            own,
            workspace: context.workspace,
            environment: environment.clone(),
            lent_keys: context.lent_keys.clone(),
        })
    }

    /// Whether it takes the sign-in with ChatGPT in place of a key. Another provider with that `preset` does not.
    pub fn signs_in(&self) -> bool {
        self.preset.is_some_and(|preset| preset.signs_in() && preset.name == self.name)
    }

    /// Whether the provider runs the models itself. A hosted one does not, even if a local proxy leads to it.
    pub fn is_server(&self) -> bool {
        self.preset.map_or(self.endpoint.is_local(), Preset::is_local)
    }

    /// Settles what follows from the choice of a model. Only then may a preset's command for a key run.
    pub(crate) fn for_model(mut self, model: &str) -> Self {
        let Some(preset) = self.preset else { return self };
        self.endpoint.api = self.own.api.or(preset.api_for(model)).unwrap_or(self.endpoint.api);
        if self.name == preset.name && self.own.api_key_command.is_none() && self.own.api_key_env.is_none() {
            self.own.api_key_command = preset.key_command.map(str::to_owned);
        }
        self
    }
}

/// The address in the variable that the vendor's own tools read. `OLLAMA_HOST` may be as little as a host or a
/// port, and may be the address that the server listens on.
fn url_in_variable(preset: &Preset, environment: &Environment) -> Option<String> {
    let value =
        environment.text(preset.url_variable?)?.trim_end_matches('/').replace("0.0.0.0:", "127.0.0.1:");
    Some(match value.as_str() {
        _ if value.contains("://") => value,
        "0.0.0.0" => preset.base_url.to_owned(),
        _ if !preset.is_local() => format!("https://{value}"),
        _ if value.starts_with(':') => format!("http://127.0.0.1{value}"),
        _ if value.contains(':') && !value.ends_with(']') => format!("http://{value}"),
        _ => format!("http://{value}:11434"),
    })
}
