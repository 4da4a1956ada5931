//! What the words before a written call say of it. The cues are English, and a call needs none to run.

const OF_AN_EXAMPLE: &str = "an example, for example, for instance, e.g, such as, like this, like so, would, \
    show you, explain, illustrate, demonstrate";
/// These are common in other sentences too, so they count only in one that ends with a colon.
const OF_AN_EXAMPLE_BEFORE_A_COLON: &str =
    "example, examples, look like, looks like, could, format, syntax, writes, emits, says, contains";
const OF_WORK: &str =
    "i'll, i will, i'm going to, i am going to, i need to, let me, let's, we'll, we need to";

/// As in "A call looks like this:".
pub fn introduces_example(lead: &str) -> bool {
    let line = last_line(lead);
    let sentence = line.rsplit(". ").next().unwrap_or(line);
    if has_any(sentence, OF_WORK) {
        return has_any(sentence, OF_AN_EXAMPLE);
    }
    has_any(line, OF_AN_EXAMPLE) || line.ends_with(':') && has_any(sentence, OF_AN_EXAMPLE_BEFORE_A_COLON)
}

/// As in "I'll read the file.".
pub fn announces_work(lead: &str) -> bool {
    mentions_work(lead) && !introduces_example(lead)
}

/// Also true of "I'll add an example.", which could introduce either.
pub fn mentions_work(lead: &str) -> bool {
    has_any(last_line(lead), OF_WORK)
}

fn last_line(lead: &str) -> &str {
    lead.lines().last().unwrap_or_default()
}

/// Only whole words count, so `example.txt` is no cue.
fn has_any(sentence: &str, cues: &str) -> bool {
    let sentence = sentence.to_lowercase().replace('’', "'");
    let words = sentence.split_whitespace().map(|word| word.trim_matches(|c| ",.:;!?()*".contains(c)));
    let padded = format!(" {} ", words.collect::<Vec<_>>().join(" "));
    cues.split(", ").any(|cue| padded.contains(&format!(" {cue} ")))
}
