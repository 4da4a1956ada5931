//! The flags of `pillion exec`.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use pillion_config::{Overrides, Run, ToolFilter, ToolPattern};
use pillion_policy::Rule;

use crate::cli::shared::choices::Choices;

/// The step limit under `--no-tools`, since a model may go on calling tools that it does not have.
const STEPS_WITHOUT_TOOLS: u32 = 8;

#[derive(Args)]
pub struct Arguments {
    /// What to do. Read from stdin if it is missing or `-`
    pub prompt: Option<String>,
    /// `-` adds stdin to the prompt
    #[arg(value_name = "-", value_parser = ["-"], hide_possible_values = true)]
    pub and_stdin: Option<String>,
    #[command(flatten)]
    choices: Choices,
    /// Another folder that the agent may work in. May be repeated
    #[arg(long, value_name = "FOLDER")]
    pub add_dir: Vec<PathBuf>,
    /// Show the model a picture. May be repeated
    #[arg(long, value_name = "FILE")]
    pub image: Vec<PathBuf>,
    /// What stdout carries: the answer, a receipt that holds it, or every event and then the receipt
    #[arg(long, value_enum, default_value_t = Output::Text)]
    pub output: Output,
    /// Go on with this session
    #[arg(long, value_name = "ID")]
    pub resume: Option<String>,
    /// Go on with this folder's latest session
    #[arg(long = "continue", conflicts_with = "resume")]
    pub continue_latest: bool,
    /// Stop after this many requests to the model [default: 200]
    #[arg(long, value_name = "N")]
    max_steps: Option<NonZeroU32>,
    /// Approve what a rule covers, such as 'shell(cargo test *)'. May be repeated
    #[arg(long, value_name = "RULE")]
    allow: Vec<Rule>,
    /// Stop at the call after this many, those of subagents included
    #[arg(long, value_name = "N")]
    max_tool_calls: Option<NonZeroU32>,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Give the model only these tools, such as read,grep. It approves nothing
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = tool_pattern)]
    allow_tools: Option<Vec<ToolPattern>>,
    /// Take these tools away
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = tool_pattern)]
    deny_tools: Vec<ToolPattern>,
    /// Give the model no tools
    #[arg(long, conflicts_with = "allow_tools")]
    no_tools: bool,
    /// Add this to the system prompt
    #[arg(long, value_name = "TEXT")]
    append_system_prompt: Option<String>,
    /// Run this project's hooks, outside the sandbox, though it is not trusted
    #[arg(long)]
    hooks: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Output {
    Text,
    Json,
    Jsonl,
}

impl Arguments {
    pub fn overrides(&self) -> Overrides {
        let run = Run {
            tools: ToolFilter {
                allowed: if self.no_tools { Some(Vec::new()) } else { self.allow_tools.clone() },
                denied: self.deny_tools.clone(),
            },
            max_tool_calls: self.max_tool_calls,
            appended_prompt: self.append_system_prompt.clone(),
        };
        let max_steps = self.max_steps.or(NonZeroU32::new(STEPS_WITHOUT_TOOLS).filter(|_| self.no_tools));
        Overrides {
            max_steps,
            allow: self.allow.clone(),
            run,
            runs_projects_hooks: self.hooks,
            ..self.choices.overrides()
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it must be a positive number of seconds")]
struct NotSeconds;

fn seconds(text: &str) -> Result<Duration, NotSeconds> {
    let seconds = text.trim().parse().ok().filter(|seconds| (1e-3..1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or(NotSeconds)
}

fn tool_pattern(name: &str) -> Result<ToolPattern, pillion_config::UnknownTool> {
    ToolPattern::parse(name, &pillion_engine::tool_names())
}
