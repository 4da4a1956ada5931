//! One session's view of a folder. It holds the owners of the state, and passes each call on to them.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_text::{Hunk, HunkKind, Rope, Span, slashed};

use crate::blocking::off_thread;
use crate::changes::decisions::{self, Decision, Decisions};
use crate::changes::edit::{self, Changed};
use crate::changes::operation::Operation;
use crate::changes::plan::{FileChange, Way};
use crate::changes::recovery::{self, Undone};
use crate::changes::saving::{self, Saved, SavedBy};
use crate::changes::{client, formatter, late};
use crate::commands::keeping::Keeper;
use crate::commands::scope::Scope;
use crate::commands::watcher::{CommandChanges, CommandWatcher};
use crate::commands::witness::Witness;
use crate::error::{Error, Failure, LedgerError};
use crate::files::access::Files;
use crate::files::buffers::{Buffers, ClientId};
use crate::files::client::ClientFiles;
use crate::files::disk::{Raw, stand_in};
use crate::files::paths::{expand_home, resolve, resolve_chosen};
use crate::files::reach::unmarked;
use crate::files::unsaved::{LateEdit, Unsaved};
use crate::files::watcher::Noticed;
use crate::git::{self, NoBase};
use crate::review::diff::Diff;
use crate::review::ledger::Ledger;
use crate::review::outside::{self, Refreshed};
use crate::review::reviewed_file::ReviewedFile;
use crate::review::reviews::Reviews;
use crate::review::step::Step;
use crate::review::view::{self, Stamp, View};
use crate::rewind::plan::{FileRewind, plan_rewind, rewind};
use crate::rewind::turn_changes::{self, TurnChanges};
use crate::search::grep::{self, Matches};
use crate::search::no_files::{self, PassedOver};
use crate::search::query::{Found, Hidden, Query};
use crate::search::{list, nearest};
use crate::trials::tested::{self, TestedText};
use crate::trials::wanted::{self, WantedFiles};

/// Sessions share the editors' buffers, and each has its own review.
///
/// Every path given to a workspace must come from `resolve`, so that one file has one name.
pub struct Workspace {
    files: Files,
    reviews: Reviews,
    commands: CommandWatcher,
}

impl Workspace {
    /// `buffers` are those of the client that opens the session. A review is kept if that is an LSP editor.
    pub fn new(root: PathBuf, buffers: &Buffers) -> Self {
        Self::of(Files::new(root, buffers.for_session()), buffers.has_editor())
    }

    /// The disk alone, with the review that an editor left pending.
    pub fn with_review(root: PathBuf) -> Self {
        Self::of(Files::new(root, Arc::default()), true)
    }

    fn of(files: Files, is_reviewed: bool) -> Self {
        let reviews = Reviews::new(&files, is_reviewed);
        Self { files, reviews, commands: CommandWatcher::default() }
    }

    // Clients

    /// The client whose prompt the session works on, or last did.
    pub fn prompting_client(&self) -> ClientId {
        self.files.prompting()
    }

    /// From here on, files are read and changed through this client, unless another editor holds unsaved text.
    pub fn work_for(&self, client: ClientId) {
        self.files.work_for(client);
    }

    /// Has this editor's buffers count, since its user acts on the hunks.
    pub fn prefer_editor(&self, client: ClientId) {
        self.files.buffers.prefer(client);
    }

    /// Has this editor's buffers count if the client that the session works for has left.
    pub fn offer_editor(&self, client: ClientId) {
        if !self.files.buffers.is_connected(self.files.buffers.client()) {
            self.prefer_editor(client);
        }
    }

    /// Says how an ACP client serves the files while its prompts run. `None` takes that back.
    pub fn set_client_files(&self, client: ClientId, files: Option<Arc<dyn ClientFiles>>) {
        self.files.set_client_files(client, files);
    }

