//! Which MCP servers the settings and a project's `.mcp.json` name. A faulty entry costs only itself.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use pillion_config::{Config, McpEntry};
use pillion_mcp::Transport;
use pillion_policy::mcp_names::server_name;
use pillion_process::Environment;
use pillion_text::{one_line, suggestion};
use pillion_workspace::expand_home;
use serde::Deserialize;
use serde_json::Value;

use crate::services::library::Found;

pub const USUAL_TIMEOUT: Duration = Duration::from_secs(60);
const FIELDS: [&str; 11] = [
    "command",
    "args",
    "env",
    "cwd",
    "url",
    "headers",
    "client_id",
    "timeout_ms",
    "enabled",
    "listed",
    "type",
];

/// A server that a session is to connect to.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// The server's name, as it stands in its tools' names.
    pub name: String,
    pub config: pillion_mcp::Config,
    pub client_id: Option<String>,
    /// The server's tools are in every request, whatever their size.
    pub is_listed: bool,
}

impl Wanted {
    pub fn new(name: &str, transport: Transport) -> Self {
        let name = Some(server_name(name).replace('*', "")).filter(|name| !name.is_empty());
        let config = pillion_mcp::Config { transport, timeout: USUAL_TIMEOUT };
        Self { name: name.unwrap_or("server".to_owned()), config, client_id: None, is_listed: false }
    }
}

