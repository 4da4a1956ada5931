//! The settings that bear on commands: their sandbox and limits, and the hooks and reviewer around them.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use pillion_process::Limits;
use schemars::JsonSchema;
use serde::Deserialize;

/// A result stays in the conversation for good, and JSON's escapes must fit into it too.
const MOST_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// What commands may write; `workspace-write` by default.
    pub level: Level,
    /// Gives every command the network.
    pub(crate) network: bool,
    /// More folders that commands may write.
    pub(crate) writable: Vec<PathBuf>,
    /// Your own loopback ports that commands may reach.
    pub(crate) host_ports: Vec<u16>,
    /// Allows only this kind of sandbox; `auto` by default.
    pub(crate) backend: Backend,
    /// A command to run every command through, in place of the built-in sandbox.
    pub(crate) wrapper: Vec<String>,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Backend {
    #[default]
    Auto,
    Bubblewrap,
    Landlock,
}

/// These cap whatever the model asks for.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tasks {
    /// Tasks in one session.
    pub max: NonZeroUsize,
    /// Before a command becomes a task.
    pub wait_ms: u64,
    /// The longest that the model can set that to.
    pub max_wait_ms: u64,
    /// A task's life, and the longest `wait`.
    pub timeout_ms: NonZeroU64,
    /// A background task's life.
    pub background_timeout_ms: NonZeroU64,
    /// For the model in one call; 1 MiB at most.
    output_bytes: NonZeroU32,
    /// Of a task's log, from its start.
    log_bytes: u64,
    /// How long a task is kept after its end.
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

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Hooks {
    /// May refuse or change a prompt.
    pub turn_start: Vec<Hook>,
    /// May deny or change a call.
    pub before_tool: Vec<Hook>,
    /// May withhold or change a result.
    pub after_tool: Vec<Hook>,
    /// Told how a turn ended.
    pub turn_end: Vec<Hook>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hook {
    /// Gets a line of JSON on stdin, and runs outside the sandbox.
    pub command: String,
    /// The tools that a hook on calls is for; all, if it is empty.
    #[serde(default)]
    pub tools: Vec<ToolName>,
    /// 30000 by default.
    pub timeout_ms: Option<NonZeroU64>,
}

/// A tool's name. It is checked, since with a mistyped one a guard would never run.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct ToolName(pub String);

impl TryFrom<String> for ToolName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        crate::tools::check_name(&name).map(|()| Self(name))
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Reviewer {
    /// Judges the commands that would ask. Without one, there is no reviewer.
    pub model: Option<String>,
    /// Your own words on what to allow.
    pub instructions: String,
    /// For its answer; 30000 by default.
    pub timeout_ms: Option<NonZeroU64>,
}
