//! The chat file: the transcript, then one heading, then whatever the user is typing.
//!
//! While the file is open it is changed only through the editor, and only by inserting above that
//! heading, so the user can type in it at any time.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_engine::{Event, Prompt, Question};
use pillion_text::{Edit, Rope, Span, line_ending, to_lf};
use pillion_workspace::read_text;
use tokio::sync::Notify;

use super::chat_text::{DRAFT_HEADING, draft, layout, update};
use crate::lsp::LspDoor;
use crate::lsp::quirks::notes::waiting_line;
use crate::render::transcript::Transcript;

pub const FILE_NAME: &str = "chat.md";
/// Each insert is an undo step and a redraw, so a stream is gathered for this long.
const PACE: Duration = Duration::from_millis(50);

pub struct Chat {
    title: String,
    state: Mutex<State>,
    changed: Notify,
    /// Held from reading the draft until it is cleared, so that it is sent once.
    sending: tokio::sync::Mutex<()>,
}

struct State {
    transcript: Transcript,
    /// How much of the transcript the buffer has. `None` if it holds some other text.
    shown: Option<usize>,
    /// Counts the times that `shown` was reset.
    resets: u64,
    /// The draft at the moment that the buffer was closed.
    closed_draft: Option<String>,
    /// A turn has ended, or the session changed, since the file was last written.
    disk_is_due: bool,
    /// The editor is about to read the file, and to put the cursor on a line of it.
    opening: bool,
    /// By call, the kind of thing that it was last shown as waiting for.
    waiting: HashMap<String, Discriminant<Question>>,
    /// Counts the remarks that have several lines.
    long_answers: u64,
    /// Messages that had not reached the model as the editor quit, each with a blank line after it.
    unread: String,
}

impl Chat {
    pub fn new(root: &Path) -> Self {
        let name = pillion_text::one_line(&root.file_name().unwrap_or_default().to_string_lossy(), 60);
        let title = format!(
            "# Pillion in {name}\n\n`/resume` brings back the last conversation, and `/help` lists the commands."
        );
        let state = State {
            transcript: Transcript::new(&title),
            shown: None,
            resets: 0,
            closed_draft: None,
            disk_is_due: false,
            opening: false,
            waiting: HashMap::new(),
            long_answers: 0,
            unread: String::new(),
        };
        Self { title, state: Mutex::new(state), changed: Notify::new(), sending: Default::default() }
    }

    pub fn push(&self, event: &Event) {
        self.change(|state| match event {
            Event::ApprovalAsked(approval) => {
                // A command asks anew whenever its list of files shrinks.
                let kind = discriminant(&approval.question);
                if state.waiting.insert(approval.card.id.clone(), kind) != Some(kind) {
                    state.transcript.item_about(&approval.card, &format!("… {}", waiting_line(approval)));
                }
            }
            event => {
                if let Event::CallEnded(card, _) = event {
                    state.waiting.remove(&card.id);
                }
                state.disk_is_due |= matches!(event, Event::TurnEnded(_));
                state.transcript.push(event);
            }
        });
    }

    pub fn waits(&self, line: &str) {
        self.change(|state| state.transcript.item(&format!("… {line}")));
    }

    pub fn remark(&self, text: &str) {
        self.change(|state| {
            state.transcript.remark(text);
            state.disk_is_due = true;
            state.long_answers += u64::from(text.contains('\n'));
        });
    }

    pub fn long_answers(&self) -> u64 {
        self.state.lock().long_answers
    }

    /// Shows another session.
    pub fn restart(&self, events: &[Event]) {
        self.change(|state| {
            state.transcript = Transcript::new(&self.title);
            events.iter().for_each(|event| state.transcript.push(event));
        });
        self.reset();
    }

    pub fn reset(&self) {
        self.change(|state| (state.shown, state.resets) = (None, state.resets + 1));
    }

    pub fn closing(&self, text: &Rope) {
        self.state.lock().closed_draft = Some(draft(text));
    }

    fn is_due_on_disk(&self) -> bool {
        let state = self.state.lock();
        state.disk_is_due && !state.opening
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changed.notify_one();
    }
}

impl LspDoor {
    fn chat_path(&self) -> Option<PathBuf> {
        self.pages.claimed().map(|folder| folder.join(FILE_NAME))
    }

    pub(in crate::lsp) fn is_chat(&self, path: &Path) -> bool {
        self.chat_path().as_deref() == Some(path)
    }

    pub(in crate::lsp) fn chat_buffer(&self) -> Option<Rope> {
        self.buffers.text(&self.chat_path()?)
    }

    pub(in crate::lsp) fn has_draft(&self) -> bool {
        self.chat_buffer().is_some_and(|text| layout(&text).is_none() || !draft(&text).is_empty())
    }

    pub(in crate::lsp) async fn open_chat(&self) -> Result<(), String> {
        let path = self.pages.claim()?.join(FILE_NAME);
        let text = match self.buffers.text(&path) {
            Some(text) => text,
            None => Rope::from_str(&self.write_chat(&path, None)?),
        };
        self.chat.change(|state| state.opening = true);
        self.client.show_document(&path, text.len_lines().saturating_sub(2)).await;
        self.chat.change(|state| state.opening = false);
        Ok(())
    }

