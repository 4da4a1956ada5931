//! Going back to before a turn: the files, the conversation or both. Nothing is done without a preview,
//! and a rewind is itself a turn that can be gone back before.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use pillion_protocol::{Event, RewindScope, RewindTo};
use pillion_store::record::{Entry, IntentKind};
use pillion_store::{Lease, Mark};
use pillion_text::{line_edits, one_line};
use pillion_workspace::{Cause, Diff, FileRewind, Kept, Operation};

use super::error::SessionError;
use crate::review::failure::FileError;
use crate::review::{handover, saving};
use crate::services::history::timeline;
use crate::services::records::stored;
use crate::thread::Thread;
use crate::thread::masking::mask_entry;
use crate::turn;

/// A prompt of the conversation as it stands.
#[derive(Clone, Debug)]
pub struct PastTurn {
    /// The turn's number. It never changes and is never used again, unlike the turn's place in the conversation.
    pub number: u32,
    pub prompt: String,
}

#[derive(Clone, Debug)]
pub struct RewindPreview {
    /// The preview's id, which is unique in the process.
    pub id: u64,
    /// The rewind goes back to before this turn.
    pub turn: u32,
    pub is_undo: bool,
    /// What was asked for. The confirmation may name another.
    pub scope: RewindScope,
    /// Every prompt. Those from `turn` on are taken back.
    pub turns: Vec<PastTurn>,
    pub diffs: Vec<Diff>,
    /// What taking back the changes whose author is unsure would do on top of that.
    pub command_diffs: Vec<Diff>,
    /// How many waiting proposals are dropped.
    pub withdrawn: usize,
    /// Where the agent's work stays, and why.
    pub kept: Vec<(PathBuf, Kept)>,
    /// The session's last turn when this was made.
    made_at: u32,
}

impl RewindPreview {
    /// What the rewind takes out of each file and puts in, wherever typing may have moved that to.
    fn effects(&self) -> Vec<impl PartialEq> {
        fn effect(diff: &Diff) -> (&PathBuf, bool, Vec<(String, String)>) {
            let [old, new] = [&diff.old, &diff.new].map(|text| text.as_deref().unwrap_or_default());
            let swaps =
                line_edits(old, new).into_iter().map(|edit| (old[edit.span.range()].to_owned(), edit.text));
            (&diff.path, diff.new.is_some(), swaps.collect())
        }
        self.diffs.iter().chain(&self.command_diffs).map(effect).collect()
    }
}

pub(super) struct Turns {
    /// The prompts that stand, oldest first.
    pub prompts: Vec<PastTurn>,
    /// The number and the scope of the last rewind that stands.
    last_rewind: Option<(u32, RewindScope)>,
}

pub(super) async fn read_turns(main: &Thread) -> Result<Turns, pillion_store::Error> {
    let log = main.shared.services.store.log(&main.id, Mark::default()).await?;
    let mut turns = Turns { prompts: Vec::new(), last_rewind: None };
    for (number, entry) in timeline::standing(log.entries) {
        match entry {
            Entry::Prompt { text, .. } => turns.prompts.push(PastTurn { number, prompt: text }),
            Entry::Rewind { files, conversation, .. } => {
                turns.last_rewind = Some((number, RewindScope { files, conversation, commands: false }));
            }
            _ => {}
        }
    }
    Ok(turns)
}

/// A preview, with the changes to the files that would carry it out.
struct WorkedOut {
    preview: RewindPreview,
    plain: FileRewind,
    /// The same with the changes whose author is unsure, if there are any.
    with_unsure: Option<FileRewind>,
}

pub(super) struct Rewinds {
    main: Arc<Thread>,
    shown: Mutex<Option<Arc<RewindPreview>>>,
}

impl Rewinds {
    pub fn new(main: Arc<Thread>) -> Self {
        Self { main, shown: Mutex::default() }
    }

    pub async fn preview(
        &self,
        to: RewindTo,
        scope: RewindScope,
    ) -> Result<Arc<RewindPreview>, SessionError> {
        let _no_turns = self.keep_turns_out().await?;
        let Turns { prompts, last_rewind } = read_turns(&self.main).await?;
        let (turn, scope) = match to {
            RewindTo::Undo => last_rewind.ok_or(SessionError::NothingToUndo)?,
            _ if prompts.is_empty() => return Err(SessionError::NothingToRewind),
            RewindTo::Back(count) => {
                let turn = count.checked_sub(1).and_then(|skipped| prompts.iter().rev().nth(skipped));
                (turn.ok_or(SessionError::TooFarBack(prompts.len()))?.number, scope)
            }
            RewindTo::Turn(number) if prompts.iter().any(|turn| turn.number == number) => (number, scope),
            RewindTo::Turn(number) => return Err(SessionError::NoSuchTurn(number)),
        };
        let worked_out = self.work_out(turn, matches!(to, RewindTo::Undo), scope, prompts).await?;
        Ok(self.show(worked_out.preview))
    }

