//! The settings that bear on commands: their sandbox and limits, and the hooks and reviewer around them.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use pillion_process::Limits;
use serde::Deserialize;

/// A result stays in the conversation for good, and JSON's escapes must fit into it too.
const MOST_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub level: Level,
    pub(crate) network: bool,
    pub(crate) writable: Vec<PathBuf>,
    pub(crate) host_ports: Vec<u16>,
    pub(crate) backend: Backend,
    pub(crate) wrapper: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    ReadOnly,
    #[default]
    WorkspaceWrite,
    Off,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::WorkspaceWrite => "workspace-write",
            Self::Off => "off",
        }
    }
}

impl std::str::FromStr for Level {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = [Self::ReadOnly, Self::WorkspaceWrite, Self::Off];
        all.into_iter().find(|level| level.name() == name.trim()).ok_or_else(|| {
            format!("`{name}` is not a level. The levels are {}.", all.map(Self::name).join(", "))
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Backend {
    #[default]
    Auto,
    Bubblewrap,
    Landlock,
}

/// These cap whatever the model asks for.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tasks {
    pub max: NonZeroUsize,
    pub wait_ms: u64,
    pub max_wait_ms: u64,
    pub timeout_ms: NonZeroU64,
    pub background_timeout_ms: NonZeroU64,
    output_bytes: NonZeroU32,
    log_bytes: u64,
    pub keep_ms: u64,
}

impl Default for Tasks {
    fn default() -> Self {
        let (minutes, limits) =
            (|count: u64| NonZeroU64::new(count * 60_000).expect("not zero"), Limits::default());
        Self {
            max: NonZeroUsize::new(64).expect("not zero"),
            wait_ms: 10_000,
            max_wait_ms: 30_000,
            timeout_ms: minutes(10),
            background_timeout_ms: minutes(8 * 60),
            output_bytes: NonZeroU32::new(limits.excerpt_bytes as u32).expect("not zero"),
            log_bytes: limits.log_bytes,
            keep_ms: minutes(5).get(),
        }
    }
}

impl Tasks {
    pub fn limits(&self) -> Limits {
        let excerpt_bytes = (self.output_bytes.get() as usize).min(MOST_OUTPUT_BYTES);
        Limits { excerpt_bytes, log_bytes: self.log_bytes }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Hooks {
    pub turn_start: Vec<Hook>,
    pub before_tool: Vec<Hook>,
    pub after_tool: Vec<Hook>,
    pub turn_end: Vec<Hook>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hook {
    pub command: String,
    /// All of them, if it is empty.
    #[serde(default)]
    pub tools: Vec<ToolName>,
    pub timeout_ms: Option<NonZeroU64>,
}

/// With a mistyped one, a guard would never run.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ToolName(pub String);

impl TryFrom<String> for ToolName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        crate::tools::check_name(&name).map(|()| Self(name))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Reviewer {
    /// Without one, there is no reviewer.
    pub model: Option<String>,
    /// The user's own words on what to allow.
    pub instructions: String,
    pub timeout_ms: Option<NonZeroU64>,
}
