//! The one masker, which stands before the model, the history and the log.
//!
//! `values` and `files` tell which values are secret. `known` collects them for the whole process, since one
//! log serves every project. `Masker` replaces each with a mask such as `[API_TOKEN][masked]`.

mod files;
mod known;
mod masker;
mod stream;
mod values;

pub use files::{secrets_in_file, secrets_in_value};
pub use known::{learn, learn_key, mask, mask_in_place, masker};
pub use masker::Masker;
pub use stream::MaskedStream;
pub use values::{Secret, Suspicion};
