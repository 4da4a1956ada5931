//! Searches what a command removes for things of which Pillion keeps no copy.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::WalkBuilder;
use pillion_workspace::{LARGEST_KEPT_FILE, is_output_folder, repository_of, work_tree};

use super::removals::{Reach, Removal};

/// The most files and folders that are looked at for one command line.
pub(super) const MOST_ENTRIES: usize = 200_000;
/// What the start of a walk counts as, since it reads the ignore files anew.
const ENTRIES_FOR_A_START: usize = 100;

pub(super) fn is_too_large(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|about| about.is_file() && about.len() > LARGEST_KEPT_FILE)
}

pub(super) fn large_file(name: &str) -> String {
    format!(
        "{}, which is over {} MiB and too large to keep",
        pillion_text::exactly(name, 200),
        LARGEST_KEPT_FILE >> 20
    )
}

#[derive(Default)]
pub(super) struct Found {
    /// The first thing that must not go unasked, worded to follow "it would destroy".
    pub irreversible: Option<String>,
    /// The removal names files that are ignored, outside the workspace, or unknown.
    pub has_unkept_files: bool,
}

pub(super) struct Search<'a> {
    /// The workspace, and then its further folders.
    roots: &'a [PathBuf],
    for_irreversible_losses: EntryBudget,
    for_small_files: EntryBudget,
}

/// Counts the entries that the walks for one command line have looked at.
#[derive(Clone, Default)]
struct EntryBudget(Arc<AtomicUsize>);

impl EntryBudget {
    /// Returns whether that many entries were left.
    fn take(&self, entries: usize) -> bool {
        self.0.fetch_add(entries, Ordering::Relaxed);
        !self.is_spent()
    }

    fn is_spent(&self) -> bool {
        self.0.load(Ordering::Relaxed) > MOST_ENTRIES
    }
}

/// The paths of one removal, for quick look-up.
struct Targets {
    paths: HashSet<PathBuf>,
    /// The paths and every folder above them.
    on_the_way: HashSet<PathBuf>,
}

impl Targets {
    /// The target that holds this path or is this path.
    fn around<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|above| self.paths.contains(*above))
    }

    fn lose(&self, file: &Path, reach: &Reach) -> bool {
        self.around(file).is_some_and(|target| match reach {
            Reach::Selected(selection) => selection.deletes(file.strip_prefix(target).unwrap_or(file)),
            Reach::Files | Reach::Everything => true,
        })
    }

    /// Whether the repository in this folder loses its history, or a part of it.
    fn lose_repository(&self, folder: &Path, reach: &Reach) -> bool {
        let git = folder.join(".git");
        let is_history = |path: &PathBuf| {
            ["objects", "refs", "logs", "modules", "packed-refs"]
                .iter()
                .any(|part| path.starts_with(git.join(part)))
                && path.extension().is_none_or(|extension| extension != "lock")
        };
        let Ok(about) = git.symlink_metadata() else { return false };
        let essential = if about.is_dir() { git.join("HEAD") } else { git.clone() };
        self.lose(&essential, reach)
            || !matches!(reach, Reach::Selected(_)) && self.paths.iter().any(is_history)
    }
}

impl<'a> Search<'a> {
    pub fn new(roots: &'a [PathBuf]) -> Self {
        Self {
            roots,
            for_irreversible_losses: EntryBudget::default(),
            for_small_files: EntryBudget::default(),
        }
    }

    pub fn in_removal(&self, removal: &Removal) -> Found {
        let Some(paths) = &removal.paths else { return Found { irreversible: None, has_unkept_files: true } };
        let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|about| about.is_dir());
        let paths: HashSet<PathBuf> = paths
            .iter()
            .filter(|path| !matches!(removal.reach, Reach::Files) || !is_folder(path))
            .cloned()
            .collect();
        let on_the_way = paths.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
        let targets = Arc::new(Targets { paths, on_the_way });

        // Small files are only looked for to learn whether they are ignored, which is worth no question.
        let may_be_irreversible = targets.paths.iter().any(|path| is_folder(path) || is_too_large(path));
        let budget = if may_be_irreversible { &self.for_irreversible_losses } else { &self.for_small_files };
        let mut kept_targets = HashSet::new();
        let mut irreversible = None;
        for root in self.roots {
            if work_tree(root).is_some_and(|top| targets.lose_repository(top, &removal.reach)) {
                irreversible = Some("the repository's history in .git".to_owned());
            } else if irreversible.is_none()
                && (targets.on_the_way.contains(root) || targets.around(root).is_some())
            {
                irreversible = self.walk(root, &targets, &removal.reach, budget, &mut kept_targets);
                if irreversible.is_none() && may_be_irreversible && budget.is_spent() {
                    irreversible = Some("more files than Pillion can check beforehand".to_owned());
                }
            }
        }
        Found { irreversible, has_unkept_files: kept_targets.len() < targets.paths.len() }
    }

    /// Walks from the root, so that every ignore file on the way counts, but only towards and into the targets.
    fn walk(
        &self,
        root: &Path,
        targets: &Arc<Targets>,
        reach: &Reach,
        budget: &EntryBudget,
        kept_targets: &mut HashSet<PathBuf>,
    ) -> Option<String> {
        if !budget.take(ENTRIES_FOR_A_START) {
            return None;
        }
        let budget = budget.clone();
        let wanted = targets.clone();
        let mut walker = WalkBuilder::new(root);
        let is_in_repository = repository_of(root).is_some();
        walker
            .hidden(false)
            .ignore(false)
            .parents(is_in_repository)
            .require_git(is_in_repository)
            .current_dir(root);
        walker.filter_entry(move |entry| {
            let path = entry.path();
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            budget.take(1)
                && (wanted.on_the_way.contains(path) || wanted.around(path).is_some())
                && entry.file_name() != ".git"
                && !(is_folder && is_output_folder(path))
        });
        for entry in walker.build().flatten() {
            let path = entry.path();
            let name = || pillion_text::name_in(&self.roots[0], path);
            if targets.paths.contains(path) {
                kept_targets.insert(path.to_owned());
            }
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                if targets.lose_repository(path, reach) {
                    return Some(format!("the repository {}", pillion_text::exactly(&name(), 200)));
                }
            } else if targets.lose(path, reach) && is_too_large(path) {
                return Some(large_file(&name()));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_runs_out_asks_about_folders_but_not_about_small_files() {
        let folder = tempfile::tempdir().unwrap();
        let roots = [folder.path().to_owned()];
        std::fs::create_dir(roots[0].join("src")).unwrap();
        std::fs::write(roots[0].join("a"), "").unwrap();
        let search = Search::new(&roots);
        let irreversible_loss = |name: &str| {
            let paths = Some(vec![roots[0].join(name)]);
            search
                .in_removal(&Removal { paths, reach: Reach::Everything, destructive_words: Vec::new() })
                .irreversible
        };
        assert_eq!(irreversible_loss("src"), None);

        search.for_irreversible_losses.take(MOST_ENTRIES);
        search.for_small_files.take(MOST_ENTRIES);
        assert_eq!(irreversible_loss("src").unwrap(), "more files than Pillion can check beforehand");
        assert_eq!(irreversible_loss("a"), None);
    }
}
