//! Inline edits: starts one from an `ai:` comment, and chooses the session that makes it.

use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::command::{SetMode, SetModel};

use super::comments;
use super::conversation::Conversation;
use super::error::Error;
use crate::live::Live;
use crate::lsp::sync::Documents;
use crate::submit;

pub struct InlineEdits {
    live: Arc<Live>,
    documents: Documents,
    conversation: Arc<Conversation>,
    /// The session of the last inline edit, which a further instruction goes to.
    last_session: Mutex<Weak<Session>>,
    /// The session that takes inline edits while the current one is busy or works in another folder.
    side_session: Mutex<Weak<Session>>,
}

impl InlineEdits {
    pub fn new(live: &Arc<Live>, documents: &Documents, conversation: &Arc<Conversation>) -> Self {
        Self {
            live: live.clone(),
            documents: documents.clone(),
            conversation: conversation.clone(),
            last_session: Mutex::default(),
            side_session: Mutex::default(),
        }
    }

    /// Returns false if the comment is no longer there. `line` and the `selected` lines count from zero.
    pub async fn start_from_comment(
        &self,
        path: &Path,
        line: usize,
        instruction: &str,
        selected: Option<(usize, usize)>,
    ) -> Result<bool, Error> {
        let Some(text) = self.documents.text(path) else { return Ok(false) };
        let Some(comment) = comments::find(&text, line).filter(|comment| comment.instruction == instruction)
        else {
            return Ok(false);
        };
        let (first, last) = selected.unwrap_or_else(|| comments::block(&text, &comment).into_inner());
        let lines = first.min(*comment.lines.start()) + 1..=last.max(*comment.lines.end()) + 1;
        let session = self.session_for(Some(path))?;
        let prompt = session.inline_edit(path, lines, instruction, Some(comment.text));
        if let Some(turn) = submit::prepared(&self.live.submissions, &session, prompt).await? {
            self.conversation.tell_of_wait(&turn);
        }
        Ok(true)
    }

    /// The session for an edit of a file. With no file, the edit is a further instruction for the last one.
    pub fn session_for(&self, path: Option<&Path>) -> Result<Arc<Session>, Error> {
        let last = self.last_session.lock().upgrade();
        let session = match (path, last) {
            (Some(path), _) => self.session_for_file(path)?,
            (None, Some(last)) => last,
            (None, None) => self.conversation.current_or_new()?,
        };
        *self.last_session.lock() = Arc::downgrade(&session);
        Ok(session)
    }

    /// A session that has proposals in the file comes first, since no other sees them. Next is the current one,
    /// unless it works in another folder or is busy: a small edit should not wait for a long turn.
    fn session_for_file(&self, path: &Path) -> Result<Arc<Session>, Error> {
        let current = self.conversation.current_or_new()?;
        let has_proposals =
            |session: &Arc<Session>| session.files_with_proposals().iter().any(|file| file == path);
        if let Some(session) = [current.clone()].into_iter().chain(self.live.all()).find(has_proposals) {
            return Ok(session);
        }
        match self.conversation.other_folder(&current, path) {
            Some(folder) => self.side_session_like(&current, &folder),
            None if current.is_busy() => self.side_session_like(&current, current.workspace().root()),
            None => Ok(current),
        }
    }

    /// The side session in a folder, set to the current session's mode and model.
    fn side_session_like(&self, current: &Session, folder: &Path) -> Result<Arc<Session>, Error> {
        let is_usable =
            |side: &Arc<Session>| self.live.get(side.id()).is_some() && side.workspace().root() == folder;
        let side = self.side_session.lock().upgrade().filter(is_usable);
        let side = side.map_or_else(|| self.conversation.start_side_session(folder), Ok)?;
        *self.side_session.lock() = Arc::downgrade(&side);
        side.send(SetMode(current.mode()));
        if let Some(model) = current.model() {
            side.send(SetModel(model))?;
        }
        Ok(side)
    }
}
