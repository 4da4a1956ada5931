//! Reads the user's settings file, lays a project's, its saved rules and the flags over it, and changes its rules.

mod providers;
mod saved;
mod trust;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_model::Effort;
use pillion_policy::{Level, Rule};
use pillion_protocol::Mode;
use pillion_text::{suggestion, to_lf, with_endings_of};
use pillion_workspace::{read_text, resolve, write_text};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toml_edit::DocumentMut;

pub use self::providers::ProviderTable;
use self::saved::{Saved, SavedRules};
use self::trust::TrustList;
use crate::config::{Config, Project};
use crate::folders::Folders;
use crate::models::Dollars;
use crate::run::Run;
use crate::tool_names::ToolNames;

const WORKSPACES_KEPT: usize = 8;
const WHOLE: &str = "a whole number";

#[derive(Default)]
pub struct Overrides {
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub sandbox: Option<Level>,
    pub effort: Option<Effort>,
    pub max_cost: Option<Dollars>,
    pub max_steps: Option<NonZeroU32>,
    pub allow: Vec<Rule>,
    pub run: Run,
    /// The project's hooks run though it is not trusted.
    pub runs_projects_hooks: bool,
}

pub struct ConfigLoader {
    path: PathBuf,
    trusted: TrustList,
    overrides: Overrides,
    tools: ToolNames,
    saved: SavedRules,
    /// The latest first.
    parsed: Mutex<Vec<Parsed>>,
}

/// What a text of the user's settings and a project's saved rules came to.
struct Parsed {
    text: String,
    saved: Saved,
    settings: Arc<Config>,
}

impl ConfigLoader {
    pub fn new(folders: &Folders, overrides: Overrides, tools: ToolNames) -> Self {
        let (path, trusted) = (folders.settings_file(), TrustList(folders.trust_file()));
        Self {
            path,
            trusted,
            overrides,
            tools,
            saved: SavedRules(folders.saved_rules_file()),
            parsed: Mutex::default(),
        }
    }

    pub fn load(&self, workspace: &Path) -> Result<Arc<Config>, String> {
        let text = self.read()?;
        let project = self.project(workspace)?;
        let saved = self.saved.of(workspace)?;
        let mut parsed = self.parsed.lock();
        let is_current = |known: &&Parsed| {
            let Config { workspace: its_workspace, project: its_project, .. } = &*known.settings;
            known.text == text
                && known.saved == saved
                && its_workspace == workspace
                && *its_project == project
        };
        if let Some(known) = parsed.iter().find(is_current) {
            return Ok(known.settings.clone());
        }
        let mut settings = self.combine(&text, project)?;
        settings.workspace = workspace.to_owned();
        settings.saved = self.saved.parse(&saved.allow)?;
        settings.declined = self.saved.parse(&saved.declined)?;
        let saved_rules = settings.saved.clone();
        allow_also(&mut settings, &saved_rules);
        let settings = Arc::new(settings);
        parsed.truncate(WORKSPACES_KEPT);
        parsed.insert(0, Parsed { text, saved, settings: settings.clone() });
        Ok(settings)
    }

    pub fn allow(&self, workspace: &Path, rules: &[Rule]) -> Result<(), String> {
        let rules: Vec<_> = rules.iter().map(Rule::to_string).collect();
        let add = |saved: &mut Saved| {
            saved.declined.retain(|rule| !rules.contains(rule));
            saved.allow.retain(|rule| !rules.contains(rule));
            saved.allow.extend(rules);
        };
        self.saved.change(workspace, add).map(drop)
    }

    pub fn decline(&self, workspace: &Path, rules: &[Rule]) -> Result<(), String> {
        self.saved
            .change(workspace, |saved| saved.declined.extend(rules.iter().map(Rule::to_string)))
            .map(drop)
    }

    pub fn revoke(&self, workspace: &Path, rule: &Rule) -> Result<bool, String> {
        let rule = rule.to_string();
        let was_saved = self.saved.change(workspace, |saved| saved.allow.retain(|listed| *listed != rule))?;
        Ok(self.remove_allow_rule(&rule)? || was_saved)
    }

