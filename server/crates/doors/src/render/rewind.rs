//! A rewind's preview and confirmation, for `/rewind`, `pillion sessions rewind` and plugins alike.

use std::path::Path;

use pillion_engine::{RewindPreview, Session};
use pillion_protocol::{Diff, RewindScope, wire};
use pillion_text::one_line;
use pillion_workspace::{Kept, Workspace};

use super::diffs::DiffBlocks;
use super::wording::{code_span, counted, fenced};

const TURNS_LISTED: usize = 12;
const NOT_COVERED: &str = "What commands did to ignored files, and to anything but files, is not covered.";

/// What to tell the user of a rewind that has been done. The first line can stand alone.
pub async fn confirmation(session: &Session, done: &RewindPreview, scope: RewindScope) -> String {
    if done.is_undo {
        return "The rewind is undone.".to_owned();
    }
    let changes_files = !done.diffs.is_empty() || scope.commands && !done.command_diffs.is_empty();
    let rewound = match (scope.files && !changes_files, scope.conversation) {
        (true, false) => return "No file had anything of the agent's to take back.".to_owned(),
        (true, true) => "the conversation, and no file had anything to take back",
        (false, _) => scope_name(scope),
    };
    let mut text = format!("Rewound {rewound}.");
    let unsaved = session.workspace().unsaved().await;
    let to_save = done.diffs.iter().filter(|diff| unsaved.iter().any(|file| file.path == diff.path)).count();
    if scope.files && to_save > 0 {
        text += &format!(" Save {} to have that on disk.", counted(to_save, "open file"));
    }
    text += " `/rewind undo` undoes it.";
    if let Some(turn) = done.turns.iter().find(|turn| turn.number == done.turn).filter(|_| scope.conversation)
    {
        text += &format!("\nThe model knows nothing from this prompt on:\n{}", fenced("", &turn.prompt));
    }
    text
}

pub fn scope_name(scope: RewindScope) -> &'static str {
    match (scope.files, scope.conversation) {
        (true, true) => "files and conversation",
        (true, false) => "the files",
        _ => "the conversation",
    }
}

/// Why a change is not taken back.
fn why_kept(kept: &Kept) -> String {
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
    let scope = scope_name(preview.scope);
    let taken_back = turn_list(preview, |number| number >= preview.turn);
    let mut parts = vec![match preview.is_undo {
        true if taken_back.is_empty() => format!("This undoes the last rewind of {scope}."),
        true => format!("This undoes the last rewind of {scope}, and the turns since:\n\n{taken_back}"),
        false => format!("This rewinds {scope} to before:\n\n{taken_back}"),
    }];
    if preview.scope.files {
        parts.extend(file_paragraphs(session.workspace(), preview));
    }
    let earlier = turn_list(preview, |number| number < preview.turn);
    if !earlier.is_empty() && !preview.is_undo {
        parts.push(format!("To go further back, give a number:\n\n{earlier}"));
    }
    parts.join("\n\n")
}

/// The chosen turns, latest first, each with the number that `/rewind` takes to go back to before it.
fn turn_list(preview: &RewindPreview, is_chosen: impl Fn(u32) -> bool) -> String {
    let turns = preview.turns.iter().rev().zip(1..).filter(|(turn, _)| is_chosen(turn.number));
    let mut lines: Vec<_> =
        turns.map(|(turn, back)| format!("- {back}: {}", one_line(&turn.prompt, 90))).collect();
    if lines.len() > TURNS_LISTED {
        let more = lines.split_off(TURNS_LISTED).len();
        lines.push(format!("- and {more} more"));
    }
    lines.join("\n")
}

/// What the rewind does to the files, and what it leaves.
fn file_paragraphs(workspace: &Workspace, preview: &RewindPreview) -> Vec<String> {
    let mut blocks = DiffBlocks::new(workspace);
    let mut parts: Vec<_> = preview.diffs.iter().map(|diff| blocks.block(diff)).collect();
    if parts.is_empty() {
        parts.push("No change of the agent's is taken back.".to_owned());
    }
    if preview.withdrawn > 0 {
        parts.push(format!("That drops {} from the review.", counted(preview.withdrawn, "proposed hunk")));
    }
    for (path, kept) in &preview.kept {
        let name = code_span(&one_line(&workspace.name(path), 200));
        parts.push(format!("Not taken back in {name}: {}.", why_kept(kept)));
    }
    if !preview.command_diffs.is_empty() {
        let fate = if preview.scope.commands {
            "are restored too"
        } else {
            "stay, unless you choose to restore them too"
        };
        parts.push(format!(
            "These changes came while a command ran, and may be yours or another program's. They {fate}:"
        ));
        parts.extend(preview.command_diffs.iter().map(|diff| blocks.block(diff)));
    }
    parts.push(format!("Your own work stays. {NOT_COVERED}"));
    parts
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
