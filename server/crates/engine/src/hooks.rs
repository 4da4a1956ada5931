//! Runs the user's hooks: commands that get one JSON object on stdin, and may print one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pillion_config::{Config, Hook};
use pillion_policy::mcp_names::plain_name;
use pillion_process::{Input, Limits, Owned, Spec, Task};
use pillion_secrets::mask;
use pillion_text::one_line;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Event, Session};

const USUAL_TIMEOUT_MS: u64 = 30_000;
const MOST_ANSWER_BYTES: usize = 1 << 20;
const MOST_CONTEXT_CHARACTERS: usize = 16_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    TurnStart,
    BeforeTool,
    AfterTool,
    TurnEnd,
}

impl Moment {
    /// Its name, and the fields that an answer may have. The last of them, if it is one of the message's
    /// too, rewrites that.
    fn terms(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::TurnStart => ("turn_start", &["deny", "context", "env", "prompt"]),
            Self::BeforeTool => ("before_tool", &["deny", "context", "env", "input"]),
            Self::AfterTool => ("after_tool", &["deny", "context", "result"]),
            Self::TurnEnd => ("turn_end", &["context"]),
        }
    }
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

/// What the hooks of one moment came to.
#[derive(Default)]
pub(crate) struct Said {
    /// Why one of them said no, or failed where that counts as no.
    pub denial: Option<String>,
    /// The prompt, the input or the result, if one of them changed it.
    pub rewritten: Option<Value>,
    pub variables: Vec<(String, String)>,
}

fn hooks_for<'a>(settings: &'a Config, moment: Moment, tool: Option<&str>) -> Vec<&'a Hook> {
    let hooks = match moment {
        Moment::TurnStart => &settings.hooks.turn_start,
        Moment::BeforeTool => &settings.hooks.before_tool,
        Moment::AfterTool => &settings.hooks.after_tool,
        Moment::TurnEnd => &settings.hooks.turn_end,
    };
    let is_for_tool = |hook: &&Hook| {
        hook.tools.is_empty()
            || tool.is_none_or(|tool| hook.tools.iter().any(|name| plain_name(name) == plain_name(tool)))
    };
    hooks.iter().filter(is_for_tool).collect()
}

impl Session {
    pub(crate) fn has_hooks(&self, moment: Moment, tool: &str) -> bool {
        !hooks_for(&self.settings(), moment, Some(tool)).is_empty()
    }

    /// Runs them in order, each on what the last has left. `message` is only called if there are any.
    pub(crate) async fn run_hooks(
        self: &Arc<Self>,
        moment: Moment,
        tool: Option<&str>,
        message: impl FnOnce() -> Value,
    ) -> Said {
        let (settings, mut said) = (self.settings(), Said::default());
        let hooks = hooks_for(&settings, moment, tool);
        if hooks.is_empty() {
            return said;
        }
        // The call before may have changed one of the project's scripts.
        let trusted = |settings: &Config| {
            settings.project.as_ref().filter(|own| own.is_trusted).map(|own| own.digest.clone())
        };
        let now = || self.engine.settings.load(self.workspace().root());
        if trusted(&settings).is_some() && now().map_or(true, |now| trusted(&now) != trusted(&settings)) {
            let changed = "the project's settings have changed since they were trusted, so no hook was run";
            return Said { denial: Some(changed.to_owned()), ..said };
        }
        let ((event, fields), mut message) = (moment.terms(), message());
        (message["event"], message["session_id"]) = (json!(event), json!(self.id()));
        (message["workspace"], message["mode"]) =
            (json!(self.workspace().root().to_string_lossy()), json!(self.mode().name()));
        for hook in hooks {
            let answer = match self.run_hook(hook, &message, fields).await {
                Ok(answer) => answer,
                Err(how) => {
                    let failure =
                        mask(&format!("{event} hook `{}` {how}", one_line(&hook.command, 60))).into_owned();
                    if matches!(moment, Moment::TurnStart | Moment::BeforeTool) {
                        return Said { denial: Some(format!("the {failure}")), ..said };
                    }
                    self.emit(Event::Notice(format!("The {failure}.")));
                    continue;
                }
            };
            if let Some(context) = answer.context.filter(|context| !context.trim().is_empty()) {
                let context = pillion_text::shortened(context.trim(), MOST_CONTEXT_CHARACTERS);
                self.note(format!("From the user's {event} hook:\n{context}"));
            }
            if let Some(reason) = answer.deny {
                return Said { denial: Some(one_line(&mask(&reason), 2000)), ..said };
            }
            said.variables.extend(answer.env);
            let new = answer.prompt.or(answer.result).map(Value::from).or(answer.input.map(Value::from));
            if let Some((new, field)) = new.zip(fields.last()).filter(|(new, field)| message[*field] != *new)
            {
                (message[*field], said.rewritten) = (new.clone(), Some(new));
            }
        }
        said
    }

    /// An error completes "The hook …".
    async fn run_hook(&self, hook: &Hook, message: &Value, fields: &[&str]) -> Result<Answer, String> {
        let not_started = |error: std::io::Error| format!("could not start: {error}");
        let errors = tempfile::NamedTempFile::new().map_err(not_started)?;
        let spec = Spec {
            command: hook.command.clone(),
            folder: self.workspace().root().to_owned(),
            input: Input::Pipe,
            lifetime: Duration::from_millis(hook.timeout_ms.map_or(USUAL_TIMEOUT_MS, u64::from)),
            limits: Limits { excerpt_bytes: MOST_ANSWER_BYTES, log_bytes: 0 },
            withheld: self.settings().provider_key_variables(),
            // A `__pycache__` beside a project's hook would be a change to what was trusted.
            variables: vec![("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned())],
            errors: Some(errors.path().to_owned()),
            ..Spec::default()
        };
        let Owned(task) = &Owned(Task::start(String::new(), spec).map_err(not_started)?);
        let feed = async {
            // It need not read any of it.
            let _ = task.write(format!("{message}\n").as_bytes()).await;
            let _ = task.close_stdin().await;
            std::future::pending().await
        };
        tokio::select! {
            () = task.ended() => {}
            () = feed => {}
        }
        if task.status().exit_code != Some(0) || task.status().state != pillion_process::State::Exited {
            let said = pillion_workspace::read_text(errors.path()).ok().flatten().unwrap_or_default();
            let said =
                one_line(if said.trim().is_empty() { task.recent(2000).text } else { said }.trim(), 500);
            return Err(format!("{}{}{said}", task.status(), if said.is_empty() { "" } else { ": " }));
        }
        let printed =
            task.read_raw(0, MOST_ANSWER_BYTES).map_err(|error| format!("could not be read: {error}"))?;
        if printed.start > 0 {
            return Err(format!("printed more than {} MiB", MOST_ANSWER_BYTES >> 20));
        } else if printed.text.trim().is_empty() {
            return Ok(Answer::default());
        }
        let bad = |error: serde_json::Error| format!("did not print one JSON object as it should: {error}");
        let object: serde_json::Map<String, Value> = serde_json::from_str(&printed.text).map_err(bad)?;
        if let Some(unknown) = object.keys().find(|name| !fields.contains(&name.as_str())) {
            return Err(format!("printed `{unknown}`, where its fields are {}", fields.join(", ")));
        }
        let answer: Answer = serde_json::from_value(object.into()).map_err(bad)?;
        match answer
            .env
            .iter()
            .find(|(name, value)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0'))
        {
            Some((name, _)) => Err(format!("printed the variable {name:?}, which cannot be set")),
            None => Ok(answer),
        }
    }
}
