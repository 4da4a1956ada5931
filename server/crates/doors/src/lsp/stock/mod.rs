//! The user interface that any LSP editor can show: a chat file, pages, code actions, lenses, diagnostics,
//! completions, progress and messages. A plugin draws the chat, the pages and the messages itself, and uses the rest.

mod action;
mod adoption;
mod annotation_marks;
mod chat;
mod code_actions;
mod command;
mod commands;
mod comments;
mod completion;
mod conversation;
mod diagnostics;
mod error;
mod hunk_message;
mod inline;
mod messages;
mod offers;
mod pace;
mod pages;
mod pending;
mod progress;
mod progress_line;
mod prompts;
mod restore;
mod task_page;
mod ui;
mod waiting;

pub use self::command::command_names;
pub use self::conversation::SHOWN_SESSION;
pub use self::ui::StockUi;