    /// Opens the chat with the start of a message, unless the user has begun one.
    pub(in crate::lsp) async fn open_chat_with(&self, start: &str) -> Result<(), String> {
        let path = self.pages.claim()?.join(FILE_NAME);
        let begin = |text: &Rope| {
            let at = layout(text)
                .filter(|_| draft(text).is_empty())
                .map(|(_, start)| Span::new(start, text.len_bytes()));
            at.map(|at| Edit::new(at, format!("{0}{start}{0}", line_ending(text)))).into_iter().collect()
        };
        if !self
            .buffers
            .edit(&path, begin)
            .await
            .map_err(|error| format!("Cannot change the chat: {error}."))?
        {
            let unsent = draft(&Rope::from_str(&self.write_chat(&path, None)?));
            self.chat.state.lock().closed_draft =
                Some(if unsent.is_empty() { start.to_owned() } else { unsent });
        }
        self.open_chat().await
    }

    /// As the editor quits, a message that still waits for the model becomes a draft again. It is in no history.
    pub(in crate::lsp) fn take_back_unread(&self) {
        let sessions = if self.relay.is_some() { Vec::new() } else { self.live.all() };
        let unread = sessions.iter().flat_map(|session| session.withdraw(None));
        let unread: String = unread.map(|queued| queued.text + "\n\n").collect();
        if unread.is_empty() {
            return;
        }
        self.chat.state.lock().unread = unread;
        let unsent = self.chat_buffer().map(|text| draft(&text));
        if let Err(message) =
            self.pages.claim().and_then(|pages| self.write_chat(&pages.join(FILE_NAME), unsent))
        {
            tracing::warn!(message);
        }
    }

    /// Writes the file with the user's unsent draft, as the editor quits.
    pub(in crate::lsp) fn put_chat_away(&self) {
        let unsent = self.chat_buffer().map(|text| draft(&text));
        if let Some(path) = self.chat_path().filter(|path| path.exists())
            && let Err(message) = self.write_chat(&path, unsent)
        {
            tracing::warn!(message);
        }
    }

    fn write_chat(&self, path: &Path, unsent: Option<String>) -> Result<String, String> {
        let mut state = self.chat.state.lock();
        let on_disk = || read_text(path).ok().flatten().map(|text| draft(&Rope::from_str(&text)));
        let mut unsent = unsent.or(state.closed_draft.clone()).or_else(on_disk).unwrap_or_default();
        // What comes from the disk has them already.
        if !(unsent.clone() + "\n\n").starts_with(state.unread.trim_start()) {
            unsent = format!("{}{unsent}", state.unread).trim().to_owned();
        }
        let text = format!("{}\n\n{DRAFT_HEADING}\n{unsent}\n", state.transcript.text());
        state.disk_is_due = false;
        super::pages::write(path, &text)?;
        state.closed_draft = None;
        Ok(text)
    }

    pub(in crate::lsp) async fn send_draft(self: &Arc<Self>) -> Result<(), String> {
        let _sending = self.chat.sending.lock().await;
        let (Some(path), Some(text)) = (self.chat_path(), self.chat_buffer()) else {
            return Err("The chat is not open.".to_owned());
        };
        let sent = draft(&text);
        if sent.is_empty() {
            // Puts the heading back, if it is missing.
            self.chat.changed.notify_one();
            self.client.tell("Type under the last heading first.");
            return Ok(());
        }
        self.submit(Prompt { text: to_lf(&sent).into_owned(), ..Prompt::default() }).await?;
        // Only what was sent goes. The user may be typing the next message already.
        let clear = |text: &Rope| {
            let found = layout(text)
                .and_then(|(_, start)| Some(start + text.byte_slice(start..).to_string().find(&sent)?));
            found.map(|start| Edit::new(Span::new(start, start + sent.len()), "")).into_iter().collect()
        };
        self.buffers
            .edit(&path, clear)
            .await
            .map(drop)
            .map_err(|error| format!("Sent, but cannot clear the draft: {error}."))
    }

    /// Runs for as long as the server does.
    pub(in crate::lsp) async fn keep_chat_current(self: Arc<Self>) {
        loop {
            self.chat.changed.notified().await;
            let Some(path) = self.chat_path() else { continue };
            let mut sent = (0, 0);
            let plan = |text: &Rope| {
                let state = self.chat.state.lock();
                sent = (state.resets, state.transcript.text().len());
                update(text, state.transcript.text(), state.shown)
            };
            match self.buffers.edit(&path, plan).await {
                Ok(true) => {
                    let mut state = self.chat.state.lock();
                    if state.resets == sent.0 {
                        state.shown = Some(sent.1);
                    }
                }
                // An editor may show the file without telling us, if Pillion is not set up for Markdown.
                Ok(false) if self.chat.is_due_on_disk() => self.put_chat_away(),
                Ok(false) => {}
                Err(error) => tracing::warn!(%error, "cannot update the chat"),
            }
            tokio::time::sleep(PACE).await;
        }
    }
}
