//! Going back to before a turn: the files, the conversation or both. Nothing is done without a preview,
//! and a rewind is itself a turn that can be gone back before.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pillion_store::record::{Entry, IntentKind};
use pillion_store::{Lease, Mark};
use pillion_text::{line_edits, one_line};
use pillion_workspace::{Cause, FileRewind, Kept, Operation};

use super::timeline;
use crate::records::stored;
use crate::tools::not_changed;
use crate::{Diff, Event, Session};

#[derive(Clone, Copy, Debug)]
pub enum RewindTo {
    /// Before the prompt that is this many from the end, the last being 1.
    Back(usize),
    /// Before the turn with this number.
    Turn(u32),
    /// Before the last rewind.
    Undo,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RewindScope {
    pub files: bool,
    pub conversation: bool,
    /// Also the changes that came while a command ran, and that somebody else may have made.
    pub commands: bool,
}

/// A prompt of the conversation as it stands.
#[derive(Clone, Debug)]
pub struct PastTurn {
    /// Never changes and is never used again, unlike its place in the conversation.
    pub number: u32,
    pub prompt: String,
}

#[derive(Clone, Debug)]
pub struct RewindPreview {
    /// Unique in the process.
    pub id: u64,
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
    /// What it takes out of each file and puts in, wherever typing may have moved that to.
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

impl Session {
    /// Oldest first.
    pub async fn past_turns(&self) -> Result<Vec<PastTurn>, String> {
        Ok(self.read_turns().await?.0)
    }

    /// The prompts, and the last rewind with its own number and scope.
    async fn read_turns(&self) -> Result<(Vec<PastTurn>, Option<(u32, RewindScope)>), String> {
        let log =
            self.engine.store.log(&self.id, Mark::default()).await.map_err(|error| error.to_string())?;
        let (mut turns, mut last_rewind) = (Vec::new(), None);
        for (number, entry) in timeline::standing(log.entries) {
            match entry {
                Entry::Prompt { text, .. } => turns.push(PastTurn { number, prompt: text }),
                Entry::Rewind { files, conversation, .. } => {
                    last_rewind = Some((number, RewindScope { files, conversation, commands: false }));
                }
                _ => {}
            }
        }
        Ok((turns, last_rewind))
    }

    /// Works a rewind out, and keeps it for `confirm_rewind`.
    pub async fn preview_rewind(
        self: &Arc<Self>,
        to: RewindTo,
        scope: RewindScope,
    ) -> Result<Arc<RewindPreview>, String> {
        let _quiet = self.quiet().await?;
        let (turns, last_rewind) = self.read_turns().await?;
        let (turn, scope) = match to {
            RewindTo::Undo => last_rewind.ok_or("There is no rewind to undo.")?,
            _ if turns.is_empty() => return Err("This session has no turn to rewind.".to_owned()),
            RewindTo::Back(count) => {
                let turn = count.checked_sub(1).and_then(|skipped| turns.iter().rev().nth(skipped));
                (turn.ok_or(format!("The session can go back by at most {}.", turns.len()))?.number, scope)
            }
            RewindTo::Turn(number) if turns.iter().any(|turn| turn.number == number) => (number, scope),
            RewindTo::Turn(number) => return Err(format!("The conversation has no turn {number}.")),
        };
        let (preview, ..) = self.work_out(turn, matches!(to, RewindTo::Undo), scope, turns).await?;
        Ok(self.show(preview))
    }

    /// The preview that waits to be confirmed, unless a turn has begun since.
    pub fn pending_rewind(&self) -> Option<Arc<RewindPreview>> {
        let preview = self.state.lock().rewind.clone()?;
        (preview.made_at == self.history.lock().turns && !self.is_busy()).then_some(preview)
    }

    /// Returns whether there was one.
    pub fn cancel_rewind(self: &Arc<Self>) -> bool {
        let was_pending = self.pending_rewind().is_some();
        self.state.lock().rewind = None;
        self.announce_review();
        was_pending
    }

