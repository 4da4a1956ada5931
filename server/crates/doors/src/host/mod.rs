//! How Pillions reach each other. A *host* runs the sessions of one workspace for all of its LSP editors. It has an
//! *entrance*, through which each `pillion lsp` comes as a *guest*. `pillion acp` and `pillion exec` have entrances too,
//! for guests that want a session which is live there.

mod address;
mod entrance;
mod hello;
mod start;
mod surroundings;
mod visit;

pub use self::address::{Address, Record};
pub use self::entrance::{Entrance, Guest};
pub use self::hello::Hello;
pub use self::start::visit_host;
pub use self::visit::{Holder, Visit};
