//! OAuth for a program on the user's machine: the authorization code flow with PKCE and a redirect to loopback.
//!
//! An `Authorization` sends the user to a page and waits for the `Callback`. A `Client` trades the callback's
//! code for `Tokens`. A `TokenFile` keeps those for all of Pillion's processes, and renews them.

mod authorization;
mod client;
mod error;
mod file;
pub mod openid;
mod redirect;
mod tokens;
pub mod web;

pub use authorization::{Authorization, PasteTarget, random_token};
pub use client::Client;
pub use error::Error;
pub use file::{Login, TokenFile};
pub use redirect::{Callback, Listener};
pub use tokens::{Grant, Tokens};
