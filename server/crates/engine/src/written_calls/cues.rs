//! What the words before a written call say of it. The cues are English. Where there is none, punctuation decides.

const OF_AN_EXAMPLE: &str = "an example, for example, for instance, e.g, such as, like this, like so, would, \
    show you, explain, illustrate, demonstrate";
/// These are common in other sentences too, so they count only in one that ends with a colon.
const OF_AN_EXAMPLE_BEFORE_A_COLON: &str =
    "example, examples, sample, look like, looks like, could, format, syntax, writes, emits, says, contains";
/// These take back an announcement of work, as in "I will not run this:".
const OF_REFUSAL: &str = "not, never";
const OF_WORK: &str =
    "i'll, i will, i'm going to, i am going to, i need to, let me, let's, we'll, we need to";

/// As in "A call looks like this:".
pub fn introduces_example(lead: &str) -> bool {
    let line = last_line(lead);
    let sentence = line.rsplit(". ").next().unwrap_or(line);
    if has_any(sentence, OF_WORK) {
        return has_any(sentence, OF_AN_EXAMPLE) || line.ends_with(':') && has_any(sentence, OF_REFUSAL);
    }
    has_any(line, OF_AN_EXAMPLE) || line.ends_with(':') && has_any(sentence, OF_AN_EXAMPLE_BEFORE_A_COLON)
}

/// As in "I'll read the file.".
pub fn announces_work(lead: &str) -> bool {
    mentions_work(lead) && !introduces_example(lead) && !last_line(lead).ends_with(['?', '？'])
}

/// The same in any line, as in "I'll create the file." before "Here is the call:".
pub fn has_announced_work(lead: &str) -> bool {
    lead.lines().any(announces_work) && !introduces_example(lead)
}

/// Whether the words put what follows on show: they end in a colon or a question mark, or are a heading.
pub fn presents(lead: &str) -> bool {
    let line = lead.lines().last().unwrap_or_default();
    line.starts_with(['#', '*']) || last_line(lead).ends_with([':', '：', '?', '？'])
}

/// Also true of "I'll add an example.", which could introduce either.
pub fn mentions_work(lead: &str) -> bool {
    has_any(last_line(lead), OF_WORK)
}

/// Without the marks of emphasis at its end.
fn last_line(lead: &str) -> &str {
    lead.lines().last().unwrap_or_default().trim_end_matches(['*', '_'])
}

/// Only whole words count, so `example.txt` is no cue.
fn has_any(sentence: &str, cues: &str) -> bool {
    let sentence = sentence.to_lowercase().replace('’', "'");
    let words = sentence.split_whitespace().map(|word| word.trim_matches(|c| ",.:;!?()*".contains(c)));
    let padded = format!(" {} ", words.collect::<Vec<_>>().join(" "));
    cues.split(", ").any(|cue| padded.contains(&format!(" {cue} ")))
}
