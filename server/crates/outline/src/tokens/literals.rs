//! Where each language's comments, strings and regular expressions end.
//!
//! Each function gets the bytes from the start of such a thing to the end of the text, and gives its length.

use crate::language::Language::{self, *};

/// Strings in strings are followed to this depth.
const MAX_NESTING: usize = 6;

/// How a string or a regular expression ends.
pub(super) enum Ending {
    Closed(usize),
    /// It was not closed within this many bytes, so its first sign was no quote.
    Unclosed(usize),
}

pub(super) fn line_length(rest: &[u8]) -> usize {
    rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len())
}

/// The length up to and with the first `end` after `start`, or of all.
pub(super) fn through(rest: &[u8], start: usize, end: &[u8]) -> usize {
    let after = rest.get(start..).unwrap_or_default();
    let found = after.windows(end.len()).position(|window| window == end);
    found.map_or(rest.len(), |place| start + place + end.len())
}

/// How often `rest` starts with `byte`. No language needs a longer run than is counted.
fn run_of(byte: u8, rest: &[u8]) -> usize {
    rest.iter().take(16).take_while(|&&other| other == byte).count()
}

pub(super) fn comment(rest: &[u8], language: Language, before: u8) -> Option<usize> {
    match (language, rest) {
        (Python | Ruby | Toml, [b'#', ..]) => Some(line_length(rest)),
        (Shell, [b'#', ..]) if before.is_ascii_whitespace() => Some(line_length(rest)),
        (Ruby, [b'=', ..]) if before == b'\n' && rest.starts_with(b"=begin") => {
            Some(through(rest, 0, b"\n=end"))
        }
        (Lua, [b'-', b'-', after @ ..]) => {
            Some(long_brackets(after).map_or_else(|| line_length(rest), |n| n + 2))
        }
        (Python | Ruby | Toml | Shell | Lua, _) => None,
        (Php, [b'#', next, ..]) if *next != b'[' => Some(line_length(rest)),
        (Php, [b'?', b'>', ..]) => Some(through(rest, 2, b"<?")),
        (CSharp, [b'#', ..]) if before.is_ascii_whitespace() => Some(line_length(rest)),
        (Swift, [b'#', b'i', b'f', ..] | [b'#', b'e', b'l' | b'n', ..]) => Some(line_length(rest)),
        // In JSX, an address stands in the text with no quotes around it.
        (JavaScript, [b'/', b'/', next, ..]) if before == b':' && next.is_ascii_alphanumeric() => None,
        (_, [b'/', b'/', ..]) => Some(line_length(rest)),
        (Rust | Swift | Kotlin, [b'/', b'*', ..]) => Some(paired(rest, b"/*", b"*/")),
        (_, [b'/', b'*', ..]) => Some(through(rest, 2, b"*/")),
        _ => None,
    }
}

/// The length up to the `close` that belongs to the `open` at the start.
fn paired(rest: &[u8], open: &[u8], close: &[u8]) -> usize {
    let mut depth = 0usize;
    let mut at = 0;
    while at < rest.len() {
        if rest[at..].starts_with(open) {
            depth += 1;
            at += open.len();
        } else if rest[at..].starts_with(close) {
            depth -= 1;
            at += close.len();
            if depth == 0 {
                break;
            }
        } else {
            at += 1;
        }
    }
    at
}

/// Lua's `[[…]]` and `[==[…]==]`.
fn long_brackets(rest: &[u8]) -> Option<usize> {
    let level = run_of(b'=', rest.strip_prefix(b"[")?);
    let end = || format!("]{}]", "=".repeat(level));
    (rest.get(level + 1) == Some(&b'[')).then(|| through(rest, level + 2, end().as_bytes()))
}

/// A string in which a backslash means nothing, and whose start is more than a quote.
pub(super) fn raw_string(rest: &[u8], language: Language) -> Option<usize> {
    let with_hashes = |prefix: usize| {
        let hashes = run_of(b'#', &rest[prefix..]);
        let end = || format!("\"{}", "#".repeat(hashes));
        (rest.get(prefix + hashes) == Some(&b'"'))
            .then(|| through(rest, prefix + hashes + 1, end().as_bytes()))
    };
    match (language, rest) {
        (Rust, [b'r', ..]) => with_hashes(1),
        (Rust, [b'b' | b'c', b'r', ..]) => with_hashes(2),
        (Swift, [b'#', ..]) => with_hashes(0),
        (Lua, [b'[', ..]) => long_brackets(rest),
        (C, [b'R', b'"', after @ ..]) => {
            let tag = after.iter().take(17).position(|&byte| byte == b'(')?;
            Some(through(rest, tag + 3, &[b")", &after[..tag], b"\""].concat()))
        }
        (CSharp, [b'@', b'"', ..] | [b'@', b'$', b'"', ..]) => {
            let mut end = through(rest, through(rest, 0, b"\""), b"\"");
            while rest.get(end) == Some(&b'"') {
                end = through(rest, end + 1, b"\"");
            }
            Some(end)
        }
        (Ruby, [b'%', b'w' | b'W' | b'i' | b'q' | b'Q' | b'r', open, ..]) => {
            let pair = [b"()", b"[]", b"{}"].into_iter().find(|pair| pair[0] == *open)?;
            Some(2 + paired(&rest[2..], &pair[..1], &pair[1..]))
        }
        _ => None,
    }
}

/// A string that starts with a quote.
pub(super) fn string(rest: &[u8], language: Language) -> Option<Ending> {
    nested_string(rest, language, 0)
}

