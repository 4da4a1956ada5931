//! Reads `/review [BASE] [FOCUS]`, and finds out whether there is anything to review.

use pillion_protocol::{Prompt, PromptKind};
use pillion_workspace::{NoBase, Workspace};

use super::error::SessionError;
use crate::review::comparison::compare;
use crate::thread::Thread;

/// What people call their main branch.
const USUAL_BASES: [&str; 4] = ["main", "master", "develop", "trunk"];

/// Makes the prompt a review. Returns what to tell the user instead, if nothing differs.
pub(super) async fn prepare(
    main: &Thread,
    instructions: &str,
    argument: &str,
    prompt: &mut Prompt,
) -> Result<Option<String>, SessionError> {
    let shared = &main.shared;
    let workspace = shared.workspace();
    let (word, rest) = argument.split_once(char::is_whitespace).unwrap_or((argument, ""));
    let is_only_word = rest.is_empty();
    let mut unknown = None;
    let mut base = None;
    if !word.is_empty() {
        match workspace.merge_base(word).await {
            Ok(_) => base = Some(word),
            Err(why @ NoBase::UnknownRevision { .. })
                if !is_meant_as_revision(workspace, word, is_only_word).await =>
            {
                unknown = Some(why);
            }
            Err(why) => return Err(SessionError::cannot_review(why)),
        }
    }
    let comparison =
        compare(shared, &shared.project.config(), base).await.map_err(SessionError::cannot_review)?;
    // A review waits for the running turn, which may yet change something.
    if let Some(nothing) = comparison.nothing_to_review(workspace).filter(|_| !main.queue.is_busy()) {
        return match unknown.filter(|_| is_only_word && !workspace.resolve(word).exists()) {
            Some(why) => Err(SessionError::cannot_review(why)),
            None => Ok(Some(nothing)),
        };
    }
    let focus = if base.is_some() { rest.trim() } else { argument };
    prompt.expansion = match focus {
        "" => instructions.to_owned(),
        _ => format!("{}\n\nDwell on this: {focus}", instructions.trim_end()),
    };
    prompt.kind = PromptKind::Review { base: base.map(str::to_owned) };
    Ok(None)
}

/// Whether a word that names no revision is a mistake, and not the start of the focus.
async fn is_meant_as_revision(workspace: &Workspace, word: &str, is_only_word: bool) -> bool {
    if workspace.resolve(word).exists() || word.starts_with('@') && !word.starts_with("@{") {
        return false;
    }
    let names = workspace.revision_names().await;
    let is_in_known_folder = word.split_once('/').is_some_and(|(folder, _)| {
        folder == "origin"
            || names.iter().any(|name| name.split_once('/').is_some_and(|(known, _)| known == folder))
    });
    let has_revision_syntax =
        word.contains(['~', '^']) || word.contains("@{") || word.trim_end_matches('.').contains("..");
    let is_commit_id = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_mistyped = |name: &String| name.len() > 3 && pillion_text::is_one_slip_from(word, name);
    is_in_known_folder
        || has_revision_syntax
        || is_commit_id
        || is_only_word && (USUAL_BASES.contains(&word) || names.iter().any(is_mistyped))
}
