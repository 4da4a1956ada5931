//! The settings that bear on commands: their limits, and the hooks and reviewer around them.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use pillion_process::Limits;
use schemars::JsonSchema;
use serde::Deserialize;

/// A result stays in the conversation for good, and JSON's escapes must fit into it too.
const MOST_OUTPUT_BYTES: usize = 1 << 20;

/// These cap whatever the model asks for.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tasks {
    /// The most tasks in one session.
    pub max: NonZeroUsize,
    /// How long a command is waited for before it becomes a task.
    pub wait_ms: u64,
    /// The longest wait that the model can ask for in place of `wait_ms`.
    pub max_wait_ms: u64,
    /// How long a task may run, and the longest `wait`.
    pub timeout_ms: NonZeroU64,
    /// How long a background task may run.
    pub background_timeout_ms: NonZeroU64,
    /// The most output that the model gets from one call; 1 MiB at most.
    output_bytes: NonZeroU32,
    /// How much of a task's log is kept, from its start.
    log_bytes: u64,
    /// How long a task is kept after its end.
    pub keep_ms: u64,
}

impl Default for Tasks {
    fn default() -> Self {
        let minutes = |count: u64| NonZeroU64::new(count * 60_000).expect("not zero");
        let limits = Limits::default();
        Self {
            max: NonZeroUsize::new(64).expect("not zero"),
            wait_ms: 10_000,
            max_wait_ms: 600_000,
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
pub struct Hooks {
    /// Hooks that may refuse or change a prompt.
    pub turn_start: Vec<Hook>,
    /// Hooks that may deny or change a call.
    pub before_tool: Vec<Hook>,
    /// Hooks that may withhold or change a result.
    pub after_tool: Vec<Hook>,
    /// Hooks that are told how a turn ended.
    pub turn_end: Vec<Hook>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    /// The command, which gets a line of JSON on stdin, and runs outside the sandbox.
    pub command: String,
    /// The tools that a hook on calls is for; all, if it is empty.
    #[serde(default)]
    pub tools: Vec<String>,
    /// How long the hook may run; 30000 by default.
    pub timeout_ms: Option<NonZeroU64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reviewer {
    /// The model that judges the commands that would ask. Without one, there is no reviewer.
    pub model: Option<String>,
    /// Your own words on what to allow.
    pub instructions: String,
    /// How long to wait for the reviewer's answer; 30000 by default.
    pub timeout_ms: Option<NonZeroU64>,
}
