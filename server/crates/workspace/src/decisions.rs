//! The user's decisions on hunks.

use std::path::{Path, PathBuf};

use pillion_text::{Hunk, HunkId, HunkKind};

use crate::commit::units;
use crate::draft::Draft;
use crate::files::Source;
use crate::{Cause, Error, Failure, Fate, ReviewedFile, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Accept a proposed hunk, or revert an applied one. Passes over conflicted hunks.
    Swap,
    /// The same, replacing what the user typed in the hunk.
    SwapOverTyping,
    /// Reject a proposed hunk, or keep an applied one.
    Drop,
}

#[derive(Clone, Debug)]
pub struct Decided {
    pub path: PathBuf,
    pub hunk: Hunk,
    pub fate: Option<Fate>,
    /// From one.
    pub line: usize,
}

/// Decides the chosen hunks of these drafts. The two ends of a move go together, or not at all.
pub(crate) fn plan(drafts: &mut [Draft], kind: HunkKind, decision: Decision, chosen: impl Fn(&Hunk) -> bool) {
    let files: Vec<ReviewedFile> = drafts
        .iter()
        .filter(|draft| draft.review.is_pending())
        .map(|draft| draft.review.file.clone())
        .collect();
    let is_eligible = |hunk: &Hunk| !(hunk.conflicted && decision == Decision::Swap);
    for file in &files {
        let other = file.other_end(kind, &files);
        let both = || [file].into_iter().chain(other).flat_map(|file| file.hunks.of_kind(kind));
        let move_is_decided = other.map(|_| both().any(&chosen) && both().all(is_eligible));
        let hunks = file.hunks.of_kind(kind).iter();
        let hunks = hunks.filter(|hunk| move_is_decided.unwrap_or_else(|| chosen(hunk) && is_eligible(hunk)));
        let decided = |hunk: &Hunk| Decided {
            path: file.path.clone(),
            hunk: hunk.clone(),
            fate: file.fate(kind).map(|fate| fate.with(other.map(|other| other.path.clone()))),
            line: file.hunks.text().byte_to_line(hunk.span.start) + 1,
        };
        let draft = drafts.iter_mut().find(|draft| draft.path == file.path).expect("it came from there");
        draft.decided = hunks.map(decided).collect();
        let ids: Vec<HunkId> = draft.decided.iter().map(|one| one.hunk.id).collect();
        match decision {
            _ if ids.is_empty() => continue,
            Decision::Drop => drop(draft.file().hunks.remove(|hunk| ids.contains(&hunk.id))),
            _ => draft.swap(kind, &ids),
        }
        // Accepting leads the file to its new end, and rejecting or reverting back to its old one.
        let goes_on = kind == HunkKind::Proposed && decision != Decision::Drop;
        if matches!(file.fate(kind), Some(Fate::Created { .. })) == goes_on {
            draft.comes_from = other.map(|other| other.path.clone());
        }
    }
}

impl Workspace {
    /// Decides the chosen hunks of one kind in one file, and returns those that were still there.
    pub async fn decide(
        &self,
        path: &Path,
        kind: HunkKind,
        decision: Decision,
        chosen: impl Fn(&Hunk) -> bool,
    ) -> Result<Vec<Decided>, Failure> {
        let _turn = self.turnstile.lock().await;
        let files = self.review();
        let Some(file) = files.iter().find(|file| file.path == path) else { return Ok(Vec::new()) };
        let paths =
            [file].into_iter().chain(file.other_end(kind, &files)).map(|file| file.path.clone()).collect();
        let mut done = Vec::new();
        if decision == Decision::Drop {
            done = self.dropping(paths, kind, chosen);
            done.iter().for_each(|(draft, old_end)| self.keep(draft, old_end.as_ref(), Cause::Rejection));
        } else {
            let swap = |drafts: &mut [Draft]| match drafts.iter().find(|draft| draft.review.is_set_aside()) {
                Some(gone) => Err(Error::Gone.at(&gone.path)),
                None => {
                    plan(drafts, kind, decision, &chosen);
                    Ok(())
                }
            };
            let cause = if kind == HunkKind::Proposed { Cause::Acceptance } else { Cause::Reversion };
            self.commit(paths, cause, &mut done, swap).await?;
        }
        let drafts = done.into_iter().flat_map(|(draft, old_end)| old_end.into_iter().chain([draft]));
        Ok(drafts.flat_map(|draft| draft.decided).collect())
    }

    /// Drafts without the chosen hunks. They need nothing of the files, which may no longer be readable.
    pub(crate) fn dropping(
        &self,
        paths: Vec<PathBuf>,
        kind: HunkKind,
        chosen: impl Fn(&Hunk) -> bool,
    ) -> Vec<(Draft, Option<Draft>)> {
        let draft = |path: &PathBuf| Draft::new(path, self.review_of(path), Source::default());
        let mut drafts: Vec<Draft> = paths.iter().map(draft).collect();
        plan(&mut drafts, kind, Decision::Drop, chosen);
        units(drafts)
    }
}
