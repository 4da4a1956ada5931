//! The main job in real Neovim, Helix, Zed and acpx. Run it through `tests/run`, which finds the
//! programs and gives them a network with only loopback.

mod acpx;
mod helix;
mod neovim;
mod plugin;
mod project;
mod races;
mod story;
mod subagents;
mod terminal;
mod tour;
mod zed;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
