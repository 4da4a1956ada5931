//! The shells of Windows, and PowerShell anywhere: where they are installed, and how a line gets to them unchanged.
//! Nothing here is compiled for one system only, so the tests run on all.

mod find;
pub(super) mod invocation;
pub(super) mod on_unix;
mod quote;

pub use self::find::Shell;
pub use self::invocation::Invocation;
