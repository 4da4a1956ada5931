//! A model that can be called, what its requests cost, and what to tell the user when one fails.

use pillion_config::{EditTool, Provider};
use pillion_model::{Api, Client, Effort, Error, Facts, LearntDialect, Message, Request, Usage, Vendor};
use pillion_store::record;

use super::keys::KeySource;

/// The window of a model of which nothing is known. A smaller model says so when it overflows.
const ASSUMED_WINDOW: u64 = 128_000;
/// The instructions and tools take about 2,000 tokens, and one source file can take 5,000.
const SMALLEST_USEFUL_WINDOW: u64 = 16_000;
const LEAST_OUTPUT_ROOM: u64 = 512;
const VLLM_TOOLS: &str = "Start vLLM with --enable-auto-tool-choice and a --tool-call-parser.";

pub struct Model {
    /// `PROVIDER/NAME`.
    pub id: String,
    pub provider: Provider,
    pub facts: Facts,
    pub key_source: KeySource,
    pub client: Client,
    pub(crate) name: String,
    /// The kind of server, also where only its list of models gave that away.
    pub(crate) server: Option<Vendor>,
    pub(crate) effort: Option<Effort>,
    pub(crate) max_output: Option<u64>,
    pub(crate) web_search: bool,
    /// The settings say `tools = false`.
    pub(crate) is_set_toolless: bool,
    pub(crate) edit_tool: EditTool,
    /// The user's settings give the model's window.
    pub(crate) is_window_set: bool,
    pub(crate) dialect: LearntDialect,
}

impl Model {
    /// Whether the model's window has room only for the tools that all work needs.
    pub(crate) fn is_cramped(&self) -> bool {
        self.window() < SMALLEST_USEFUL_WINDOW
    }

    pub(crate) fn window(&self) -> u64 {
        self.facts.window.unwrap_or(ASSUMED_WINDOW)
    }

    /// The part of the window in which every token has the lower price, unless the user has chosen the window.
    pub(crate) fn cheap_window(&self) -> u64 {
        let step =
            self.facts.price.as_ref().and_then(|price| price.above.as_ref()).filter(|_| !self.is_window_set);
        step.map_or(self.window(), |(tokens, _)| self.window().min(*tokens))
    }

    /// How many tokens of output fit beside this many of input. Many servers refuse a request with a higher limit.
    pub(crate) fn output_room(&self, input: u64) -> u64 {
        (self.window() - self.window() / 20).saturating_sub(input).max(LEAST_OUTPUT_ROOM)
    }

