//! The tools that the model sees. Each is its own arguments, says what it would touch, and knows
//! nothing of modes or approvals.

mod agent;
mod ask;
mod checks;
mod diagnostics;
mod edit;
mod fetch;
mod grep;
mod hints;
pub(crate) mod lenient;
mod line_numbers;
mod list;
mod markers;
mod matching;
mod mcp;
mod memory;
mod patch;
mod plan;
mod read;
mod repl;
mod report;
mod shell;
mod skill;
mod syntax;
mod task;
mod todo;
mod unseen;
mod write;
pub(crate) mod written;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use futures_util::future::BoxFuture;
use pillion_config::ToolNames;
use pillion_policy::{Access, mcp_names::PREFIX};
use pillion_store::record::{self, Call, CallResult};
use pillion_text::one_line;
use pillion_workspace::{Error, Failure, FileChange, View, Workspace};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::lenient::Checks;
pub(crate) use self::mcp::effect_of;
pub(crate) use self::read::lines_shown;
pub(crate) use self::todo::plan_of;
pub use self::todo::{PlanStatus, PlanStep};
use crate::{CallKind, CallStatus, Card, Diff, Model, Outcome, Session};

pub(crate) trait Tool: Send + Sync {
    fn title(&self, workspace: &Workspace, access: &Access) -> String;
    fn access(&self, workspace: &Workspace) -> Access;
    /// Finds what would make it fail anyway, before the user is asked about it.
    fn check(&self, _: &Session, _: &Access) -> Result<(), String> {
        Ok(())
    }
    /// An error goes to the model. A tool that writes changes nothing here: it returns the change.
    fn run<'a>(
        &'a self,
        session: &'a Arc<Session>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, String>>;
}

pub(crate) enum Output {
    Text(String),
    /// Part of a file's text, which the model may now edit.
    File {
        content: String,
        path: PathBuf,
        view: View,
    },
    Pictured(String, Vec<record::Image>),
    Task(report::Report),
    Change(Changes),
    /// The options that the user chooses from.
    Question(Vec<String>),
    /// The user decides whether plan mode ends.
    Plan,
    /// It can go on only with this too, and is then run again with it.
    Further(Access),
}

impl Output {
    fn image(image: record::Image) -> Self {
        Self::Pictured("[The image is attached.]".to_owned(), vec![image])
    }
}

/// Made in all of their files, or in none.
#[derive(Clone, Default)]
pub(crate) struct Changes {
    pub files: Vec<FileChange>,
    /// For the model, after the outcome.
    pub remarks: Vec<String>,
    /// The user's own inline edit, which is one proposal wherever there is a review.
    pub is_inline: bool,
}

/// Advice for the model, which a user is not shown.
pub(crate) const READ_AGAIN: &str = " Read it again.";

/// Of all the tools' schemas, unless the user has asked for more.
const MOST_BYTES: usize = 8100;

struct Entry {
    name: &'static str,
    kind: CallKind,
    schema: fn() -> Schema,
    parse: fn(&Value) -> serde_json::Result<Box<dyn Tool>>,
}

const fn entry<T: Tool + JsonSchema + DeserializeOwned + 'static>(
    name: &'static str,
    kind: CallKind,
) -> Entry {
    Entry {
        name,
        kind,
        schema: || {
            SchemaSettings::draft07()
                .with(|s| s.inline_subschemas = true)
                .into_generator()
                .into_root_schema_for::<T>()
        },
        parse: |arguments| Ok(Box::new(T::deserialize(arguments)?)),
    }
}

