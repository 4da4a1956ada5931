//! A rewind's preview and confirmation, for `/rewind`, `pillion sessions rewind` and plugins alike.

use std::path::Path;
use std::sync::Arc;

use pillion_engine::{Diff, RewindPreview, RewindScope, Session};
use pillion_protocol::wire;
use pillion_text::one_line;
use pillion_workspace::Kept;

use super::diffs::DiffBlocks;
use super::wording::{code_span, counted, fenced};

const TURNS_LISTED: usize = 12;
const NOT_COVERED: &str = "What commands did to ignored files, and to anything but files, is not covered.";

/// Returns what to tell the user, the gist on its first line.
pub async fn confirm(session: &Arc<Session>, id: u64, scope: RewindScope) -> Result<String, String> {
    let preview = session.confirm_rewind(id, scope).await?;
    if preview.is_undo {
        return Ok("The rewind is undone.".to_owned());
    }
    let prompt = preview.turns.iter().find(|turn| turn.number == preview.turn).filter(|_| scope.conversation);
    let prompt = prompt
        .map(|turn| format!("\nThe model knows nothing from this prompt on:\n{}", fenced("", &turn.prompt)));
    let changes_files = !preview.diffs.is_empty() || scope.commands && !preview.command_diffs.is_empty();
    let done = match (scope.files && !changes_files, scope.conversation) {
        (true, false) => return Ok("No file had anything of the agent's to take back.".to_owned()),
        (true, true) => "the conversation, and no file had anything to take back",
        (false, _) => what(scope),
    };
    let unsaved = session.workspace().unsaved().await;
    let is_unsaved = |diff: &&Diff| scope.files && unsaved.iter().any(|file| file.path == diff.path);
    let to_save = match preview.diffs.iter().filter(is_unsaved).count() {
        0 => String::new(),
        count => format!(" Save {} to have that on disk.", counted(count, "open file")),
    };
    Ok(format!("Rewound {done}.{to_save} `/rewind undo` undoes it.{}", prompt.unwrap_or_default()))
}

pub fn what(scope: RewindScope) -> &'static str {
    match (scope.files, scope.conversation) {
        (true, true) => "files and conversation",
        (true, false) => "the files",
        _ => "the conversation",
    }
}

pub fn why_kept(kept: &Kept) -> String {
    match kept {
        Kept::Mixed { lines } if lines.is_empty() => "you have changed the same lines since".to_owned(),
        Kept::Mixed { lines } => {
            let numbers: Vec<_> = lines.iter().map(usize::to_string).collect();
            format!("the same lines have changed since (at {})", numbers.join(", "))
        }
        Kept::Gone => "it no longer exists".to_owned(),
        Kept::Taken => "another file has that name now".to_owned(),
        Kept::Unreadable(why) => why.clone(),
        Kept::Expired => "its record has made room for newer ones (`rewind.max_mb`)".to_owned(),
    }
}

pub fn markdown(session: &Session, preview: &RewindPreview) -> String {
    let (workspace, scope) = (session.workspace(), preview.scope);
    let name = |path: &Path| code_span(&one_line(&workspace.name(path), 200));
    let mut blocks = DiffBlocks::new(workspace);
    let mut shown = |diffs: &[Diff]| Vec::from_iter(diffs.iter().map(|diff| blocks.block(diff)));
    let numbered = || {
        preview
            .turns
            .iter()
            .rev()
            .zip(1..)
            .map(|(turn, back)| (turn, format!("- {back}: {}", one_line(&turn.prompt, 90))))
    };
    let list = |goes: bool| {
        let mut lines: Vec<_> = numbered()
            .filter(|(turn, _)| (turn.number >= preview.turn) == goes)
            .map(|(_, line)| line)
            .collect();
        if lines.len() > TURNS_LISTED {
            let more = lines.split_off(TURNS_LISTED).len();
            lines.push(format!("- and {more} more"));
        }
        lines.join("\n")
    };
    let mut parts = vec![match (preview.is_undo, list(true)) {
        (true, since) if since.is_empty() => format!("This undoes the last rewind of {}.", what(scope)),
        (true, since) => {
            format!("This undoes the last rewind of {}, and the turns since:\n\n{since}", what(scope))
        }
        (false, turns) => format!("This rewinds {} to before:\n\n{turns}", what(scope)),
    }];
    if scope.files {
        parts.extend(shown(&preview.diffs));
        parts.extend(preview.diffs.is_empty().then(|| "No change of the agent's is taken back.".to_owned()));
        parts.extend(
            (preview.withdrawn > 0).then(|| {
                format!("That drops {} from the review.", counted(preview.withdrawn, "proposed hunk"))
            }),
        );
        parts.extend(
            preview
                .kept
                .iter()
                .map(|(path, kept)| format!("Not taken back in {}: {}.", name(path), why_kept(kept))),
        );
        if !preview.command_diffs.is_empty() {
            let fate = if scope.commands {
                "are restored too"
            } else {
                "stay, unless you choose to restore them too"
            };
            parts.push(format!(
                "These changes came while a command ran, and may be yours or another program's. They {fate}:"
            ));
            parts.extend(shown(&preview.command_diffs));
        }
        parts.push(format!("Your own work stays. {NOT_COVERED}"));
    }
    parts.extend(
        Some(list(false))
            .filter(|earlier| !earlier.is_empty() && !preview.is_undo)
            .map(|earlier| format!("To go further back, give a number:\n\n{earlier}")),
    );
    parts.join("\n\n")
}

/// `name` gives each path as the reader knows it.
pub fn to_wire(
    session: &Session,
    preview: &RewindPreview,
    name: impl Fn(&Path) -> String,
) -> wire::RewindPreview {
    let file = |diff: &Diff| wire::RewoundFile {
        path: name(&diff.path),
        from: diff.from.as_deref().map(&name),
        exists: diff.new.is_some(),
        diff: session.workspace().unified(diff, 3),
    };
    let taken_back = preview.turns.iter().filter(|turn| turn.number >= preview.turn);
    let kept =
        preview.kept.iter().map(|(path, kept)| wire::KeptFile { path: name(path), why: why_kept(kept) });
    wire::RewindPreview {
        id: preview.id,
        turn: preview.turn,
        prompts: taken_back.map(|turn| turn.prompt.clone()).collect(),
        files: preview.diffs.iter().map(file).collect(),
        commands: preview.command_diffs.iter().map(file).collect(),
        withdrawn: preview.withdrawn,
        kept: kept.collect(),
        markdown: markdown(session, preview),
    }
}
