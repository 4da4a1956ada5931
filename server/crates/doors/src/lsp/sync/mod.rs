//! Document sync: follows the editor's open documents, and sends it edits. It knows nothing of sessions.

mod documents;
mod edits;
mod names;
mod symbols;

pub use self::documents::{Documents, read_changes};
