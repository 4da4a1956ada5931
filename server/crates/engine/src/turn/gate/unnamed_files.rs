//! Shows hooks the files that a call changes without naming them as its `path`.
//!
//! A hook on `edit` and `write` guards or formats files by that field. So each file of a rename, the new place of a
//! move, and each file of a patch that the model was never offered reach the hooks as such a call of their own.

use std::path::Path;

use pillion_protocol::Card;
use pillion_text::{Span, line_edits};
use pillion_workspace::FileChange;
use serde_json::{Value, json};

use super::call::Gate;

/// The calls that stand for those files. There are none if the user has no hook on calls.
pub(super) fn stand_ins(gate: Gate<'_>, changes: &[FileChange]) -> Vec<Card> {
    let hooks = &gate.turn.config.hooks;
    let is_offered_patch = || gate.turn.tool_context().offered_schema("apply_patch").is_some();
    if hooks.before_tool.is_empty() && hooks.after_tool.is_empty()
        || gate.card.tool == "apply_patch" && is_offered_patch()
    {
        return Vec::new();
    }
    let has_named_path = ["edit", "write"].contains(&&*gate.card.tool);
    let mut cards = Vec::new();
    let mut add = |tool: &str, path: &Path, fields: Value| {
        let mut input = json!({ "path": gate.thread().workspace().name(path) });
        for (name, value) in fields.as_object().into_iter().flatten() {
            input[name] = value.clone();
        }
        cards.push(Card { tool: tool.to_owned(), input, paths: vec![path.to_owned()], ..gate.card.clone() });
    };
    for FileChange { path, from, base, text, .. } in changes {
        if let Some(from) = from.as_deref().filter(|_| !has_named_path) {
            add("edit", from, json!({ "delete_file": true }));
        }
        match (base, text) {
            (_, Some(text)) if from.is_some() => add("write", path, json!({ "content": text })),
            _ if has_named_path => {}
            (Some(base), Some(text)) => add("edit", path, as_replacement(base, text)),
            (None, Some(text)) => add("write", path, json!({ "content": text })),
            (_, None) => add("edit", path, json!({ "delete_file": true })),
        }
    }
    cards
}

/// One replacement that reaches from the first changed line to the last.
fn as_replacement(old: &str, new: &str) -> Value {
    let edits = line_edits(old, new);
    let changed = edits.first().zip(edits.last());
    let span = changed.map_or(Span::at(0), |(first, last)| Span::new(first.span.start, last.span.end));
    let new_end = new.len() - (old.len() - span.end);
    json!({ "old_string": &old[span.range()], "new_string": &new[span.start..new_end] })
}
