//! Finds an instruction to the agent in a comment that starts with `ai:`.

/// These start a comment anywhere on a line.
const OPENERS: [&str; 10] = ["//", "/*", "/**", "#", "--", ";", "%", "(*", "{-", "//!"];
/// These only at its start, since elsewhere they are ordinary code.
const LINE_OPENERS: [&str; 5] = ["*", "\"", "'", "!", "rem"];
const CLOSERS: [&str; 7] = ["*/}", "*/", "-->", "*)", "-}", "#}", "\"\"\""];

pub fn instruction(line: &str) -> Option<&str> {
    let lower = line.to_ascii_lowercase();
    let (at, _) = lower.match_indices("ai:").find(|&(at, _)| {
        let before = lower[..at].trim();
        let opens = OPENERS.iter().any(|opener| before.ends_with(opener));
        (opens || LINE_OPENERS.contains(&before))
            && !before.ends_with("://")
            && !lower[at..].starts_with("ai::")
    })?;
    let text = line[at + "ai:".len()..].trim();
    Some(CLOSERS.iter().find_map(|closer| text.strip_suffix(closer)).unwrap_or(text).trim_end())
        .filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::instruction;

    #[test]
    fn comments_of_many_languages() {
        let comments = [
            "// ai: do it\n",
            "x = 1  #AI: do it",
            "/** ai: do it */",
            "<!-- ai: do it -->",
            "  * ai: do it",
            "-- ai: do it",
            ";; ai: do it",
            "\" ai: do it",
            "{/* ai: do it */}",
            "REM ai: do it",
        ];
        for line in comments {
            assert_eq!(instruction(line), Some("do it"), "{line}");
        }
        for line in
            ["ai: true", "# thai: food", "x = \"ai: no\"", "// ai:", "get(\"http://ai:80\")", "; ai::run()"]
        {
            assert_eq!(instruction(line), None, "{line}");
        }
    }
}
