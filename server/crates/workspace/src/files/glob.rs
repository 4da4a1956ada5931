//! Compiles the globs that settings and tools give.

use globset::{Glob, GlobBuilder, GlobMatcher};
use pillion_text::PathStyle;

use crate::error::Error;

/// A glob's length is limited because its braces are compiled by recursion.
const LONGEST_GLOB: usize = 1000;

/// Without a slash, a glob matches a file's name at any depth. Brackets match one of the characters
/// between them, and also themselves, as in the name of the folder `app/[slug]`. On Windows a backslash is a slash.
pub fn compile_glob(glob: &str) -> Result<GlobMatcher, Error> {
    if glob.len() > LONGEST_GLOB {
        return Err(Error::GlobTooLong(LONGEST_GLOB));
    }
    let glob = PathStyle::NATIVE.slashed(glob);
    let glob =
        if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") };
    let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).backslash_escape(true).build();
    // An error quotes the glob, so it must come from the one that was given.
    Ok(build(&with_literal_brackets(&glob)).or_else(|_| build(&glob))?.compile_matcher())
}

/// Makes `{[id],\[\i\d\]}` of each `[id]`.
fn with_literal_brackets(glob: &str) -> String {
    let mut widened = String::new();
    let mut rest = glob;
    while let Some(first) = rest.chars().next() {
        let class = class_at_start(rest);
        let characters = if first == '\\' { 2 } else { 1 };
        let length = class.map_or_else(|| rest.chars().take(characters).map(char::len_utf8).sum(), str::len);
        let (part, after) = rest.split_at(length);
        let literal = || part.chars().flat_map(|character| ['\\', character]).collect::<String>();
        match class {
            None => widened += part,
            // `[user-id]` is no class, since its range runs backwards.
            Some(class) if Glob::new(class).is_err() => widened += &literal(),
            Some(class) => widened += &format!("{{{class},{}}}", literal()),
        }
        rest = after;
    }
    widened
}

/// The brackets that `glob` starts with. A `]` that comes first between them does not close them.
fn class_at_start(glob: &str) -> Option<&str> {
    let inside = glob.strip_prefix('[')?;
    let inside = inside.strip_prefix(['!', '^']).unwrap_or(inside);
    let (end, _) = inside.char_indices().skip(1).find(|(_, character)| *character == ']')?;
    Some(&glob[..=glob.len() - inside.len() + end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_are_a_class_or_themselves() {
        for (glob, path, is_match) in [
            ("app/[slug]/*.tsx", "app/[slug]/page.tsx", true),
            ("**/[[...all]]/**", "app/[[...all]]/a/b", true),
            ("[user-id].{ts,js}", "routes/[user-id].js", true),
            ("{[a,b].c,d}", "[a,b].c", true),
            ("*.[ch]", "a.h", true),
            ("*.[!ch]", "a.h", false),
            ("[[]a[]]", "[a]", true),
            (r"\[a\]", "a", false),
            ("[é]", "[é]", true),
        ] {
            assert_eq!(compile_glob(glob).unwrap().is_match(path), is_match, "{glob} and {path}");
        }
        assert!(compile_glob("[a").is_err());
    }
}
