//! All that this crate knows of the operating system's files: modes, owners, attributes and identities.

mod cache;
mod facts;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use self::cache::drop_cache_of;
pub(crate) use self::facts::*;
#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub(crate) use self::windows::*;
