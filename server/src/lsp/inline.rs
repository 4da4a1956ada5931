//! Inline edits from a stock editor: `/edit`, and `Do this` on an `ai:` comment.

use std::path::Path;
use std::sync::Arc;

use pillion_agent::{Prompt, Session};

use super::{LspDoor, comments};
use crate::{live, slash};

impl LspDoor {
    pub(super) async fn edit_inline(self: &Arc<Self>, argument: &str) -> Result<(), String> {
        let (path, lines, _) = slash::place(&*self.current_or_new()?, argument);
        let last = self.conversation.last_inline.lock().upgrade();
        let session = match last.filter(|_| lines.is_none() && !path.is_file()) {
            Some(session) => session,
            None => self.session_for(&path)?,
        };
        self.start_inline(&session, slash::inline_edit(&session, argument).await?);
        Ok(())
    }

    /// Returns false if the comment is no longer there. `lines` count from zero.
    pub(super) async fn do_comment(
        self: &Arc<Self>,
        path: &Path,
        line: usize,
        instruction: &str,
        lines: Option<(usize, usize)>,
    ) -> Result<bool, String> {
        let Some(text) = self.buffers.text(path) else { return Ok(false) };
        let Some(comment) = comments::find(&text, line).filter(|comment| comment.instruction == instruction)
        else {
            return Ok(false);
        };
        let (first, last) = lines.unwrap_or_else(|| comments::block(&text, &comment).into_inner());
        let lines = first.min(*comment.lines.start()) + 1..=last.max(*comment.lines.end()) + 1;
        let session = self.session_for(path)?;
        self.start_inline(&session, session.inline_edit(path, lines, instruction, Some(comment.text)).await?);
        Ok(true)
    }

    fn start_inline(&self, session: &Arc<Session>, prompt: Prompt) {
        *self.conversation.last_inline.lock() = Arc::downgrade(session);
        self.start_turn(session, prompt);
    }

    /// The one that has proposals in the file, since no other sees them. Otherwise the current one, or
    /// another while that is busy: a small edit should not wait for a long turn.
    fn session_for(self: &Arc<Self>, path: &Path) -> Result<Arc<Session>, String> {
        let current = self.current_or_new()?;
        let mut sessions = [current.clone()].into_iter().chain(self.live.all());
        let proposer =
            sessions.find(|session| session.files_with_proposals().iter().any(|file| file == path));
        if let Some(session) = proposer.or((!current.is_busy()).then(|| current.clone())) {
            return Ok(session);
        }
        let aside =
            self.conversation.aside.lock().upgrade().filter(|aside| self.live.get(aside.id()).is_some());
        let aside = aside
            .map_or_else(|| live::start(self.clone(), &self.root), Ok)
            .map_err(|error| error.to_string())?;
        *self.conversation.aside.lock() = Arc::downgrade(&aside);
        aside.set_mode(current.mode());
        current.model().map_or(Ok(()), |model| aside.set_model(&model)).map(|()| aside)
    }
}
