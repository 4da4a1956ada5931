//! Asks git about a repository, if there is one. Nothing that is run writes to `.git`.

mod changed;
mod head;
mod index;
mod locate;
mod merge_base;
mod objects;
mod run;

pub use self::changed::ChangedFiles;
pub(crate) use self::changed::files_changed_since;
pub(crate) use self::head::{Heads, committed_since, has_just_committed, text_in_commit};
pub(crate) use self::index::{Index, Indexes, are_filtered};
pub use self::locate::work_tree;
pub(crate) use self::locate::{common_folder, folder};
pub use self::merge_base::NoBase;
pub(crate) use self::merge_base::{merge_base, revision_names, why_unreadable};
pub(crate) use self::objects::{blob_id, contents, name_in, objects};
pub use self::run::{git_output, git_output_for};
