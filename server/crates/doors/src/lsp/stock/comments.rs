//! Finds an instruction to the agent in a comment that starts with `ai:`, and the code that it is about.
//!
//! Nothing here knows the file's language. A comment is told by its punctuation.

use std::ops::RangeInclusive;

use pillion_text::{Rope, indentation, without_ending};

/// The marks that start a comment even after code.
const OPENERS: [&str; 13] = ["//", "/*", "#", "--", ";", "%", "(*", "{-", "<!--", "{{!", "@*", "⍝", "\\"];
/// The marks that start a comment only with a space on each side. Without that they are ordinary code.
const SPACED_OPENERS: [&str; 3] = ["'", "!", "\""];
/// At the start of a line any punctuation starts a comment, except these marks of lists, strings and keys.
const NOT_OPENERS: &str = "-+>{([,.|&?:=`$@<_";
const WORD_OPENERS: [&str; 7] = ["rem", "@rem", "dnl", "c", "nb.", "@c", "btw"];
const BLOCKS: [(&str, &str); 16] = [
    ("{{!--", "--}}"),
    ("{{/*", "*/}}"),
    ("<%--", "--%>"),
    ("<!--", "-->"),
    ("--[[", "]]"),
    ("{/*", "*/}"),
    ("{{!", "}}"),
    ("<%#", "%>"),
    ("\"\"\"", "\"\"\""),
    ("/*", "*/"),
    ("(*", "*)"),
    ("{-", "-}"),
    ("{#", "#}"),
    ("<#", "#>"),
    ("#=", "=#"),
    ("#|", "|#"),
];
const MOST_COMMENT_LINES: usize = 20;
/// How many lines of code on each side of a comment it can be about.
const MOST_BLOCK_LINES: usize = 150;
const LONGEST_LINE: usize = 4096;

#[derive(Debug, PartialEq)]
pub struct Comment {
    pub instruction: String,
    /// The lines that the comment covers, counted from zero.
    pub lines: RangeInclusive<usize>,
    /// The text that is removed along with the comment: whole lines, or a part of one.
    pub text: String,
}

fn line(text: &Rope, index: usize) -> Option<String> {
    text.get_line(index).filter(|line| (1..LONGEST_LINE).contains(&line.len_bytes())).map(String::from)
}

/// The comment that this line is a part of.
pub fn find(text: &Rope, index: usize) -> Option<Comment> {
    let nearby = (index.saturating_sub(MOST_COMMENT_LINES)..=index + 1).rev();
    nearby.filter_map(|start| starting_at(text, start)).find(|comment| comment.lines.contains(&index))
}

/// The closer of the block comment that these marks open, if they do.
fn closer(marks: &str) -> Option<&'static str> {
    BLOCKS.into_iter().find(|(opener, _)| marks.starts_with(opener)).map(|(_, closer)| closer)
}

/// Where the comment's opening marks start, if `before` ends in some.
fn opener(before: &str, after: &str) -> Option<usize> {
    let trimmed = before.trim_end();
    let indent = indentation(before).len();
    let word = trimmed.rsplit(char::is_whitespace).next().unwrap_or_default();
    if trimmed.len() == indent + word.len() {
        let is_code = word.chars().count() == 1 && NOT_OPENERS.contains(word);
        let is_marks = !is_code && !word.contains(char::is_alphanumeric);
        // A quote with no space after it starts a string, and `..` and `::` only count by themselves.
        let is_code = word.starts_with(|c| "([{".contains(c)) && closer(word).is_none()
            || trimmed == before && SPACED_OPENERS.contains(&word) && word != "!";
        if is_marks && !is_code && !word.is_empty()
            || WORD_OPENERS.contains(&&*word.to_lowercase()) && trimmed != before
        {
            return Some(indent);
        }
    }
    let marks = word.rsplit(char::is_alphanumeric).next().unwrap_or_default();
    let opens =
        |marks: &&str| closer(marks).is_some() || OPENERS.iter().any(|opener| marks.starts_with(opener));
    let mut ends = marks.char_indices().map(|(at, _)| &marks[at..]).filter(opens);
    // `x;// ai:` has its comment at the slashes, though a semicolon starts one too.
    let marks = ends.clone().find(|marks| !marks.starts_with(';')).or(ends.find(|marks| *marks == word));
    let marks = marks.or(Some(word).filter(|word| SPACED_OPENERS.contains(word) && trimmed != before))?;
    let start = trimmed.len() - marks.len();
    let in_string = ['"', '`'].into_iter().any(|quote| before[..start].matches(quote).count() % 2 == 1)
        || before[..start].matches('\'').count() % 2 == 1 && after.contains('\'');
    (!in_string).then_some(start)
}

