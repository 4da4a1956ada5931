//! The files that a turn has changed, in words and as JSON.

use pillion_protocol::{ChangedFile, FileChange as ChangeKind, Standing, wire};
use pillion_text::one_line;

use super::wording::{code_span, counted};

const MOST_FILES_NAMED: usize = 12;

pub const HEADINGS: [(Standing, &str); 3] = [
    (Standing::Applied, "Changed"),
    (Standing::Proposed, "Proposed"),
    (Standing::Unsure, "Changed while a command ran, by it or by someone else"),
];

/// One line of Markdown, or `None` if no file has changed.
pub fn summary(files: &[ChangedFile]) -> Option<String> {
    let sentence = |(standing, heading): (Standing, &str)| {
        let mut files = files.iter().filter(|file| file.standing == standing);
        let named: Vec<_> = files.by_ref().take(MOST_FILES_NAMED).map(described).collect();
        let more = match files.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        (!named.is_empty()).then(|| format!("{heading}: {}{more}.", named.join(", ")))
    };
    let sentences: Vec<_> = HEADINGS.into_iter().filter_map(sentence).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// How many files have changed, for where there is no room for names. Proposals are left out, since no file has them yet.
pub fn count_line(files: &[ChangedFile]) -> Option<String> {
    let count = files.iter().filter(|file| file.standing != Standing::Proposed).count();
    (count > 0).then(|| format!("{} changed.", counted(count, "file")))
}

fn described(file: &ChangedFile) -> String {
    let name = |name: &str| code_span(&one_line(name, 200));
    let mut facts = Vec::from_iter(file.from.as_ref().map(|from| format!("was {}", name(from))));
    match (file.change, file.lines) {
        (ChangeKind::Deleted, _) => facts.push("deleted".to_owned()),
        (ChangeKind::Created, None | Some((0, _))) => facts.push("new".to_owned()),
        (ChangeKind::Created, Some((added, _))) => facts.push(format!("new, +{added}")),
        (ChangeKind::Changed, None | Some((0, 0))) => {}
        (ChangeKind::Changed, Some((added, removed))) => facts.push(format!("+{added} -{removed}")),
    }
    match &facts[..] {
        [] => name(&file.name),
        _ => format!("{} ({})", name(&file.name), facts.join(", ")),
    }
}

pub fn to_wire(file: &ChangedFile) -> wire::ChangedFile {
    wire::ChangedFile {
        name: file.name.clone(),
        from: file.from.clone(),
        change: match file.change {
            ChangeKind::Created => wire::ChangeKind::Created,
            ChangeKind::Changed => wire::ChangeKind::Changed,
            ChangeKind::Deleted => wire::ChangeKind::Deleted,
        },
        standing: match file.standing {
            Standing::Applied => wire::Standing::Applied,
            Standing::Proposed => wire::Standing::Proposed,
            Standing::Unsure => wire::Standing::Unsure,
        },
        added: file.lines.map(|(added, _)| added),
        removed: file.lines.map(|(_, removed)| removed),
    }
}
