//! The small tables of the settings file: `[check]`, `[rewind]`, `[trials]`, `[agents]`, `[web]` and `[notify]`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

/// How the model learns what its edits broke.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// A command that runs after edits; its output is read as diagnostics.
    pub command: Option<String>,
    /// How long the check command may run.
    pub timeout_ms: u64,
    /// How long to wait for the diagnostics that a plugin forwards.
    pub wait_ms: u64,
}

impl Default for Check {
    fn default() -> Self {
        Self { command: None, timeout_ms: 60_000, wait_ms: 1500 }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rewind {
    /// The most megabytes of records for rewinds, over all sessions. Copies of files that git lacks get as much again.
    pub max_mb: NonZeroU32,
}

impl Default for Rewind {
    fn default() -> Self {
        Self { max_mb: NonZeroU32::new(256).expect("not zero") }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Trials {
    /// The most megabytes of build output that a session keeps from one trial to the next.
    pub max_mb: NonZeroU32,
}

impl Default for Trials {
    fn default() -> Self {
        Self { max_mb: NonZeroU32::new(8192).expect("not zero") }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agents {
    /// Levels of subagents below the session; 0 turns them off.
    pub max_depth: usize,
    /// The most subagents that run under one session, at all depths.
    pub max_running: usize,
}

impl Default for Agents {
    fn default() -> Self {
        Self { max_depth: 2, max_running: 8 }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    /// The address of a SearXNG server, for `web_search`.
    pub searxng: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// A file that gets a line of JSON at each turn's start and end.
    pub file: Option<PathBuf>,
    /// An address that is posted the same JSON at each turn's start and end.
    pub webhook: Option<String>,
    /// Shows a notice when a turn ends or waits for you.
    pub desktop: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    /// How long a session's turn and tasks go on once no editor shows it. 0 ends them with the editor.
    pub grace_ms: u64,
}

impl Default for Host {
    fn default() -> Self {
        Self { grace_ms: 60_000 }
    }
}
