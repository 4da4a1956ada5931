//! Scans the files before and after each command, and records what has changed as the agent's work.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::displaced::Displaced;
use super::keeping::{Keeper, KeptFiles};
use super::moved_in;
use super::rewrites::{self, Contents, Rewriter, Rewrites};
use super::scan::{Scan, scan_files};
use super::scope::Scope;
use super::witness::{TraceState, Witness};
use crate::blocking::off_thread;
use crate::changes::attribution::attribute_to_agent;
use crate::error::LedgerError;
use crate::files::access::Files;
use crate::files::disk;
use crate::review::diff::Diff;
use crate::review::reviews::Reviews;
use crate::review::step::Cause;

/// What a scan has found of the commands' work.
#[derive(Default)]
pub struct CommandChanges {
    pub diffs: Vec<Diff>,
    /// These came while a command ran, and somebody else may have made them.
    pub unsure: Vec<Diff>,
    /// These have changed and cannot be taken back, since their bytes were not kept.
    pub not_kept: Vec<PathBuf>,
    /// These have only gone from one commit's text to another's.
    pub switched: Vec<PathBuf>,
    /// The workspace has more files, or more bytes outside of git, than are kept.
    pub is_too_large: bool,
    /// Why the changes, or the files' present bytes, could not be stored.
    pub unrecorded: Option<LedgerError>,
}

#[derive(Default)]
/// Follows one session's commands.
pub(crate) struct CommandWatcher {
    shared: Arc<TraceState>,
    /// Held during a scan.
    scan_state: tokio::sync::Mutex<ScanState>,
}

#[derive(Default)]
struct ScanState {
    /// The history has the tree's files. Until it has, there is nothing to compare with.
    is_kept: bool,
    /// The history says that a command is running.
    is_marked_running: bool,
    displaced: Displaced,
    /// When the last scan began, in nanoseconds since 1970.
    last_scan_at: i64,
}

impl Drop for CommandWatcher {
    fn drop(&mut self) {
        self.shared.progress.notify_one();
    }
}

impl CommandWatcher {
    /// Follows a process that the agent starts, which should come after `before_command`.
    pub fn witness(&self, files: &Files) -> Witness {
        Witness::new(self.shared.clone(), files.buffers.known_writes.clone())
    }

    /// Resolves once a command has ended or finished a write, or the workspace is gone.
    pub fn next_progress(&self) -> impl Future<Output = ()> + Send + use<> {
        let shared = self.shared.clone();
        async move { shared.progress.notified().await }
    }

    /// Whether a change at or below this path may be a command's, and so is not to be taken for the user's.
    pub fn may_be_commands(&self, path: &Path) -> bool {
        let shared = &self.shared;
        let is_written = shared.writes.lock().has_at_or_below(path);
        let activity = shared.activity.lock();
        let was_changed = activity
            .last_changed
            .range(path.to_owned()..)
            .next()
            .is_some_and(|first| first.starts_with(path));
        is_written || was_changed || activity.known_writes.is_some()
    }

    /// Makes sure that every file in the scope can be brought back. Returns what running commands have
    /// changed since the last scan. If that has `unrecorded`, no command may start.
    pub async fn before_command(
        &self,
        files: &Files,
        reviews: &Reviews,
        scope: Scope,
        keeper: &dyn Keeper,
    ) -> CommandChanges {
        let mut scan_state = self.scan_state.lock().await;
        self.scan(files, reviews, &mut scan_state, Some(scope), true, keeper).await
    }

    /// Makes hunks and steps of what commands have changed since the last scan. `is_attended` says that the
    /// user has been waiting for the agent meanwhile, and not working on with a server left running.
    pub async fn after_command(
        &self,
        files: &Files,
        reviews: &Reviews,
        is_attended: bool,
        keeper: &dyn Keeper,
    ) -> CommandChanges {
        let mut scan_state = self.scan_state.lock().await;
        let shared = &self.shared;
        let has_seen_writes = !shared.writes.lock().is_empty();
        if scan_state.is_kept && (has_seen_writes || shared.activity.lock().known_writes.is_some()) {
            return self.scan(files, reviews, &mut scan_state, None, is_attended, keeper).await;
        }
        let unrecorded = self.keep_files(&mut scan_state, Scan::default(), false, keeper).await.err();
        CommandChanges { unrecorded, ..CommandChanges::default() }
    }