    /// The preview that waits to be confirmed, unless a turn has begun since.
    pub fn pending(&self) -> Option<Arc<RewindPreview>> {
        let preview = self.shown.lock().clone()?;
        (preview.made_at == self.main.log.turns() && !self.main.queue.is_busy()).then_some(preview)
    }

    /// Drops the preview. Returns whether one was pending.
    pub fn cancel(&self) -> bool {
        let was_pending = self.pending().is_some();
        *self.shown.lock() = None;
        self.main.shared.review.announce();
        was_pending
    }

    pub async fn confirm(&self, id: u64, scope: RewindScope) -> Result<Arc<RewindPreview>, SessionError> {
        let main = &self.main;
        let _no_turns = self.keep_turns_out().await?;
        let shown =
            self.pending().filter(|preview| preview.id == id).ok_or(SessionError::PreviewOutOfDate)?;
        let mut entries =
            vec![Entry::Rewind { to: shown.turn, files: scope.files, conversation: scope.conversation }];
        if scope.files && !scope.conversation {
            let text = match shown.turns.iter().find(|turn| turn.number == shown.turn) {
                Some(turn) => format!(
                    "The user took back your edits since their prompt \"{}\".",
                    one_line(&turn.prompt, 80)
                ),
                None => "The user undid their last rewind of the files.".to_owned(),
            };
            entries.push(Entry::note(text));
        }
        entries.iter_mut().for_each(mask_entry);
        main.log.record(main.take_notes()).await?;
        if scope.files {
            self.rewind_files(&shown, scope.commands, entries).await?;
        } else {
            main.log.append(&entries).await?;
        }
        main.log.catch_up().await?;
        main.set_last_inline_edit(None);
        main.diagnostics.reset();
        self.cancel();
        if scope.conversation {
            main.events.emit(Event::Rewound);
        }
        saving::save_edits(main).await;
        Ok(shown)
    }

    /// The entries go into the log together with the files' changes, or neither does.
    async fn rewind_files(
        &self,
        shown: &RewindPreview,
        takes_unsure: bool,
        entries: Vec<Entry>,
    ) -> Result<(), SessionError> {
        let shared = &self.main.shared;
        let workspace = shared.workspace();
        let now = self.work_out(shown.turn, shown.is_undo, shown.scope, shown.turns.clone()).await?;
        if now.preview.effects() != shown.effects() {
            self.show(now.preview);
            return Err(SessionError::FilesChangedSincePreview);
        }
        let plan = now.with_unsure.filter(|_| takes_unsure).unwrap_or(now.plain);
        workspace.set_turn(shown.made_at + 1);
        let mut ledger = shared.review.ledger(IntentKind::Rewind);
        ledger.entries = entries;
        let operation = Operation { ledger: &ledger, cancel: &shared.closing };
        let Err(failure) = workspace.rewind(&plan, operation).await else { return Ok(()) };
        workspace.set_turn(shown.made_at);
        saving::follow_late_edits(&self.main);
        shared.review.announce();
        // Two stands for any number of files above one.
        Err(FileError::of_change(workspace, &failure, 2).into())
    }

    /// Catches up, and keeps turns out, here and in other processes, for as long as the result is held.
    async fn keep_turns_out(&self) -> Result<(tokio::sync::MutexGuard<'_, ()>, Arc<Lease>), SessionError> {
        let main = &self.main;
        if main.queue.is_busy() {
            return Err(SessionError::TurnRunning);
        }
        let exclusive = main.queue.lock_out_turns().await;
        let lease = handover::claim(main).await?.ok_or(SessionError::HeldElsewhere)?;
        handover::catch_up_with_files(main).await;
        turn::close_interrupted_turn(main).await?;
        main.shared.review.store().await?;
        Ok((exclusive, lease))
    }

    fn show(&self, preview: RewindPreview) -> Arc<RewindPreview> {
        let preview = self.shown.lock().insert(Arc::new(preview)).clone();
        self.main.shared.review.announce();
        preview
    }

    async fn work_out(
        &self,
        turn: u32,
        is_undo: bool,
        scope: RewindScope,
        turns: Vec<PastTurn>,
    ) -> Result<WorkedOut, SessionError> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let (steps, lost) =
            stored::load_steps(self.main.shared.services.store.steps(&self.main.id, turn).await?);
        let with_unsure = match steps.iter().any(|step| step.cause == Cause::Unsure) {
            true => Some(self.main.workspace().plan_rewind(turn, steps.clone(), true).await),
            false => None,
        };
        let plain = self.main.workspace().plan_rewind(turn, steps, false).await;
        let preview = RewindPreview {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            turn,
            is_undo,
            scope,
            turns,
            diffs: plain.diffs.clone(),
            command_diffs: with_unsure.as_ref().map(|further| further.beyond(&plain)).unwrap_or_default(),
            withdrawn: plain.withdrawn,
            kept: plain
                .kept
                .iter()
                .cloned()
                .chain(lost.into_iter().map(|path| (path, Kept::Expired)))
                .collect(),
            made_at: self.main.log.turns(),
        };
        Ok(WorkedOut { preview, plain, with_unsure })
    }
}
