//! The chat file: the transcript, then one heading, then the draft that the user is typing.
//!
//! While the file is open it is changed only through the editor, and only by inserting above that heading, so
//! the user can type in it at any time. Otherwise, and for an editor that takes no edits, it is written to disk.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::{Event, Question};
use pillion_text::{Edit, Rope, Span, line_ending, one_line, to_lf};
use tokio::sync::Notify;

use super::error::Error;
use super::waiting::waiting_line;
use crate::lsp::client::Client;
use crate::lsp::sync::Documents;
use crate::page_files::chat_text::{DRAFT_HEADING, draft, layout, update};
use crate::page_files::{self, CHAT_FILE, PageFolder};
use crate::render::transcript::Transcript;
use crate::render::wording::waiting_for_agents;
use crate::slash;

/// Each insert is an undo step and a redraw, so a stream is gathered for this long.
const PACE: Duration = Duration::from_millis(50);

pub struct Chat {
    client: Client,
    documents: Documents,
    folder: Arc<PageFolder>,
    title: String,
    state: Mutex<State>,
    /// Wakes `keep_current`.
    changed: Notify,
    /// Held from reading the draft until it is cleared, so that it is sent once.
    sending: tokio::sync::Mutex<()>,
    /// Held while the file is written, so that an older text cannot land on a newer one.
    writing: tokio::sync::Mutex<()>,
}

struct State {
    transcript: Transcript,
    /// How many bytes of the transcript the buffer has. `None` if it holds some other text.
    shown: Option<usize>,
    /// Counts the times that `shown` was reset.
    resets: u64,
    /// The draft of each chat buffer at the moment that it was closed, until that is on disk.
    closed_drafts: HashMap<PathBuf, String>,
    /// A turn has ended, or a remark was added, since the file was last written.
    is_due_on_disk: bool,
    /// The editor is about to read the file and to put the cursor on a line of it, so the file must stay as it is.
    is_being_shown: bool,
    /// The editor has opened a chat file by itself, perhaps from its last run. Whether that is this chat is known
    /// only once the folder is claimed.
    needs_folder: bool,
    /// By the id of a call, the kind of question that it was last shown as waiting for.
    waiting: HashMap<String, Discriminant<Question>>,
    /// The editor has left, and the file may be another's.
    has_left: bool,
}

impl State {
    fn forget_buffer(&mut self) {
        self.shown = None;
        self.resets += 1;
    }
}

impl Chat {
    pub fn new(client: &Client, documents: &Documents, folder: &Arc<PageFolder>, root: &Path) -> Self {
        let name = one_line(&root.file_name().unwrap_or_default().to_string_lossy(), 60);
        let title = format!(
            "# Pillion in {name}\n\n`/resume` brings back the last conversation, and `/help` lists the commands."
        );
        let state = State {
            transcript: Transcript::new(&title),
            shown: None,
            resets: 0,
            closed_drafts: HashMap::new(),
            is_due_on_disk: false,
            is_being_shown: false,
            needs_folder: false,
            waiting: HashMap::new(),
            has_left: false,
        };
        Self {
            client: client.clone(),
            documents: documents.clone(),
            folder: folder.clone(),
            title,
            state: Mutex::new(state),
            changed: Notify::new(),
            sending: Default::default(),
            writing: Default::default(),
        }
    }

