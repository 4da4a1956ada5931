//! What turns have changed, as diffs: `/diff` and `pillion sessions diff`.

use pillion_engine::PastChanges;
use pillion_protocol::Diff;
use pillion_text::one_line;
use pillion_workspace::Workspace;

use super::changed_files::HEADINGS;
use super::wording::{code_span, fenced};

/// The room for all the diffs in one answer. The files past it are only named.
const MOST_DIFF_BYTES: usize = 256 << 10;
pub const NOTHING_CHANGED: &str = "There is no change to show.";

/// Writes diffs as Markdown, for as long as one answer has room for them.
pub struct DiffBlocks<'a> {
    workspace: &'a Workspace,
    room: usize,
}

impl<'a> DiffBlocks<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, room: MOST_DIFF_BYTES }
    }

    pub fn block(&mut self, diff: &Diff) -> String {
        let text = self.workspace.unified(diff, 3);
        if text.len() > self.room {
            let name = code_span(&one_line(&self.workspace.name(&diff.path), 200));
            return format!("{name} changes too much to show.");
        }
        self.room -= text.len();
        fenced("diff", &text)
    }
}

/// The diffs under a heading for each standing.
pub fn markdown(workspace: &Workspace, past: &PastChanges) -> String {
    let mut parts = Vec::new();
    let mut blocks = DiffBlocks::new(workspace);
    for (standing, heading) in HEADINGS {
        let diffs: Vec<_> = past.diffs().filter(|(own, _)| *own == standing).map(|(_, diff)| diff).collect();
        if !diffs.is_empty() {
            parts.push(format!("{heading}:"));
            parts.extend(diffs.into_iter().map(|diff| blocks.block(diff)));
        }
    }
    parts.extend(expired_line(workspace, past));
    if parts.is_empty() { NOTHING_CHANGED.to_owned() } else { parts.join("\n\n") }
}

/// Names the files whose older changes are no longer recorded.
pub fn expired_line(workspace: &Workspace, past: &PastChanges) -> Option<String> {
    let names: Vec<_> =
        past.expired.iter().map(|path| code_span(&one_line(&workspace.name(path), 200))).collect();
    let why = "Older changes of these files have made room for newer ones (`rewind.max_mb`)";
    (!names.is_empty()).then(|| format!("{why}: {}.", names.join(", ")))
}
