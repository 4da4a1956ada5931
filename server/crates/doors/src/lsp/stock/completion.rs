//! Completes `@` mentions in the chat and in `ai:` comments, and slash commands in the chat. Anywhere
//! else it has nothing to say.

use pillion_text::Span;
use tower_lsp_server::ls_types::{self as lsp, CompletionItemKind};

use super::comments;
use crate::lsp::LspDoor;
use crate::slash;

const MOST_ITEMS: usize = 50;
const LONGEST_WORD: usize = 300;

impl LspDoor {
    pub(in crate::lsp) async fn complete(
        &self,
        at: &lsp::TextDocumentPositionParams,
    ) -> Option<lsp::CompletionList> {
        let path = self.client.path(&at.text_document.uri)?;
        let (text, is_chat) = (self.buffers.text(&path)?, self.is_chat(&path));
        let end = self.client.span(&text, lsp::Range::new(at.position, at.position)).end;
        let before = text.chars_at(text.byte_to_char(end)).reversed().take(LONGEST_WORD);
        let length: usize =
            before.take_while(|c| !c.is_whitespace() && !"([{".contains(*c)).map(char::len_utf8).sum();
        let (span, line) = (Span::new(end - length, end), text.byte_to_line(end));
        let word = text.byte_slice(span.range()).to_string();
        let items: Vec<(String, String, CompletionItemKind)> = match word.split_at_checked(1)? {
            ("@", query) if is_chat || comments::find(&text, line).is_some() => {
                let found = self.live.complete_mention(&self.root, query, MOST_ITEMS).await.items.into_iter();
                let kind = |detail| match detail {
                    "file" => CompletionItemKind::FILE,
                    "folder" => CompletionItemKind::FOLDER,
                    _ => CompletionItemKind::KEYWORD,
                };
                found.map(|(name, detail)| (format!("@{name}"), detail.to_owned(), kind(detail))).collect()
            }
            ("/", start) if is_chat && span.start == text.line_to_byte(line) => {
                let (engine, settings) =
                    (&self.live.engine, self.live.engine.settings.load(&self.root).unwrap_or_default());
                let custom = self
                    .current()
                    .map_or_else(|| engine.library(&settings).commands().items, |session| session.commands());
                let (first, others): (Vec<_>, Vec<_>) =
                    slash::listed(custom, true).into_iter().partition(|it| it.name.starts_with(start));
                let in_groups = others.into_iter().filter(|it| it.name.contains(&format!(":{start}")));
                let item = |slash::Listed { name, hint, description }| {
                    let detail = if hint.is_empty() { description } else { format!("{hint}: {description}") };
                    (format!("/{name}"), detail, CompletionItemKind::KEYWORD)
                };
                first.into_iter().chain(in_groups).map(item).collect()
            }
            _ => return None,
        };
        let range = self.client.range(&text, span);
        let item = |(rank, (label, detail, kind)): (usize, (String, String, _))| lsp::CompletionItem {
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
            items: items.into_iter().enumerate().map(item).collect(),
        })
    }
}
