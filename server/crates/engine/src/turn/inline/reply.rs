//! Finds the new text in a model's reply to an inline edit, whichever way it was wrapped.

use pillion_text::{indentation, lines, to_lf, with_tabs, without_ending};

/// Why a reply holds no text for the selection.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum NoReplacement {
    /// The model says that it cannot make the edit, and why.
    #[error("{0}")]
    Declined(String),
    #[error("Its reply was empty.")]
    Empty,
    #[error("It said: {0}")]
    Prose(String),
    #[error("Its reply left lines out, with {0} in their place.")]
    LeftLinesOut(&'static str),
}

/// The text for `selection`, with LF and no final newline. An error is the model's reason, or ours. In a
/// file of prose, words around a block of code are a part of the text.
pub(super) fn replacement(reply: &str, selection: &str, is_prose: bool) -> Result<String, NoReplacement> {
    let reply = to_lf(reply);
    let open = "<replacement>";
    let close = "</replacement>";
    // A tag is only a tag if the text does not hold the like.
    let after = |text, tag| {
        str::split_once(text, tag)
            .filter(|(before, _)| before.trim().is_empty() || !selection.contains(tag))
            .map(|(_, rest)| rest)
    };
    // Some local servers leave the model's reasoning in its answer.
    let reply = after(&reply, "</think>").filter(|_| !reply.trim_start().starts_with(open)).unwrap_or(&reply);
    // From the first opening to the last closing, so that the text may hold either, or a code fence.
    let on_its_line = reply
        .split_once(&format!("\n{open}"))
        .filter(|_| !reply.trim_start().starts_with(open) && !selection.contains(open));
    let text = match on_its_line.map(|(_, rest)| rest).or(after(reply, open)) {
        Some(rest) => {
            let inside = rest.rsplit_once(close).map_or(rest, |(inside, _)| inside);
            let inside = inside.strip_prefix('\n').unwrap_or(inside);
            unfenced(inside, selection).unwrap_or(inside)
        }
        None => match after(reply, "<cannot>") {
            Some(reason) => {
                return Err(NoReplacement::Declined(
                    reason.split("</cannot>").next().unwrap_or_default().trim().to_owned(),
                ));
            }
            None => untagged(reply, selection, is_prose)?,
        },
    };
    Ok(indented_like(&to_lf(selection), without_ending(text)))
}

/// Small models forget the tags. Their reply is taken only if there is one way to read it.
fn untagged<'a>(reply: &'a str, selection: &str, is_prose: bool) -> Result<&'a str, NoReplacement> {
    let fences = fences(reply);
    match (unfenced(reply, selection), &fences[..]) {
        _ if reply.trim().is_empty() => Err(NoReplacement::Empty),
        (Some(inside), _) => Ok(inside),
        _ if is_prose || lines(selection).any(is_fence) => Ok(reply.trim_start_matches('\n')),
        (_, [(first_at, first), (last_at, _)]) => Ok(&reply[first_at + first.len()..*last_at]),
        (_, []) if !is_sentence(reply) || is_sentence(selection) => Ok(reply.trim_start_matches('\n')),
        _ => Err(NoReplacement::Prose(reply.trim().to_owned())),
    }
}

fn is_sentence(text: &str) -> bool {
    let text = text.trim();
    text.starts_with(char::is_uppercase) && text.ends_with(['.', '?', '!']) && text.split(' ').count() > 2
}

fn fences(text: &str) -> Vec<(usize, &str)> {
    let starts = lines(text).scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)));
    starts.filter(|(_, line)| is_fence(line)).collect()
}

fn is_fence(line: &str) -> bool {
    line.trim_start().starts_with("```")
}

/// What stands inside a fence that is only wrapping.
fn unfenced<'a>(text: &'a str, selection: &str) -> Option<&'a str> {
    let (fences, own) = (fences(text), fences(selection));
    let [(first_at, first), .., (last_at, last)] = fences[..] else { return None };
    let inside = &text[first_at + first.len()..last_at];
    let stands_alone = text[..first_at].trim().is_empty() && text[last_at + last.len()..].trim().is_empty();
    // In two blocks with words between them, the second fence closes the first.
    let is_wrapping = match is_fence(selection.trim_start()) {
        true => fences.len() == own.len() + 2 && is_fence(inside),
        false => {
            fences.len() == 2 || fences.len() > own.len() && (!own.is_empty() || fences[1].1.trim() != "```")
        }
    };
    (stands_alone && is_wrapping).then_some(inside)
}

