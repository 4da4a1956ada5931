//! Words for the names that are nearest to one that no file has.

use std::path::Path;
use std::sync::Arc;

use pillion_policy::PathRules;
use pillion_workspace::Workspace;

/// "Did you mean `a` or `b`?", if any name that may be seen is near that of the missing file.
pub(crate) async fn did_you_mean(workspace: &Workspace, rules: PathRules, missing: &Path) -> Option<String> {
    let nearest = workspace.nearest_names(missing, Arc::new(move |path| rules.hides(path))).await;
    let asked = workspace.name(missing);
    let names: Vec<_> = nearest.iter().map(|path| quoted(&workspace.name(path), &asked)).collect();
    (!names.is_empty()).then(|| format!("Did you mean {}?", names.join(" or ")))
}

/// A name may differ from the asked one in characters that do not show. It is then spelt as JSON too, with those escaped.
fn quoted(name: &str, asked: &str) -> String {
    let needs_escape = |character: char| !character.is_ascii() && !asked.contains(character);
    if !name.contains(needs_escape) {
        return format!("`{name}`");
    }
    let mut escaped = String::new();
    for character in serde_json::Value::from(name).to_string().chars() {
        if needs_escape(character) {
            escaped.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(character);
        }
    }
    format!("`{name}` (in JSON, {escaped})")
}
