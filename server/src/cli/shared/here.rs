//! The folder that a subcommand was started in, which is its workspace.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_config::{Config, folders};
use pillion_engine::Engine;

use super::ending::Failure;

pub fn folder() -> Result<PathBuf, Failure> {
    folders::current().map_err(Failure::usage)
}

pub fn settings(engine: &Engine) -> Result<Arc<Config>, Failure> {
    engine.settings.load(&folder()?).map_err(Failure::usage)
}