/// Models tend to start at the margin, and to write spaces for tabs.
fn indented_like(selection: &str, text: &str) -> String {
    let filled = |text| lines(text).filter(|line: &&str| !line.trim().is_empty());
    let (Some(old_first), Some(first)) = (filled(selection).next(), filled(text).next()) else {
        return text.to_owned();
    };
    if lines(selection).map(str::trim).eq(lines(text).map(str::trim)) {
        return text.to_owned();
    }
    let depth = indentation(old_first);
    let spaces = indentation(first).len();
    let has_lost_tabs = filled(selection).any(|line| line.starts_with('\t')) && !text.contains('\t');
    let least = filled(text).map(|line| indentation(line).len()).filter(|&spaces| spaces > 1).min();
    let step = spaces.checked_div(depth.len()).filter(|&step| step > 1).or(least);
    let text = step.filter(|_| has_lost_tabs).map_or(text.to_owned(), |step| with_tabs(text, step));
    if spaces > 0 || filled(selection).any(|line| !line.starts_with(depth)) {
        return text;
    }
    // If a later line stands where it stood, only the first has lost its indentation.
    let later = || lines(&text).skip(1).filter(|line| !line.trim().is_empty());
    let opens_block = first.trim_end().ends_with([':', '{', '(', '['])
        && later().next().is_some_and(|next| indentation(next) == depth);
    let kept_their_places = !opens_block
        && later().all(|line| line.starts_with(depth))
        && later().any(|line| lines(selection).any(|old| old.trim_end() == line.trim_end()));
    let indent = |(index, line): (usize, &str)| match line.trim().is_empty() || kept_their_places && index > 0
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
        assert_eq!(replacement(reply, selection, false).as_deref(), Ok(expected));
    }

    #[test]
    fn wrapping_goes() {
        check("a\n", "<replacement>\nb\n\nc\n</replacement>\n", "b\n\nc");
        check("a\n", "Sure.\n<replacement>\n```py\nb\n```\n</replacement>", "b");
        check("a\n", "Here you go:\n```\nb\n```\nAnything else?", "b");
        check("a\n", "<think>Hm.</think>\nb\r\n", "b");
        check("a\n", "<replacement></replacement>", "");
        assert_eq!(
            replacement("<cannot>It is elsewhere.</cannot>", "a\n", false).unwrap_err().to_string(),
            "It is elsewhere."
        );
        assert!(replacement("\n", "a\n", false).is_err());
        check("a\n", "I will use <replacement> tags.\n<replacement>b</replacement>", "b");
        check("a\n", "Hm.</think>b", "b");
        for reply in ["Sorry. <cannot>No.</cannot>", "Which one do you mean?", "```\nb\n```\nor\n```\nc\n```"]
        {
            assert!(replacement(reply, "a\n", false).is_err(), "{reply}");
        }
    }

    #[test]
    fn fences_and_tags_of_the_texts_own_stay() {
        let old = "Run:\n```sh\nmake\n```\nDone.\n";
        let new = "Run:\n```sh\nmake all\n```\nDone.";
        for reply in
            [new.to_owned(), format!("```md\n{new}\n```"), format!("<replacement>\n{new}\n</replacement>")]
        {
            check(old, &reply, new);
        }
        check("```\na\n```\n", "```\nb\n```\n", "```\nb\n```");
        check("```\na\n```\n", "````\n```\nb\n```\n````", "```\nb\n```");
        assert_eq!(replacement("Do:\n```\nmake\n```", "Run it.\n", true).unwrap(), "Do:\n```\nmake\n```");
        check("x <replacement>\n", "<replacement>\ny </replacement>\n</replacement>", "y </replacement>");
    }

    #[test]
    fn the_margin_comes_back() {
        check("    a\n    b\n", "if c:\n    d", "    if c:\n        d");
        check("    a\n    b\n", "A\n    b", "    A\n    b");
        check("\ta\n", "if c {\n    a\n}", "\tif c {\n\t\ta\n\t}");
        check("    a\n", "a", "a");
        check("    q = 1\n", "    q = '\nSELECT 1\n'", "    q = '\nSELECT 1\n'");
        check("    save()\n", "with lock:\n    save()", "    with lock:\n        save()");
        check("\t\ta()\n", "        if y {\n            b()\n        }", "\t\tif y {\n\t\t\tb()\n\t\t}");
    }
}