const TOOLS: [Entry; 19] = [
    entry::<read::Read>("read", CallKind::Read),
    entry::<list::List>("list", CallKind::Search),
    entry::<grep::Grep>("grep", CallKind::Search),
    entry::<edit::Edit>("edit", CallKind::Edit),
    entry::<write::Write>("write", CallKind::Edit),
    entry::<patch::ApplyPatch>("apply_patch", CallKind::Edit),
    entry::<shell::Shell>("shell", CallKind::Execute),
    entry::<task::TaskCall>("task", CallKind::Execute),
    entry::<todo::Todo>("todo", CallKind::Other),
    entry::<repl::Repl>("repl", CallKind::Execute),
    entry::<diagnostics::Diagnostics>("diagnostics", CallKind::Other),
    entry::<fetch::Fetch>("fetch", CallKind::Fetch),
    entry::<fetch::WebSearch>("web_search", CallKind::Fetch),
    entry::<skill::SkillCall>("skill", CallKind::Other),
    entry::<memory::Memory>("memory", CallKind::Other),
    entry::<agent::AgentCall>("agent", CallKind::Other),
    entry::<mcp::Mcp>("mcp", CallKind::Other),
    entry::<ask::Ask>("ask", CallKind::Other),
    entry::<plan::Plan>("plan", CallKind::Other),
];

/// The full schema of each of `TOOLS`, made from its type and doc comments.
static SCHEMAS: LazyLock<Vec<Value>> =
    LazyLock::new(|| TOOLS.iter().map(|entry| (entry.schema)().to_value()).collect());

/// The tools' descriptions and schemas as a model is sent them.
static SPECS: LazyLock<Vec<record::Tool>> =
    LazyLock::new(|| TOOLS.iter().zip(&*SCHEMAS).map(|(entry, schema)| spec(entry, schema)).collect());

fn schema_of(name: &str) -> Option<&'static Value> {
    TOOLS.iter().position(|entry| entry.name == name).map(|index| &SCHEMAS[index])
}

/// Of the two edit tools a model is offered the one that it knows, though it may call either.
pub(crate) fn offered(model: &Model, session: &Session) -> Vec<record::Tool> {
    let is_offered = |tool: &&record::Tool| match &*tool.name {
        name if model.facts.tools == Some(false) || !session.settings().run.has_tool(name) => false,
        name @ ("edit" | "apply_patch") => name == model.edit_tool.name(),
        "ask" | "plan" => session.has_user(),
        "repl" | "diagnostics" | "memory" | "agent" if model.is_cramped() => false,
        "web_search" => !model.web_search && session.settings().web.searxng.is_some(),
        "memory" => session.depth() == 0,
        "mcp" => !session.mcp_servers().is_empty(),
        "agent" => session.may_delegate(),
        _ => true,
    };
    SPECS.iter().filter(is_offered).cloned().collect()
}

/// Whether having it or not is worth the provider's cache.
pub(crate) fn is_essential(name: &str) -> bool {
    !["ask", "plan"].contains(&name) && !name.starts_with(PREFIX)
}

/// Adds as many of the servers' own as leave the request small.
pub(crate) fn with_mcp_tools(mut tools: Vec<record::Tool>, session: &Session) -> Vec<record::Tool> {
    if tools.iter().any(|tool| tool.name == "mcp") {
        let own = serde_json::to_vec(&tools).map_or(0, |json| json.len());
        tools.extend(session.mcp_tools(MOST_BYTES.saturating_sub(own)));
        tools.retain(|tool| session.settings().run.has_tool(&tool.name));
    }
    tools
}

fn spec(entry: &Entry, schema: &Value) -> record::Tool {
    let unwrapped = |text: &Value| text.as_str().unwrap_or_default().replace('\n', " ");
    // Only the keywords that every server's grammar knows, which also keeps the request small.
    let mut properties = serde_json::Map::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let mut plain = serde_json::json!({ "type": property["type"].get(0).unwrap_or(&property["type"]) });
        for keyword in ["enum", "items"].into_iter().filter(|keyword| property.get(keyword).is_some()) {
            plain[keyword] = property[keyword].clone();
        }
        plain
            .get_mut("enum")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|all| all.retain(Value::is_string));
        if let Some(description) = property.get("description") {
            plain["description"] = unwrapped(description).into();
        }
        properties.insert(name.clone(), plain);
    }
    let required = schema.get("required").cloned().unwrap_or(Value::Array(Vec::new()));
    let parameters = serde_json::json!({ "type": "object", "properties": properties, "required": required });
    record::Tool { name: entry.name.to_owned(), description: unwrapped(&schema["description"]), parameters }
}