fn nested_string(rest: &[u8], language: Language, nesting: usize) -> Option<Ending> {
    let quote = *rest.first().filter(|byte| matches!(byte, b'"' | b'\'' | b'`'))?;
    if language == Rust && quote == b'\'' && !is_rust_character(rest) {
        return None;
    }
    let is_triple =
        matches!(language, Python | Toml | Java | Kotlin | Swift | CSharp) && run_of(quote, rest) >= 3;
    let end = &rest[..if is_triple { 3 } else { 1 }];
    let spans_lines = is_triple
        || matches!((language, quote), (Rust, b'"') | (Go | JavaScript, b'`') | (Shell | Php | Ruby, _));
    let is_raw = matches!((language, quote), (Go, b'`') | (Shell | Toml, b'\''))
        || is_triple && matches!(language, Kotlin | CSharp);
    let code_start: &[u8] = match (language, quote) {
        (JavaScript, b'`') | (Kotlin, b'"') => b"${",
        (Ruby, b'"') => b"#{",
        (Shell, b'"') => b"$(",
        (Swift, b'"') => b"\\(",
        _ => b"",
    };
    let mut at = end.len();
    while let Some(&byte) = rest.get(at) {
        if byte == quote && rest[at..].starts_with(end) {
            let more_quotes =
                if is_triple && language != Python { run_of(quote, &rest[at + 3..]) } else { 0 };
            return Some(Ending::Closed(at + end.len() + more_quotes));
        } else if byte == b'\n' && !spans_lines {
            return Some(Ending::Unclosed(at));
        } else if code_start.first() == Some(&byte)
            && rest[at..].starts_with(code_start)
            && nesting < MAX_NESTING
        {
            at += 1 + code_in_string(&rest[at + 1..], language, nesting + 1);
        } else if byte == b'\\' && !is_raw {
            at += if rest[at + 1..].starts_with(b"\r\n") { 3 } else { 2 };
        } else {
            at += 1;
        }
    }
    Some(Ending::Unclosed(rest.len()))
}

/// Tells `'a'` and `'\n'` from a lifetime.
fn is_rust_character(rest: &[u8]) -> bool {
    let width = rest.get(1).map_or(1, |byte| byte.leading_ones().max(1) as usize);
    rest.get(1) == Some(&b'\\') || rest.get(1 + width) == Some(&b'\'')
}

/// The code that a string holds between the bracket at the start and its partner.
fn code_in_string(rest: &[u8], language: Language, nesting: usize) -> usize {
    let open = rest[0];
    let close = if open == b'{' { b'}' } else { b')' };
    let mut depth = 0usize;
    let mut at = 0;
    let mut last_sign = open;
    while let Some(&byte) = rest.get(at) {
        let literal = match byte {
            b'/' if language == JavaScript && b"(,=".contains(&last_sign) => {
                Some(regular_expression(&rest[at..]))
            }
            _ => nested_string(&rest[at..], language, nesting),
        };
        if !byte.is_ascii_whitespace() {
            last_sign = byte;
        }
        match literal {
            Some(Ending::Closed(length)) => {
                at += length;
                continue;
            }
            // Going on from here would search the same stretch again for each further quote.
            Some(Ending::Unclosed(length)) => return at + length,
            None => {}
        }
        at += 1;
        depth = depth + usize::from(byte == open) - usize::from(byte == close);
        if depth == 0 {
            break;
        }
    }
    at
}

/// A regular expression between slashes.
pub(super) fn regular_expression(rest: &[u8]) -> Ending {
    let mut in_class = false;
    let mut at = 1;
    while let Some(&byte) = rest.get(at) {
        match byte {
            b'\n' => break,
            b'\\' => at += 1,
            b'[' => in_class = true,
            b']' => in_class = false,
            b'/' if !in_class => return Ending::Closed(at + 1),
            _ => {}
        }
        at += 1;
    }
    Ending::Unclosed(at)
}

/// The length of a mark such as `<<EOF`, and the word that ends the text below it.
pub(super) fn here_document(rest: &[u8], language: Language) -> Option<(usize, &[u8])> {
    let after = match language {
        Shell | Ruby => rest.strip_prefix(b"<<")?,
        Php => rest.strip_prefix(b"<<<")?,
        _ => return None,
    };
    let is_lead = |byte: &&u8| b"-~'\"\\".contains(byte) || language != Ruby && **byte == b' ';
    let lead = after.iter().take(4).take_while(is_lead).count();
    let word = &after[lead..];
    let length = word.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    let is_word = word.first().is_some_and(|first| match language {
        Ruby if lead == 0 => first.is_ascii_uppercase(),
        _ => first.is_ascii_alphabetic() || *first == b'_',
    });
    let is_quoted = after[..lead].ends_with(b"'") || after[..lead].ends_with(b"\"");
    let closing = usize::from(is_quoted && matches!(word.get(length), Some(b'\'' | b'"')));
    is_word.then(|| (rest.len() - word.len() + length + closing, &word[..length]))
}

/// The text of a here-document, through the `word` that ends it.
pub(super) fn here_text(rest: &[u8], word: &[u8]) -> usize {
    let mut at = 0;
    for line in rest.split_inclusive(|&byte| byte == b'\n') {
        at += line.len();
        let after = line.trim_ascii_start().strip_prefix(word);
        if let Some(after) = after.filter(|after| after.first().is_none_or(|byte| b"\r\n;,)".contains(byte)))
        {
            return at - after.len();
        }
    }
    at
}
