//! Which MCP servers the settings and a project's `.mcp.json` name. A faulty entry costs only itself.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use pillion_config::{Config, McpEntry};
use pillion_mcp::Transport;
use pillion_policy::mcp_names::server_name;
use pillion_text::{one_line, suggestion};
use pillion_workspace::expand_home;
use serde::Deserialize;
use serde_json::Value;

use crate::library::Found;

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

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// As it stands in its tools' names.
    pub name: String,
    pub config: pillion_mcp::Config,
    pub client_id: Option<String>,
    /// Its tools are in every request, whatever their size.
    pub is_listed: bool,
}

impl Wanted {
    pub fn new(name: &str, transport: Transport) -> Self {
        let name = Some(server_name(name).replace('*', "")).filter(|name| !name.is_empty());
        let config = pillion_mcp::Config { transport, timeout: USUAL_TIMEOUT };
        Self { name: name.unwrap_or("server".to_owned()), config, client_id: None, is_listed: false }
    }
}

/// Of two with one name, the settings' counts, so `enabled = false` there turns off a project's.
pub fn configured_servers(settings: &Config, file: &Path) -> Found<Wanted> {
    let mut found = Found::default();
    let project = settings.project.as_ref().filter(|project| project.is_trusted);
    for (name, entry) in &settings.mcp {
        let file =
            project.filter(|_| settings.projects_mcp.contains(name)).map_or(file, |project| &project.file);
        let keys = entry.as_object().into_iter().flat_map(|fields| fields.keys());
        let wanted = match keys.into_iter().find(|key| !FIELDS.contains(&key.as_str())) {
            Some(key) => Err(format!("it has no key `{key}`.{}", suggestion(key, FIELDS))),
            None => read_entry(settings, name, entry),
        };
        add(&mut found, &file.display().to_string(), name, wanted);
    }
    let Some(text) = project.and_then(|project| project.mcp.as_ref()) else { return found };
    let listed =
        serde_json::from_str::<Value>(text).map_err(|error| format!("it is not valid JSON: {error}"));
    let listed = listed.and_then(|all| {
        let servers = all.get("mcpServers").or(all.get("servers")).and_then(Value::as_object);
        servers.cloned().ok_or("it has no object `mcpServers`".to_owned())
    });
    match listed {
        Err(why) => found.warnings.push(format!(".mcp.json is not used: {why}.")),
        Ok(servers) => {
            for (name, entry) in servers.iter().filter(|(name, _)| !settings.mcp.contains_key(*name)) {
                add(&mut found, ".mcp.json", name, read_entry(settings, name, entry));
            }
        }
    }
    found
}

/// `None` if it is turned off.
fn read_entry(settings: &Config, name: &str, entry: &Value) -> Result<Option<Wanted>, String> {
    let fields = entry.as_object().ok_or("it must be a table with a `command` or a `url`")?;
    // Serde's own message would quote the value, which may be a secret.
    let is_faulty =
        |(key, value): &(&String, &Value)| McpEntry::deserialize(serde_json::json!({ *key: value })).is_err();
    if let Some((key, _)) = fields.iter().find(is_faulty) {
        let kind = match key.as_str() {
            "args" => "a list of strings",
            "env" | "headers" => "a table of strings",
            "timeout_ms" => "a positive number",
            "enabled" | "disabled" | "listed" => "true or false",
            _ => "a string",
        };
        return Err(format!("`{key}` must be {kind}"));
    }
    let entry = McpEntry::deserialize(entry).unwrap_or_default();
    if entry.disabled || entry.enabled == Some(false) {
        return Ok(None);
    }
    let pairs = |pairs: BTreeMap<String, String>| -> Result<Vec<_>, String> {
        pairs.into_iter().map(|(name, value)| Ok((name.trim().to_owned(), filled(&value)?))).collect()
    };
    let path =
        |text: &str| filled(text).map(|text| expand_home(text.as_ref()).to_string_lossy().into_owned());
    let transport = match (entry.command, entry.url) {
        _ if entry.kind.as_deref() == Some("sse") => {
            return Err(
                "the old SSE transport is not spoken. Most servers have a streamable one at /mcp".to_owned()
            );
        }
        (Some(command), None) => Transport::Stdio {
            command: path(command.trim())?,
            args: entry
                .args
                .iter()
                .map(|word| if word.starts_with("~/") { path(word) } else { filled(word) })
                .collect::<Result<_, _>>()?,
            env: pairs(entry.env)?,
            folder: entry.cwd.map_or(Ok(settings.workspace.clone()), |cwd| {
                path(&cwd).map(|cwd| settings.workspace.join(cwd))
            })?,
            withheld: settings.key_variables(),
        },
        (None, Some(url)) => Transport::Http { url: filled(url.trim())?, headers: pairs(entry.headers)? },
        _ => return Err("it needs either a `command` or a `url`".to_owned()),
    };
    let mut wanted =
        Wanted { client_id: entry.client_id, is_listed: entry.listed, ..Wanted::new(name, transport) };
    wanted.config.timeout =
        entry.timeout_ms.map_or(USUAL_TIMEOUT, |ms| Duration::from_millis(ms.get().into()));
    Ok(Some(wanted))
}

fn add(found: &mut Found<Wanted>, file: &str, name: &str, wanted: Result<Option<Wanted>, String>) {
    let why = match wanted {
        Ok(Some(wanted)) if found.items.iter().any(|first| first.name == wanted.name) => {
            format!("another is called `{}` too", wanted.name)
        }
        Ok(wanted) => return found.items.extend(wanted),
        Err(why) => why,
    };
    let end = if why.ends_with(['.', '?']) { "" } else { "." };
    found.warnings.push(format!("{file}: the MCP server `{}` is not used: {why}{end}", one_line(name, 60)));
}

/// With `${NAME}` and `${NAME:-DEFAULT}` taken from the environment.
fn filled(text: &str) -> Result<String, String> {
    let mut parts = text.split("${");
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (inside, rest) = part.split_once('}').ok_or("a `${` has no `}`")?;
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let value = std::env::var(name).ok().filter(|value| !value.is_empty()).or(default.map(str::to_owned));
        whole += &value.ok_or(format!("the variable {} is not set", one_line(name, 60)))?;
        whole += rest;
    }
    Ok(whole)
}
