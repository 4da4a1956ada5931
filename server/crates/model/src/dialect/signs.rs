//! Reads which quirks a server's refusal may be about.

use super::{Field, Quirk};
use crate::error::number_after;

/// A refusal is about a quirk if it has one phrase of each of the two lists.
const SIGNS: [(Quirk, &[&str], &[&str]); 8] = [
    (Quirk::NineCharacterIds, &["call id", "call_id"], &["length of 9", "length 9", "9 char", "nine char"]),
    (Quirk::AlternatingRoles, &["role"], &["must alternate", "after role 'tool'", "should alternate"]),
    (Quirk::OneCallInAReply, &["tool"], &["single tool-call", "single tool call", "one tool call"]),
    (Quirk::ReasoningInEveryReply, &["reasoning_content"], &["missing", "must be passed", "required"]),
    (
        Quirk::NoEmptyContent,
        &["content", "text"],
        &["non-empty", "not be empty", "cannot be empty", "is blank"],
    ),
    (Quirk::NoSystemRole, &["system role", "system message", "developer instruction"], &["not "]),
    (Quirk::MaxCompletionTokens, &["max_completion_tokens"], &["max_tokens"]),
    (Quirk::ToolsInNamespace, &["namespace"], &["tool"]),
];
/// What a server says of a field that it does not take.
const UNWANTED: [&str; 12] = [
    "unsupported",
    "not supported",
    "not support",
    "unrecognized",
    "unrecognised",
    "unknown",
    "unexpected",
    "not permitted",
    "not allowed",
    "extra_forbidden",
    "additional properties",
    "must be verified",
];
const BEFORE_MOST_OUTPUT: [&str; 6] =
    ["less than or equal to", "at most", "model limit of", "maximum allowed value of", "is [1,", " > "];
/// A reply that must be shorter is of no use.
const LEAST_OUTPUT: u64 = 512;

/// The likeliest comes first.
pub(crate) fn quirks_named_in(refusal: &str) -> Vec<Quirk> {
    let refusal = refusal.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| refusal.contains(phrase));
    let signs = SIGNS.iter().filter(|(_, subjects, complaints)| has(subjects) && has(complaints));
    let mut quirks: Vec<_> = signs.map(|(quirk, ..)| *quirk).collect();

    let is_of_output = has(&["max_tokens", "max_completion_tokens", "max_output_tokens", "maximum tokens"]);
    let most =
        number_after(&refusal, &BEFORE_MOST_OUTPUT).filter(|most| is_of_output && *most >= LEAST_OUTPUT);
    quirks.extend(most.map(Quirk::MostOutput));
    // The next request's input costs more, and leaves less for its output.
    let affordable = number_after(&refusal, &["can only afford"]).map(|tokens| tokens - tokens / 10);
    quirks.extend(affordable.filter(|tokens| *tokens >= LEAST_OUTPUT).map(Quirk::AffordableOutput));

    let words: Vec<_> = refusal.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    let is_named = |field: &Field| field.names().any(|name| words.contains(&name.as_str()));
    // The user should choose another effort where the model takes only some.
    let is_of_a_value = |field: &Field| field.sets_effort() && has(&["value"]);
    let fields =
        Field::ALL.into_iter().filter(|field| has(&UNWANTED) && is_named(field) && !is_of_a_value(field));
    quirks.extend(fields.map(Quirk::Without));
    quirks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_names_its_quirk() {
        let refusals = [
            ("Unknown parameter: 'stream_options'", Quirk::Without(Field::StreamOptions)),
            (
                r#"{"loc":["body","prompt_cache_key"],"msg":"Extra inputs are not permitted"}"#,
                Quirk::Without(Field::PromptCacheKey),
            ),
            ("property 'reasoning_content' is unsupported", Quirk::Without(Field::EarlierReasoning)),
            ("Encrypted content is not supported with this model", Quirk::Without(Field::EncryptedReasoning)),
            (
                "Your organization must be verified to generate reasoning summaries",
                Quirk::Without(Field::ReasoningSummary),
            ),
            ("Unrecognized request argument supplied: reasoning_effort", Quirk::Without(Field::Effort)),
            ("\"smol\" does not support thinking", Quirk::Without(Field::Thinking)),
            (
                "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9",
                Quirk::NineCharacterIds,
            ),
            ("Unexpected role 'user' after role 'tool'", Quirk::AlternatingRoles),
            (
                "thinking is enabled but reasoning_content is missing in assistant message 2",
                Quirk::ReasoningInEveryReply,
            ),
            (
                "'max_tokens' is not supported with this model. Use 'max_completion_tokens'",
                Quirk::MaxCompletionTokens,
            ),
            (
                "max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens",
                Quirk::MostOutput(8192),
            ),
            ("`max_tokens` must be less than or equal to `16384`", Quirk::MostOutput(16_384)),
            ("You requested up to 65536 tokens, but can only afford 4000", Quirk::AffordableOutput(3600)),
        ];
        for (refusal, quirk) in refusals {
            assert!(quirks_named_in(refusal).contains(&quirk), "{refusal}");
        }
    }

    #[test]
    fn other_refusals_name_none() {
        let refusals = [
            "Invalid `signature` in `thinking` block",
            "Unsupported value: 'reasoning_effort' does not support 'max' with this model",
            "You requested up to 65536 tokens, but can only afford 40",
            "Unknown model: small",
        ];
        for refusal in refusals {
            assert_eq!(quirks_named_in(refusal), [], "{refusal}");
        }
    }
}
