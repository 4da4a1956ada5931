//! Finds the patch in a command such as `apply_patch <<'EOF'`, which is how some models have learnt to edit.

use pillion_text::patch;
use serde_json::Value;

const PROGRAMS: [&str; 3] = ["apply_patch", "applypatch", "apply-patch"];
const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

/// The patch, if applying it is all that the arguments of a `shell` call ask for. Its paths start from the workspace.
pub(super) fn patch_in(arguments: &Value) -> Option<String> {
    let command = command_in(&arguments["command"])?;
    let (before, patch, after) = split_at_patch(&command)?;
    let (folder, start) = match before.trim_start().strip_prefix("cd ").and_then(|rest| rest.split_once("&&"))
    {
        Some((folder, start)) => (Some(plain_word(folder)?), start),
        None => (None, before),
    };
    let has_shell_quoting = match after.trim() {
        "'" => patch.contains('\''),
        "\"" => patch.contains('\\'),
        _ => false,
    };
    if has_shell_quoting || !only_applies(start.trim(), after.trim()) {
        return None;
    }
    let folders =
        folder.into_iter().chain(arguments["cwd"].as_str()).filter(|folder| !["", "."].contains(folder));
    Some(folders.fold(patch.to_owned(), |patch, folder| patch::inside_folder(&patch, folder)))
}

/// Whether a command gives a patch to `apply_patch`, whatever else it does.
pub(super) fn gives_patch(command: &str) -> bool {
    split_at_patch(command).is_some_and(|(before, _, _)| {
        let last_line = before.trim_end().lines().last().unwrap_or_default();
        let mut commands = last_line.split(['&', '|', ';']);
        commands.any(|command| PROGRAMS.iter().any(|program| command.trim_start().starts_with(program)))
    })
}

/// The line, also where it came as the list `["apply_patch", PATCH]`.
fn command_in(command: &Value) -> Option<String> {
    match command.as_array().map(Vec::as_slice) {
        Some([Value::String(program), Value::String(patch)]) => Some(format!("{program} {patch}")),
        _ => command.as_str().map(str::to_owned),
    }
}

fn split_at_patch(command: &str) -> Option<(&str, &str, &str)> {
    let start = command.find(BEGIN)?;
    let end = command.rfind(END).filter(|end| *end > start)? + END.len();
    Some((&command[..start], &command[start..end], &command[end..]))
}

/// A word without its quotes, unless the shell would expand it.
fn plain_word(word: &str) -> Option<&str> {
    let word = word.trim().trim_matches(['\'', '"']);
    (!word.contains(['$', '`', '~', '*', ';', '|', '\n', '\\'])).then_some(word)
}

/// Whether the text before and after a patch only hands it to `apply_patch`.
fn only_applies(before: &str, after: &str) -> bool {
    let ends_document =
        |marker: &str| marker.trim_start_matches('-').trim().trim_matches(['\'', '"']) == after;
    if let Some((marker, program)) = before.strip_prefix("cat <<").and_then(|rest| rest.split_once('|')) {
        return ends_document(marker) && PROGRAMS.contains(&program.trim());
    }
    match PROGRAMS.iter().find_map(|program| before.strip_prefix(program)).map(str::trim) {
        Some(quote @ ("" | "'" | "\"")) => after == quote,
        Some(rest) => rest.strip_prefix("<<").is_some_and(ends_document),
        None => false,
    }
}
