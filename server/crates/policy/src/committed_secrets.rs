//! The secrets that git has: a tracked `.env` may have held other values in earlier commits, and `git show` or
//! `git log -p` would print them.

use std::path::Path;
use std::time::Duration;

use pillion_secrets::Suspicion;
use pillion_workspace::{git_output, git_output_for, work_tree};

use crate::paths::PathRules;
use crate::secrets;

/// Git walks the history from the newest commit on, so in a huge history this limit leaves out the oldest.
const TIME_LIMIT: Duration = Duration::from_secs(3);
const MOST_VERSIONS: usize = 200;

/// Has the masker learn the values in the versions of secret files that the index and the commits have.
pub async fn learn_committed_secrets(rules: &PathRules) {
    let Some(top) = work_tree(&rules.roots()[0]) else { return };
    let raw = ["--raw", "--no-abbrev", "--no-renames", "--no-ext-diff", "-z"];
    let log =
        [&["log", "--all", "--reflog", "--root", "--no-show-signature", "--format="], &raw[..]].concat();
    let staged = [&["diff", "--cached"], &raw[..]].concat();
    let (staged, log) =
        tokio::join!(git_output_for(top, &staged, TIME_LIMIT), git_output_for(top, &log, TIME_LIMIT));
    let listing = [staged, log].concat();
    let owned_top = top.to_owned();
    let owned_rules = rules.clone();
    let versions =
        tokio::task::spawn_blocking(move || secret_versions(&listing, &owned_top, &owned_rules)).await;
    for (id, name, suspicion) in versions.unwrap_or_default() {
        let bytes = git_output(top, &["cat-file", "blob", &id]).await.unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        pillion_secrets::learn(secrets::secrets_in_text(&top.join(name), &text, suspicion));
    }
}

/// Each blob's id, its file's name, and how to look for secrets in it.
fn secret_versions(listing: &[u8], top: &Path, rules: &PathRules) -> Vec<(String, String, Suspicion)> {
    let listing = String::from_utf8_lossy(listing);
    let mut versions: Vec<(String, String, Suspicion)> = Vec::new();
    // Each change is ":mode mode old-id new-id status", and then the name.
    let mut fields = listing.split('\0');
    while let Some((change, name)) =
        fields.next().zip(fields.next()).filter(|_| versions.len() < MOST_VERSIONS)
    {
        let Some(suspicion) = rules.suspicion_of(&top.join(name)) else { continue };
        for id in change.split(' ').skip(2).take(2).filter(|id| id.contains(|digit| digit != '0')) {
            if versions.iter().all(|(known, ..)| known != id) {
                versions.push((id.to_owned(), name.to_owned(), suspicion));
            }
        }
    }
    versions
}