    pub fn trust(&self, workspace: &Path, project: &Project) -> Result<(), String> {
        if let Some(problem) = &project.problem {
            return Err(format!("Cannot trust {}: {problem}.", project.file.display()));
        }
        self.parse_config(&project.file, &project.text)?;
        self.trusted.set(workspace, Some(&project.digest)).map(drop)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn data_folder(&self) -> &Path {
        self.trusted.0.parent().unwrap_or(Path::new("/"))
    }

    pub fn project(&self, workspace: &Path) -> Result<Option<Project>, String> {
        Ok(self.trusted.project(workspace)?.filter(|project| resolve(&project.file) != resolve(&self.path)))
    }

    /// Returns whether the project was trusted.
    pub fn distrust(&self, workspace: &Path) -> Result<bool, String> {
        self.trusted.set(workspace, None)
    }

    fn read(&self) -> Result<String, String> {
        let text = read_text(&self.path)
            .map_err(|error| format!("Cannot read {}: {error}.", self.path.display()))?;
        Ok(text.unwrap_or_default())
    }

    fn parse_config(&self, file: &Path, text: &str) -> Result<Config, String> {
        let config = parse(file, text)?;
        self.check_hook_tools(file, text)?;
        Ok(config)
    }

    fn check_hook_tools(&self, file: &Path, text: &str) -> Result<(), String> {
        let text = to_lf(text);
        let Ok(document) = toml_edit::Document::parse(&*text) else { return Ok(()) };
        let Some(hooks) = document.get("hooks").and_then(|hooks| hooks.as_table_like()) else {
            return Ok(());
        };
        for (_, list) in hooks.iter() {
            let tools = (0..)
                .map_while(|index: usize| list.get(index))
                .filter_map(|hook| hook.get("tools")?.as_array());
            for tool in tools.flatten() {
                if let Some(Err(error)) = tool.as_str().map(|name| self.tools.check(name)) {
                    let line = text[..tool.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
                    return Err(format!("{}:{line}: {error}", file.display()));
                }
            }
        }
        Ok(())
    }

    fn combine(&self, text: &str, project: Option<Project>) -> Result<Config, String> {
        let mut settings = self.parse_config(&self.path, text)?;
        if let Some(project) = project.as_ref().filter(|project| !project.text.is_empty()) {
            let mut both: Value = parse(&self.path, text)?;
            let own = if project.is_trusted {
                parse(&project.file, &project.text)?
            } else {
                self.untrusted_part(project)?
            };
            if own.get("hooks").is_some() {
                self.check_hook_tools(&project.file, &project.text)?;
            }
            // A server is one whole: the user's key must not go to the project's address.
            let servers = Vec::from_iter(
                own["mcp"].as_object().into_iter().flat_map(|servers| servers.keys().cloned()),
            );
            both.get_mut("mcp")
                .and_then(Value::as_object_mut)
                .into_iter()
                .for_each(|users| users.retain(|name, _| !servers.contains(name)));
            let providers = own["providers"].as_object().into_iter().flatten();
            let moved = providers.filter(|(_, table)| table.get("base_url").is_some());
            let addresses = moved.map(|(name, _)| name.clone()).collect();
            lay_over(&mut both, own);
            settings = serde_json::from_value(both)
                .map_err(|error| format!("{}: {error}.", project.file.display()))?;
            settings.projects_mcp = servers;
            settings.projects_addresses = addresses;
        }
        let Overrides { model, mode, sandbox, effort, max_cost, max_steps, allow, run, .. } = &self.overrides;
        (settings.project, settings.run) = (project, run.clone());
        settings.model_is_forced = model.is_some();
        settings.model = model.clone().or(settings.model);
        settings.mode = mode.or(settings.mode);
        settings.sandbox.level = sandbox.unwrap_or(settings.sandbox.level);
        (settings.effort, settings.effort_is_forced) = (effort.or(settings.effort), effort.is_some());
        (settings.max_cost, settings.max_cost_is_forced) =
            (max_cost.or(settings.max_cost), max_cost.is_some());
        settings.max_steps = max_steps.or(settings.max_steps);
        allow_also(&mut settings, allow);
        Ok(settings)
    }

    /// What holds of a project's settings without trust: its restrictions, and its hooks if a flag says so.
    fn untrusted_part(&self, project: &Project) -> Result<Value, String> {
        // A broken file must not stop Pillion, unless going on would drop a restriction.
        let may_restrict = ["deny", "ask", "secrets"].iter().any(|name| project.text.contains(name));
        let whole: Value = match parse(&project.file, &project.text) {
            Err(_) if !may_restrict && !self.overrides.runs_projects_hooks => return Ok(json!({})),
            parsed => parsed?,
        };
        let mut part = json!({});
        for name in ["deny", "ask", "secrets"] {
            let Some(mut list) = whole.pointer(&format!("/permissions/{name}")).cloned() else { continue };
            // A pattern with `!` would lift a restriction.
            let lifts = |item: &Value| item.as_str().is_some_and(|pattern| pattern.trim().starts_with('!'));
            list.as_array_mut().into_iter().for_each(|items| items.retain(|item| !lifts(item)));
            part["permissions"][name] = list;
        }
        if let Some(hooks) = whole.get("hooks").filter(|_| self.overrides.runs_projects_hooks) {
            part["hooks"] = hooks.clone();
        }
        Ok(part)
    }

    pub fn set_model(&self, id: &str) -> Result<(), String> {
        let set = |document: &mut DocumentMut| {
            let comments =
                document.get("model").and_then(|old| old.as_value()).map(|old| old.decor().clone());
            let mut new = toml_edit::Value::from(id);
            *new.decor_mut() = comments.unwrap_or_default();
            document["model"] = new.into();
            Ok(true)
        };
        self.change(set).map(drop)
    }

    /// Returns whether the user's settings had it.
    fn remove_allow_rule(&self, rule: &str) -> Result<bool, String> {
        self.change(|document| {
            let allow = document.get_mut("permissions").and_then(|permissions| permissions.get_mut("allow"));
            let Some(allow) = allow.and_then(|allow| allow.as_array_mut()) else { return Ok(false) };
            let before = allow.len();
            allow.retain(|listed| listed.as_str().map(str::trim) != Some(rule));
            Ok(allow.len() != before)
        })
    }

    /// Keeps the file's comments and layout. `change` returns whether it changed anything.
    fn change(
        &self,
        change: impl FnOnce(&mut DocumentMut) -> Result<bool, &'static str>,
    ) -> Result<bool, String> {
        let failed =
            |cause: &dyn std::fmt::Display| format!("Cannot change {}: {cause}.", self.path.display());
        let text = self.read()?;
        self.parse_config(&self.path, &text)?;
        let mut document: DocumentMut = to_lf(&text).parse().map_err(|error| failed(&error))?;
        if !change(&mut document).map_err(|cause| failed(&cause))? {
            return Ok(false);
        }
        write_text(&self.path, &with_endings_of(&text, &document.to_string()))
            .map_err(|error| failed(&error))?;
        Ok(true)
    }
}

fn allow_also(config: &mut Config, rules: &[Rule]) {
    let permissions = Arc::get_mut(&mut config.permissions).expect("a new config is not shared yet");
    permissions.allow.extend_from_slice(rules);
}

fn parse<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T, String> {
    let text = to_lf(text);
    toml_edit::de::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let (line, message) =
            (before.matches('\n').count() + 1, error.message().trim().trim_end_matches('.'));
        let types =
            [("f64", "a number"), ("u16", "a port"), ("u32", WHOLE), ("u64", WHOLE), ("usize", WHOLE)];
        let in_words = |(name, words)| {
            Some(format!("{}expected {words}", message.strip_suffix(name)?.rsplit_once("expected ")?.0))
        };
        let message = &*types.into_iter().find_map(in_words).unwrap_or(message.to_owned());
        let end = if message.ends_with('?') { "" } else { "." };
        format!("{}:{line}: {}{end}{}", file.display(), message.replace('\n', ", "), spelling_hint(message))
    })
}

/// Lists are joined, so that a project cannot take away a rule or a hook of the user's.
fn lay_over(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            for (key, value) in over {
                // That list is one command.
                under.retain(|name, _| key != "wrapper" || *name != key);
                lay_over(under.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(under), Value::Array(over)) => under.extend(over),
        (under, over) => *under = over,
    }
}

/// Serde writes "unknown field `given`, expected one of `a`, `b`".
fn spelling_hint(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown ")) {
        // Whatever is added at a file's end lands in its last table.
        Some("model" | "mode" | "effort" | "max_cost" | "max_steps")
            if message.starts_with("unknown field") =>
        {
            " It belongs above the first table.".to_owned()
        }
        Some(given) => suggestion(given, quoted),
        None if message.contains("unquoted key") => {
            " Put it in quotes, as in [models.\"ollama/qwen3\"].".to_owned()
        }
        None => String::new(),
    }
}
