//! The editor, as something to send LSP's messages to.

use std::fmt::Display;

use pillion_text::{Rope, Span, one_line};
use tower_lsp_server::ls_types::notification::{Notification, ShowMessage};
use tower_lsp_server::ls_types::request::Request;
use tower_lsp_server::ls_types::{self as lsp, MessageType};

use super::capabilities::Capabilities;
use crate::ranges;
use crate::rpc::{self, Peer};

const MESSAGE_WIDTH: usize = 200;
const PROBLEM_WIDTH: usize = 1000;

#[derive(Clone)]
pub struct Client {
    pub peer: Peer,
    pub capabilities: Capabilities,
}

impl Client {
    pub fn range(&self, text: &Rope, span: Span) -> lsp::Range {
        ranges::range(text, span, self.capabilities.columns)
    }

    /// The span of a range, clamped to the text.
    pub fn span(&self, text: &Rope, range: lsp::Range) -> Span {
        ranges::span(text, range, self.capabilities.columns)
    }

    pub fn notify<N: Notification>(&self, params: N::Params) {
        self.peer.notify(N::METHOD, params);
    }

    /// Sends at once. The answer need not be waited for.
    pub fn request<R: Request>(
        &self,
        params: R::Params,
    ) -> impl Future<Output = Result<R::Result, rpc::Error>> + Send + use<R> {
        self.peer.request(R::METHOD, params).1
    }

    /// Shows a message, cut short enough not to get in the way of typing.
    pub fn tell(&self, text: &str) {
        let width = self.capabilities.quirks.message_width.unwrap_or(MESSAGE_WIDTH);
        self.show(MessageType::INFO, one_line(text, width));
    }

    /// Shows a message in full, for an answer that the user has just asked for.
    pub fn answer(&self, text: &str) {
        self.show(MessageType::INFO, pillion_text::plain_text(text));
    }

    pub fn warn(&self, text: &str) {
        self.show(MessageType::WARNING, one_line(text, PROBLEM_WIDTH));
    }

    /// Shows an error in full, since its end names the cure.
    pub fn error(&self, error: impl Display) {
        self.show(MessageType::ERROR, one_line(&error.to_string(), PROBLEM_WIDTH));
    }

    fn show(&self, typ: MessageType, message: String) {
        self.notify::<ShowMessage>(lsp::ShowMessageParams { typ, message });
    }
}
