//! The messages between Pillion and a plugin, as they are on the wire. `docs/plugins.md` describes them.
//!
//! [`methods`] lists every method with its params and its result. The types that ACP defines come from its schema
//! crate. A test generates the VS Code extension's TypeScript types from all of this.

mod accounts;
mod annotations;
mod chat;
mod common;
mod editor;
mod history;
mod meta;
pub mod methods;
mod review;
mod rewind;
mod symbols;
mod tasks;
#[cfg(test)]
mod typescript;

pub use self::accounts::*;
pub use self::annotations::*;
pub use self::chat::*;
pub use self::common::*;
pub use self::editor::*;
pub use self::history::*;
pub use self::meta::*;
pub use self::review::*;
pub use self::rewind::*;
pub use self::symbols::*;
pub use self::tasks::*;
