//! Finds the new text in a model's reply to an inline edit, whichever way it was wrapped.

use pillion_text::{indentation, lines, to_lf, with_tabs_of, without_ending};

/// The text for `selection`, with LF and no final newline. An error is the model's reason, or ours.
pub(super) fn replacement(reply: &str, selection: &str) -> Result<String, String> {
    let reply = to_lf(reply);
    // Some local servers leave the model's reasoning in its answer.
    let thought = reply.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    let reply = thought.map_or(&*reply, |(_, answer)| answer);
    if let Some(reason) = reply.trim_start().strip_prefix("<cannot>") {
        return Err(reason.trim_end().trim_end_matches("</cannot>").trim().to_owned());
    }
    let (open, close) = ("<replacement>", "</replacement>");
    // From the first opening to the last closing, so that the text may hold either, or a code fence.
    let tagged =
        reply.split_once(open).filter(|(before, _)| before.trim().is_empty() || !selection.contains(open));
    let text = match tagged {
        Some((_, rest)) => {
            let inside = rest.rsplit_once(close).map_or(rest, |(inside, _)| inside);
            let inside = inside.strip_prefix('\n').unwrap_or(inside);
            unfenced(inside, selection, false).unwrap_or(inside)
        }
        None if reply.trim().is_empty() => return Err("Its reply was empty.".to_owned()),
        None => unfenced(reply, selection, true).unwrap_or(reply.trim_start_matches('\n')),
    };
    Ok(indented_like(&to_lf(selection), without_ending(text)))
}

fn is_fence(line: &str) -> bool {
    line.trim_start().starts_with("```")
}

/// What stands inside a fence that is only wrapping. With `among_words`, that may have words around it.
fn unfenced<'a>(text: &'a str, selection: &str, among_words: bool) -> Option<&'a str> {
    let starts = lines(text).scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    let fences: Vec<(usize, &str)> = starts.filter(|(_, line)| is_fence(line)).collect();
    let [(first_at, first), .., (last_at, last)] = fences[..] else { return None };
    let stands_alone = text[..first_at].trim().is_empty() && text[last_at + last.len()..].trim().is_empty();
    let own_fences = lines(selection).filter(|line| is_fence(line)).count();
    let is_wrapping = match stands_alone {
        true => {
            !lines(selection).find(|line| !line.trim().is_empty()).is_some_and(is_fence)
                || fences.len() == own_fences + 2 && is_fence(&text[first_at + first.len()..])
        }
        // Unless the words are the selection's own, to which a block of code was added.
        false => {
            among_words
                && fences.len() >= own_fences + 2
                && !lines(&text[..first_at])
                    .any(|line| !line.trim().is_empty() && selection.contains(line.trim()))
        }
    };
    is_wrapping.then(|| &text[first_at + first.len()..last_at])
}

/// Models tend to start at the margin, and to write spaces for tabs.
fn indented_like(selection: &str, text: &str) -> String {
    let margin = |text| {
        lines(text).filter(|line| !line.trim().is_empty()).map(indentation).min_by_key(|depth| depth.len())
    };
    let only_moves = lines(selection).map(str::trim).eq(lines(text).map(str::trim));
    let depth = margin(selection).filter(|_| margin(text) == Some("") && !only_moves).unwrap_or_default();
    let text = with_tabs_of(selection, text).unwrap_or(text.to_owned());
    // If any line stands where it stood, only the first has lost its indentation.
    let later = || lines(&text).skip(1).filter(|line| !line.trim().is_empty());
    let kept_its_place = later().all(|line| line.starts_with(depth))
        && later().any(|line| lines(selection).any(|old| old.trim_end() == line.trim_end()));
    let indent = |(index, line): (usize, &str)| match line.trim().is_empty()
        || kept_its_place && (index > 0 || !indentation(line).is_empty())
    {
        true => line.to_owned(),
        false => format!("{depth}{line}"),
    };
    lines(&text).enumerate().map(indent).collect()
}

#[cfg(test)]
mod tests {
    use super::replacement;

    #[track_caller]
    fn check(selection: &str, reply: &str, expected: &str) {
        assert_eq!(replacement(reply, selection).as_deref(), Ok(expected));
    }

    #[test]
    fn wrapping_goes() {
        check("a\n", "<replacement>\nb\n\nc\n</replacement>\n", "b\n\nc");
        check("a\n", "Sure.\n<replacement>\n```py\nb\n```\n</replacement>", "b");
        check("a\n", "Here you go:\n```\nb\n```\nAnything else?", "b");
        check("a\n", "<think>Hm.</think>\nb\r\n", "b");
        check("a\n", "<replacement></replacement>", "");
        assert_eq!(replacement("<cannot>It is elsewhere.</cannot>", "a\n").unwrap_err(), "It is elsewhere.");
        assert!(replacement("\n", "a\n").is_err());
    }

    #[test]
    fn fences_and_tags_of_the_texts_own_stay() {
        let (old, new) = ("Run:\n```sh\nmake\n```\nDone.\n", "Run:\n```sh\nmake all\n```\nDone.");
        for reply in
            [new.to_owned(), format!("```md\n{new}\n```"), format!("<replacement>\n{new}\n</replacement>")]
        {
            check(old, &reply, new);
        }
        check("```\na\n```\n", "```\nb\n```\n", "```\nb\n```");
        check("```\na\n```\n", "````\n```\nb\n```\n````", "```\nb\n```");
        check("Run it.\n", "Run it.\n```\nmake\n```", "Run it.\n```\nmake\n```");
        check("x <replacement>\n", "<replacement>\ny </replacement>\n</replacement>", "y </replacement>");
    }

    #[test]
    fn the_margin_comes_back() {
        check("    a\n    b\n", "if c:\n    d", "    if c:\n        d");
        check("    a\n    b\n", "A\n    b", "    A\n    b");
        check("\ta\n", "if c {\n    a\n}", "\tif c {\n\t\ta\n\t}");
        check("    a\n", "a", "a");
    }
}
