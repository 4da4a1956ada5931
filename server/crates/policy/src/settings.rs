//! The tables of the settings file that the policy acts on: `[permissions]` and `[sandbox]`.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_process::Environment;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::rule::Rule;
use crate::secrets::{LoginFiles, Secrets};

/// The part of a configuration that the policy reads.
#[derive(Default)]
pub struct PolicyConfig {
    pub permissions: Arc<Permissions>,
    pub sandbox: Sandbox,
    /// The `secrets` rules that the user has said no to for this project.
    pub declined: Vec<Rule>,
    /// The variables of the client, which say where its toolchains and caches are.
    pub environment: Environment,
    pub login_files: LoginFiles,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// Calls that need no approval, such as `shell(cargo test *)`.
    pub allow: Vec<Rule>,
    /// Calls that ask in every mode.
    pub ask: Vec<Rule>,
    /// Calls that are forbidden.
    pub deny: Vec<Rule>,
    /// Files to keep from the model, besides the usual ones.
    pub secrets: Secrets,
    /// Folders outside the workspace that can be read without asking.
    pub read_roots: Vec<PathBuf>,
    /// Variables that a command gets only if it asks for them.
    pub env_keys: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// What commands may write; `workspace-write` by default.
    pub level: Level,
    /// Gives every command the network.
    pub network: bool,
    /// More folders that commands may write.
    pub writable: Vec<PathBuf>,
    /// Your own loopback ports that commands may reach.
    pub host_ports: Vec<u16>,
    /// On Linux, allows only this kind of sandbox; `auto` by default.
    pub backend: Backend,
    /// A command to run every command through, in place of the built-in sandbox.
    pub wrapper: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    ReadOnly,
    #[default]
    WorkspaceWrite,
    Off,
}

impl Level {
    const ALL: [Self; 3] = [Self::ReadOnly, Self::WorkspaceWrite, Self::Off];

    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::WorkspaceWrite => "workspace-write",
            Self::Off => "off",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{name}` is not a level. The levels are {}.", Level::ALL.map(Level::name).join(", "))]
pub struct UnknownLevel {
    name: String,
}

impl std::str::FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(name: &str) -> Result<Self, UnknownLevel> {
        let level = Self::ALL.into_iter().find(|level| level.name() == name.trim());
        level.ok_or_else(|| UnknownLevel { name: name.to_owned() })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    #[default]
    Auto,
    Bubblewrap,
    Landlock,
}
