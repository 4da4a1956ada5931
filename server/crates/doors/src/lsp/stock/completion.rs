//! Completes `@` mentions in the chat and in `ai:` comments, and slash commands in the chat. Anywhere else it
//! offers nothing.

use std::sync::Arc;

use pillion_text::{Rope, Span};
use tower_lsp_server::ls_types::{self as lsp, CompletionItemKind};

use super::chat::Chat;
use super::comments;
use super::conversation::Conversation;
use crate::live::Live;
use crate::lsp::client::Client;
use crate::lsp::sync::Documents;
use crate::slash;

const MOST_ITEMS: usize = 50;
const LONGEST_WORD: usize = 300;

pub struct Completion {
    pub(super) live: Arc<Live>,
    pub(super) client: Client,
    pub(super) documents: Documents,
    pub(super) chat: Arc<Chat>,
    pub(super) conversation: Arc<Conversation>,
}

struct Candidate {
    label: String,
    detail: String,
    kind: CompletionItemKind,
}

impl Completion {
    pub async fn at(&self, at: &lsp::TextDocumentPositionParams) -> Option<lsp::CompletionList> {
        let path = self.documents.path(&at.text_document.uri)?;
        let text = self.documents.text(&path)?;
        let is_chat = self.chat.is_at(&path).await;
        let span = word_before(&text, self.client.span(&text, lsp::Range::new(at.position, at.position)).end);
        let line = text.byte_to_line(span.end);
        let word = text.byte_slice(span.range()).to_string();
        let candidates = match word.split_at_checked(1)? {
            ("@", query) if is_chat || comments::find(&text, line).is_some() => self.mentions(query).await,
            ("/", start) if is_chat && span.start == text.line_to_byte(line) => {
                self.slash_commands(start).await
            }
            _ => return None,
        };
        let range = self.client.range(&text, span);
        let item = |(rank, Candidate { label, detail, kind })| lsp::CompletionItem {
            kind: Some(kind),
            detail: Some(detail),
            sort_text: Some(format!("{rank:03}")),
            // The ranking is done, and the editor's own filter must not undo it. But Helix closes a menu
            // in which nothing matches the next letter, and does not open one for a single letter.
            filter_text: Some(if word.starts_with('/') { format!("{word}{label}") } else { word.clone() }),
            text_edit: Some(lsp::TextEdit::new(range, label.clone()).into()),
            label,
            ..Default::default()
        };
        Some(lsp::CompletionList {
            is_incomplete: true,
            items: candidates.into_iter().enumerate().map(item).collect(),
        })
    }

    async fn mentions(&self, query: &str) -> Vec<Candidate> {
        let found = self.live.complete_mention(self.conversation.root(), query, MOST_ITEMS).await;
        let candidate = |(name, detail): (String, &str)| {
            let kind = match detail {
                "folder" if self.client.capabilities.takes_any_completion_kind => CompletionItemKind::FOLDER,
                "file" | "folder" => CompletionItemKind::FILE,
                _ => CompletionItemKind::KEYWORD,
            };
            Candidate { label: format!("@{name}"), detail: detail.to_owned(), kind }
        };
        found.items.into_iter().map(candidate).collect()
    }

    /// The commands whose name has this start come first, and then those where it follows a group's `:`.
    async fn slash_commands(&self, start: &str) -> Vec<Candidate> {
        let hub = &self.live.hub;
        let custom = match self.conversation.current() {
            Some(session) => session.commands().await,
            None => {
                let config = hub.load_config(self.conversation.root()).await.unwrap_or_default();
                hub.with_library(&config, |library| library.commands()).await.items
            }
        };
        let (first, others): (Vec<_>, Vec<_>) =
            slash::listed(custom, true).into_iter().partition(|command| command.name.starts_with(start));
        let in_groups = others.into_iter().filter(|command| command.name.contains(&format!(":{start}")));
        let candidate = |slash::Listed { name, hint, description }| Candidate {
            label: format!("/{name}"),
            detail: if hint.is_empty() { description } else { format!("{hint}: {description}") },
            kind: CompletionItemKind::KEYWORD,
        };
        first.into_iter().chain(in_groups).map(candidate).collect()
    }
}

/// The word that ends at an offset. It starts after a space or an opening bracket.
fn word_before(text: &Rope, end: usize) -> Span {
    let before = text.chars_at(text.byte_to_char(end)).reversed().take(LONGEST_WORD);
    let length: usize =
        before.take_while(|c| !c.is_whitespace() && !"([{".contains(*c)).map(char::len_utf8).sum();
    Span::new(end - length, end)
}
