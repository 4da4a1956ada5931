//! Holds a command back until the disk has the text that the model believes it has.

use std::path::PathBuf;
use std::time::Duration;

use pillion_policy::{Access, Verdict};
use pillion_workspace::SavedBy;

use super::{Gate, Stopped};
use crate::{Answer, Event, Mode, Question};

/// A look at an unsaved file costs its whole length, which no single keystroke may.
const TYPING_PACE: Duration = Duration::from_millis(100);

impl Gate<'_> {
    /// Waits for the decisions on proposals, then for the agent's edits to be saved, then for approval.
    /// A read-only command waits for neither, and its result names the files.
    pub(super) async fn clear_command(&self, verdict: &Verdict, access: &Access) -> Result<(), Stopped> {
        let only_reads = matches!(access, Access::Execute(execution) if execution.only_reads);
        let is_usual = !matches!(verdict, Verdict::Ask(ask) if !ask.why.is_empty());
        let mut is_approved = false;
        // Looked at again after the approval, since the user may have reverted an edit meanwhile.
        loop {
            let Some(question) = self.obstacle().await.filter(|_| !only_reads) else {
                if is_approved {
                    break;
                }
                self.approve(verdict, access, Default::default()).await?;
                is_approved = true;
                continue;
            };
            let answer = tokio::select! {
                answer = self.session.ask(self.card, question.clone()) => answer,
                () = self.until_changed(&question) => continue,
            };
            if self.granted(answer, None).await? == Answer::SaveAndRun {
                self.save(self.unsaved(true).await).await?;
            }
            // Both answers name the command, so they approve it too, unless there is more to know of it.
            return if is_usual || is_approved {
                Ok(())
            } else {
                self.approve(verdict, access, Default::default()).await
            };
        }
        if self.session.mode() == Mode::FullAuto {
            self.save(self.unsaved(false).await).await?;
        }
        Ok(())
    }

    async fn obstacle(&self) -> Option<Question> {
        let names =
            |paths: Vec<PathBuf>| paths.iter().map(|path| self.session.workspace().name(path)).collect();
        let undecided = self.session.files_with_proposals();
        if !undecided.is_empty() {
            return Some(Question::Undecided { files: names(undecided) });
        }
        let unsaved =
            if self.session.mode() == Mode::FullAuto { Vec::new() } else { self.unsaved(true).await };
        (!unsaved.is_empty()).then(|| Question::Unsaved { files: names(unsaved) })
    }

    async fn until_changed(&self, question: &Question) {
        let (mut buffers, mut review) =
            (self.session.workspace().buffers().watch(), self.session.watch_review());
        while self.obstacle().await.as_ref() == Some(question) {
            tokio::select! {
                _ = buffers.changed() => tokio::time::sleep(TYPING_PACE).await,
                _ = review.changed() => {}
            }
        }
    }

    /// The files with an unsaved edit of the agent's.
    async fn unsaved(&self, with_typing_too: bool) -> Vec<PathBuf> {
        let files = self.session.workspace().unsaved().await.into_iter();
        files
            .filter(|file| file.holds_agent_edit && (with_typing_too || !file.holds_typing))
            .map(|file| file.path)
            .collect()
    }

    async fn save(&self, paths: Vec<PathBuf>) -> Result<(), Stopped> {
        let workspace = self.session.workspace();
        for path in paths {
            let name = workspace.name(&path);
            let saved_by = self
                .session
                .save(&path)
                .await
                .map_err(|error| format!("Not run, since {name} cannot be saved: {error}."))?;
            if saved_by == SavedBy::Pillion {
                self.session.emit(Event::Notice(format!("Wrote {name}. Your next save of it needs :w!")));
            }
        }
        Ok(())
    }
}
