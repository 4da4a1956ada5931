//! What happens to reviewed files outside of the review: a checkout, a commit, a rename, a closed buffer.

use std::path::{Path, PathBuf};
use std::sync::Weak;

use pillion_workspace::{Noticed, Workspace, is_listed, listed_otherwise};

use super::saving::take_formatted;
use crate::thread::Thread;

/// Follows what the watcher notices on disk, for as long as the main thread lives.
pub(crate) async fn follow_disk(main: Weak<Thread>) {
    loop {
        let Some(next) = main.upgrade().map(|main| main.workspace().next_noticed()) else { return };
        let Some((Noticed { changed, mut renames, in_repository }, main)) = next.await.zip(main.upgrade())
        else {
            return;
        };
        let workspace = main.workspace();
        // A name also gets another spelling with no rename, as when a program saves the file under it.
        renames.extend(changed.iter().filter_map(|from| Some((from.clone(), listed_otherwise(from)?))));
        for (from, to) in &renames {
            if is_listed(from) || !to.exists() || !is_users_rename(workspace, from, to) {
                continue;
            }
            // With unsaved changes, the buffer under the old name is still the file.
            let refreshed = workspace.refresh(Some(std::slice::from_ref(from))).await;
            if refreshed.iter().any(|file| file.is_set_aside) || to.is_dir() {
                renamed(&main, from, to).await;
            }
        }
        main.shared.review.refresh(Some(&Vec::from_iter(changed))).await;
        if in_repository {
            main.shared.review.changed(&workspace.settle_committed().await);
        }
    }
}

fn is_users_rename(workspace: &Workspace, from: &Path, to: &Path) -> bool {
    !workspace.buffers().is_own_move(from, to) && !workspace.may_be_commands(from)
}

/// The editor has opened, saved or closed a file.
pub(crate) async fn look_at(main: &Thread, path: &Path) {
    let workspace = main.workspace();
    if let Some(from) = workspace.former_name(path).filter(|from| is_users_rename(workspace, from, path)) {
        renamed(main, &from, path).await;
    }
    if workspace.is_in_review(path) {
        let paths = [path.to_owned()];
        main.shared.review.refresh(Some(&paths)).await;
        main.shared.review.changed(&paths);
    }
    main.shared.annotations.catch_up().await;
}

/// A formatter has made a document's changes between two versions, in a save that Pillion did not ask for.
pub(crate) async fn formatted(main: &Thread, path: &Path, from: i32, to: i32) {
    if main.workspace().is_in_review(path) {
        take_formatted(main, main.workspace().formatted(path, from, to).await.as_slice());
    }
}

/// The user has renamed a file or a folder. Its hunks, and what the model knows of it, go along.
pub(crate) async fn renamed(main: &Thread, from: &Path, to: &Path) {
    let workspace = main.workspace();
    main.shared.annotations.renamed(from, to);
    let mut paths = workspace.reviewed_paths();
    paths.extend(main.log.known_files().paths());
    paths.retain(|path| path.starts_with(from));
    paths.sort();
    paths.dedup();
    let mut was_known = false;
    for old in paths {
        let new: PathBuf = to.components().chain(old.components().skip(from.components().count())).collect();
        workspace.renamed(&old, &new).await;
        was_known |= main.log.known_files().rename(&old, &new);
        main.shared.review.changed([&old, &new]);
    }
    if was_known {
        main.note(format!("The user renamed {} to {}.", workspace.name(from), workspace.name(to)));
    }
}