/// The comment whose `ai:` is on this line.
fn starting_at(text: &Rope, index: usize) -> Option<Comment> {
    let this = line(text, index)?;
    let lower = this.to_ascii_lowercase();
    // A block comment may have its opener on a line of its own.
    let opened_above = || {
        line(text, index.checked_sub(1)?)
            .and_then(|above| closer(above.trim()).filter(|_| !above.contains(char::is_alphanumeric)))
    };
    let (start, at) = lower
        .match_indices("ai:")
        .filter(|(at, _)| !lower[*at..].starts_with("ai::"))
        .find_map(|(at, _)| {
            let bare = this[..at].trim().is_empty() && opened_above().is_some();
            Some((if bare { at } else { opener(&this[..at], &this[at..])? }, at))
        })?;
    let marks = this[start..at].trim();
    let is_alone = this[..start].trim().is_empty();
    let own_closer = closer(marks);
    // After a blank line or a tag such as `@param`, a block is documentation, and only this line goes.
    let is_all_of_it = |closer: &&str| {
        let rest = (index..).map_while(|index| line(text, index)).take(MOST_COMMENT_LINES);
        rest.take_while(|line| !line.contains(closer))
            .all(|line| line.trim().trim_start_matches('*').trim_start().starts_with(|c| c != '@'))
    };
    let closer = own_closer
        .or_else(|| opened_above().filter(|_| is_alone && matches!(marks, "" | "*")).filter(is_all_of_it));
    let rest = without_ending(&this[at + "ai:".len()..]);
    let mut words = vec![rest.to_owned()];
    let mut first = index;
    let mut last = index;
    // The code that follows a block comment on its last line.
    let mut after = String::new();
    match closer {
        Some(closer) => {
            while !words[last - index].contains(closer) {
                last += 1;
                words.push(line(text, last).filter(|_| last - index < MOST_COMMENT_LINES)?);
            }
            let end = words.pop()?;
            let (said, rest) = end.split_once(closer)?;
            first = index - usize::from(own_closer.is_none());
            after = without_ending(rest).to_owned();
            words.push(said.to_owned());
            words.iter_mut().skip(1).for_each(|line| *line = line.trim().trim_start_matches('*').to_owned());
        }
        // The last line of a longer block keeps the closer.
        None if marks == "*" && rest.contains("*/") => {
            let said = rest.split("*/").next()?;
            return Some(Comment {
                instruction: said.trim().to_owned(),
                lines: index..=index,
                text: this[start..at + "ai:".len() + said.len()].to_owned(),
            });
        }
        // A further line belongs to it if it is indented under it. Any other may be the code's own comment.
        None if is_alone => {
            let goes_on = |next: &String| {
                next.strip_prefix(&this[..at])
                    .is_some_and(|rest| rest.starts_with([' ', '\t']) && !rest.trim().is_empty())
            };
            while let Some(next) =
                line(text, last + 1).filter(goes_on).filter(|_| last - index < MOST_COMMENT_LINES)
            {
                words.push(next[at..].to_owned());
                last += 1;
            }
        }
        None => {}
    }
    let instruction = words.iter().flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ");
    let whole: String = (first..=last).filter_map(|index| line(text, index)).collect();
    let text = match is_alone && after.trim().is_empty() {
        true => format!("{}\n", without_ending(&whole)),
        false => {
            let start = if first < index {
                0
            } else if is_alone {
                start
            } else {
                this[..start].trim_end().len()
            };
            let kept = if is_alone { after.trim_start() } else { &after };
            whole[start..without_ending(&whole).len() - kept.len()].to_owned()
        }
    };
    (!instruction.is_empty()).then_some(Comment { instruction, lines: first..=last, text })
}

