//! Runs the user's hooks: commands that get one JSON object on stdin, and may print one.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use pillion_config::{Config, Hook};
use pillion_policy::mcp_names::plain_name;
use pillion_process::{Input, Limits, Owned, Spec, State, Status, Task};
use pillion_protocol::{CallStatus, TurnStatus};
use pillion_secrets::mask;
use pillion_text::one_line;
use pillion_workspace::off_thread;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::state::trusted_digest;
use crate::commands::search_path::longer_path;
use crate::thread::Thread;

const USUAL_TIMEOUT_MS: u64 = 30_000;
const MOST_ANSWER_BYTES: usize = 1 << 20;
const MOST_CONTEXT_CHARACTERS: usize = 16_000;

/// What hooks are told of, with the fields of their message that depend on it.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum HookEvent<'a> {
    TurnStart { prompt: &'a str },
    BeforeTool { tool: &'a str, call_id: &'a str, input: &'a Value },
    AfterTool { tool: &'a str, call_id: &'a str, input: &'a Value, status: CallStatus, result: &'a str },
    TurnEnd { status: TurnStatus, error: Option<String>, answer: String },
}

#[derive(Serialize)]
struct Message<'a> {
    #[serde(flatten)]
    details: &'a HookEvent<'a>,
    event: &'static str,
    session_id: &'a str,
    workspace: &'a str,
    mode: &'static str,
}

impl HookEvent<'_> {
    /// The event's name, and the fields that an answer may have. The last of them rewrites the message's field of
    /// the same name, if the message has one.
    fn terms(&self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::TurnStart { .. } => ("turn_start", &["deny", "context", "env", "prompt"]),
            Self::BeforeTool { .. } => ("before_tool", &["deny", "context", "env", "input"]),
            Self::AfterTool { .. } => ("after_tool", &["deny", "context", "result"]),
            Self::TurnEnd { .. } => ("turn_end", &["context"]),
        }
    }

    fn hooks<'a>(&self, config: &'a Config) -> Vec<&'a Hook> {
        match self {
            Self::TurnStart { .. } => config.hooks.turn_start.iter().collect(),
            Self::BeforeTool { tool, .. } => for_tool(&config.hooks.before_tool, tool),
            Self::AfterTool { tool, .. } => for_tool(&config.hooks.after_tool, tool),
            Self::TurnEnd { .. } => config.hooks.turn_end.iter().collect(),
        }
    }

    /// Whether a hook that fails counts as one that says no.
    fn fails_closed(&self) -> bool {
        matches!(self, Self::TurnStart { .. } | Self::BeforeTool { .. })
    }
}

/// How a hook failed. The text completes "The hook …".
#[derive(Debug, thiserror::Error)]
enum HookError {
    #[error("could not start: {0}")]
    NotStarted(io::Error),
    #[error("{status}{}{said}", if said.is_empty() { "" } else { ": " })]
    Failed { status: Status, said: String },
    #[error("could not be read: {0}")]
    Unreadable(io::Error),
    #[error("printed more than {} MiB", MOST_ANSWER_BYTES >> 20)]
    TooLong,
    #[error("did not print one JSON object as it should: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("printed `{name}`, where its fields are {known}")]
    UnknownField { name: String, known: String },
    #[error("printed the variable {0:?}, which cannot be set")]
    BadVariable(String),
}

#[derive(Default, Deserialize)]
struct Answer {
    deny: Option<String>,
    context: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    prompt: Option<String>,
    input: Option<serde_json::Map<String, Value>>,
    result: Option<String>,
}

/// What the hooks of one event came to.
#[derive(Default)]
pub(super) struct Said {
    /// Why one of them said no, or failed where that counts as no.
    pub denial: Option<String>,
    /// The prompt, the input or the result, if one of them changed it.
    pub rewritten: Option<Value>,
    pub variables: Vec<(String, String)>,
}

/// The hooks of a list that apply to a tool.
pub(super) fn for_tool<'a>(hooks: &'a [Hook], tool: &str) -> Vec<&'a Hook> {
    let applies = |hook: &&Hook| {
        hook.tools.is_empty() || hook.tools.iter().any(|name| plain_name(name) == plain_name(tool))
    };
    hooks.iter().filter(applies).collect()
}

