//! The LSP door. `sync` follows the editor's documents and sends it edits. `stock` is the user interface that
//! any editor can show, made of diagnostics, code actions, messages and files. `quirks` has what single editors
//! need beyond the specification. Plugins also get the methods of `api` on the same connection.
//!
//! All of that runs in the workspace's host. The process that the editor starts is only the `front`.

mod capabilities;
mod client;
mod connection;
mod door;
mod folders;
mod front;
mod initialize;
mod life_cycle;
mod quirks;
mod server;
mod stock;
mod sync;
mod uris;

pub use self::connection::serve_guest;
pub use self::front::serve;
