//! The `*** Begin Patch` format that OpenAI's models know: reading it, and making one file's changes.

use crate::locate::{MOST_PLACES, Match};
use crate::{LocateError, Replaced, Tolerance, to_lf, with_endings_of};

#[derive(Debug, PartialEq, Eq)]
pub struct FilePatch {
    pub path: String,
    pub operation: Operation,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Operation {
    Add(String),
    Delete,
    Update { move_to: Option<String>, parts: Vec<Part> },
}

/// One `@@` section. Its lines have no endings.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// Lines that stand somewhere above it, outermost first.
    anchors: Vec<String>,
    pub old: Vec<String>,
    pub new: Vec<String>,
    at_end: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} of the patch: {problem}")]
pub struct SyntaxError {
    line: usize,
    problem: &'static str,
}

/// A part that has no place in the file, or several.
#[derive(Debug, PartialEq, Eq)]
pub struct PartError {
    /// From one.
    pub part: usize,
    pub sought: String,
    pub error: LocateError,
}

/// Whatever stands around the patch, such as a here-document or a code fence, is passed over.
pub fn parse(input: &str) -> Result<Vec<FilePatch>, SyntaxError> {
    let input = to_lf(input);
    let lines: Vec<&str> = input.split('\n').collect();
    let wrong = |index: usize, problem| SyntaxError { line: index + 1, problem };
    let begin = lines.iter().position(|line| line.trim() == "*** Begin Patch");
    let begin = begin.ok_or(wrong(0, "it must start with `*** Begin Patch`"))?;
    let end = lines.iter().rposition(|line| line.trim() == "*** End Patch").filter(|&end| end > begin);
    let end = end.ok_or(wrong(lines.len() - 1, "it must end with `*** End Patch`"))?;

    let mut files: Vec<FilePatch> = Vec::new();
    for index in begin + 1..end {
        let line = lines[index];
        let named = |start| line.strip_prefix(start).map(|path| path.trim().to_owned());
        let started = (named("*** Add File:").map(|path| (path, Operation::Add(String::new()))))
            .or(named("*** Delete File:").map(|path| (path, Operation::Delete)))
            .or(named("*** Update File:")
                .map(|path| (path, Operation::Update { move_to: None, parts: Vec::new() })));
        if let Some((path, operation)) = started {
            if path.is_empty() {
                return Err(wrong(index, "the path is missing"));
            }
            files.push(FilePatch { path, operation });
            continue;
        }
        // An empty line is a blank line that lost its mark, unless it only parts two sections.
        let next_starts_section = || {
            let next = lines[index..=end].iter().find(|line| !line.is_empty());
            next.is_some_and(|next| next.starts_with("***") || next.starts_with("@@"))
        };
        match files.last_mut().map(|file| &mut file.operation) {
            _ if line.is_empty() && next_starts_section() => {}
            Some(Operation::Add(text)) if line.is_empty() || line.starts_with('+') => {
                text.extend([line.get(1..).unwrap_or_default(), "\n"]);
            }
            Some(Operation::Add(_)) => {
                return Err(wrong(index, "each line of a new file must start with `+`"));
            }
            Some(Operation::Update { move_to, parts }) => match named("*** Move to:") {
                Some(path) if path.is_empty() => return Err(wrong(index, "the path is missing")),
                Some(path) => *move_to = Some(path),
                None => take_line(parts, line).map_err(|problem| wrong(index, problem))?,
            },
            Some(Operation::Delete) if line.starts_with('-') => {}
            _ => {
                return Err(wrong(
                    index,
                    "expected `*** Add File:`, `*** Update File:` or `*** Delete File:`",
                ));
            }
        }
    }
    if files.is_empty() { Err(wrong(end, "it names no file")) } else { Ok(files) }
}

