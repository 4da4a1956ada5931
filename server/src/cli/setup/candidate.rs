//! A provider that `pillion setup` is trying out. Its new address stays out of the settings until a model is kept.

use std::sync::Arc;

use pillion_config::{Config, ConfigLoader, Provider, ProviderTable, folders};
use pillion_doors::key_check;
use pillion_engine::{Hub, KeySource, Model};
use pillion_model::{Error, Listed, Preset, PresetKind};

use super::own_url::{self, OwnServer};
use super::{model_menu, provider_menu};
use crate::cli::login;
use crate::cli::shared::ending::Failure;
use crate::cli::shared::trial::{self, Fault, Trial};
use crate::terminal::{err, out};

pub struct Candidate<'a> {
    hub: &'a Hub,
    file: &'a ConfigLoader,
    /// The settings as they will be once the provider is saved.
    settings: Arc<Config>,
    pub provider: Provider,
    pub listed: Vec<Listed>,
    unsaved: Unsaved,
}

/// What the user has said of the provider that is not in a file yet.
enum Unsaved {
    Nothing,
    /// The address of a preset that has no fixed one.
    Address(ProviderTable),
    Server(OwnServer),
}

impl<'a> Candidate<'a> {
    /// Asks for what the provider lacks: an address, a key, or a sign-in.
    pub async fn named(hub: &'a Hub, file: &'a ConfigLoader, name: &str) -> Result<Self, Failure> {
        let mut settings = hub.config.load(&folders::current()?)?;
        let mut unsaved = Unsaved::Nothing;
        if let Some(table) = ask_for_address(hub, &settings, name).await? {
            settings = Arc::new(file.with_provider(&settings.workspace, &table)?);
            unsaved = Unsaved::Address(table);
        }
        let provider = hub.models.provider(&settings, name)?;
        if let Some(command) = provider_menu::key_command(hub, &provider) {
            err(&format!("Pillion gets its token from `{command}`.\n"));
        } else if needs_login(hub, &provider).await? {
            login::authorize(hub, &settings, &provider).await?;
        }
        let listed = model_menu::list(hub, &settings, &provider).await?;
        Ok(Self { hub, file, settings, provider, listed, unsaved })
    }

    pub async fn at_own_url(hub: &'a Hub, file: &'a ConfigLoader) -> Result<Self, Failure> {
        let settings = hub.config.load(&folders::current()?)?;
        let server = own_url::ask_for_server(hub, &settings).await?;
        let settings = Arc::new(file.with_provider(&settings.workspace, &table_of(&server, 0))?);
        let provider = hub.models.provider(&settings, &server.name)?;
        hub.config.lend_key(server.name.clone(), server.key.clone());
        let listed = server.listed.clone();
        Ok(Self { hub, file, settings, provider, listed, unsaved: Unsaved::Server(server) })
    }

    /// A server of the user's own is tried over one API after another, until it knows one.
    pub async fn try_model(&mut self, name: &str) -> Result<Trial, Failure> {
        let id = format!("{}/{name}", self.provider.name);
        err(&format!("Asking {id} to call a tool.\n"));
        let may_be_wrong_api = |trial: &Trial| trial.fault.as_ref().is_some_and(Fault::may_be_wrong_api);
        let first = try_with(self.hub, &self.settings, &id).await?;
        let Unsaved::Server(server) = &mut self.unsaved else { return Ok(first) };
        if !may_be_wrong_api(&first) {
            return Ok(first);
        }
        for at in 1..server.guesses.len() {
            let settings = self.file.with_provider(&self.settings.workspace, &table_of(server, at))?;
            let trial = try_with(self.hub, &settings, &id).await?;
            if !may_be_wrong_api(&trial) {
                server.guesses[..=at].rotate_right(1);
                self.settings = Arc::new(settings);
                self.provider = trial.model.provider.clone();
                return Ok(trial);
            }
        }
        Ok(first)
    }

