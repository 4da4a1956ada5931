//! The command line.

pub mod exec;
pub mod library;
pub mod manual;
pub mod mcp;
pub mod sessions;
pub mod setup;
pub mod trust;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use pillion_config::{Dollars, Overrides, Run, ToolPattern};
use pillion_doors::render::export;
use pillion_engine::Mode;
use pillion_model::Effort;
use pillion_policy::{Level, Rule};

/// A model may go on calling tools that it does not have.
const STEPS_WITHOUT_TOOLS: u32 = 8;

/// A coding agent that lives inside the editor.
#[derive(Parser)]
#[command(name = "pillion", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve an editor over LSP, on stdin and stdout
    Lsp {
        #[command(flatten)]
        choices: Choices,
        /// Accepted because some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
        /// The editor's process. Pillion exits when that ends
        #[arg(long = "clientProcessId", value_name = "PID", hide = true)]
        client_process_id: Option<u32>,
    },
    /// Serve an editor over the Agent Client Protocol, on stdin and stdout
    Acp {
        #[command(flatten)]
        choices: Choices,
        /// Run `pillion setup` instead. An editor adds this to sign in
        #[arg(long, hide = true)]
        setup: bool,
    },
    /// Run one turn in the current folder, with nobody to ask
    Exec(Box<Exec>),
    /// Look through past conversations
    #[command(subcommand)]
    Sessions(Sessions),
    /// Check the MCP servers, and log in to them
    #[command(subcommand)]
    Mcp(Mcp),
    /// List, install and remove skills
    #[command(subcommand)]
    Skills(Skills),
    /// Show or edit the notes that the agent keeps across sessions
    Memory(Memory),
    /// Let a project's own settings, hooks, MCP servers and skills take effect
    Trust(Trust),
    #[command(flatten)]
    Setup(Setup),
    /// Print the script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum Setup {
    /// Choose a model: enter a key, sign in, give your own URL, or pull an open model through Ollama. Or print an editor's config
    #[command(name = "setup", long_flag_alias = "setup")]
    Start {
        #[command(subcommand)]
        editor: Option<Editor>,
    },
    /// Keep a provider's key, read from the terminal or from stdin, or sign in with ChatGPT
    Login {
        /// Such as anthropic, openai, gemini or chatgpt
        provider: Option<String>,
    },
    /// Forget a key or a sign-in that `login` kept
    Logout {
        /// Needed if there are several
        provider: Option<String>,
        /// Those of every provider
        #[arg(long, conflicts_with = "provider")]
        all: bool,
    },
    /// List the models that the providers and the catalog offer
    Models(Models),
    /// Check that the model can call a tool, and check the sandbox, the store and the editors
    Doctor {
        /// The model to check, in place of the usual one
        #[arg(long, value_name = "PROVIDER/NAME")]
        model: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
}

#[derive(Subcommand)]
pub enum Editor {
    /// Print the lines to append (with >>) to Helix's languages.toml
    Helix {
        /// Print the suggested keys and options for config.toml instead
        #[arg(long)]
        keys: bool,
    },
    /// Print the lines for Zed's settings.json
    Zed,
}

impl Setup {
    pub fn overrides(&self) -> Overrides {
        let model = if let Self::Doctor { model, .. } = self { model.clone() } else { None };
        Choices { model, ..Choices::default() }.into()
    }
}

#[derive(Args)]
pub struct Models {
    /// Only those whose id has this in it
    pub filter: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Mcp {
    /// Start those that a session in this folder has, and say how each stands
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Log in to a server in the browser
    Login { name: String },
    /// Forget a login
    Logout { name: String },
}

#[derive(Subcommand)]
pub enum Skills {
    /// List those that a session in this folder has
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Install every skill in a folder or a git repository, for all of your projects
    Install {
        /// A folder, or a git URL, which #FOLDER may follow
        source: String,
        /// Replace a skill of the same name
        #[arg(long)]
        force: bool,
    },
    /// Remove one that was installed
    Remove { name: String },
}

#[derive(Args)]
pub struct Memory {
    /// Those for every project, and not this one's
    #[arg(long)]
    pub user: bool,
    /// Open them in $VISUAL or $EDITOR
    #[arg(long)]
    pub edit: bool,
}

#[derive(Args)]
pub struct Trust {
    /// The project's folder [default: the current one]
    pub folder: Option<PathBuf>,
    /// Take the trust back
    #[arg(long)]
    pub revoke: bool,
}

#[derive(Args, Clone, Default)]
pub struct Choices {
    /// The model, such as ollama/qwen3-coder
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// plan, suggest, auto-edit or full-auto
    #[arg(long)]
    mode: Option<Mode>,
    /// read-only, workspace-write or off
    #[arg(long, value_name = "LEVEL")]
    sandbox: Option<Level>,
    /// How hard the model reasons: none, minimal, low, medium, high, xhigh or max
    #[arg(long)]
    effort: Option<Effort>,
    /// The spending cap, in US dollars
    #[arg(long, value_name = "USD")]
    max_cost: Option<Dollars>,
}

#[derive(Args)]
pub struct Exec {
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

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (1e-3..1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a positive number of seconds")
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Output {
    Text,
    Json,
    Jsonl,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    #[value(alias = "md")]
    Markdown,
    Json,
}

impl From<Format> for export::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Markdown => Self::Markdown,
            Format::Json => Self::Json,
        }
    }
}

