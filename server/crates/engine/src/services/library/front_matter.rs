//! The YAML between two lines of dashes at the top of a Markdown file.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};

use super::error::FileProblem;

pub(super) struct Document<'a> {
    /// The fields at the top level whose values are text.
    pub fields: HashMap<String, String>,
    pub body: &'a str,
}

pub(super) fn parse(text: &str) -> Result<Document<'_>, FileProblem> {
    let lead = text.len() - text.trim_start().len();
    let mut lines = text[lead..].split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok(Document { fields: HashMap::new(), body: text.trim() });
    };
    let rest = &text[lead + opening.len()..];
    let length: usize = lines.take_while(|line| line.trim_end() != "---").map(str::len).sum();
    let (yaml, closing) = rest.split_at(length);
    let body = closing.strip_prefix("---").ok_or(FileProblem::UnclosedFrontMatter)?.trim();
    let fields = fields(&quoted(yaml)).or_else(|_| fields(yaml)).map_err(|error| {
        let line = error.marker().line() + text[..lead].matches('\n').count() + 1;
        FileProblem::InvalidYaml { line, cause: error }
    })?;
    // Prose between two rules is no front matter.
    Ok(Document { body: if fields.is_empty() && !yaml.contains(':') { text.trim() } else { body }, fields })
}

/// Reads the fields from the parser's events, so that no alias is ever expanded.
fn fields(yaml: &str) -> Result<HashMap<String, String>, yaml_rust2::ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let mut depth = 0;
    let mut at_top = Vec::new();
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => break,
            Event::Scalar(text, ..) if depth == 1 => at_top.push(Some(text)),
            Event::Alias(_) if depth == 1 => at_top.push(None),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                at_top.extend((depth == 1).then_some(None));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    let pairs = at_top.chunks_exact(2).filter_map(|pair| pair[0].clone().zip(pair[1].as_deref()));
    Ok(pairs.map(|(name, value)| (name, value.trim().to_owned())).collect())
}

/// Puts two kinds of value in quotes.
/// Other agents take `description: Use when: …` and `argument-hint: [a] [b]`, which are no YAML, and
/// nobody means the `#` of `issue #12` as a comment.
fn quoted(yaml: &str) -> String {
    let line = |line: &str| match line.split_once(": ") {
        Some((name @ "argument-hint", value)) if value.starts_with('[') => {
            format!("{name}: {}\n", serde_json::json!(value))
        }
        Some((name @ "description", value)) if !value.starts_with(['"', '\'', '|', '>', '[', '{']) => {
            format!("{name}: {}\n", serde_json::json!(value))
        }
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
