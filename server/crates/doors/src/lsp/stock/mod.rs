//! The user interface of an editor that has no plugin.

pub mod actions;
pub mod chat;
pub mod chat_text;
pub mod commands;
pub mod comments;
pub mod completion;
pub mod conversation;
pub mod diagnostics;
pub mod events;
pub mod inline;
pub mod lenses;
pub mod pages;
pub mod pending;
pub mod progress;
pub mod stored_pages;
