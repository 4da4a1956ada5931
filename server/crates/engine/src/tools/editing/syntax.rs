//! Notices a change after which a file no longer parses. Only formats with an exact parser are judged.

use std::path::Path;

use serde::de::IgnoredAny;
use yaml_rust2::parser::{Event, Parser};

/// The tools that read these files allow comments and trailing commas in them.
const LENIENT_JSON_NAMES: [&str; 5] = ["tsconfig", "jsconfig", "devcontainer", ".devcontainer", ".eslintrc"];
const LENIENT_JSON_FOLDERS: [&str; 2] = [".vscode", ".zed"];

#[derive(Clone, Copy)]
pub(in crate::tools) enum Format {
    Json,
    JsonLines,
    Toml,
    Yaml,
}

/// Where a parser gave up. Lines and columns count from one.
struct Fault {
    problem: String,
    line: usize,
    column: usize,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let is_lenient_json = LENIENT_JSON_NAMES.iter().any(|start| name.starts_with(start))
            || LENIENT_JSON_FOLDERS
                .iter()
                .any(|folder| path.parent().is_some_and(|own| own.ends_with(folder)));
        match name.rsplit('.').next()?.to_ascii_lowercase().as_str() {
            "json" if is_lenient_json => None,
            "json" | "ipynb" | "geojson" | "webmanifest" | "avsc" | "har" => Some(Self::Json),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "toml" | "pipfile" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => match name {
                "Cargo.lock" | "poetry.lock" | "uv.lock" => Some(Self::Toml),
                "composer.lock" | "flake.lock" | "Pipfile.lock" => Some(Self::Json),
                _ => None,
            },
        }
    }

    /// What to tell the model if `old` parses and `new` does not.
    pub fn breakage(self, name: &str, old: &str, new: &str) -> Option<String> {
        let Fault { problem, line, column } = self.parse(new).err()?;
        self.parse(old).ok()?;
        let format = match self {
            Self::Json => "JSON",
            Self::JsonLines => "JSON Lines",
            Self::Toml => "TOML",
            Self::Yaml => "YAML",
        };
        let problem = pillion_text::one_line(&problem, 200);
        Some(format!(
            "{name} is no longer valid {format} with this change: {problem}, at line {line}, column {column}."
        ))
    }

    fn parse(self, text: &str) -> Result<(), Fault> {
        match self {
            Self::Json => parse_json(text),
            Self::JsonLines => {
                let mut rows = (1..).zip(text.lines()).filter(|(_, row)| !row.trim().is_empty());
                rows.try_for_each(|(line, row)| parse_json(row).map_err(|fault| Fault { line, ..fault }))
            }
            Self::Toml => parse_toml(text),
            // A template, such as a Helm chart's, is YAML only once it has been filled in.
            Self::Yaml if text.lines().any(is_template_directive) => Ok(()),
            Self::Yaml => parse_yaml(text),
        }
    }
}

fn is_template_directive(line: &str) -> bool {
    ["{{", "{%", "<%"].iter().any(|start| line.trim_start().starts_with(start))
}

fn parse_json(text: &str) -> Result<(), Fault> {
    let Err(error) = serde_json::from_str::<IgnoredAny>(text) else { return Ok(()) };
    let message = error.to_string();
    let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem).to_owned();
    Err(Fault { problem, line: error.line(), column: error.column() })
}

fn parse_toml(text: &str) -> Result<(), Fault> {
    let Err(error) = toml_edit::Document::parse(text) else { return Ok(()) };
    let before = &text[..text.floor_char_boundary(error.span().map_or(0, |span| span.start))];
    Err(Fault {
        problem: error.message().to_owned(),
        line: before.matches('\n').count() + 1,
        column: before.rsplit('\n').next().unwrap_or_default().chars().count() + 1,
    })
}

/// Only the parser's events are read, so no alias is ever expanded.
fn parse_yaml(text: &str) -> Result<(), Fault> {
    let mut parser = Parser::new_from_str(text);
    loop {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return Ok(()),
            Ok(_) => {}
            Err(error) => {
                let place = error.marker();
                return Err(Fault {
                    problem: error.info().to_owned(),
                    line: place.line(),
                    column: place.col() + 1,
                });
            }
        }
    }
}