/// Runs the event's hooks in order, each on what the last has left.
pub(super) async fn run(thread: &Thread, config: &Config, details: HookEvent<'_>) -> Said {
    let mut said = Said::default();
    let hooks = details.hooks(config);
    if hooks.is_empty() {
        return said;
    }
    if has_project_changed(thread, config).await {
        let changed = "the project's settings have changed since they were trusted, so no hook was run";
        return Said { denial: Some(changed.to_owned()), ..said };
    }
    let (event, fields) = details.terms();
    let workspace = &thread.workspace().root().to_string_lossy();
    let message =
        Message { details: &details, event, session_id: &thread.id, workspace, mode: thread.mode().name() };
    let mut message = serde_json::to_value(message).expect("plain data");
    for hook in hooks {
        let answer = match run_hook(config, hook, &message, fields).await {
            Ok(answer) => answer,
            Err(how) => {
                let failure =
                    mask(&format!("{event} hook `{}` {how}", one_line(&hook.command, 60))).into_owned();
                if details.fails_closed() {
                    return Said { denial: Some(format!("the {failure}")), ..said };
                }
                thread.events.notice(format!("The {failure}."));
                continue;
            }
        };
        if let Some(context) = answer.context.filter(|context| !context.trim().is_empty()) {
            let context = pillion_text::shortened(context.trim(), MOST_CONTEXT_CHARACTERS);
            thread.note(format!("From the user's {event} hook:\n{context}"));
        }
        if let Some(reason) = answer.deny {
            return Said { denial: Some(one_line(&mask(&reason), 2000)), ..said };
        }
        said.variables.extend(answer.env);
        let new = answer.prompt.or(answer.result).map(Value::from).or(answer.input.map(Value::from));
        if let Some((new, field)) = new.zip(fields.last()).filter(|(new, field)| message[*field] != *new) {
            message[*field] = new.clone();
            said.rewritten = Some(new);
        }
    }
    said
}

/// Whether the project's trusted settings or scripts are no longer what `config` has. A call may have changed them.
async fn has_project_changed(thread: &Thread, config: &Config) -> bool {
    let Some(trusted) = trusted_digest(config) else { return false };
    let now = thread.shared.project.client().load_config(thread.workspace().root()).await;
    !now.is_ok_and(|now| trusted_digest(&now) == Some(trusted))
}

async fn run_hook(
    config: &Config,
    hook: &Hook,
    message: &Value,
    fields: &[&str],
) -> Result<Answer, HookError> {
    let errors = tempfile::NamedTempFile::new_in(config.environment.temporary_folder())
        .map_err(HookError::NotStarted)?;
    let mut spec = Spec {
        command: hook.command.clone(),
        shell: Some(config.users_shell()),
        folder: config.workspace.clone(),
        input: Input::Pipe,
        lifetime: Duration::from_millis(hook.timeout_ms.map_or(USUAL_TIMEOUT_MS, u64::from)),
        limits: Limits { excerpt_bytes: MOST_ANSWER_BYTES, log_bytes: 0 },
        inherited: config.environment.without(&config.provider_key_variables()),
        // A `__pycache__` beside a project's hook would be a change to what was trusted.
        variables: vec![("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned())],
        errors: Some(errors.path().to_owned()),
        ..Spec::default()
    };
    spec.variables.extend(longer_path(config, &hook.command, &config.workspace).await);
    let Owned(task) = &Owned(Task::start(String::new(), spec).map_err(HookError::NotStarted)?);
    let feed = async {
        // A hook need not read its input.
        let _ = task.write(format!("{message}\n").as_bytes()).await;
        let _ = task.close_stdin().await;
        std::future::pending().await
    };
    tokio::select! {
        () = task.ended() => {}
        () = feed => {}
    }
    let status = task.status();
    if status.exit_code != Some(0) || status.state != State::Exited {
        let said = off_thread(move || pillion_workspace::read_text(errors.path()))
            .await
            .ok()
            .flatten()
            .unwrap_or_default();
        let said = if said.trim().is_empty() { task.recent(2000).text } else { said };
        let hint = config.login_shell().hint_after(&said).await.map(|hint| format!(". {hint}"));
        let said = one_line(said.trim(), 500) + hint.as_deref().unwrap_or_default().trim_end_matches('.');
        return Err(HookError::Failed { status, said });
    }
    let printed = task.read_raw(0, MOST_ANSWER_BYTES).map_err(HookError::Unreadable)?;
    if printed.start > 0 {
        return Err(HookError::TooLong);
    }
    parse_answer(&printed.text, fields)
}

fn parse_answer(printed: &str, fields: &[&str]) -> Result<Answer, HookError> {
    if printed.trim().is_empty() {
        return Ok(Answer::default());
    }
    let object: serde_json::Map<String, Value> = serde_json::from_str(printed)?;
    if let Some(unknown) = object.keys().find(|name| !fields.contains(&name.as_str())) {
        return Err(HookError::UnknownField { name: unknown.clone(), known: fields.join(", ") });
    }
    let answer: Answer = serde_json::from_value(object.into())?;
    let is_bad = |(name, value): &(&String, &String)| {
        name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
    };
    match answer.env.iter().find(is_bad) {
        Some((name, _)) => Err(HookError::BadVariable(name.clone())),
        None => Ok(answer),
    }
}