fn take_line(parts: &mut Vec<Part>, line: &str) -> Result<(), &'static str> {
    let has_lines = |part: &Part| !part.old.is_empty() || !part.new.is_empty();
    if parts.last().is_none_or(|part| line.starts_with("@@") && has_lines(part)) {
        parts.push(Part::default());
    }
    let part = parts.last_mut().expect("one was just added");
    let rest = || line.get(1..).unwrap_or_default().to_owned();
    match line.bytes().next() {
        _ if line.starts_with("@@") => {
            // A unified diff's line numbers are too often wrong to go by.
            let anchor = line[2..].trim();
            let numbered =
                anchor.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
            let anchor = anchor.trim_end_matches("@@").trim_end();
            part.anchors.extend((!numbered && !anchor.is_empty()).then(|| anchor.to_owned()));
        }
        _ if line.trim_end() == "*** End of File" => part.at_end = true,
        _ if line.starts_with("\\ No newline") => {}
        Some(b'+') => part.new.push(rest()),
        Some(b'-') => part.old.push(rest()),
        Some(b' ') | None => {
            part.old.push(rest());
            part.new.push(rest());
        }
        _ => return Err("a line must start with a space, `+`, `-` or `@@`"),
    }
    Ok(())
}

/// Makes all of the parts, or none. The text keeps its line endings, and its final newline or lack of one.
pub fn apply(text: &str, parts: &[Part]) -> Result<Replaced, PartError> {
    let plain = to_lf(text);
    let file: Vec<&str> = plain.split_terminator('\n').collect();
    let mut placed: Vec<Placed> = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let after = placed.last().map_or(0, |last| last.end);
        // The format has its parts in order, but models do not always.
        let found = match part.place(&file, after) {
            Err((LocateError::Missing, _)) if after > 0 => part.place(&file, 0),
            found => found,
        };
        let failed = |(error, sought)| PartError { part: index + 1, sought, error };
        let found = found.map_err(failed)?;
        if placed.iter().any(|other| other.start < found.end && found.start < other.end) {
            return Err(failed((LocateError::Missing, part.old.join("\n"))));
        }
        placed.push(found);
    }
    placed.sort_by_key(|placed| (placed.start, placed.end));
    let (mut lines, mut done) = (Vec::<&str>::new(), 0);
    for Placed { start, end, lines: new, .. } in &placed {
        lines.extend(&file[done..*start]);
        lines.extend(new.iter().map(String::as_str));
        done = *end;
    }
    lines.extend(&file[done..]);
    let final_newline = if lines.is_empty() || !text.is_empty() && !text.ends_with('\n') { "" } else { "\n" };
    let tolerance = placed.iter().map(|placed| placed.tolerance).max().unwrap_or(Tolerance::Nothing);
    Ok(Replaced { text: with_endings_of(text, &(lines.join("\n") + final_newline)), tolerance })
}

struct Placed {
    start: usize,
    end: usize,
    lines: Vec<String>,
    tolerance: Tolerance,
}

