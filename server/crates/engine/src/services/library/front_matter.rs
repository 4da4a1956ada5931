//! The YAML between two lines of dashes at the top of a Markdown file.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};

use super::error::FileProblem;

pub(super) struct Document<'a> {
    /// The fields at the top level whose values are text.
    pub fields: HashMap<String, String>,
    /// The other fields at the top level. One that is a list of texts has those.
    others: HashMap<String, Option<Vec<String>>>,
    pub body: &'a str,
}

impl Document<'_> {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().chain(self.others.keys()).map(String::as_str)
    }

    /// A field that must be text. `None` if it is missing or blank.
    pub fn text(&self, name: &'static str) -> Result<Option<&str>, FileProblem> {
        if self.others.contains_key(name) {
            return Err(FileProblem::NotText(name));
        }
        Ok(self.fields.get(name).map(String::as_str).filter(|text| !text.is_empty()))
    }

    /// A field that is text or a list, with the list's items joined by commas.
    pub fn list(&self, name: &'static str) -> Result<Option<String>, FileProblem> {
        match self.others.get(name) {
            Some(items) => Ok(Some(items.as_ref().ok_or(FileProblem::NotList(name))?.join(","))),
            None => Ok(self.fields.get(name).cloned()),
        }
    }
}

/// A key or a value at the top level.
enum Node {
    Text(String),
    List(Vec<String>),
    Other,
}

pub(super) fn parse(text: &str) -> Result<Document<'_>, FileProblem> {
    let lead = text.len() - text.trim_start().len();
    let mut lines = text[lead..].split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok(Document { fields: HashMap::new(), others: HashMap::new(), body: text.trim() });
    };
    let rest = &text[lead + opening.len()..];
    let length: usize = lines.take_while(|line| line.trim_end() != "---").map(str::len).sum();
    let (yaml, closing) = rest.split_at(length);
    let body = closing.strip_prefix("---").ok_or(FileProblem::UnclosedFrontMatter)?.trim();
    // A file that was copied from a web page may have no-break spaces, which YAML does not take for spaces.
    let yaml = yaml.replace('\u{a0}', " ");
    let nodes = nodes(&quoted(&yaml)).or_else(|_| nodes(&yaml)).map_err(|error| {
        let line = error.marker().line() + text[..lead].matches('\n').count() + 1;
        FileProblem::InvalidYaml { line, cause: error }
    })?;
    let mut document = Document { fields: HashMap::new(), others: HashMap::new(), body };
    let mut nodes = nodes.into_iter();
    while let (Some(key), Some(value)) = (nodes.next(), nodes.next()) {
        let Node::Text(name) = key else { continue };
        match value {
            Node::Text(text) => drop(document.fields.insert(name, text.trim().to_owned())),
            Node::List(items) => drop(document.others.insert(name, Some(items))),
            Node::Other => drop(document.others.insert(name, None)),
        }
    }
    // Prose between two rules is no front matter.
    if document.fields.is_empty() && !yaml.contains(':') {
        document.body = text.trim();
    }
    Ok(document)
}

/// Reads the keys and values from the parser's events, so that no alias is ever expanded.
fn nodes(yaml: &str) -> Result<Vec<Node>, yaml_rust2::ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let mut depth = 0;
    let mut nodes = Vec::new();
    loop {
        let event = parser.next_token()?.0;
        let depth_before = depth;
        match event {
            Event::StreamEnd => return Ok(nodes),
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => {
                depth -= 1;
                continue;
            }
            _ => {}
        }
        match (depth_before, event, nodes.last_mut()) {
            (0, ..) => {}
            (1, Event::Scalar(text, ..), _) => nodes.push(Node::Text(text)),
            (1, Event::SequenceStart(..), _) => nodes.push(Node::List(Vec::new())),
            (1, ..) => nodes.push(Node::Other),
            (_, Event::Scalar(text, ..), Some(Node::List(items))) => items.push(text),
            (_, _, last) => last.into_iter().for_each(|last| *last = Node::Other),
        }
    }
}

/// Puts three kinds of value in quotes.
/// Other agents take `description: Use when: …`, `argument-hint: [a] [b]` and `tools: *`, which are no YAML, and
/// nobody means the `#` of `issue #12` as a comment.
fn quoted(yaml: &str) -> String {
    let line = |line: &str| match line.split_once(": ") {
        Some((name @ "argument-hint", value)) if value.starts_with('[') => {
            format!("{name}: {}\n", serde_json::json!(value))
        }
        Some((name @ "description", value)) if !value.starts_with(['"', '\'', '|', '>', '[', '{']) => {
            format!("{name}: {}\n", serde_json::json!(value))
        }
        Some(("tools", value)) if value.trim() == "*" => "tools: '*'\n".to_owned(),
        _ => format!("{line}\n"),
    };
    yaml.lines().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_are_read_as_people_write_them() {
        for (yaml, expected) in [
            ("description: plain", "plain"),
            ("name: a\ndescription:\u{a0}pasted", "pasted"),
            ("description: \"a: b\" # why", "a: b"),
            ("description: Use when: asked", "Use when: asked"),
            ("description: Triage #12", "Triage #12"),
            ("description: two\n  lines", "two lines"),
            ("description: >\n  two\n  lines", "two lines"),
            ("metadata:\n  description: inner\ntools: [a, b]\ndescription: outer", "outer"),
            ("argument-hint: [a] [b]\ndescription: x", "x"),
        ] {
            let text = format!("\n--- \n{yaml}\n---\nBody\n---\nMore\n");
            let document = parse(&text).unwrap();
            assert_eq!((&*document.fields["description"], document.body), (expected, "Body\n---\nMore"));
        }
    }

    #[test]
    fn a_fault_has_its_line() {
        let error = parse("---\nname: a\n  b: c\n---\n").err().unwrap();
        assert!(error.to_string().contains("at line 3"), "{error}");
        assert!(parse("---\nname: a\n").is_err());
    }
}
