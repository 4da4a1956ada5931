//! The editors' open documents, and how an edit lands in one.
//!
//! Buffers know nothing of reviews. Each keeps a short journal of its edits, and a review catches up
//! from its own cursor when it is next looked at.

mod arrival;
mod baseline;
mod buffer;
mod copy;
mod disk_reads;
mod documents;
mod editor;
mod editors;
mod landing;
mod language_servers;
mod misplaced;
mod problems;
mod respelling;
mod symbols;

pub(crate) use self::baseline::{Baseline, SyncState};
pub(crate) use self::buffer::{Buffer, Landed};
pub use self::buffer::{Change, Cursor};
pub use self::copy::DocumentCopy;
pub use self::documents::Buffers;
pub use self::editor::{ClientId, Editor, EditorReply, SaveReply};
pub use self::editors::{Editors, Selection};
pub(crate) use self::landing::{RETRY_LIMIT, Sent, SentEdit};
pub use self::language_servers::LanguageServers;
pub use self::problems::{Problem, Report, Reports};
pub use self::symbols::{
    SymbolAnswer, SymbolAnswers, SymbolPlace, SymbolQuestion, SymbolRequest, SymbolTopic,
};
