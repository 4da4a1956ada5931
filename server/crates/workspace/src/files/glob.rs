//! Compiles the globs that settings and tools give.

use globset::{GlobBuilder, GlobMatcher};

use crate::error::Error;

/// A glob's length is limited because its braces are compiled by recursion.
const LONGEST_GLOB: usize = 1000;

/// Without a slash, a glob matches a file's name at any depth.
pub fn compile_glob(glob: &str) -> Result<GlobMatcher, Error> {
    if glob.len() > LONGEST_GLOB {
        return Err(Error::GlobTooLong(LONGEST_GLOB));
    }
    let glob =
        if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") };
    let built = GlobBuilder::new(&glob).literal_separator(true).build();
    Ok(built?.compile_matcher())
}
