//! Parses a settings file, and words its faults for the user.

use std::ops::Range;
use std::path::Path;

use pillion_text::{suggestion, to_lf};
use serde::de::DeserializeOwned;

use crate::config::Config;
use crate::error::ConfigError;
use crate::tool_names::ToolNames;

const WHOLE_NUMBER: &str = "a whole number";
/// Rust's names for types, as serde's messages end in them, and what the user is told instead.
const TYPE_NAMES: [(&str, &str); 5] = [
    ("f64", "a number"),
    ("u16", "a port"),
    ("u32", WHOLE_NUMBER),
    ("u64", WHOLE_NUMBER),
    ("usize", WHOLE_NUMBER),
];

/// Parses one file on its own, with all the checks that need no other file.
pub(super) fn parse_config(file: &Path, text: &str, tools: &ToolNames) -> Result<Config, ConfigError> {
    let config = parse(file, text)?;
    check_hook_tools(file, text, tools)?;
    Ok(config)
}

pub(super) fn parse<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T, ConfigError> {
    let text = to_lf(text);
    toml_edit::de::from_str(&text).map_err(|error| ConfigError::Invalid {
        file: file.to_owned(),
        line: line_of(&text, error.span()),
        explanation: explain(error.message()),
    })
}

/// Fails if a hook's `tools` names a tool that does not exist.
pub(super) fn check_hook_tools(file: &Path, text: &str, tools: &ToolNames) -> Result<(), ConfigError> {
    let text = to_lf(text);
    let Ok(document) = toml_edit::Document::parse(&*text) else { return Ok(()) };
    let Some(events) = document.get("hooks").and_then(|hooks| hooks.as_table_like()) else { return Ok(()) };
    for (_, hooks) in events.iter() {
        // Indexing works for `[[hooks.EVENT]]` and for an inline list alike.
        let hooks = (0..).map_while(|index: usize| hooks.get(index));
        for tool in hooks.filter_map(|hook| hook.get("tools")?.as_array()).flatten() {
            if let Some(Err(cause)) = tool.as_str().map(|name| tools.check(name)) {
                let line = line_of(&text, tool.span());
                return Err(ConfigError::UnknownTool { file: file.to_owned(), line, cause });
            }
        }
    }
    Ok(())
}

fn line_of(text: &str, span: Option<Range<usize>>) -> usize {
    let before = span.and_then(|span| text.get(..span.start)).unwrap_or_default();
    before.matches('\n').count() + 1
}

/// The parser's message as one sentence without Rust's type names, followed by a hint if there is one.
fn explain(message: &str) -> String {
    let message = message.trim().trim_end_matches('.');
    let in_words = |(name, words)| {
        let (start, _) = message.strip_suffix(name)?.rsplit_once("expected ")?;
        Some(format!("{start}expected {words}"))
    };
    let message = TYPE_NAMES.into_iter().find_map(in_words).unwrap_or(message.to_owned());
    let end = if message.ends_with('?') { "" } else { "." };
    format!("{}{end}{}", message.replace('\n', ", "), spelling_hint(&message))
}

/// A hint for a misspelt or misplaced key. Serde writes "unknown field `given`, expected one of `a`, `b`".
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
