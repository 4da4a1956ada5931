//! The `*** Begin Patch` format that OpenAI's models know: reading it, and making one file's changes.

use crate::path_style::PathStyle;

use crate::indent::{has_only_tabs, indentation, is_blank, with_tabs_under};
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
    is_numbered: bool,
}

impl Part {
    /// The same part with each of its lines changed.
    pub fn with_lines(&self, change: impl Fn(&str) -> String) -> Self {
        let changed = |lines: &[String]| lines.iter().map(|line| change(line)).collect();
        Self { anchors: changed(&self.anchors), old: changed(&self.old), new: changed(&self.new), ..*self }
    }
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
    let mut lines: Vec<&str> = input.split('\n').collect();
    let wrong = |index: usize, problem| SyntaxError { line: index + 1, problem };
    let begin = lines.iter().position(|line| line.trim() == "*** Begin Patch");
    let begin = begin.ok_or(wrong(0, "it must start with `*** Begin Patch`"))?;
    let end = lines.iter().rposition(|line| line.trim() == "*** End Patch").filter(|&end| end > begin);
    let end = end.ok_or(wrong(lines.len() - 1, "it must end with `*** End Patch`"))?;
    unindent(&mut lines[begin + 1..end]);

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
            _ if ["*** Begin Patch", "*** End Patch"].contains(&line.trim_end()) => {}
            Some(Operation::Add(_)) if line.trim_end() == "*** End of File" => {}
            Some(Operation::Add(text)) if line.is_empty() || line.starts_with('+') => {
                text.extend([line.get(1..).unwrap_or_default(), "\n"]);
            }
            Some(Operation::Add(_)) => {
                return Err(wrong(index, "each line of a new file must start with `+`"));
            }
            Some(Operation::Update { move_to, parts }) => match named(MOVE_HEADER) {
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

const SECTION_HEADERS: [&str; 3] = ["*** Add File:", "*** Update File:", "*** Delete File:"];
const MOVE_HEADER: &str = "*** Move to:";

fn is_header(line: &str) -> bool {
    SECTION_HEADERS.iter().chain([&MOVE_HEADER]).any(|header| line.trim_start().starts_with(header))
}

/// Takes off the indentation that a model has given to a whole patch, or only to its headers.
///
/// Among the lines of an `Update File`, an indented header could also be context, in a file that holds a patch.
/// There it is a header only if the patch's first one is indented too, or if it is followed as only a header is.
fn unindent(lines: &mut [&str]) {
    let Some(indent) = lines.iter().copied().find(|line| !is_blank(line)).map(indentation) else { return };
    if lines.iter().all(|line| is_blank(line) || line.starts_with(indent)) {
        lines.iter_mut().for_each(|line| *line = line.strip_prefix(indent).unwrap_or_default());
    }
    let mut may_be_context = false;
    for index in 0..lines.len() {
        if !is_header(lines[index]) {
            may_be_context |= lines[index].starts_with([' ', '@', '-']);
            continue;
        }
        let next = lines.get(index + 1).copied().unwrap_or_default();
        if !may_be_context || !indent.is_empty() || next.starts_with("@@") {
            lines[index] = lines[index].trim_start();
        }
        may_be_context &= !lines[index].starts_with('*');
    }
}

/// The patch with each of its relative paths taken to be inside `folder`.
pub fn inside_folder(input: &str, folder: &str) -> String {
    let moved = |line: &str| match line.split_once(':').filter(|_| line.starts_with('*') && is_header(line)) {
        Some((header, path)) if !PathStyle::NATIVE.is_rooted(path.trim_start()) => {
            format!("{header}: {}/{}", folder.trim_end_matches('/'), path.trim_start())
        }
        _ => line.to_owned(),
    };
    let mut lines: Vec<&str> = input.split('\n').collect();
    if let [_begin, body @ .., _end] = &mut lines[..] {
        unindent(body);
    }
    lines.into_iter().map(moved).collect::<Vec<_>>().join("\n")
}

fn take_line(parts: &mut Vec<Part>, line: &str) -> Result<(), &'static str> {
    let has_lines = |part: &Part| !part.old.is_empty() || !part.new.is_empty();
    if parts.is_empty() && ["--- a/", "+++ b/"].iter().any(|header| line.starts_with(header)) {
        return Ok(());
    }
    if parts.last().is_none_or(|part| line.starts_with("@@") && has_lines(part)) {
        parts.push(Part::default());
    }
    let part = parts.last_mut().expect("one was just added");
    // Context that is indented with a tab may have lost its mark.
    let rest = || line.strip_prefix([' ', '+', '-']).unwrap_or(line).to_owned();
    match line.bytes().next() {
        _ if line.starts_with("@@") => {
            let anchor = line[2..].trim();
            // A unified diff's line numbers are too often wrong to go by.
            let numbered =
                anchor.strip_prefix('-').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
            let anchor = numbered
                .map_or(anchor.trim_end_matches("@@"), |rest| rest.split_once("@@").unwrap_or_default().1)
                .trim();
            part.is_numbered |= numbered.is_some();
            part.anchors.extend((!anchor.is_empty()).then(|| anchor.to_owned()));
        }
        _ if line.trim_end() == "*** End of File" => part.at_end = true,
        _ if line.starts_with("\\ No newline") => {}
        Some(b'+') => part.new.push(rest()),
        Some(b'-') => part.old.push(rest()),
        Some(b' ' | b'\t') | None => {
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
    let (mut placed, has_only_tabs) = (Vec::<Placed>::new(), has_only_tabs(text));
    for (index, part) in parts.iter().enumerate() {
        let (after, above) = (placed.last().map_or(0, |last| last.end), parts[..index].last());
        // Repeating the last part's anchor means going on under it.
        let anchors_from = if above.is_some_and(|above| above.anchors == part.anchors) { 0 } else { after };
        let found = match (part.old.is_empty() && part.anchors.is_empty() && !part.at_end, above) {
            // Lines with nothing around them follow a part that only names a place, or else end the file.
            (true, Some(above)) if above.old == above.new => Ok(Placed::adding(part, after)),
            (true, _) if !file.is_empty() && (part.is_numbered || index + 1 < parts.len()) => {
                Err((LocateError::Unplaced, String::new()))
            }
            (true, _) => Ok(Placed::adding(part, file.len())),
            // The format has its parts in order, but models do not always.
            (false, _) => match part.place(&file, anchors_from, after) {
                Err((LocateError::Missing, _)) if after > 0 => part.place(&file, 0, 0),
                found => found,
            },
        };
        let failed = |(error, sought)| PartError { part: index + 1, sought, error };
        let mut found = found.map_err(failed)?.without_context(&file);
        if placed.iter().any(|other| other.start < found.end && found.start < other.end) {
            return Err(failed((LocateError::Missing, part.old.join("\n"))));
        }
        let shows_tabs = file[found.start..found.end].iter().any(|line| line.starts_with('\t'));
        let above =
            found.start.checked_sub(1).filter(|_| has_only_tabs && !shows_tabs).map(|above| file[above]);
        if let Some(mended) = above.and_then(|above| with_tabs_under(above, &found.lines.join("\n"))) {
            (found.lines, found.tolerance) =
                (mended.split('\n').map(str::to_owned).collect(), Tolerance::Indentation);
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

impl Placed {
    fn adding(part: &Part, at: usize) -> Self {
        Self { start: at, end: at, lines: part.new.clone(), tolerance: Tolerance::Nothing }
    }

    /// Two parts may share lines that neither changes.
    fn without_context(mut self, file: &[&str]) -> Self {
        let head =
            file[self.start..self.end].iter().zip(&self.lines).take_while(|(old, new)| old == new).count();
        self.start += head;
        self.lines.drain(..head);
        while self.start < self.end && self.lines.pop_if(|new| new == file[self.end - 1]).is_some() {
            self.end -= 1;
        }
        self
    }
}

impl Part {
    /// Looks for its anchors from one line on, and for its own lines from another too. An error comes with
    /// the text that was sought.
    fn place(&self, file: &[&str], mut from: usize, after: usize) -> Result<Placed, (LocateError, String)> {
        let ambiguous = |starts: Vec<usize>| LocateError::Ambiguous {
            lines: starts.into_iter().take(MOST_PLACES).map(|start| start + 1).collect(),
        };
        let mut is_pinned = false;
        for anchor in &self.anchors {
            let (have, wanted) = (
                Tolerance::Indentation.essences(&file[from..]),
                Tolerance::Indentation.essences(&[anchor]).concat(),
            );
            let is_whole_word = |line: &str| {
                let ends_word = |(at, _): (usize, &str)| {
                    !line[at + wanted.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
                };
                line.match_indices(&wanted).any(ends_word)
            };
            let tests: [&dyn Fn(&str) -> bool; 3] =
                [&|line| line == wanted, &is_whole_word, &|line| line.contains(&wanted)];
            let lines = |fits: &dyn Fn(&str) -> bool| {
                (from..).zip(&have).filter(|(_, line)| fits(line)).map(|(at, _)| at).collect()
            };
            let found: Vec<usize> = tests
                .into_iter()
                .map(lines)
                .find(|found: &Vec<_>| !found.is_empty())
                .ok_or((LocateError::Missing, anchor.clone()))?;
            // Under a line that stands once, the format means the first of whatever follows.
            (is_pinned, from) = (is_pinned || found.len() == 1, found[0]);
            if self.old.is_empty() && !is_pinned {
                return Err((ambiguous(found), anchor.clone()));
            }
        }
        if self.old.is_empty() {
            return Ok(Placed::adding(self, if self.at_end { file.len() } else { from + 1 }));
        }
        let [old, new] =
            [&self.old, &self.new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
        // Its first lines may be the last part's too, if it leaves them alone.
        let context = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let from = from.max(after.saturating_sub(context));
        let matches = |tolerance: Tolerance| -> Vec<Placed> {
            let (have, wanted) = (tolerance.essences(&file[from..]), tolerance.essences(&old));
            let windows = have.windows(old.len()).zip(from..).filter(|(window, _)| **window == wanted);
            let placed = |(_, start): (_, usize)| {
                let (end, real) = (start + old.len(), &file[start..start + old.len()]);
                // Context whose first space was taken for its mark is one short, and the new lines are not.
                let lost_marks = context > 0
                    && old.iter().zip(real).all(|(old, real)| {
                        real.strip_prefix(' ').unwrap_or(real) == *old && new.contains(old)
                    });
                let with_marks: Vec<&str> = new
                    .iter()
                    .map(|line| {
                        old.iter()
                            .position(|old| old == line)
                            .filter(|_| lost_marks)
                            .map_or(*line, |at| real[at])
                    })
                    .collect();
                let lines =
                    Match { file, real, old: if lost_marks { real } else { &old }, starts_line: true };
                Some(Placed { start, end, lines: lines.rewritten(&with_marks, tolerance)?, tolerance })
            };
            windows.filter_map(placed).collect()
        };
        let mut found = Tolerance::ALL
            .into_iter()
            .map(matches)
            .find(|found| !found.is_empty())
            .ok_or((LocateError::Missing, old.join("\n")))?;
        let mut starts: Vec<usize> = found.iter().map(|placed| placed.start).collect();
        if let Some(last) = found.pop_if(|last| self.at_end && last.end == file.len()) {
            return Ok(last);
        }
        if is_pinned {
            // A looser match that is nearer to the anchor may well be the one that was meant.
            starts.truncate(1);
            starts.splice(
                ..0,
                matches(Tolerance::Indentation)
                    .first()
                    .map(|nearest| nearest.start)
                    .filter(|&nearest| nearest < found[0].start),
            );
        }
        if starts.len() > 1 { Err((ambiguous(starts), old.join("\n"))) } else { Ok(found.swap_remove(0)) }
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
    fn a_part_never_lands_in_another_function() {
        let nested = "class A:\n    def a():\n        return 0\ndef b():\n    return 0\n";
        assert_eq!(
            patched(nested, "@@ def a():\n-    return 0\n+    return 1"),
            Err((1, LocateError::Ambiguous { lines: vec![3, 5] }))
        );
        let twins = "def load():\n  a\n  log\n  b\ndef load_all():\n  log\n  b\n";
        let expected = twins.replacen("  a\n  log\n  b", "  A\n  log\n  B", 1);
        assert_eq!(
            patched(twins, "@@ def load\n-  a\n+  A\n   log\n@@ def load\n   log\n-  b\n+  B").unwrap(),
            expected
        );
        assert_eq!(
            patched(twins, "-  a\n+  A\n   log\n@@\n   log\n-  b\n+  B"),
            Err((2, LocateError::Ambiguous { lines: vec![3, 6] }))
        );
    }

    #[test]
    fn lines_with_nothing_around_them_need_a_place() {
        assert_eq!(
            patched("import os\nx\n", "@@\n import os\n@@\n+import sys").unwrap(),
            "import os\nimport sys\nx\n"
        );
        assert_eq!(
            patched("import os\nx\n", "@@ -1,0 +2,1 @@\n+import sys"),
            Err((1, LocateError::Unplaced))
        );
        assert_eq!(patched("import os\nx\n", "@@\n+import sys\n@@\n-x\n+y"), Err((1, LocateError::Unplaced)));
    }

    #[test]
    fn the_habits_of_other_formats_are_taken() {
        assert_eq!(
            patched("f\n x\ng\n x\n", "--- a/a\n+++ b/a\n@@ -3,2 +3,2 @@ g\n- x\n+ y\n*** End Patch")
                .unwrap(),
            "f\n x\ng\n y\n"
        );
        assert_eq!(patched("f\n\ta\n", "\ta\n+\tb").unwrap(), "f\n\ta\n\tb\n");
        assert_eq!(patched("f\n    a\n    b\n", "    a\n+    c\n    b").unwrap(), "f\n    a\n    c\n    b\n");
        assert_eq!(patched("a:\n\tx\nb:\n", " b:\n+    y").unwrap(), "a:\n\tx\nb:\n\ty\n");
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