/// A call's card, and the tool with its access, or else what to tell the model.
pub(crate) struct Parsed {
    pub card: Card,
    pub tool: Result<(Box<dyn Tool>, Access), String>,
}

pub(crate) fn parse(call: &Call, workspace: &Workspace) -> Parsed {
    let mut input =
        serde_json::from_str::<Value>(if call.arguments.trim().is_empty() { "{}" } else { &call.arguments });
    let mut name = call.name.clone();
    if let Some((own, arguments)) = input.as_ref().ok().filter(|_| name == "mcp").and_then(mcp::as_own_call) {
        (name, input) = (own, Ok(arguments));
    }
    // Some models fill in every argument, and with these tools an empty one never means anything.
    if let (true, Ok(Value::Object(fields))) = (["agent", "skill", "memory"].contains(&&*name), &mut input) {
        fields.retain(|_, value| {
            value.as_str().is_none_or(|text| !text.trim().is_empty()) && *value != Value::Array(Vec::new())
        });
    }
    let entry = TOOLS.iter().find(|entry| entry.name == name);
    let tool = match (entry, &input) {
        (None, _) if let Err(unknown) = check_name(&name) => Err(unknown),
        (_, Err(error)) => Err(format!("The arguments are not valid JSON: {error}.")),
        (_, Ok(input)) if !input.is_object() => Err("The arguments must be a JSON object.".to_owned()),
        (None, Ok(input)) => mcp::OwnTool::new(&name, input)
            .map(|tool| Box::new(tool) as _)
            .ok_or_else(|| tool_names().unknown(&name).to_string()),
        (Some(entry), Ok(input)) => (entry.parse)(input).map_err(|error| {
            let named = schema_of(&name)
                .and_then(|schema| lenient::explain(&name, schema, input, Checks::Everything));
            named.unwrap_or_else(|| format!("Bad arguments for `{name}`: {error}."))
        }),
    };
    let tool = tool.map(|tool| {
        let access = tool.access(workspace);
        (tool, access)
    });
    let card = Card {
        id: call.id.clone(),
        title: one_line(
            &tool
                .as_ref()
                .map_or_else(|_| format!("Call {name}"), |(tool, access)| tool.title(workspace, access)),
            400,
        ),
        kind: entry.map_or(CallKind::Other, |entry| entry.kind),
        paths: match &tool {
            Ok((_, access)) if entry.is_some_and(|entry| entry.kind != CallKind::Search) => {
                access.targets().iter().map(|target| target.resolved.clone()).collect()
            }
            _ => Vec::new(),
        },
        tool: name,
        input: input.unwrap_or_default(),
        is_users: false,
        agent: None,
    };
    Parsed { card, tool }
}

/// A result as the user sees it, the same live and replayed.
pub(crate) fn outcome(card: &Card, result: &CallResult, diffs: Arc<[Diff]>) -> Outcome {
    let report = (card.kind == CallKind::Execute)
        .then(|| serde_json::from_str::<report::Report>(&result.content).ok());
    let report = report.flatten();
    let is_cut = report.as_ref().is_some_and(|report| report.omitted_bytes > 0);
    let sandbox_hint = report
        .as_ref()
        .filter(|_| result.status == CallStatus::Failed)
        .and_then(|report| report.hint.clone());
    let fault =
        report.as_ref().map(|report| if report.state == "timed_out" { "timed_out" } else { "exit_code" });
    let (text, gist) = match (report, result.status) {
        (Some(report), _) => report.for_people(),
        (None, CallStatus::Done) if ["ask", "plan"].contains(&&*card.tool) => {
            let answer = result.content.split_once(": ").map_or("", |(_, answer)| answer);
            (result.content.clone(), one_line(answer, 160))
        }
        // A traceback's point is its last line.
        (None, CallStatus::Failed) if card.tool == "repl" => {
            (result.content.clone(), one_line(result.content.lines().last().unwrap_or_default(), 160))
        }
        (None, CallStatus::Done) => (result.content.clone(), String::new()),
        (None, CallStatus::Proposed) => (result.content.clone(), "proposed".to_owned()),
        (None, _) => {
            (result.content.clone(), one_line(result.content.split(". ").next().unwrap_or_default(), 160))
        }
    };
    Outcome { status: result.status, text, gist, diffs, is_cut, sandbox_hint, fault }
}

