//! The model that a role's file names.

use std::collections::BTreeSet;

/// The names that files written for Claude Code give in place of a model's.
const FAMILIES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];

/// The model for a name in a role's file. `own` is the parent's model, and `known` has the ids that could be chosen.
/// A role that was written for Claude gets the parent's model where its provider has no such one.
pub(super) fn model_of_role(named: &str, own: &str, known: impl FnOnce() -> BTreeSet<String>) -> String {
    let lower = named.to_lowercase();
    let is_family = FAMILIES.contains(&&*lower);
    let needs_claude = lower.starts_with("claude-") && !named.contains('/') && !own.contains("claude");
    if !is_family && !needs_claude {
        return named.to_owned();
    }
    let provider = own.split_inclusive('/').next().unwrap_or_default();
    let fits = |id: &str| {
        id.strip_prefix(provider).is_some_and(|name| name.contains("claude") && name.contains(&lower))
    };
    if fits(own) {
        return own.to_owned();
    }
    // A colon marks a variant, and among the rest a later version sorts later.
    let fitting = known().into_iter().filter(|id| fits(id));
    fitting.max_by_key(|id| !id.contains(':')).unwrap_or_else(|| own.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_for_claude_stays_with_the_parents_provider() {
        let known = [
            "a/claude-haiku-4-5",
            "a/claude-haiku-5-5",
            "a/claude-haiku-5-5:beta",
            "a/claude-opus-5",
            "b/gpt",
        ];
        for (named, own, expected) in [
            ("haiku", "a/claude-opus-4", "a/claude-haiku-5-5"),
            ("Opus", "a/claude-opus-4", "a/claude-opus-4"),
            ("sonnet", "a/claude-opus-4", "a/claude-opus-4"),
            ("haiku", "b/gpt", "b/gpt"),
            ("claude-haiku-4-5", "b/gpt", "b/gpt"),
            ("claude-haiku-4-5", "a/other", "a/claude-haiku-4-5"),
            ("claude-new", "a/claude-opus-4", "claude-new"),
            ("c/any", "b/gpt", "c/any"),
        ] {
            assert_eq!(
                model_of_role(named, own, || known.map(str::to_owned).into()),
                expected,
                "{named} {own}"
            );
        }
    }
}
