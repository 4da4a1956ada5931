//! Finds the files that a Markdown text names after an `@`, as in `@docs/rules.md`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use pillion_text::PathStyle;
use pillion_workspace::{expand_home, guarded};
use pulldown_cmark::{Event, Parser, Tag};

/// The endings of files that hold prose.
const DOCUMENT_ENDINGS: [&str; 7] = ["md", "markdown", "mdx", "mdc", "txt", "rst", "adoc"];
const LONGEST_NAME: usize = 1024;

pub(super) struct Import {
    /// The name as the text has it, without the `@`.
    pub name: String,
    /// The file, which may not exist.
    pub path: PathBuf,
}

/// The imports of a text. A relative name is looked for in each of `folders`. A word such as `@alice` or
/// `@types/node`, which names no file and does not look like one, is no import.
pub(super) fn imports<'a>(text: &'a str, folders: &'a [PathBuf]) -> impl Iterator<Item = Import> + 'a {
    let skipped = code_and_comments(text);
    let is_in_prose = move |at: &usize| {
        let next = skipped.partition_point(|range| range.end <= *at);
        skipped.get(next).is_none_or(|range| !range.contains(at))
    };
    let starts_word = |at: &usize| {
        let before = text[..*at].trim_end_matches('_').chars().next_back();
        before.is_none_or(|c| c.is_whitespace() || "([{*>|\"'".contains(c) || is_foreign_punctuation(c))
    };
    let starts = text.match_indices('@').map(|(at, _)| at).filter(starts_word).filter(is_in_prose);
    starts.filter_map(|at| import(&text[at + 1..], folders))
}

pub(super) fn is_document(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| DOCUMENT_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Where the text has code or an HTML comment, in order.
fn code_and_comments(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => ranges.push(range),
            Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => ranges.extend(within_html(text, range)),
            _ => {}
        }
    }
    ranges
}

/// The code and the comments in a piece of HTML. Markdown leaves that unparsed, but people write on as usual between
/// tags such as `<rules>`.
fn within_html(text: &str, html: Range<usize>) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut from = html.start;
    while let Some(start) = text[from..html.end].find(['<', '`', '~']).map(|at| from + at) {
        let rest = &text[start..html.end];
        let marks = [("<!--", "-->"), ("```", "```"), ("~~~", "~~~"), ("`", "`")];
        from = start + 1;
        if let Some((opening, closing)) = marks.into_iter().find(|(opening, _)| rest.starts_with(opening)) {
            let length = rest[opening.len()..].find(closing).map(|at| opening.len() + at + closing.len());
            from = start + length.unwrap_or(rest.len());
            ranges.push(start..from);
        }
    }
    ranges
}

/// Reads an import from the text that follows an `@`.
fn import(text: &str, folders: &[PathBuf]) -> Option<Import> {
    let places = |name: &String| {
        let path = expand_home(Path::new(name));
        Vec::from_iter(
            folders.iter().map(|folder| Import { name: name.clone(), path: guarded(folder.join(&path)) }),
        )
    };
    let names = spellings(text);
    let existing = names.iter().flat_map(places).find(|import| import.path.is_file());
    existing.or_else(|| places(names.last()?).into_iter().find(looks_like_file))
}

/// The names that the start of a text may mean: its first word, and then that without the sentence around it.
fn spellings(text: &str) -> Vec<String> {
    let line = text[..text.floor_char_boundary(LONGEST_NAME)].split('\n').next().unwrap_or_default();
    if let Some((quoted, _)) = line.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        return vec![quoted.to_owned()];
    }
    let ends_word = |&(at, c): &(usize, char)| c.is_whitespace() && !line[..at].ends_with('\\');
    let word =
        line[..line.char_indices().find(ends_word).map_or(line.len(), |(at, _)| at)].replace("\\ ", " ");
    let ends_name = |c: char| ",;:!?#)]}<|*`'\"".contains(c) || is_foreign_punctuation(c);
    let trimmed = word.trim_end_matches(|c| ends_name(c) || c == '.' || c == '_');
    let cut = word.split(ends_name).next().unwrap_or_default().trim_end_matches(['.', '_']);
    [&word, trimmed, cut].into_iter().filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn is_foreign_punctuation(character: char) -> bool {
    !character.is_ascii() && !character.is_alphanumeric()
}

/// Whether a name that leads to no file was meant as a path, and not as a person, a package or a decorator.
fn looks_like_file(Import { name, path }: &Import) -> bool {
    let name = PathStyle::NATIVE.slashed(name);
    let is_in_known_folder = name.contains('/') && path.parent().is_some_and(Path::is_dir);
    ["./", "../", "~/"].iter().any(|start| name.starts_with(start))
        || is_document(path)
        || is_in_known_folder
            && (path.extension().is_some() && !name[1..].contains('@') || name.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        imports(text, &[PathBuf::from("/nowhere")]).map(|import| import.name).collect()
    }

    #[test]
    fn a_name_is_told_from_the_sentence_around_it() {
        for text in [
            "@a/b.md",
            "See @a/b.md.",
            "- (@a/b.md), then",
            "**@a/b.md** and",
            "_@a/b.md_",
            "[@a/b.md](a/b.md)",
            "> @a/b.md#naming",
            "|@a/b.md|rules|",
            "见：@a/b.md。然后",
            "@a/b.md's rules",
            "<rules>\n@a/b.md\n</rules>",
            "- one\n    - @a/b.md",
            "``a ` b`` @a/b.md `c`",
        ] {
            assert_eq!(names(text), ["a/b.md"], "{text}");
        }
        assert_eq!(names(r#"@"a b.md" and @c\ d.md"#), ["a b.md", "c d.md"]);
    }

    #[test]
    fn code_comments_people_and_packages_are_no_imports() {
        for text in [
            "`@a.md` and `see @a.md`",
            "`` ` @a.md ``",
            "```\n@a.md\n```",
            "~~~\n@a.md\n~~~",
            "````\n```\n@a.md\n```\n````",
            "- item\n  ```\n  @a.md\n  ```",
            "Code:\n\n    @a.md",
            "<!-- @a.md -->",
            "Text <!-- @a.md --> text",
            "<rules>\n```\n@a.md\n```\n`see @a.md`\n</rules>",
            "me@example.md, first_@example.md and \\@a.md",
            "@alice, @john.doe, @types/node, @scope/chart.js, @angular/core@17.1 and @/components/Button.tsx",
            "@ @@ @. @\"\"",
        ] {
            assert_eq!(names(text), [""; 0], "{text}");
        }
    }
}