    /// Lets go of all that is known of the files, unless a command runs. Returns whether it did.
    pub async fn stop_watching(&self) -> bool {
        let mut scan_state = self.scan_state.lock().await;
        let shared = self.shared.clone();
        if shared.activity.lock().running > 0 {
            return false;
        }
        *scan_state = ScanState::default();
        off_thread(move || drop(shared.tree.lock().take())).await;
        true
    }

    async fn scan(
        &self,
        files: &Files,
        reviews: &Reviews,
        scan_state: &mut ScanState,
        scope: Option<Scope>,
        is_attended: bool,
        keeper: &dyn Keeper,
    ) -> CommandChanges {
        // The editor's saves so far must be among the known writes.
        files.buffers.disk_reads.finished().await;
        let shared = self.shared.clone();
        let starts_anew = !scan_state.is_kept;
        let starts_command = scope.is_some();
        let began_at = disk::nanoseconds_now();
        let mut scan = off_thread(move || {
            if starts_anew {
                *shared.tree.lock() = None;
            }
            scan_files(&shared, scope)
        })
        .await;
        let mut found = CommandChanges {
            is_too_large: scan.is_partial || scan.kept.is_over_budget,
            ..Default::default()
        };
        scan.changes.retain(|changes| changes.were_seen || !files.is_being_saved(&changes.path));
        if !scan.changes.is_empty() {
            let rewrites;
            (scan, rewrites) = Self::rewrites(files, scan_state, scan, is_attended, keeper).await;
            found.not_kept = rewrites.not_kept;
            found.switched = rewrites.switched;
            let _changing = reviews.lock_changes().await;
            for (path, of_file) in rewrites.files {
                let first = &of_file[0];
                let last = &of_file[of_file.len() - 1];
                let list = if first.cause == Cause::Unsure { &mut found.unsure } else { &mut found.diffs };
                list.push(Diff { new: last.new.clone(), ..first.diff(&path) });
                attribute_to_agent(files, reviews, &path, of_file).await;
            }
            reviews.watch_files();
            // Before the old bytes are let go.
            found.unrecorded = reviews.store(keeper).await.err();
        }
        scan_state.last_scan_at = began_at;
        match found.unrecorded {
            Some(_) => scan_state.is_kept = false,
            None => found.unrecorded = self.keep_files(scan_state, scan, starts_command, keeper).await.err(),
        }
        found
    }

    async fn rewrites(
        files: &Files,
        scan_state: &mut ScanState,
        scan: Scan,
        is_attended: bool,
        keeper: &dyn Keeper,
    ) -> (Scan, Rewrites) {
        let just_read =
            scan.kept.files.iter().map(|file| (file.hash.as_str().into(), file.raw.bytes.clone()));
        let mut contents: Contents = just_read.collect();
        for hash in rewrites::stored_hashes(&scan) {
            // A content that cannot be read is named to the user as not kept.
            if !contents.contains_key(hash)
                && let Ok(Some(bytes)) = keeper.content(hash).await
            {
                contents.insert(hash.into(), bytes.into());
            }
        }
        // An LSP editor reports the user's saves, so any other change is the command's.
        let unseen_cause =
            if is_attended && files.buffers.has_editor() { Cause::Command } else { Cause::Unsure };
        let encodings = files.buffers.encodings.clone();
        let mut displaced = std::mem::take(&mut scan_state.displaced);
        let last_scan_at = scan_state.last_scan_at;
        let (scan, rewrites, displaced) = off_thread(move || {
            let mut rewrites =
                Rewriter { contents, encodings, displaced: &mut displaced, unseen_cause }.rewrites(&scan);
            moved_in::exclude(&mut rewrites, &scan, last_scan_at);
            (scan, rewrites, displaced)
        })
        .await;
        scan_state.displaced = displaced;
        (scan, rewrites)
    }

    async fn keep_files(
        &self,
        scan_state: &mut ScanState,
        scan: Scan,
        starts_command: bool,
        keeper: &dyn Keeper,
    ) -> Result<(), LedgerError> {
        let is_command_running = starts_command || self.shared.activity.lock().running > 0;
        let added = scan.kept.files;
        let dropped = scan.dropped;
        let is_as_stored =
            added.is_empty() && dropped.is_empty() && is_command_running == scan_state.is_marked_running;
        let is_needed = if scan_state.is_kept { !is_as_stored } else { starts_command };
        if !is_needed {
            return Ok(());
        }
        let kept = keeper
            .keep(KeptFiles { starts_anew: !scan_state.is_kept, added, dropped, is_command_running })
            .await;
        scan_state.is_kept = kept.is_ok();
        scan_state.is_marked_running = is_command_running;
        kept
    }
}
