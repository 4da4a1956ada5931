//! Puts the parts of the stock interface together, and hands them the engine's and the editor's events.

use std::path::Path;
use std::sync::{Arc, Weak};

use pillion_engine::Session;
use pillion_protocol::Event;
use tower_lsp_server::ls_types as lsp;

use super::adoption::Adoption;
use super::chat::Chat;
use super::code_actions::CodeActions;
use super::commands::Commands;
use super::completion::Completion;
use super::conversation::Conversation;
use super::diagnostics::Diagnostics;
use super::inline::InlineEdits;
use super::messages::Messages;
use super::pages::Pages;
use super::progress::Progress;
use super::prompts::Prompts;
use super::restore::Restore;
use crate::live::{Door, Live};
use crate::lsp::client::Client;
use crate::lsp::folders::Folders;
use crate::lsp::sync::Documents;
use crate::page_files::PageFolder;

pub struct StockUi {
    pub conversation: Arc<Conversation>,
    pub inline_edits: Arc<InlineEdits>,
    pub commands: Arc<Commands>,
    pub code_actions: CodeActions,
    pub completion: Completion,
    live: Arc<Live>,
    is_plugin: bool,
    page_folder: Arc<PageFolder>,
    chat: Arc<Chat>,
    pages: Arc<Pages>,
    diagnostics: Arc<Diagnostics>,
    progress: Arc<Progress>,
    messages: Messages,
    restore: Arc<Restore>,
}

impl StockUi {
    /// Also starts the tasks that keep the chat, the pages and the diagnostics current. `door` gets the events of
    /// the sessions that are started here.
    pub fn start(
        door: Weak<dyn Door>,
        live: &Arc<Live>,
        client: &Client,
        documents: &Documents,
        folders: &Arc<Folders>,
        shown_session: Option<String>,
    ) -> Self {
        let page_folder = Arc::new(PageFolder::new(live.hub.clone(), live.folders.pages(), folders.root()));
        let chat = Arc::new(Chat::new(client, documents, &page_folder, folders.root()));
        let pages = Arc::new(Pages::new(documents, &page_folder));
        let conversation = Arc::new(Conversation::new(door, live, client, folders, &chat));
        let inline_edits = Arc::new(InlineEdits::new(live, documents, &conversation));
        let prompts = Arc::new(Prompts::new(live, client, &chat, &pages, &conversation, &inline_edits));
        let diagnostics = Arc::new(Diagnostics::new(live, client, documents, &chat, &pages, &conversation));
        client.peer.spawn(diagnostics.clone().keep_current());
        client.peer.spawn(chat.clone().keep_current());
        client.peer.spawn(pages.clone().keep_current());
        let adoption = Arc::new(Adoption {
            live: live.clone(),
            client: client.clone(),
            folders: folders.clone(),
            conversation: conversation.clone(),
            diagnostics: diagnostics.clone(),
        });
        client.peer.spawn(adoption.clone().keep_current());
        Self {
            commands: Arc::new(Commands {
                live: live.clone(),
                client: client.clone(),
                documents: documents.clone(),
                chat: chat.clone(),
                pages: pages.clone(),
                conversation: conversation.clone(),
                inline_edits: inline_edits.clone(),
                prompts,
            }),
            code_actions: CodeActions {
                live: live.clone(),
                client: client.clone(),
                documents: documents.clone(),
                page_folder: page_folder.clone(),
                chat: chat.clone(),
                diagnostics: diagnostics.clone(),
            },
            completion: Completion {
                live: live.clone(),
                client: client.clone(),
                documents: documents.clone(),
                chat: chat.clone(),
                conversation: conversation.clone(),
            },
            restore: Arc::new(Restore {
                live: live.clone(),
                client: client.clone(),
                documents: documents.clone(),
                folders: folders.clone(),
                conversation: conversation.clone(),
                diagnostics: diagnostics.clone(),
                adoption,
                shown_session,
            }),
            progress: Arc::new(Progress::new(live, client)),
            messages: Messages::new(client, &chat),
            live: live.clone(),
            is_plugin: client.capabilities.is_plugin,
            conversation,
            inline_edits,
            page_folder,
            chat,
            pages,
            diagnostics,
        }
    }

    /// Every event of the engine enters here. None opens a document or moves the cursor.
    pub fn event(&self, session: &Arc<Session>, event: &Event) {
        self.diagnostics.event(event);
        self.pages.event(event);
        if matches!(event, Event::Closed) {
            return self.conversation.closed(session);
        } else if !self.live.shows(session.id()) {
            return;
        }
        self.progress.event(session, event);
        // A plugin draws the rest itself.
        if self.is_plugin {
            return;
        }
        if self.conversation.is_current(session) {
            self.chat.event(session, event);
        }
        self.messages.event(session, event, self.conversation.is_current(session));
    }

    /// Shows what is open in a session that the editor has just turned to.
    pub fn catch_up(&self, session: &Arc<Session>) {
        self.diagnostics.refresh();
        self.pages.refresh();
        session.running_turn().iter().for_each(|event| self.progress.event(session, event));
        session
            .approvals()
            .into_iter()
            .for_each(|approval| self.event(session, &Event::ApprovalAsked(approval)));
    }

    pub fn document_opened(&self, path: &Path) {
        self.chat.document_opened(path);
        self.pages.refresh();
    }

    pub fn document_changing(&self, path: &Path, changes: &[lsp::TextDocumentContentChangeEvent]) {
        self.messages.document_changed();
        self.diagnostics.document_changing(path, changes);
    }

    /// Call this while the document still has its buffer.
    pub fn document_closing(&self, path: &Path) {
        self.chat.document_closing(path);
        self.pages.document_closing(path);
        self.diagnostics.document_closing(path);
    }

    /// The user has cancelled a progress. A token that is not that of the running work is ignored.
    pub fn cancel_progress(&self, token: &lsp::ProgressToken) {
        if self.progress.is_running(token) {
            self.conversation.cancel_all_turns();
        }
    }

    /// Starts bringing back what the last run has left running, or to review.
    pub fn restore_last_run(&self) {
        let restore = self.restore.clone();
        let adopted = restore.adoption.adopt_running_sessions();
        tokio::spawn(async move { restore.run(adopted).await });
    }

    /// Writes the chat's file with the user's unsent draft, as the editor quits.
    pub async fn leave(&self) {
        self.chat.save_for_last_time().await;
        self.page_folder.release();
    }
}
