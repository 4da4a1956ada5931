//! An argument that starts with `PATH` or `PATH:LINES`.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use pillion_engine::{Place, Session};

pub struct Placed<'a> {
    /// The path as it was typed.
    pub name: String,
    pub path: PathBuf,
    /// Counted from one.
    pub lines: Option<RangeInclusive<usize>>,
    /// The text after the place.
    pub rest: &'a str,
}

impl<'a> Placed<'a> {
    /// The first word is taken for a path, whether or not there is such a file. It may have a mention's `@`.
    pub fn parse(session: &Session, argument: &'a str) -> Self {
        let (Place { name, lines }, rest) = Place::parse(argument.strip_prefix('@').unwrap_or(argument));
        Self { path: session.workspace().resolve(&name), name, lines, rest: rest.trim() }
    }
}
