//! Slash commands that stand for a prompt: Markdown files, skills, and two that are built in.

use std::path::{Path, PathBuf};

use pillion_text::{one_line, slashed};

use super::error::FileProblem;
use super::found::Found;
use super::sources::{Sources, markdown_files, truncated};
use super::{front_matter, skills};

const MOST_CHARACTERS: usize = 64_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub name: String,
    pub hint: String,
    pub description: String,
    pub file: Option<PathBuf>,
    pub(crate) body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Body {
    Template(String),
    /// The built-in `/review`, with its instructions.
    Review(String),
    Skill,
    Mcp {
        server: String,
        prompt: pillion_mcp::Prompt,
    },
}

impl Command {
    fn parse(name: &str, text: &str, file: Option<&Path>) -> Result<Self, FileProblem> {
        let front_matter::Document { mut fields, body, .. } = front_matter::parse(text)?;
        if !name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c)) {
            return Err(FileProblem::BadCommandName);
        }
        let first_line = body.lines().next().ok_or(FileProblem::NoPrompt)?.trim_start_matches('#');
        let takes_words = body.contains("$ARGUMENTS") || body.contains("$1");
        let hint = fields.remove("argument-hint").unwrap_or(if takes_words { "TEXT" } else { "" }.to_owned());
        Ok(Self {
            name: name.to_lowercase(),
            hint: one_line(&hint, 80),
            description: one_line(fields.get("description").map_or(first_line, String::as_str), 120),
            file: file.map(Path::to_owned),
            body: Body::Template(truncated(body, MOST_CHARACTERS)),
        })
    }
}

fn built_in() -> impl Iterator<Item = Command> {
    let review =
        Command::parse("review", include_str!("review.md"), None).map(|command| match command.body {
            Body::Template(instructions) => Command { body: Body::Review(instructions), ..command },
            _ => command,
        });
    [review, Command::parse("init", include_str!("init.md"), None)].into_iter().flatten()
}

pub(super) fn commands(sources: &Sources<'_>) -> Found<Command> {
    let mut found = Found::default();
    for place in sources.search_folders("commands") {
        for file in markdown_files(&place.folder) {
            let name = file.strip_prefix(&place.folder).unwrap_or(&file).with_extension("");
            let text = sources.read(&file, place.is_projects.then(|| sources.root()));
            let name = slashed(&name).replace('/', ":");
            match text.and_then(|text| Command::parse(&name, &text.unwrap_or_default(), Some(&file))) {
                Ok(command) => found.items.push(command),
                Err(problem) => found.warnings.push(sources.unused(&file, problem).to_string()),
            }
        }
    }
    found.items.extend(built_in());
    found.items.extend(skills::skills(sources).items.into_iter().map(|skill| Command {
        name: skill.name,
        hint: "[TEXT]".to_owned(),
        description: one_line(&skill.description, 120),
        file: None,
        body: Body::Skill,
    }));
    let mut taken = std::collections::HashSet::new();
    found.items.retain(|command| taken.insert(command.name.clone()));
    found
}

/// An argument's words, of which one in double quotes may hold spaces.
pub(crate) fn words(argument: &str) -> Vec<&str> {
    let parts = argument.split('"').enumerate();
    parts
        .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

/// Fills `$ARGUMENTS` and `$1` to `$9` into a template. It takes one pass, so that what
/// the user typed is never taken for a place to fill.
pub(crate) fn filled(template: &str, argument: &str) -> String {
    let words = words(argument);
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.chars().take_while(char::is_ascii_digit).count();
        let word =
            part[..digits].parse::<usize>().ok().filter(|number| (1..=words.len().min(9)).contains(number));
        match (part.strip_prefix("ARGUMENTS"), word) {
            (Some(rest), _) => text.extend([argument, rest]),
            (_, Some(number)) => text.extend([words[number - 1], &part[digits..]]),
            _ => text.extend(["$", part]),
        }
    }
    text
}
