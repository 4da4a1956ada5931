//! Inline edits from a stock editor: `/edit`, and `Do this` on an `ai:` comment.

use std::path::Path;
use std::sync::Arc;

use pillion_engine::Session;

use super::comments;
use crate::lsp::LspDoor;
use crate::slash;

impl LspDoor {
    pub(in crate::lsp) async fn edit_inline(self: &Arc<Self>, argument: &str) -> Result<(), String> {
        let (path, lines, _) = slash::place(&*self.current_or_new()?, argument);
        let session = self.session_for_edit((lines.is_some() || path.is_file()).then_some(&path))?;
        self.start_turn(&session, slash::inline_edit(&session, argument).await?);
        Ok(())
    }

    /// Returns false if the comment is no longer there. `lines` count from zero.
    pub(in crate::lsp) async fn do_comment(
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
        let session = self.session_for_edit(Some(path))?;
        self.start_turn(&session, session.inline_edit(path, lines, instruction, Some(comment.text)).await?);
        Ok(true)
    }

    /// With no file it is a further instruction, for the session of the last edit.
    pub(in crate::lsp) fn session_for_edit(
        self: &Arc<Self>,
        path: Option<&Path>,
    ) -> Result<Arc<Session>, String> {
        let last = self.conversation.last_inline.lock().upgrade();
        let session = match (path, last) {
            (Some(path), _) => self.session_for(path)?,
            (None, Some(last)) => last,
            (None, None) => self.current_or_new()?,
        };
        *self.conversation.last_inline.lock() = Arc::downgrade(&session);
        Ok(session)
    }

    /// The one that has proposals in the file, since no other sees them. Otherwise the current one, or
    /// another while that is busy, since a small edit should not wait for a long turn, or works in another folder.
    fn session_for(self: &Arc<Self>, path: &Path) -> Result<Arc<Session>, String> {
        let current = self.current_or_new()?;
        let mut sessions = [current.clone()].into_iter().chain(self.live.all());
        let proposer =
            sessions.find(|session| session.files_with_proposals().iter().any(|file| file == path));
        let folder = self.other_folder(&current, path);
        if let Some(session) = proposer.or((!current.is_busy() && folder.is_none()).then(|| current.clone()))
        {
            return Ok(session);
        }
        let folder = folder.unwrap_or(current.workspace().root().to_owned());
        let is_usable =
            |aside: &Arc<Session>| self.live.get(aside.id()).is_some() && aside.workspace().root() == folder;
        let aside = self.conversation.aside.lock().upgrade().filter(is_usable);
        let aside = aside.map_or_else(|| self.start_session(&folder, false), Ok)?;
        *self.conversation.aside.lock() = Arc::downgrade(&aside);
        aside.set_mode(current.mode());
        current.model().map_or(Ok(()), |model| aside.set_model(&model)).map(|()| aside)
    }
}
