//! What other agents' tools have taught models to send to Pillion's own.

use std::path::Path;

use pillion_protocol::ShellKind;
use serde_json::{Map, Value};

use super::fields::rename;
use super::names::spelling;

/// A field, and its other names. An alias counts only for a tool that has the field and lacks the alias.
/// `timeout` is none, since it means seconds to some models and milliseconds to others.
const ALIASES: [(&str, &str); 20] = [
    ("path", "file_path file filename target_file absolute_path relative_path dir dir_path directory folder"),
    ("offset", "start_line line_start"),
    ("limit", "max_lines num_lines"),
    ("old_string", "old_str old_text old search"),
    ("new_string", "new_str new_text new replacement"),
    ("content", "contents text file_text file_content"),
    ("command", "cmd"),
    ("cwd", "workdir working_dir working_directory directory"),
    ("background", "run_in_background is_background"),
    ("pattern", "query glob glob_pattern"),
    ("glob", "include include_pattern file_pattern"),
    ("context", "context_lines -C"),
    ("files_only", "files_with_matches names_only"),
    ("ignored", "no_ignore include_ignored"),
    ("url", "uri link"),
    ("query", "q search_query"),
    ("options", "choices"),
    ("task", "prompt"),
    ("tool", "tool_name"),
    ("arguments", "args parameters params"),
];
/// Fields in which a model says why it makes a call. They change nothing about it.
const COMMENTS: [&str; 3] = ["description", "explanation", "justification"];
const JSON_EXTENSIONS: &str = "avsc geojson ipynb json json5 jsonc webmanifest";
const JSON_FILES: &str = ".babelrc .eslintrc .prettierrc .swcrc";

pub(super) fn correct(shell: ShellKind, tool: &str, schema: &Value, fields: &mut Map<String, Value>) {
    let has = |field: &str| schema["properties"].get(field).is_some();
    if !fields.keys().all(|key| has(key)) {
        let own = match tool {
            "apply_patch" => Some(("input", "patch patch_text")),
            "grep" => Some(("pattern", "regex")),
            _ => None,
        };
        for (real, aliases) in ALIASES.into_iter().chain(own).filter(|(real, _)| has(real)) {
            let aliases: Vec<String> = aliases.split(' ').map(spelling).collect();
            rename(fields, real, |key| !has(key) && aliases.contains(&spelling(key)));
        }
        // Where no field is required, as for `agent`, the description may be all that was meant.
        if schema.get("required").is_some() || tool == "list" || fields.contains_key("task") {
            fields.retain(|key, _| has(key) || !COMMENTS.contains(&&**key));
        }
    }
    if let Some(Value::Array(edits)) = fields.get_mut("edits") {
        for edit in edits.iter_mut().filter_map(Value::as_object_mut) {
            correct(shell, "", &schema["properties"]["edits"]["items"], edit);
        }
    }
    let corrected = match tool {
        "shell" => fields
            .get("command")
            .and_then(|command| script_of(shell, command))
            .map(|script| ("command", script)),
        "write" => json_content(fields).map(|content| ("content", content)),
        _ => None,
    };
    fields.extend(corrected.map(|(field, text)| (field.to_owned(), text.into())));
}

/// The script in `["bash", "-lc", SCRIPT]`, or the like for the session's shell. A script for another shell would be
/// misread, and a longer list of other words could be one command or several.
fn script_of(shell: ShellKind, command: &Value) -> Option<String> {
    let words: Vec<&str> = command.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    let (script, start) = words.split_last()?;
    let start = Vec::from_iter(start.iter().map(|word| word.to_ascii_lowercase()));
    let start = Vec::from_iter(start.iter().map(|word| word.trim_end_matches(".exe")));
    let only_starts_shell = match (shell, &start[..]) {
        (_, []) | (ShellKind::Bash, ["bash" | "sh" | "/bin/bash" | "/bin/sh", "-c" | "-lc"]) => true,
        (ShellKind::PowerShell, ["powershell" | "pwsh", options @ .., "-command" | "-c"]) => {
            options.iter().all(|option| ["-nologo", "-noprofile", "-noninteractive"].contains(option))
        }
        (ShellKind::Cmd, ["cmd", options @ .., "/c"]) => {
            options.iter().all(|option| ["/d", "/s"].contains(option))
        }
        _ => false,
    };
    only_starts_shell.then(|| (*script).to_owned())
}

/// The text of a JSON file whose content came as an object or a list.
fn json_content(fields: &Map<String, Value>) -> Option<String> {
    let path = Path::new(fields.get("path")?.as_str()?);
    let is_json = JSON_EXTENSIONS.split(' ').any(|kind| path.extension().is_some_and(|own| own == kind))
        || JSON_FILES.split(' ').any(|name| path.ends_with(name));
    let content = fields.get("content").filter(|content| content.is_object() || content.is_array())?;
    (is_json && !are_lines_of_json(content) && !has_rounded_number(content)).then(|| format!("{content:#}\n"))
}

/// As in `["{", "}"]`, which could be the file's value or its lines.
fn are_lines_of_json(content: &Value) -> bool {
    content[0].as_str().is_some_and(|first| first.trim_start().starts_with(['{', '[']))
}

/// An integer beyond 64 bits has lost digits when it was parsed.
fn has_rounded_number(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|n| n.abs() >= i64::MAX as f64)
        }
        Value::Array(items) => items.iter().any(has_rounded_number),
        Value::Object(fields) => fields.values().any(has_rounded_number),
        _ => false,
    }
}