impl Part {
    /// Looks from line `from` on. An error comes with the text that was sought.
    fn place(&self, file: &[&str], mut from: usize) -> Result<Placed, (LocateError, String)> {
        let ambiguous = |starts: Vec<usize>| LocateError::Ambiguous {
            lines: starts.into_iter().take(MOST_PLACES).map(|start| start + 1).collect(),
        };
        let mut is_pinned = false;
        for anchor in &self.anchors {
            let lines = |fits: &dyn Fn(&str) -> bool| {
                (from..file.len()).filter(|&at| fits(file[at].trim())).collect()
            };
            let mut found: Vec<usize> = lines(&|line| line == anchor);
            if found.is_empty() {
                found = lines(&|line| line.contains(anchor.as_str()));
            }
            // Under a line that stands once, the format means the first of whatever follows.
            is_pinned |= found.len() == 1;
            from = *found.first().ok_or((LocateError::Missing, anchor.clone()))?;
            if self.old.is_empty() && !is_pinned {
                return Err((ambiguous(found), anchor.clone()));
            }
        }
        let [old, new] =
            [&self.old, &self.new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
        if old.is_empty() {
            let start = if self.anchors.is_empty() || self.at_end { file.len() } else { from + 1 };
            return Ok(Placed { start, end: start, lines: self.new.clone(), tolerance: Tolerance::Nothing });
        }
        for tolerance in Tolerance::ALL {
            let (have, wanted) = (tolerance.essences(&file[from..]), tolerance.essences(&old));
            let windows = have.windows(old.len()).zip(from..);
            let matches = windows.filter(|(window, _)| **window == wanted).filter_map(|(_, start)| {
                let end = start + old.len();
                let lines = Match { file, real: &file[start..end], old: &old, starts_line: true };
                Some(Placed { start, end, lines: lines.rewritten(&new, tolerance)?, tolerance })
            });
            let mut found: Vec<Placed> = matches.collect();
            match found.last() {
                None => continue,
                Some(last) if self.at_end && last.end == file.len() => {
                    found = found.split_off(found.len() - 1)
                }
                _ if found.len() > 1 && !is_pinned => {
                    return Err((
                        ambiguous(found.iter().map(|placed| placed.start).collect()),
                        old.join("\n"),
                    ));
                }
                _ => {}
            }
            return Ok(found.swap_remove(0));
        }
        Err((LocateError::Missing, old.join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(text: &str, body: &str) -> Result<String, (usize, LocateError)> {
        let files = parse(&format!("*** Begin Patch\n*** Update File: a\n{body}\n*** End Patch")).unwrap();
        let Operation::Update { parts, .. } = &files[0].operation else { panic!("{files:?}") };
        apply(text, parts).map(|replaced| replaced.text).map_err(|failed| (failed.part, failed.error))
    }

    #[test]
    fn every_operation_is_read() {
        let input = "apply_patch <<EOF\r\n*** Begin Patch\r\n*** Add File: a b\r\n+1\r\n\r\n+*** End Patch\r\n\r\n\
                     *** Delete File: c\r\n*** Update File: d\r\n*** Move to: e\r\n*** End Patch\r\nEOF";
        let file = |path: &str, operation| FilePatch { path: path.to_owned(), operation };
        let moved = Operation::Update { move_to: Some("e".to_owned()), parts: Vec::new() };
        let added = Operation::Add("1\n\n*** End Patch\n".to_owned());
        assert_eq!(
            parse(input).unwrap(),
            [file("a b", added), file("c", Operation::Delete), file("d", moved)]
        );
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (input, expected) in [
            ("--- a\n+++ b", "line 1 of the patch: it must start"),
            ("*** Begin Patch\n*** Add File: a\n+cut off", "line 3 of the patch: it must end"),
            ("*** Begin Patch\n*** Add File: a\né\n*** End Patch", "line 3 of the patch: each line"),
            ("*** Begin Patch\n*** Update File: a\né\n*** End Patch", "line 3 of the patch: a line must"),
            ("*** Begin Patch\n*** End Patch", "line 2 of the patch: it names no file"),
        ] {
            let message = parse(input).unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }

    #[test]
    fn parts_find_their_places() {
        let text = "fn a\n  x\nfn b\n  x\nfn c\n  x\n";
        assert_eq!(patched(text, "@@ fn b\n-  x\n+  y").unwrap(), "fn a\n  x\nfn b\n  y\nfn c\n  x\n");
        assert_eq!(
            patched(text, "-  x\n+  y\n*** End of File").unwrap(),
            "fn a\n  x\nfn b\n  x\nfn c\n  y\n"
        );
        assert_eq!(patched("a\nb\n", "@@ -9,1 +9,1 @@\n-b\n+B\n@@\n-a\n+A").unwrap(), "A\nB\n");
        assert_eq!(patched("a\r\nb", "@@ a\n+1\n@@\n+2").unwrap(), "a\r\n1\r\nb\r\n2");
        assert_eq!(patched("f\n\n\tx\n", " f\n\n     x\n+    y").unwrap(), "f\n\n\tx\n\ty\n");
        assert_eq!(patched(text, "-  x\n+  y"), Err((1, LocateError::Ambiguous { lines: vec![2, 4, 6] })));
        assert_eq!(
            patched(text, "@@ fn\n-  x\n+  y"),
            Err((1, LocateError::Ambiguous { lines: vec![2, 4, 6] }))
        );
        assert_eq!(patched(text, "-fn a\n@@\n-fn a"), Err((2, LocateError::Missing)));
    }
}
