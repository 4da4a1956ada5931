//! Reads and writes files on disk: their bytes, their text in its encoding, and their stamps.

mod declared;
mod encoding;
mod file;
mod raw;
mod stamp;
pub(crate) mod stand_in;
pub(crate) mod writing;

pub use self::declared::{EncodingRule, Encodings};
pub use self::encoding::{Format, decode};
pub(crate) use self::file::DiskFile;
pub use self::file::{Form, read_text};
pub use self::raw::Raw;
pub(crate) use self::raw::read_raw;
pub(crate) use self::stamp::{DiskStamp, nanoseconds_now, tick_of};