    /// A request that stands alone: it has no tools, and nothing extends it.
    pub fn request<'a>(&'a self, system: &'a str, messages: &'a [Message]) -> Request<'a> {
        Request {
            model: &self.name,
            facts: &self.facts,
            dialect: &self.dialect,
            system,
            tools: &[],
            messages,
            effort: self.effort,
            max_output: self.max_output,
            web_search: false,
            may_retell: false,
            cache_key: None,
        }
    }

    /// Names the API and whether it searches. Replayed reasoning is valid only while this stays the same, as must the
    /// model, the system prompt and the tools.
    pub(crate) fn wire(&self) -> String {
        format!("{}{}", self.provider.endpoint.api.name(), if self.web_search { "+search" } else { "" })
    }

    /// A request's usage with its cost. What the provider says that it charged outranks any price.
    pub(crate) fn priced(&self, usage: Usage) -> record::Usage {
        let cost_usd = usage.cost_usd.or(self.facts.price.as_ref().map(|price| price.of(&usage)));
        let estimated = usage.cost_usd.is_none() && usage.searches > 0 && self.lacks_search_price();
        let Usage { input, cached, cache_written, output, reasoning, .. } = usage;
        record::Usage { input, cached, cache_written, output, reasoning, cost_usd, estimated }
    }

    /// The most that a request with this many tokens of input can cost, if the price is known.
    pub(crate) fn most_cost(&self, input: u64, max_output: Option<u64>) -> Option<f64> {
        let output = max_output.unwrap_or(self.window().saturating_sub(input));
        self.priced(Usage { input, cache_written: input, output, ..Usage::default() }).cost_usd
    }

    fn lacks_search_price(&self) -> bool {
        self.facts.price.as_ref().is_some_and(|price| price.search.is_none())
    }

    /// The cost of a request that the provider took but did not account for. Guessed tokens are never shown.
    pub(crate) fn estimated(&self, guess: Usage) -> record::Usage {
        record::Usage { cost_usd: self.priced(guess).cost_usd, estimated: true, ..record::Usage::default() }
    }

    /// What will hamper the work, each with its fix.
    pub fn warnings(&self) -> Vec<String> {
        let id = &self.id;
        let endpoint = &self.provider.endpoint;
        let small = self.facts.window.filter(|window| *window < SMALLEST_USEFUL_WINDOW).map(|window| {
            format!(
                "{id} has a context window of only {window} tokens, too small for most work. {}",
                self.larger_window()
            )
        });
        let no_tools = (self.facts.tools == Some(false)).then(|| {
            format!(
                "{id} has no tool support, so it can talk, but not read or edit files. {}",
                self.with_tools()
            )
        });
        let no_search = (self.web_search && !endpoint.can_search()).then(|| {
            format!(
                "`web_search` has no effect for {id}: this provider offers none over `api = \"{}\"`.",
                endpoint.api.name()
            )
        });
        let reports_cost = endpoint.vendor() == Some(Vendor::OpenRouter);
        let unpriced = (self.web_search
            && endpoint.can_search()
            && self.lacks_search_price()
            && !reports_cost)
            .then(|| {
                format!(
                    "Web searches have no known price for {id}, so costs leave them out. Set `price.search`."
                )
            });
        [small, no_tools, no_search, unpriced].into_iter().flatten().collect()
    }

    /// Advice on how to give the model a larger window.
    pub(crate) fn larger_window(&self) -> String {
        let setting = || format!("`context_window` under [models.\"{}\"]", self.id);
        match self.server {
            _ if self.provider.endpoint.api == Api::Ollama => {
                format!("Set {} to 32768 or more, if the model can take it.", setting())
            }
            Some(Vendor::Ollama) => {
                "Set `api = \"ollama\"` for its provider, or start Ollama with OLLAMA_CONTEXT_LENGTH=32768."
                    .to_owned()
            }
            Some(Vendor::LlamaCpp) => "Start llama-server with `--ctx-size 32768` (`-c`) or more.".to_owned(),
            Some(Vendor::LmStudio) => {
                "Load it in LM Studio with a context length of 32768 or more.".to_owned()
            }
            Some(Vendor::Vllm) => "Start vLLM with `--max-model-len 32768` or more.".to_owned(),
            _ if self.provider.endpoint.is_local() => format!(
                "Give its server a context of 32768 or more (llama.cpp: --ctx-size; Ollama: OLLAMA_CONTEXT_LENGTH), and match any {}.",
                setting()
            ),
            _ => format!("Choose a model with a larger window, or correct {}.", setting()),
        }
    }

    /// Advice on how to get a model that can call tools.
    pub(crate) fn with_tools(&self) -> &'static str {
        match self.server {
            _ if self.is_set_toolless => "That is what `tools = false` in the settings says.",
            Some(Vendor::Ollama) => {
                "Choose a model that `ollama show` lists with `tools`, such as qwen3-coder."
            }
            Some(Vendor::Vllm) => VLLM_TOOLS,
            _ if self.provider.endpoint.is_local() => {
                "Use a model whose chat template has tools, and for llama.cpp, pass --jinja."
            }
            _ => "Choose a model that can call tools.",
        }
    }

    /// A message for the user about a failed request: the cause, and then the cure.
    pub fn explain(&self, error: &Error) -> String {
        let provider = &self.provider.name;
        let cure = match error {
            Error::Key { status, .. } => match &self.key_source {
                KeySource::None => {
                    format!("It was sent none. Run `pillion login {provider}`, or set `api_key_env`.")
                }
                KeySource::Login => format!("Run `pillion login {provider}` with a new key."),
                KeySource::SignIn if *status == 401 => {
                    format!("Run `pillion login {provider}` to sign in again.")
                }
                KeySource::SignIn => "Check that your ChatGPT plan may be used in other apps.".to_owned(),
                source => format!("Check {source}."),
            },
            Error::Busy { retry_after: Some(wait), .. } if wait.as_secs() > 0 => {
                let (count, unit) = if wait.as_secs() < 120 {
                    (wait.as_secs(), "s")
                } else {
                    (wait.as_secs().div_ceil(60), "min")
                };
                format!("Try again in {count} {unit}: the conversation is kept, and a new prompt resumes it.")
            }
            Error::Busy { .. } | Error::Cut(_) => {
                "Try again shortly: the conversation is kept, and a new prompt resumes it.".to_owned()
            }
            Error::NotFound(_) if self.server == Some(Vendor::Ollama) => {
                format!("Get it with `ollama pull {}`.", self.name)
            }
            Error::NotFound(_) if matches!(self.server, Some(Vendor::Azure | Vendor::Foundry)) => {
                format!("Write the name of your deployment after `{provider}/`, and check `base_url`.")
            }
            Error::NotFound(_) if matches!(self.server, Some(Vendor::Bedrock | Vendor::Vertex)) => {
                "Check the model's name, and that your account has it in this region.".to_owned()
            }
            Error::NotFound(_) => {
                "Check the name with `pillion models`, and `base_url`, which usually ends in /v1.".to_owned()
            }
            Error::Overflow { .. } => format!("It is too long even when compacted. {}", self.larger_window()),
            Error::NoTools(said) if said.contains("enable-auto-tool-choice") => VLLM_TOOLS.to_owned(),
            Error::Unreachable { .. } if self.server == Some(Vendor::Ollama) => {
                "`ollama serve` starts it.".to_owned()
            }
            Error::Refused { message, .. } if self.effort.is_some() && message.contains("effort") => {
                "Choose another effort with /effort or --effort.".to_owned()
            }
            Error::Refused { message, .. } if message.contains("anthropic-workspace-id") => format!(
                "The key belongs to no workspace. Make one that does, or put `headers = {{ anthropic-workspace-id = \
                 \"ID\" }}` under [providers.{provider}]."
            ),
            Error::Quota(said) if said.contains("no free tier") => {
                "The Flash models have a free tier, and `pillion setup` finds one.".to_owned()
            }
            Error::Refused { status: 400, message } if message.contains("content") => {
                "If it refuses something in the conversation, /rewind or /compact takes that out.".to_owned()
            }
            Error::NoTools(_) => self.with_tools().to_owned(),
            Error::Image(_) | Error::Replay(_) => "Choose another model, or start a new session.".to_owned(),
            _ => return error.to_string(),
        };
        format!("{error} {cure}")
    }
}