/// Why an entry is not used. Each message completes "The MCP server is not used: …", and quotes no value, which
/// may be a secret.
#[derive(Debug, thiserror::Error)]
enum EntryError {
    #[error("it must be a table with a `command` or a `url`.")]
    NotATable,
    #[error("it has no key `{0}`.{hint}", hint = suggestion(.0, FIELDS))]
    UnknownKey(String),
    #[error("`{key}` must be {expected}.")]
    WrongType { key: String, expected: &'static str },
    #[error("the old SSE transport is not spoken. Most servers have a streamable one at /mcp.")]
    Sse,
    #[error("it needs either a `command` or a `url`.")]
    NoTransport,
    #[error("a `${{` has no `}}`.")]
    UnclosedVariable,
    #[error("the variable {} is not set.", one_line(.0, 60))]
    UnsetVariable(String),
    #[error("another is called `{0}` too.")]
    DuplicateName(String),
}

/// Why a whole `.mcp.json` is not used.
#[derive(Debug, thiserror::Error)]
enum McpJsonError {
    #[error("it is not valid JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("it has no object `mcpServers`")]
    NoServers,
}

/// The servers in the settings and in a trusted project's `.mcp.json`. Of two with one name, the one in the settings
/// counts, so `enabled = false` there turns off a project's. `file` is the user's settings file, named in warnings.
pub fn configured_servers(settings: &Config, file: &Path) -> Found<Wanted> {
    let mut found = Found::default();
    let project = settings.project.as_ref().filter(|project| project.is_trusted);
    for (name, entry) in &settings.mcp {
        let file =
            project.filter(|_| settings.projects_mcp.contains(name)).map_or(file, |project| &project.file);
        let mut keys = entry.as_object().into_iter().flat_map(|fields| fields.keys());
        let wanted = match keys.find(|key| !FIELDS.contains(&key.as_str())) {
            Some(key) => Err(EntryError::UnknownKey(key.clone())),
            None => read_entry(settings, name, entry),
        };
        add(&mut found, &file.display().to_string(), name, wanted);
    }
    let Some(text) = project.and_then(|project| project.mcp.as_ref()) else { return found };
    match servers_in_mcp_json(text) {
        Err(error) => found.warnings.push(format!(".mcp.json is not used: {error}.")),
        Ok(servers) => {
            for (name, entry) in servers.iter().filter(|(name, _)| !settings.mcp.contains_key(*name)) {
                add(&mut found, ".mcp.json", name, read_entry(settings, name, entry));
            }
        }
    }
    found
}

fn servers_in_mcp_json(text: &str) -> Result<serde_json::Map<String, Value>, McpJsonError> {
    let all: Value = serde_json::from_str(text)?;
    let servers = all.get("mcpServers").or(all.get("servers")).and_then(Value::as_object);
    servers.cloned().ok_or(McpJsonError::NoServers)
}

/// The server that one entry describes. `None` if it is turned off.
fn read_entry(settings: &Config, name: &str, entry: &Value) -> Result<Option<Wanted>, EntryError> {
    let fields = entry.as_object().ok_or(EntryError::NotATable)?;
    // Serde's own message would quote the value, which may be a secret.
    let is_faulty =
        |(key, value): &(&String, &Value)| McpEntry::deserialize(serde_json::json!({ *key: value })).is_err();
    if let Some((key, _)) = fields.iter().find(is_faulty) {
        let expected = match key.as_str() {
            "args" => "a list of strings",
            "env" | "headers" => "a table of strings",
            "timeout_ms" => "a positive number",
            "enabled" | "disabled" | "listed" => "true or false",
            _ => "a string",
        };
        return Err(EntryError::WrongType { key: key.clone(), expected });
    }
    let entry = McpEntry::deserialize(entry).unwrap_or_default();
    if entry.disabled || entry.enabled == Some(false) {
        return Ok(None);
    }
    let expand = |text: &str| expand_variables(text, &settings.environment);
    let pairs = |pairs: BTreeMap<String, String>| -> Result<Vec<_>, EntryError> {
        pairs.into_iter().map(|(name, value)| Ok((name.trim().to_owned(), expand(&value)?))).collect()
    };
    let path =
        |text: &str| expand(text).map(|text| expand_home(text.as_ref()).to_string_lossy().into_owned());
    let transport = match (entry.command, entry.url) {
        _ if entry.kind.as_deref() == Some("sse") => return Err(EntryError::Sse),
        (Some(command), None) => Transport::Stdio {
            command: path(command.trim())?,
            args: entry
                .args
                .iter()
                .map(|word| if word.starts_with("~/") { path(word) } else { expand(word) })
                .collect::<Result<_, _>>()?,
            env: pairs(entry.env)?,
            folder: entry.cwd.map_or(Ok(settings.workspace.clone()), |cwd| {
                path(&cwd).map(|cwd| settings.workspace.join(cwd))
            })?,
            inherited: settings.environment_without_keys(),
        },
        (None, Some(url)) => Transport::Http { url: expand(url.trim())?, headers: pairs(entry.headers)? },
        _ => return Err(EntryError::NoTransport),
    };
    let mut wanted =
        Wanted { client_id: entry.client_id, is_listed: entry.listed, ..Wanted::new(name, transport) };
    wanted.config.timeout =
        entry.timeout_ms.map_or(USUAL_TIMEOUT, |ms| Duration::from_millis(ms.get().into()));
    Ok(Some(wanted))
}

fn add(found: &mut Found<Wanted>, file: &str, name: &str, wanted: Result<Option<Wanted>, EntryError>) {
    let error = match wanted {
        Ok(Some(wanted)) if found.items.iter().any(|first| first.name == wanted.name) => {
            EntryError::DuplicateName(wanted.name)
        }
        Ok(wanted) => return found.items.extend(wanted),
        Err(error) => error,
    };
    found.warnings.push(format!("{file}: the MCP server `{}` is not used: {error}", one_line(name, 60)));
}

/// Replaces each `${NAME}` and `${NAME:-DEFAULT}` with the variable's value.
fn expand_variables(text: &str, environment: &Environment) -> Result<String, EntryError> {
    let mut parts = text.split("${");
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (inside, rest) = part.split_once('}').ok_or(EntryError::UnclosedVariable)?;
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let value = environment.get(name).and_then(|value| value.to_str()).filter(|value| !value.is_empty());
        whole += value.or(default).ok_or_else(|| EntryError::UnsetVariable(name.to_owned()))?;
        whole += rest;
    }
    Ok(whole)
}