/// The paragraph of code that holds the comment, with all that is nested in it. A comment that stands
/// apart is about what follows.
pub fn block(text: &Rope, comment: &Comment) -> RangeInclusive<usize> {
    let depth_of =
        |index| line(text, index).filter(|line| !line.trim().is_empty()).map(|line| indentation(&line).len());
    let start = *comment.lines.start();
    let end = *comment.lines.end();
    let depth = depth_of(start).unwrap_or(0);
    let stands_apart = comment.text.ends_with('\n') && start.checked_sub(1).and_then(depth_of).is_none();
    let mut last = end;
    for index in (end + 1..text.len_lines()).take(MOST_BLOCK_LINES) {
        let after_blank = index > last + 1;
        match depth_of(index) {
            None => {}
            Some(deeper) if deeper > depth => last = index,
            Some(same) if same == depth && (!after_blank || last == end && stands_apart) => last = index,
            Some(_) => break,
        }
    }
    let above = (0..start)
        .rev()
        .take(MOST_BLOCK_LINES)
        .take_while(|&index| depth_of(index).is_some_and(|found| found >= depth));
    // It never starts in the middle of something nested.
    let first = above.filter(|&index| depth_of(index) == Some(depth)).last();
    first.unwrap_or(start)..=last
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is left of the source without its comment, which must say "do it".
    #[track_caller]
    fn check(source: &str, left: &str) {
        let text = Rope::from_str(source);
        let at = source[..source.to_lowercase().find("ai:").unwrap()].matches('\n').count();
        let comment = find(&text, at).unwrap_or_else(|| panic!("none in {source:?}"));
        assert_eq!(
            (&*comment.instruction, &*source.replacen(&comment.text, "", 1)),
            ("do it", left),
            "{source:?}"
        );
        assert!(comment.lines.clone().all(|line| find(&text, line).as_ref() == Some(&comment)), "{source:?}");
    }

    #[test]
    fn a_comment_on_a_line_of_its_own() {
        let alone = [
            "// ai: do it",
            "///AI:do it",
            "  # ai: do it",
            "/** ai: do it */",
            "<!-- ai: do it -->",
            "-- ai: do it",
            ";; ai: do it",
            "\" ai: do it",
            "' ai: do it",
            "{/* ai: do it */}",
            "REM ai: do it",
            ":: ai: do it",
            "(* ai: do it *)",
            "{- ai: do it -}",
            "{# ai: do it #}",
            "{{!-- ai: do it --}}",
            "<%# ai: do it %>",
            "% ai: do it",
            "! ai: do it",
            "C ai: do it",
            ".. ai: do it",
            ".\\\" ai: do it",
            "⍝ ai: do it",
            "--[[ ai: do it ]]",
            "\"\"\"ai: do it\"\"\"",
            "#= ai: do it =#",
            "dnl ai: do it",
            "* ai: do it",
            "/*\n * ai: do\n * it\n */",
            "<!--\nai: do it\n-->",
            "/* ai: do\n   it */",
            "// ai: do\n//     it",
        ];
        alone.into_iter().for_each(|comment| check(&format!("a\n{comment}\n// b\n"), "a\n// b\n"));
    }

    #[test]
    fn a_comment_beside_code() {
        check("x = 1  #AI: do it\n", "x = 1\n");
        check("f(\"a\");// ai: do it\n", "f(\"a\");\n");
        check("f(a /* ai: do it */, b)\n", "f(a, b)\n");
        check("  /* ai: do it */ f()\n", "  f()\n");
        check("/**\n * ai: do it\n * @param x\n */\n", "/**\n * @param x\n */\n");
        check("/**\n * Doc.\n * ai: do it */\n", "/**\n * Doc.\n */\n");
        check("Dim x ' ai: do it", "Dim x");
        check("<p><!-- ai: do it --></p>\n", "<p></p>\n");
    }

    #[test]
    fn code_is_no_comment() {
        let code = [
            "ai: true",
            "# thai: food",
            "x = \"ai: no\"",
            "x = \"# ai: no\"",
            "// ai:",
            "get(\"http://ai:80\")",
            "; ai::run()",
            "- ai: true",
            "{ ai: 1 }",
            "\"ai: no\",",
            "f(a, ai: 1)",
            "[{ ai: 1 }]",
            "x = y ? ai: no",
            "s = '# ai: no'",
            "type A = { a: 1; ai: string }",
        ];
        code.into_iter().for_each(|line| assert_eq!(find(&Rope::from_str(line), 0), None, "{line}"));
    }

    #[test]
    fn the_block_is_the_paragraph_with_what_it_nests() {
        let lines =
            |source: &str, at| block(&Rope::from_str(source), &find(&Rope::from_str(source), at).unwrap());
        assert_eq!(lines("a\n\n// ai: x\nfn f() {\n    b\n\n    c\n}\n\nd\n", 2), 2..=7);
        assert_eq!(lines("fn f() {\n    a\n    // ai: x\n    b\n}\n", 2), 1..=3);
        assert_eq!(lines("a\n\n# ai: x\n\nb\nc\n\nd\n", 2), 2..=5);
        assert_eq!(lines("def f():  # ai: x\n    a\n\nb\n", 0), 0..=1);
    }
}