    /// A cloud, or a server that lists its models to anybody, refuses a wrong key only once a model is tried.
    pub async fn ask_for_another_key(&mut self) -> Result<(), Failure> {
        let name = self.provider.name.clone();
        let Unsaved::Server(server) = &mut self.unsaved else {
            return login::authorize(self.hub, &self.settings, &self.provider).await;
        };
        server.key = own_url::ask_for_key().await?;
        self.hub.config.lend_key(name, server.key.clone());
        Ok(())
    }

    /// The cause, then the cure.
    pub fn explain(&self, model: &Model, fault: &Fault) -> String {
        match (&self.unsaved, fault) {
            // The usual cures name settings and commands, which do not know of this provider yet.
            (Unsaved::Server(_), Fault::Request(error @ (Error::Key { .. } | Error::NotFound(_)))) => {
                format!("{}: {error} Check the model's name, the address and the key.", model.id)
            }
            _ => fault.explain(model),
        }
    }

    /// Writes the provider's table and its key, where those are new.
    pub fn save(&self) -> Result<(), Failure> {
        let server = match &self.unsaved {
            Unsaved::Nothing => return Ok(()),
            Unsaved::Address(table) => return Ok(self.file.set_provider(table)?),
            Unsaved::Server(server) => server,
        };
        let table = table_of(server, 0);
        self.file.set_provider(&table)?;
        let api = server.guesses[0].api.name();
        out(&format!("Added the provider {}: {}, over the `{api}` API.\n", table.name, table.base_url));
        if let Some(key) = &server.key {
            let keys = &self.hub.models.keys;
            keys.set(&server.name, Some(key))?;
            out(&format!("Saved its key in {}, which only you can read.\n", keys.0.display()));
        }
        Ok(())
    }
}

async fn try_with(hub: &Hub, settings: &Config, id: &str) -> Result<Trial, Failure> {
    Ok(trial::run(hub.models.resolve(settings, id).await?).await)
}

fn table_of(server: &OwnServer, guess: usize) -> ProviderTable {
    let guess = &server.guesses[guess];
    ProviderTable {
        name: server.name.clone(),
        base_url: guess.base_url.clone(),
        api: Some(guess.api),
        preset: None,
    }
}

/// Asks only where the provider has no fixed address. `None` if the address stays as it is.
async fn ask_for_address(hub: &Hub, settings: &Config, name: &str) -> Result<Option<ProviderTable>, Failure> {
    let provider = hub.models.provider(settings, name).ok();
    let preset = provider.as_ref().map_or(Preset::named(name), |provider| provider.preset);
    let cloud = preset.filter(|preset| preset.kind == PresetKind::Cloud);
    let current = provider.map(|provider| provider.endpoint.base_url);
    if let Some(cloud) = cloud {
        err(&format!("Your address at {} looks like {}\n", cloud.title, cloud.address_hint));
    } else if current.is_some() {
        return Ok(None);
    }
    let question = match &current {
        Some(current) => format!("The address [{current}]: "),
        None => "The address: ".to_owned(),
    };
    let base_url = own_url::ask_for_address(&question, current.as_deref()).await?.base_url();
    let is_new = current.is_none_or(|current| current.trim_end_matches('/') != base_url);
    Ok(is_new.then(|| ProviderTable { name: name.to_owned(), base_url, api: None, preset: cloud }))
}

async fn needs_login(hub: &Hub, provider: &Provider) -> Result<bool, Failure> {
    let source = match hub.models.key_source(provider) {
        Err(_) => return Ok(true),
        Ok(KeySource::None) => return Ok(provider.preset.is_some() && !provider.is_server()),
        Ok(source) => source,
    };
    let client = match hub.models.client(provider).await {
        Err(unusable) if unusable.needs_login() => return Ok(true),
        client => client?,
    };
    let refusal = login::fault_of(key_check::client_key(hub, provider, &client).await);
    Ok(refusal.inspect(|refusal| err(&format!("{refusal} That was {source}.\n"))).is_some())
}
