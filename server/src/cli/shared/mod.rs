//! What several subcommands use.

pub mod ask;
pub mod choices;
pub mod editor_paths;
pub mod ending;
pub mod free_tier;
pub mod here;
pub mod offered;
pub mod trial;
