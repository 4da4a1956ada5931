//! The handlers of the `_pillion/*` methods, which cover what plugins need and neither protocol has.

pub mod annotations;
pub mod chat;
pub mod editor;
pub mod history;
pub mod providers;
pub mod review;
pub mod rewind;
pub mod sign_in;
pub mod tasks;