    /// Call this just before an editor's buffers are forgotten. The agent's edits that are only there become proposals
    /// again, and their files are returned.
    pub fn lose_buffers_of(&self, client: ClientId) -> Vec<PathBuf> {
        // Looking at the review makes its hunks follow the last keystrokes, which only the buffers have.
        self.review();
        let mut paths = self.reviewed_paths();
        paths.retain(|path| {
            let disk = self.files.buffers.with(path, |buffer| {
                let is_lost = buffer.owner == client && buffer.has_unsaved_text();
                is_lost.then(|| buffer.baseline.disk().clone())
            });
            disk.flatten().is_some_and(|disk| self.reviews.lose_buffer(path, &disk))
        });
        paths
    }

    // Paths

    pub fn root(&self) -> &Path {
        &self.files.root
    }

    pub fn require_root(&self) -> Result<(), Error> {
        if self.root().is_dir() { Ok(()) } else { Err(Error::WorkspaceGone(self.root().to_owned())) }
    }

    /// The one name of a file in the agent's view, which has the files that are only proposed too.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = resolve(&self.root().join(expand_home(path.as_ref())));
        view::spelling_of(&self.files, &self.reviews, path)
    }

    /// `resolve`, for a path that the user has named, which may be on any network share.
    pub fn resolve_chosen(&self, path: impl AsRef<Path>) -> PathBuf {
        resolve_chosen(&self.root().join(expand_home(path.as_ref())))
    }

    /// The path as people and models are shown it: relative if it is inside the workspace.
    pub fn name(&self, path: &Path) -> String {
        match path.strip_prefix(self.root()) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".to_owned(),
            inside => unmarked(&slashed(inside.unwrap_or(path))).to_owned(),
        }
    }

    /// A diff with the names that people and models know.
    pub fn unified(&self, diff: &Diff, context: usize) -> String {
        let old_name = self.name(diff.from.as_ref().unwrap_or(&diff.path));
        crate::review::diff::unified(diff, &old_name, &self.name(&diff.path), context)
    }

    // Reading and searching

    pub fn buffers(&self) -> &Buffers {
        &self.files.buffers
    }

    /// A file as the agent sees it. `None` if it does not exist, or will not once its proposals are accepted.
    pub async fn read(&self, path: &Path) -> Result<Option<View>, Error> {
        view::read(&self.files, &self.reviews, path).await
    }

    /// The agent's view of a file, and the part of it that stands for these lines of the user's.
    pub async fn read_lines(
        &self,
        path: &Path,
        lines: RangeInclusive<usize>,
    ) -> Result<Option<(String, Span)>, Error> {
        view::read_lines(&self.files, &self.reviews, path, lines).await
    }

    /// The text whose lines the user counts: the buffer's or the disk's, or the proposal for a file that is yet to be made.
    pub async fn shown_text(&self, path: &Path) -> Result<Option<Rope>, Error> {
        view::shown_text(&self.files, &self.reviews, path).await
    }

    /// `shown_text`, or `None` if the disk would have to be read for it.
    pub fn shown_text_if_known(&self, path: &Path) -> Option<Rope> {
        view::shown_text_if_known(&self.files, &self.reviews, path)
    }

    pub async fn stamps(&self, paths: Vec<PathBuf>) -> Vec<Stamp> {
        view::stamps(&self.files, &self.reviews, paths).await
    }

    /// Whether a file can change with no sign in its stamp, as it can with an ACP client.
    pub fn has_unseen_buffers(&self) -> bool {
        self.files.client().is_some()
    }

    /// The paths that a query finds, each with whether it is a folder.
    pub async fn list(&self, query: Query) -> Result<Found<(PathBuf, bool)>, Error> {
        list::list(&self.files, &self.reviews, query).await
    }

    /// The files with lines that match a regular expression.
    pub async fn grep(&self, pattern: &str, query: Query) -> Result<Matches, Error> {
        grep::grep(&self.files, &self.reviews, pattern, query).await
    }

    /// What a query that has found no file has passed over.
    pub async fn passed_over(&self, query: Query) -> Result<PassedOver, Error> {
        no_files::passed_over(&self.files, &self.reviews, query).await
    }

    /// The paths that a missing one was probably meant for, best first.
    pub async fn nearest_names(&self, missing: &Path, hidden: Hidden) -> Vec<PathBuf> {
        nearest::nearest(&self.files, &self.reviews, missing, hidden).await
    }

    // Git

    /// The files that differ from a commit: untracked and unsaved ones too, and those with proposals.
    pub async fn files_changed_since(&self, commit: &str) -> Result<git::ChangedFiles, NoBase> {
        let root = self.root().to_owned();
        let commit = commit.to_owned();
        let ask = move || git::files_changed_since(&root, &commit).ok_or_else(|| git::why_unreadable(&root));
        let mut files = off_thread(ask).await?;
        let unsaved = self.unsaved().await.into_iter().map(|file| file.path);
        let proposed =
            self.review().into_iter().filter(|file| file.has(HunkKind::Proposed)).map(|file| file.path);
        files.changed.extend(unsaved.chain(proposed).filter(|path| path.starts_with(self.root())));
        files.unsure.retain(|path| !files.changed.contains(path));
        Ok(files)
    }

    pub async fn text_in_commit(&self, commit: &str, path: &Path) -> Option<String> {
        let commit = commit.to_owned();
        let path = path.to_owned();
        off_thread(move || git::text_in_commit(&commit, &path)).await
    }

    /// The id of the merge base of a revision and HEAD.
    pub async fn merge_base(&self, revision: &str) -> Result<String, NoBase> {
        let root = self.root().to_owned();
        let revision = revision.to_owned();
        off_thread(move || git::merge_base(&root, &revision)).await
    }

    /// The short names of the branches, the remote branches and the tags.
    pub async fn revision_names(&self) -> Vec<String> {
        let root = self.root().to_owned();
        off_thread(move || git::revision_names(&root)).await
    }

    // Changing files

    /// Whether a change to the files is under way.
    pub fn is_changing(&self) -> bool {
        self.reviews.is_changing()
    }

    /// What `change` would do to the files as they are now.
    pub async fn preview(&self, changes: &[FileChange], way: Way<'_>) -> Result<Vec<Diff>, Failure> {
        edit::preview(&self.files, &self.reviews, changes, way).await
    }

    /// Makes all of the changes, or none. `edited_again` are the files for which the same reply has more edits.
    pub async fn change(
        &self,
        changes: &[FileChange],
        way: Way<'_>,
        edited_again: &[PathBuf],
        operation: Operation<'_>,
    ) -> Result<Changed, Failure> {
        edit::change(&self.files, &self.reviews, changes, way, edited_again, operation).await
    }

    /// Accepts, rejects, keeps or reverts the chosen hunks of one kind.
    pub async fn decide(
        &self,
        kind: HunkKind,
        decision: Decision,
        chosen: impl Fn(&Hunk) -> bool,
        operation: Operation<'_>,
    ) -> Result<Decisions, Failure> {
        decisions::decide(&self.files, &self.reviews, kind, decision, chosen, operation).await
    }

    /// The edits that the editor had not reported in time. Each must be given to `settle_late_edit`.
    pub fn take_late_edits(&self) -> Vec<LateEdit> {
        self.files.late_edits.take()
    }

    pub async fn settle_late_edit(&self, edit: LateEdit, operation: Operation<'_>) -> Result<(), Error> {
        late::settle_late_edit(&self.files, &self.reviews, edit, operation).await
    }

    // Saving

    /// The open files whose buffers have changes that the disk lacks.
    pub async fn unsaved(&self) -> Vec<Unsaved> {
        self.files.unsaved().await
    }

    /// Saves a buffer whatever it holds. Also returns what a formatter has done, which is yet to be stored.
    pub async fn save(&self, path: &Path) -> Result<(SavedBy, Vec<Diff>), Error> {
        saving::save(&self.files, &self.reviews, path).await
    }

    /// Whether `save_edits` has anything to do.
    pub fn has_due_saves(&self) -> bool {
        self.files.has_due_saves()
    }

    /// Has the editor save the files that Pillion has changed, unless they hold unsaved typing.
    pub async fn save_edits(&self, ledger: &dyn Ledger) -> Saved {
        saving::save_edits(&self.files, &self.reviews, ledger).await
    }

    /// Records what a formatter did to the agent's lines between two versions, in a save that Pillion did not ask for.
    pub async fn formatted(&self, path: &Path, from: i32, to: i32) -> Option<Diff> {
        formatter::formatted(&self.files, &self.reviews, path, from, to).await
    }

    /// Notes which of the commands' changes an ACP client has loaded by now.
    pub async fn catch_up_with_client(&self) {
        client::catch_up_with_client(&self.files, &self.reviews).await;
    }

    // The review

    /// Whether somebody can decide on hunks. Without that, no review is kept.
    pub fn is_reviewed(&self) -> bool {
        self.reviews.is_enabled()
    }

    /// Where no review is kept, keeps one until the returned guard is dropped.
    pub fn review_for_now(&self) -> impl Drop {
        self.reviews.enable_for_now()
    }

    /// Every file that has hunks, sorted by path.
    pub fn review(&self) -> Vec<ReviewedFile> {
        self.reviews.pending()
    }

    /// `review`, with each file's hunks moved to the text that one editor shows, where that is not the text which counts.
    pub fn review_as_seen_in(&self, editor: &Buffers) -> Vec<ReviewedFile> {
        let mut files = self.review();
        for file in &mut files {
            let counting = self.files.buffers.with(&file.path, |buffer| buffer.owner);
            if counting != Some(editor.client())
                && !stand_in::is_rope(file.hunks.text())
                && let Some(text) = editor.text(&file.path).filter(|text| text != file.hunks.text())
            {
                file.hunks.follow_to(&text);
            }
        }
        files.retain(|file| !file.hunks.is_empty());
        files
    }

    /// `None` if the file has no hunks.
    pub fn reviewed_file(&self, path: &Path) -> Option<ReviewedFile> {
        self.reviews.pending_file(path)
    }

    /// The files that have hunks, including hunks that are set aside or may come back.
    pub fn reviewed_paths(&self) -> Vec<PathBuf> {
        self.reviews.paths()
    }

    /// Whether `reviewed_paths` has any.
    pub fn has_review(&self) -> bool {
        !self.reviews.is_empty()
    }

    /// Whether a file is among `reviewed_paths`.
    pub fn is_in_review(&self, path: &Path) -> bool {
        self.reviews.contains(path)
    }

    /// Brings back a review that was stored. `refresh` then moves it to the file as it is now.
    pub fn restore(&self, file: ReviewedFile) {
        self.reviews.restore(file);
    }

    /// Moves the hunks of these files, or of all, to the files as they are now.
    pub async fn refresh(&self, only: Option<&[PathBuf]>) -> Vec<Refreshed> {
        outside::refresh(&self.files, &self.reviews, only).await
    }

    /// Drops the applied hunks that have been committed to git, and returns their files.
    pub async fn settle_committed(&self) -> Vec<PathBuf> {
        outside::settle_committed(&self.files, &self.reviews).await
    }

    /// The user has renamed a file, so its hunks and its steps go along.
    pub async fn renamed(&self, from: &Path, to: &Path) {
        outside::renamed(&self.files, &self.reviews, from, to).await;
    }

    /// The missing file that this open one evidently is, since it has the text that the hunks stood in.
    pub fn former_name(&self, path: &Path) -> Option<PathBuf> {
        self.reviews.former_name(path)
    }

    /// Waits for something to happen to a reviewed file on disk. `None` once the workspace is gone.
    pub fn next_noticed(&self) -> impl Future<Output = Option<Noticed>> + Send + use<> {
        self.reviews.next_noticed()
    }

    // The history

    /// From here on, hunks and steps belong to this turn.
    pub fn set_turn(&self, turn: u32) {
        self.reviews.journal.set_turn(turn);
    }

    pub fn turn(&self) -> u32 {
        self.reviews.journal.turn()
    }

    /// The reviews of these files are stored with the next records.
    pub fn mark_for_storing(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.reviews.journal.mark_for_storing(paths);
    }

    /// Stores all that has happened. If that fails, it is tried again with the next records.
    pub async fn store(&self, ledger: &dyn Ledger) -> Result<(), LedgerError> {
        let _changing = self.reviews.lock_changes().await;
        self.reviews.watch_files();
        self.reviews.store(ledger).await
    }

    // Rewinding, and recovering after a kill

    /// What the agent has changed since `turn` began. `steps` are all those since then, in order.
    pub async fn changes_since(&self, turn: u32, steps: Vec<Step>) -> TurnChanges {
        turn_changes::changes_since(&self.reviews, turn, steps).await
    }

    /// Works out the rewind to before `turn`. `steps` are all those since it began, in order.
    pub async fn plan_rewind(&self, turn: u32, steps: Vec<Step>, with_unsure: bool) -> FileRewind {
        plan_rewind(&self.files, &self.reviews, turn, steps, with_unsure).await
    }

    /// Makes all of a rewind, or none.
    pub async fn rewind(&self, plan: &FileRewind, operation: Operation<'_>) -> Result<(), Failure> {
        rewind(&self.files, &self.reviews, plan, operation).await
    }

    /// Takes back whatever has happened of the steps that a killed Pillion wrote ahead.
    pub async fn undo_steps(&self, steps: &[Step], operation: Operation<'_>) -> Undone {
        recovery::undo_steps(&self.files, steps, operation).await
    }

    /// Whether a file still has the bytes with this hash, and this mode.
    pub async fn still_holds(&self, path: &Path, hash: String, mode: u32) -> bool {
        recovery::still_holds(path, hash, mode).await
    }

    /// The step from an earlier content of a file to what the disk holds now, whose author is not known.
    pub async fn unsure_step(&self, path: &Path, old: Raw, turn: u32) -> Option<Step> {
        recovery::unsure_step(&self.files, path, old, turn).await
    }

    // Commands

    /// Follows a process that the agent starts, which should come after `before_command`.
    pub fn witness(&self) -> Witness {
        self.commands.witness(&self.files)
    }

    /// Resolves once a command has ended or finished a write, or the workspace is gone.
    pub fn commands_stirred(&self) -> impl Future<Output = ()> + Send + use<> {
        self.commands.next_progress()
    }

    /// Whether a change at or below this path may be a command's, and so is not to be taken for the user's.
    pub fn may_be_commands(&self, path: &Path) -> bool {
        self.commands.may_be_commands(path)
    }

    /// Makes sure that every file in the scope can be brought back. If the result has `unrecorded`, no
    /// command may start.
    pub async fn before_command(&self, scope: Scope, keeper: &dyn Keeper) -> CommandChanges {
        self.commands.before_command(&self.files, &self.reviews, scope, keeper).await
    }

    /// Makes hunks and steps of what commands have changed. `is_attended` says that the user has been waiting
    /// for the agent meanwhile.
    pub async fn after_command(&self, is_attended: bool, keeper: &dyn Keeper) -> CommandChanges {
        self.commands.after_command(&self.files, &self.reviews, is_attended, keeper).await
    }

    /// Lets go of all that is known of the files, unless a command runs. Returns whether it did.
    pub async fn stop_watching(&self) -> bool {
        self.commands.stop_watching().await
    }

    // Trials

    /// What a trial must find in place of the disk's files. Those that are as in `earlier` are not read again.
    pub async fn wanted_files(&self, scope: &Scope, earlier: &WantedFiles) -> Result<WantedFiles, Failure> {
        wanted::wanted_files(&self.files, &self.reviews, scope, earlier).await
    }

    /// Whether the open and the proposed files are still as in this text. `TestedText::is_on_disk` tells of the others.
    pub async fn has_texts_of(&self, scope: &Scope, text: &mut TestedText) -> bool {
        tested::has_texts_of(&self.files, &self.reviews, scope, text).await
    }
}
