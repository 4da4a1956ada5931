//! The main job in real Neovim, Helix and acpx. Run it through `tests/run editors`, which finds the
//! programs and gives them a network with only loopback.

mod acpx;
mod helix;
mod neovim;
mod races;
mod story;
mod terminal;
mod tour;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
