//! Slash commands that stand for a prompt: Markdown files, skills, and two that are built in.

use std::path::{Path, PathBuf};

use pillion_text::one_line;

use super::{Found, Library, bounded, entries, front_matter};

const BUILT_IN: [(&str, &str); 2] =
    [("review", include_str!("review.md")), ("init", include_str!("init.md"))];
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
    Skill,
    Mcp { server: String, prompt: pillion_mcp::Prompt },
}

impl Command {
    fn parse(name: &str, text: &str, file: Option<&Path>) -> Result<Self, String> {
        let front_matter::Document { mut fields, body } = front_matter::parse(text)?;
        if !name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c)) {
            return Err("a command's name has only letters, digits, `-` and `_`".to_owned());
        }
        let first_line = body.lines().next().ok_or("it has no prompt")?.trim_start_matches('#');
        let takes_words = body.contains("$ARGUMENTS") || body.contains("$1");
        let hint = fields.remove("argument-hint").unwrap_or(if takes_words { "TEXT" } else { "" }.to_owned());
        Ok(Self {
            name: name.to_lowercase(),
            hint: one_line(&hint, 80),
            description: one_line(fields.get("description").map_or(first_line, String::as_str), 120),
            file: file.map(Path::to_owned),
            body: Body::Template(bounded(body, MOST_CHARACTERS)),
        })
    }
}

impl Library<'_> {
    /// They need no trust, since they are only text, and only the user runs them.
    pub fn commands(&self) -> Found<Command> {
        let mut found = Found::default();
        for shelf in self.shelves("commands") {
            let nested = |path: PathBuf| if path.is_dir() { entries(&path) } else { vec![path] };
            let files = entries(&shelf.folder).into_iter().flat_map(nested);
            for file in
                files.filter(|file| file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")))
            {
                let name = file.strip_prefix(&shelf.folder).unwrap_or(&file).with_extension("");
                let text = self.read(&file, shelf.is_projects.then(|| self.root()));
                let name = name.to_string_lossy().replace('/', ":");
                match text.and_then(|text| Command::parse(&name, &text.unwrap_or_default(), Some(&file))) {
                    Ok(command) => found.items.push(command),
                    Err(why) => found.warnings.push(self.unused(&file, &why)),
                }
            }
        }
        found.items.extend(BUILT_IN.iter().flat_map(|(name, text)| Command::parse(name, text, None)));
        found.items.extend(self.skills().items.into_iter().map(|skill| Command {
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
}

/// An argument's words, of which one in double quotes may hold spaces.
pub(crate) fn words(argument: &str) -> Vec<&str> {
    let parts = argument.split('"').enumerate();
    parts
        .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

/// In one pass, so that what the user typed is never taken for a place to fill.
pub(crate) fn filled(template: &str, argument: &str) -> String {
    let (words, mut parts) = (words(argument), template.split('$'));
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