    /// Does what the preview with this id showed, or nothing.
    pub async fn confirm_rewind(
        self: &Arc<Self>,
        id: u64,
        scope: RewindScope,
    ) -> Result<Arc<RewindPreview>, String> {
        let _quiet = self.quiet().await?;
        let shown = self.pending_rewind().filter(|preview| preview.id == id);
        let shown = shown.ok_or("That preview is out of date, so nothing was rewound.")?;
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
        entries.iter_mut().for_each(super::masking::mask_entry);
        self.record(self.take_notes()).await.map_err(|error| error.to_string())?;
        if scope.files {
            self.rewind_files(&shown, scope.commands, entries).await?;
        } else {
            self.append(&entries).await.map_err(|error| error.to_string())?;
        }
        self.catch_up().await.map_err(|error| error.to_string())?;
        (self.state.lock().last_inline, *self.feedback.lock()) = Default::default();
        self.cancel_rewind();
        if scope.conversation {
            self.emit(Event::Rewound);
        }
        self.save_edits().await;
        Ok(shown)
    }

    /// The entries go into the log together with the files' changes, or neither does.
    async fn rewind_files(
        self: &Arc<Self>,
        shown: &RewindPreview,
        with_unsure: bool,
        entries: Vec<Entry>,
    ) -> Result<(), String> {
        let (now, plain, further) =
            self.work_out(shown.turn, shown.is_undo, shown.scope, shown.turns.clone()).await?;
        if now.effects() != shown.effects() {
            self.show(now);
            return Err(
                "The files have changed since the preview, so nothing was rewound. Look at it again."
                    .to_owned(),
            );
        }
        let plan = further.filter(|_| with_unsure).unwrap_or(plain);
        self.workspace.set_turn(shown.made_at + 1);
        let mut ledger = self.ledger(IntentKind::Rewind);
        ledger.entries = entries;
        let operation = Operation { ledger: &ledger, cancel: &self.records.closing };
        let Err(failure) = self.workspace.rewind(&plan, operation).await else { return Ok(()) };
        self.workspace.set_turn(shown.made_at);
        self.follow_late_edits();
        self.announce_review();
        Err(not_changed(&self.workspace, &failure, 2).replace(crate::tools::READ_AGAIN, ""))
    }

    /// Keeps turns out, here and in other processes, for as long as it is held.
    async fn quiet(self: &Arc<Self>) -> Result<(tokio::sync::MutexGuard<'_, ()>, Lease), String> {
        if self.is_busy() {
            return Err("A turn is running. Cancel it, or let it end, and then rewind.".to_owned());
        }
        let floor = self.floor.lock().await;
        let lease = self.engine.store.lease(&self.id).map_err(|error| error.to_string())?;
        let lease = lease.ok_or(super::turn::HELD_ELSEWHERE)?;
        self.catch_up_with_files().await;
        self.recover().await.map_err(|error| error.to_string())?;
        self.follow_other_editors().await;
        self.store_files().await?;
        Ok((floor, lease))
    }

    fn show(self: &Arc<Self>, preview: RewindPreview) -> Arc<RewindPreview> {
        let preview = self.state.lock().rewind.insert(Arc::new(preview)).clone();
        self.announce_review();
        preview
    }

    /// The preview, its plan, and the plan with the unsure changes too if there are any.
    async fn work_out(
        &self,
        turn: u32,
        is_undo: bool,
        scope: RewindScope,
        turns: Vec<PastTurn>,
    ) -> Result<(RewindPreview, FileRewind, Option<FileRewind>), String> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let (steps, lost) = stored::load_steps(
            self.engine.store.steps(&self.id, turn).await.map_err(|error| error.to_string())?,
        );
        let with_commands = match steps.iter().any(|step| step.cause == Cause::Unsure) {
            true => Some(self.workspace.plan_rewind(turn, steps.clone(), true).await),
            false => None,
        };
        let plain = self.workspace.plan_rewind(turn, steps, false).await;
        let preview = RewindPreview {
            id: NEXT.fetch_add(1, Ordering::Relaxed),
            turn,
            is_undo,
            scope,
            turns,
            diffs: plain.diffs.clone(),
            command_diffs: with_commands.as_ref().map(|further| further.beyond(&plain)).unwrap_or_default(),
            withdrawn: plain.withdrawn,
            kept: plain
                .kept
                .iter()
                .cloned()
                .chain(lost.into_iter().map(|path| (path, Kept::Expired)))
                .collect(),
            made_at: self.history.lock().turns,
        };
        Ok((preview, plain, with_commands))
    }
}
