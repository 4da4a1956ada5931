//! The pages on disk. A page is a file that Pillion writes for a stock LSP editor to show, such as the chat.
//! The LSP door keeps the pages current, and deleting a session clears them.

pub mod chat_text;
mod disk;
mod folder;
mod stored;

pub use self::disk::{Error, exists, read_draft, write};
pub use self::folder::{CHAT_FILE, PageFolder, is_task_page, task_page_name};
pub use self::stored::StoredPages;
