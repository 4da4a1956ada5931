//! The doors: what stands between an editor or a script and the engine.

pub mod acp;
mod annotations;
mod api;
pub mod deletion;
pub mod exit;
mod file_uri;
pub mod host;
pub mod key_check;
mod live;
pub mod lsp;
mod moves;
pub mod page_files;
mod ranges;
pub mod render;
mod review;
pub mod rpc;
pub mod sign_in;
pub mod slash;
pub mod submit;