/// The diffs that a stored call's own arguments show.
pub(crate) fn stored_diffs(card: &Card) -> Vec<Diff> {
    let argument = |name: &str| card.input[name].as_str().map(str::to_owned);
    match (card.tool.as_str(), card.paths.first()) {
        ("apply_patch", _) => patch::stored_diffs(&argument("input").unwrap_or_default(), &card.paths),
        ("edit" | "write", Some(path)) => {
            // Where a part ends says nothing of where the file does.
            let part = |name| {
                argument(name)
                    .map(|part| if part.is_empty() || part.ends_with('\n') { part } else { part + "\n" })
            };
            let new = part("new_string").or_else(|| argument("content"));
            vec![Diff { path: path.clone(), from: None, old: part("old_string"), new }]
        }
        _ => Vec::new(),
    }
}

pub(crate) fn cannot(verb: &str, name: &str, error: &Error) -> String {
    let advice =
        if matches!(error, Error::Overlap(_) | Error::NoEffect | Error::Changed) { READ_AGAIN } else { "" };
    format!("Cannot {verb} {name}: {error}.{advice}")
}

/// Why a change was not made, and what became of its other files.
pub(crate) fn not_changed(workspace: &Workspace, failure: &Failure, files: usize) -> String {
    let left: Vec<_> = failure.left_changed.iter().map(|path| workspace.name(path)).collect();
    let others = match &left[..] {
        [] if files > 1 => " No file was changed.".to_owned(),
        [] => String::new(),
        left => format!(" These were changed first, and could not be put back: {}.", left.join(", ")),
    };
    cannot("change", &workspace.name(&failure.path), &failure.error) + &others
}

pub(crate) fn only_reads(name: &str) -> bool {
    let reads = |entry: &Entry| matches!(entry.kind, CallKind::Read | CallKind::Search | CallKind::Fetch);
    TOOLS.iter().any(|entry| entry.name == name && reads(entry))
}

/// Whether a call may start a program, which sees only what is saved.
pub(crate) fn may_use_disk(name: &str) -> bool {
    let is_edit = TOOLS.iter().any(|entry| entry.name == name && entry.kind == CallKind::Edit);
    !is_edit && !only_reads(name) && name != "todo"
}

/// For each call of a reply, the files that it edits, or `None` if the edits before it must be saved first.
pub(crate) struct EditedFiles(Vec<Option<Vec<PathBuf>>>);

impl EditedFiles {
    pub fn of(calls: &[Call], workspace: &Workspace) -> Self {
        let edited = |(at, call): (usize, &Call)| match &*call.name {
            name if may_use_disk(name) => None,
            name if at == 0 || only_reads(name) => Some(Vec::new()),
            _ => Some(parse(call, workspace).card.paths),
        };
        Self(calls.iter().enumerate().map(edited).collect())
    }

    /// The files that are edited after the first `count` calls, before the next save.
    pub fn after(&self, count: usize) -> Vec<PathBuf> {
        self.0[count..].iter().map_while(Option::as_ref).flatten().cloned().collect()
    }
}

/// Whether two neighbouring calls run at the same time.
pub(crate) fn run_together(a: &Call, b: &Call) -> bool {
    only_reads(&a.name) && only_reads(&b.name) || a.name == "agent" && b.name == "agent"
}

/// The names of the built-in tools, for checking those that settings and flags mention.
pub fn tool_names() -> ToolNames {
    ToolNames(TOOLS.iter().map(|entry| entry.name).collect())
}

pub(crate) fn check_name(name: &str) -> Result<(), String> {
    tool_names().check(name).map_err(|error| error.to_string())
}
