//! Puts the agent's view of the files into the layers that trials run in, and finds what a trial has changed there.
//!
//! A layer holds two kinds of files. *Output* is what the project ignores, and is left as the commands made it. Any
//! other file is *placed*: before each trial it is given the text that the agent sees. It stays in the layer when its
//! proposal goes, since the real file below it may be older than what was built from the proposal.

pub(crate) mod findings;
mod freshness;
mod output;
mod placed;
pub(crate) mod stage;
pub(crate) mod tested;
pub(crate) mod wanted;