    /// Adds an event of the current session to the transcript.
    pub fn event(&self, session: &Session, event: &Event) {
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
                state.is_due_on_disk |= matches!(event, Event::TurnEnded(_));
                state.transcript.push(event);
            }
        });
        if matches!(event, Event::AwaitingAgents) {
            let line = format!("… {}", waiting_for_agents(session));
            self.change(|state| state.transcript.item(&line));
        }
    }

    /// Adds Pillion's own answer to a slash command.
    pub fn remark(&self, text: &str) {
        self.change(|state| {
            state.transcript.remark(text);
            state.is_due_on_disk = true;
        });
    }

    /// Replaces the transcript with that of another session.
    pub fn restart(&self, events: &[Event]) {
        self.change(|state| {
            state.transcript = Transcript::new(&self.title);
            events.iter().for_each(|event| state.transcript.push(event));
            state.forget_buffer();
        });
    }

    /// Puts text in front of the draft.
    pub async fn return_to_draft(&self, returned: &str) -> Result<(), Error> {
        let path = self.folder.claim().await?.join(CHAT_FILE);
        let joined = |unsent: &str| format!("{returned}\n\n{unsent}").trim().to_owned();
        let plan = |text: &Rope| {
            let start = layout(text).map_or(text.len_bytes(), |(_, start)| start);
            let inserted = format!("\n{returned}\n").replace('\n', line_ending(text));
            vec![Edit::new(Span::at(start), inserted)]
        };
        if !self.documents.edit(&path, plan).await.map_err(Error::ChatNotChanged)? {
            let _writing = self.writing.lock().await;
            self.write(&path, joined).await?;
        }
        Ok(())
    }

    pub fn document_opened(&self, path: &Path) {
        if self.could_be_at(path) {
            self.folder.prefer_folder_of(path);
            self.change(|state| {
                state.needs_folder = true;
                state.forget_buffer();
            });
        }
    }

    pub fn document_closing(&self, path: &Path) {
        if let Some(text) = self.documents.text(path).filter(|_| self.could_be_at(path)) {
            self.state.lock().closed_drafts.insert(path.to_owned(), draft(&text));
        }
    }

    /// Whether a file is the chat, as far as that is known without waiting for the folder.
    pub fn is_known_at(&self, path: &Path) -> bool {
        self.known_path().as_deref() == Some(path)
    }

    /// Whether a file is the chat. This waits only for a chat file that the editor has just opened by itself.
    pub async fn is_at(&self, path: &Path) -> bool {
        self.could_be_at(path) && self.path().await.as_deref() == Some(path)
    }

    pub fn is_open(&self) -> bool {
        self.buffer().is_some()
    }

    /// Whether `Send` has something to do: there is a draft, or the heading must be put back.
    pub fn has_draft(&self) -> bool {
        self.buffer().is_some_and(|text| layout(&text).is_none() || !draft(&text).is_empty())
    }

    /// Shows the chat, with the cursor in the draft.
    pub async fn show(&self) -> Result<(), Error> {
        self.show_with("").await
    }

    /// Shows the chat with the start of a message, unless the user has begun one.
    pub async fn show_with(&self, start: &str) -> Result<(), Error> {
        let path = self.folder.claim().await?.join(CHAT_FILE);
        if !start.is_empty() {
            self.documents
                .edit(&path, |text| begin_draft(text, start))
                .await
                .map_err(Error::ChatNotChanged)?;
        }
        let writing = self.writing.lock().await;
        let line_count = match self.documents.text(&path).filter(|_| self.documents.can_edit(&path)) {
            Some(text) => text.len_lines(),
            None => {
                self.write(&path, |unsent| if unsent.is_empty() { start } else { unsent }.to_owned()).await?
            }
        };
        self.state.lock().is_being_shown = true;
        drop(writing);
        self.documents.show(&path, line_count.saturating_sub(2)).await;
        self.change(|state| state.is_being_shown = false);
        Ok(())
    }

    /// Hands the draft to `submit`, and clears it if that succeeds.
    pub async fn send_draft<Submitted>(&self, submit: impl FnOnce(String) -> Submitted) -> Result<(), Error>
    where
        Submitted: Future<Output = Result<(), Error>>,
    {
        let path = self.path().await.ok_or(Error::ChatNotOpen)?;
        let read_draft = || self.documents.text(&path).map(|text| draft(&text)).ok_or(Error::ChatNotOpen);
        // A `/cancel` must not wait for the draft that it is to end.
        let _sending = if slash::is_urgent(&read_draft()?) { None } else { Some(self.sending.lock().await) };
        let sent = read_draft()?;
        if sent.is_empty() {
            // This puts the heading back, if it is missing.
            self.changed.notify_one();
            self.client.tell("Type under the last heading first.");
            return Ok(());
        }
        submit(to_lf(&sent).into_owned()).await?;
        if !self.client.capabilities.applies_edits {
            self.client.tell("Sent. This editor takes no edits, so clear the draft yourself.");
        }
        self.documents
            .edit(&path, |text| remove_from_draft(text, &sent))
            .await
            .map_err(Error::DraftNotCleared)?;
        Ok(())
    }

    /// Writes the file with the user's unsent draft, if the chat has been in use.
    pub async fn save_for_last_time(&self) {
        let _writing = self.writing.lock().await;
        self.write_if_in_use().await;
        self.state.lock().has_left = true;
    }

    /// Brings the buffer or the file up to the transcript, for as long as the editor is connected.
    pub async fn keep_current(self: Arc<Self>) {
        loop {
            self.changed.notified().await;
            let Some(path) = self.path().await else { continue };
            match self.update_buffer(&path).await {
                Ok(true) => {}
                // An editor may show the file without telling us, if Pillion is not set up for Markdown.
                Ok(false) => self.write_if_due().await,
                Err(error) => tracing::warn!(%error, "cannot update the chat"),
            }
            tokio::time::sleep(PACE).await;
        }
    }

    /// Returns false if the chat has no buffer that can be edited.
    async fn update_buffer(&self, path: &Path) -> Result<bool, pillion_workspace::Error> {
        let mut resets = 0;
        let mut length = 0;
        let plan = |text: &Rope| {
            let state = self.state.lock();
            resets = state.resets;
            length = state.transcript.text().len();
            update(text, state.transcript.text(), state.shown)
        };
        let is_updated = self.documents.edit(path, plan).await?;
        let mut state = self.state.lock();
        if is_updated && state.resets == resets {
            state.shown = Some(length);
        }
        Ok(is_updated)
    }

    async fn write_if_due(&self) {
        let _writing = self.writing.lock().await;
        let is_due = {
            let state = self.state.lock();
            state.is_due_on_disk && !state.is_being_shown
        };
        if is_due {
            self.write_if_in_use().await;
        }
    }

    /// The caller holds `writing`.
    async fn write_if_in_use(&self) {
        let Some(path) = self.path().await else { return };
        let has_left = self.state.lock().has_left;
        if !has_left
            && page_files::exists(&path).await
            && let Err(error) = self.write(&path, str::to_owned).await
        {
            tracing::warn!(%error, "cannot save the chat");
        }
    }

    /// Writes the transcript, and what `change` makes of the draft. Returns the number of lines. The caller holds
    /// `writing`.
    async fn write(&self, path: &Path, change: impl FnOnce(&str) -> String) -> Result<usize, Error> {
        let on_disk = page_files::read_draft(path).await;
        let in_buffer = self.documents.text(path).map(|text| draft(&text));
        let (text, closed_draft) = {
            let mut state = self.state.lock();
            let closed_draft = state.closed_drafts.get(path).cloned();
            let unsent = change(&in_buffer.or(closed_draft.clone()).unwrap_or(on_disk));
            state.is_due_on_disk = false;
            (format!("{}\n\n{DRAFT_HEADING}\n{unsent}\n", state.transcript.text()), closed_draft)
        };
        let line_count = Rope::from_str(&text).len_lines();
        page_files::write(path, text).await?;
        // The buffer may have been closed with a newer draft meanwhile.
        let mut state = self.state.lock();
        if state.closed_drafts.get(path) == closed_draft.as_ref() {
            state.closed_drafts.remove(path);
        }
        Ok(line_count)
    }

    /// The chat's file. `None` while nothing has needed the folder of pages.
    async fn path(&self) -> Option<PathBuf> {
        let needs_folder = self.state.lock().needs_folder;
        if needs_folder && let Err(error) = self.folder.claim().await {
            tracing::warn!(%error, "the chat has no folder");
            self.state.lock().needs_folder = false;
        }
        self.known_path()
    }

    fn known_path(&self) -> Option<PathBuf> {
        self.folder.claimed().map(|folder| folder.join(CHAT_FILE))
    }

    /// Until the folder is claimed, the chat file of any editor could turn out to be this one's.
    fn could_be_at(&self, path: &Path) -> bool {
        match self.known_path() {
            Some(own) => own == path,
            None => self.folder.is_page(path) && path.ends_with(CHAT_FILE),
        }
    }

    fn buffer(&self) -> Option<Rope> {
        self.documents.text(&self.known_path()?)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changed.notify_one();
    }
}

/// The edits that make `start` the draft, unless there is one.
fn begin_draft(text: &Rope, start: &str) -> Vec<Edit> {
    let Some((_, draft_start)) = layout(text).filter(|_| draft(text).is_empty()) else { return Vec::new() };
    let ending = line_ending(text);
    vec![Edit::new(Span::new(draft_start, text.len_bytes()), format!("{ending}{start}{ending}"))]
}

/// The edits that remove only what was sent. The user may be typing the next message already.
fn remove_from_draft(text: &Rope, sent: &str) -> Vec<Edit> {
    let found =
        layout(text).and_then(|(_, start)| Some(start + text.byte_slice(start..).to_string().find(sent)?));
    found.map(|start| Edit::new(Span::new(start, start + sent.len()), "")).into_iter().collect()
}