#[derive(Subcommand)]
pub enum Sessions {
    /// List this workspace's sessions, newest first
    List {
        /// Those of every workspace
        #[arg(long)]
        all: bool,
        /// At most this many
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
        /// Those after this one, which is the last of the page before
        #[arg(long, value_name = "ID")]
        after: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print one session
    Show {
        /// Its id, or the start of it
        id: String,
        /// Accepted for symmetry: an id is found in any workspace
        #[arg(long, hide = true)]
        all: bool,
        /// Print the whole log as JSON
        #[arg(long)]
        json: bool,
    },
    /// Find the sessions with this text in a prompt or a reply, whatever its case
    Search {
        text: String,
        /// In every workspace
        #[arg(long)]
        all: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Copy a conversation into a new session, and print its id
    Fork {
        /// Its id, or the start of it
        id: String,
        /// The last turn to copy [default: the last that has ended]
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
    },
    /// Write a conversation as Markdown, or its whole log as JSON
    Export {
        /// Its id, or the start of it
        id: String,
        /// [default: markdown, or json for a file of that ending]
        #[arg(long, value_enum)]
        format: Option<Format>,
        /// A new file, in place of stdout
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Give a session another title
    Rename {
        /// Its id, or the start of it
        id: String,
        title: String,
    },
    /// Make a session belong to another folder, with its pending review
    Move {
        /// Its id, or the start of it
        id: String,
        /// [default: the current one]
        folder: Option<PathBuf>,
    },
    /// Delete this workspace's old sessions, but for those with a review pending. Without --yes it only lists them
    Prune {
        /// Those last used more than this many days ago
        #[arg(long, value_name = "DAYS", default_value_t = 90)]
        older_than: u32,
        /// Those of every workspace
        #[arg(long)]
        all: bool,
        /// Do it
        #[arg(long)]
        yes: bool,
    },
    /// Delete a session for good, with its pending review
    Delete {
        /// Its id, or the start of it
        id: String,
    },
    /// Take back a session's last turns. Without --yes it only shows what it would do
    Rewind(Rewind),
    /// Print what a session's last turns changed in the files
    Diff(Changes),
}

#[derive(Args)]
pub struct Rewind {
    /// The session's id, or the start of it
    pub id: String,
    /// How many turns to go back by
    #[arg(value_name = "N", default_value_t = 1)]
    pub turns: usize,
    /// Undo the last rewind instead
    #[arg(long, conflicts_with = "turns")]
    pub undo: bool,
    /// Leave the conversation as it is
    #[arg(long)]
    pub files: bool,
    /// Leave the files as they are
    #[arg(long, conflicts_with_all = ["files", "commands"])]
    pub conversation: bool,
    /// Also take back the changes that came while a command ran and may not be its own
    #[arg(long)]
    pub commands: bool,
    /// Do it
    #[arg(long)]
    pub yes: bool,
    /// Print the preview as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Changes {
    pub id: String,
    /// How many of the last turns to show
    #[arg(value_name = "N", default_value = "1")]
    pub turns: std::num::NonZeroUsize,
    /// Print the files and their diffs as JSON
    #[arg(long)]
    pub json: bool,
}

impl From<Choices> for Overrides {
    fn from(Choices { model, mode, sandbox, effort, max_cost }: Choices) -> Self {
        let from_variable = || std::env::var("PILLION_MODEL").ok().filter(|model| !model.trim().is_empty());
        Self { model: model.or_else(from_variable), mode, sandbox, effort, max_cost, ..Self::default() }
    }
}

impl Exec {
    pub fn overrides(&self) -> Overrides {
        let run = Run {
            allowed_tools: if self.no_tools { Some(Vec::new()) } else { self.allow_tools.clone() },
            denied_tools: self.deny_tools.clone(),
            max_tool_calls: self.max_tool_calls,
            appended_prompt: self.append_system_prompt.clone(),
        };
        let max_steps = self.max_steps.or(NonZeroU32::new(STEPS_WITHOUT_TOOLS).filter(|_| self.no_tools));
        Overrides {
            max_steps,
            allow: self.allow.clone(),
            run,
            runs_projects_hooks: self.hooks,
            ..self.choices.clone().into()
        }
    }
}

fn tool_pattern(name: &str) -> Result<ToolPattern, pillion_config::UnknownTool> {
    ToolPattern::parse(name, &pillion_engine::tool_names())
}
