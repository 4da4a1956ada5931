//! Splits code into tokens, so that nothing in a comment or a string is taken for a definition.

mod lexer;
mod literals;
mod nesting;
mod token;

pub(crate) use lexer::tokens;
pub(crate) use nesting::nested;
pub(crate) use token::{Kind, Token, Tokens};
