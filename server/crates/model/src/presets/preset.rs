//! What a preset says of a provider.

use crate::dialect::Quirk;
use crate::{Api, PresetKind, Vendor};

#[derive(Debug)]
pub struct Preset {
    pub vendor: Vendor,
    pub kind: PresetKind,
    /// The `PROVIDER` of a model's id.
    pub name: &'static str,
    pub title: &'static str,
    pub api: Api,
    /// The provider's address, which is empty for a cloud.
    pub base_url: &'static str,
    /// For a cloud, what its address looks like.
    pub address_hint: &'static str,
    /// The variable in which the vendor's own tools look for another address.
    pub url_variable: Option<&'static str>,
    pub key_variables: &'static [&'static str],
    /// The command that prints a key, where the settings name no other source.
    pub key_command: Option<&'static str>,
    /// Where a key is made.
    pub key_page: &'static str,
    /// The model to start with. A name that ends in `*` stands for the newest listed model that starts so.
    pub default_model: &'static str,
    /// People use the preset's name and variables for other things too. So a table of that name with an address is the
    /// user's own provider, and a key in the environment does not put it before a local server that is running.
    pub gives_way: bool,
    /// How the provider's API is known to differ from the usual one.
    pub(crate) quirks: &'static [Quirk],
    /// A path that fails without a valid key, for a provider whose list of models needs none.
    pub(crate) key_check_path: Option<&'static str>,
    /// Set for a cloud.
    pub(crate) cloud: Option<Cloud>,
}

/// Looks up an environment variable.
pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// How a cloud is reached. Each customer has an address of their own there, and the API depends on the model.
#[derive(Debug)]
pub(crate) struct Cloud {
    /// The API in which a model is served, if that is not the preset's.
    pub api_for: fn(model: &str) -> Option<Api>,
    /// The address that follows from the variables which the cloud's own tools read.
    pub address: fn(Variables<'_>) -> Option<String>,
    /// The path that an API's own paths follow, given any path that the cloud's console shows.
    pub root: fn(Api, path: &str) -> Option<String>,
}

impl PartialEq for Preset {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Preset {}

impl Preset {
    pub fn is_local(&self) -> bool {
        self.kind == PresetKind::Server
    }

    pub fn signs_in(&self) -> bool {
        self.kind == PresetKind::Plan
    }

    /// The API in which a cloud serves a model. `None` where the preset's one API serves it.
    pub fn api_for(&self, model: &str) -> Option<Api> {
        (self.cloud.as_ref()?.api_for)(model)
    }

    /// The provider's address. For a cloud it follows from variables, and is `None` if those are not set.
    pub fn address(&self, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
        match &self.cloud {
            Some(cloud) => (cloud.address)(&variable),
            None => Some(self.base_url.to_owned()),
        }
    }

    /// The path that an API's own paths follow at a cloud. `None` where the API's usual rule holds.
    pub(crate) fn cloud_root(&self, api: Api, path: &str) -> Option<String> {
        (self.cloud.as_ref()?.root)(api, path)
    }
}

pub(super) const fn local(
    vendor: Vendor,
    name: &'static str,
    title: &'static str,
    base_url: &'static str,
) -> Preset {
    Preset { kind: PresetKind::Server, ..host(vendor, name, title, base_url) }
}

pub(super) const fn host(
    vendor: Vendor,
    name: &'static str,
    title: &'static str,
    base_url: &'static str,
) -> Preset {
    Preset {
        vendor,
        kind: PresetKind::Host,
        name,
        title,
        api: Api::Chat,
        base_url,
        address_hint: "",
        url_variable: None,
        key_variables: &[],
        key_command: None,
        key_page: "",
        default_model: "*",
        gives_way: false,
        quirks: &[],
        key_check_path: None,
        cloud: None,
    }
}

pub(super) const fn cloud(
    vendor: Vendor,
    name: &'static str,
    title: &'static str,
    address_hint: &'static str,
    cloud: Cloud,
) -> Preset {
    Preset {
        kind: PresetKind::Cloud,
        address_hint,
        gives_way: true,
        cloud: Some(cloud),
        ..host(vendor, name, title, "")
    }
}
