//! The files as the agent sees them: the editor's buffers over the disk, with its own proposals in
//! place. Every edit goes through here, and so does every decision on one.
//!
//! `Workspace` is the way in. Each folder uses only those above it in this table.
//!
//! | Folder | Job | Owner of its state |
//! |---|---|---|
//! | `files` | the disk, the editor's buffers, and an ACP client's files | `Files`, `Buffers` |
//! | `git` | questions to git | |
//! | `review` | hunks, drafts, steps, and the agent's view of a file | `Reviews`, `Journal` |
//! | `search` | listing, grep, near names, and the index of names | `FileIndex` |
//! | `changes` | edits, decisions and saves | `Transaction` |
//! | `rewind` | taking turns back | |
//! | `commands` | finding what commands have changed | `CommandWatcher` |
//! | `trials` | putting the agent's view into a layer, and finding what commands have changed there | `Stage` |

mod blocking;
mod changes;
mod commands;
mod error;
mod files;
mod git;
mod limits;
mod review;
mod rewind;
mod search;
mod trials;
mod workspace;

pub use blocking::off_thread;
pub use changes::decisions::{Decision, Decisions};
pub use changes::edit::Changed;
pub use changes::operation::Operation;
pub use changes::plan::{FileChange, Way};
pub use changes::recovery::Undone;
pub use changes::saving::{Saved, SavedBy};
pub use commands::ignoring::is_output_folder;
pub use commands::keeping::{Keeper, KeptFile, KeptFiles};
pub use commands::scope::{LARGEST_KEPT_FILE, Scope};
pub use commands::watcher::CommandChanges;
pub use commands::witness::Witness;
pub use error::{Error, Failure, LedgerError, Refusal};
pub use files::buffers::{
    Buffers, Change, ClientId, Cursor, DocumentCopy, Editor, EditorReply, Editors, LanguageServers, Problem,
    Report, Reports, SaveReply, Selection, SymbolAnswer, SymbolAnswers, SymbolPlace, SymbolQuestion,
    SymbolRequest, SymbolTopic,
};
pub use files::client::ClientFiles;
pub use files::disk::writing::write_text;
pub use files::disk::{EncodingRule, Encodings, Form, Format, Raw, decode, read_text};
pub use files::glob::compile_glob;
pub use files::lock_files::is_lock_file;
pub use files::paths::{
    expand_home, follow_links, guarded, path_as_text, path_from_text, resolve, resolve_chosen,
    search_path_outside,
};
pub use files::reach::{check_path, reach_share_of};
pub use files::spelling::{
    are_alike, clashing_spellings, fold, fold_path, ignores_case, is_listed, is_within_alike,
    listed_otherwise,
};
pub use files::unsaved::{LateEdit, Unsaved};
pub use files::watcher::Noticed;
pub use git::{ChangedFiles, NoBase, git_output, git_output_for, work_tree};
pub use review::diff::{Diff, diffs_of_review, is_binary_diff};
pub use review::draft::Decided;
pub use review::ledger::{Ledger, Records};
pub use review::outside::Refreshed;
pub use review::reviewed_file::{Fate, Opaque, ReviewedFile};
pub use review::step::{Cause, Step};
pub use review::view::{Stamp, View};
pub use rewind::plan::FileRewind;
pub use rewind::trail::Kept;
pub use rewind::turn_changes::TurnChanges;
pub use search::grep::Matches;
pub use search::index::FileIndex;
pub use search::no_files::PassedOver;
pub use search::query::{Found, Hidden, Query};
pub use search::walk::repository_of;
pub use trials::findings::Findings;
pub use trials::stage::{Occasion, Stage};
pub use trials::tested::{DiskListing, TestedText};
pub use trials::wanted::WantedFiles;
pub use workspace::Workspace;
