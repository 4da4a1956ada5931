//! Lists and searches files, honouring ignore files, with buffers and proposals over the disk.

pub(crate) mod grep;
pub(crate) mod index;
pub(crate) mod list;
pub(crate) mod nearest;
pub(crate) mod no_files;
pub(crate) mod query;
pub(crate) mod walk;
