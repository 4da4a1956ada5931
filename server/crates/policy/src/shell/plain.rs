//! Reads a command line that does nothing but run simple commands, and refuses any other.
//!
//! Only such a line can be allowed by a rule. A full grammar is not used for this, because every place
//! where it differs from bash would let a second command through.

const SEPARATORS: [&str; 5] = ["&&", "||", "|", ";", "\n"];
const HARMLESS_REDIRECTS: [&str; 9] = [
    "2>&1",
    "1>&2",
    ">&2",
    ">/dev/null",
    "> /dev/null",
    "2>/dev/null",
    "2> /dev/null",
    "&>/dev/null",
    "&> /dev/null",
];
const RESERVED: &str =
    "case coproc do done elif else esac fi for function if in select then time until while";

/// The words of each command, without their quotes.
pub fn commands(line: &str) -> Option<Vec<Vec<String>>> {
    let mut commands = vec![Vec::new()];
    let mut rest = line.trim_matches([' ', '\t', '\n']);
    let ends_word = |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t', '\n', ';', '|', '&']);
    while !rest.is_empty() {
        if let Some(after) = HARMLESS_REDIRECTS
            .iter()
            .filter_map(|text| rest.strip_prefix(text))
            .find(|after| ends_word(after))
        {
            rest = after;
        } else if let Some(after) = SEPARATORS.iter().find_map(|separator| rest.strip_prefix(separator)) {
            commands.push(Vec::new());
            rest = after;
        } else {
            let (word, after) =
                word(rest).filter(|(_, after)| ends_word(after) && after.len() < rest.len())?;
            commands.last_mut()?.push(word);
            rest = after;
        }
        rest = rest.trim_start_matches([' ', '\t']);
    }
    commands.retain(|words| !words.is_empty());
    let is_program = |word: &str| {
        !word.contains(['=', '*', '?', '[']) && !RESERVED.split(' ').any(|reserved| reserved == word)
    };
    (!commands.is_empty() && commands.iter().all(|words| is_program(&words[0]))).then_some(commands)
}

/// The word at the start of `text`, and what follows it.
fn word(mut text: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    loop {
        let bare = text
            .find(|c: char| !c.is_alphanumeric() && !"-_./:=,+@%^~*?[]".contains(c))
            .unwrap_or(text.len());
        word += &text[..bare];
        text = &text[bare..];
        let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) else {
            return Some((word, text));
        };
        let (quoted, after) = text[1..].split_once(quote)?;
        if quote == '"' && quoted.contains(['$', '`', '\\']) {
            return None;
        }
        word += quoted;
        text = after;
    }
}
