//! The folder that a subcommand was started in, which is its workspace.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_config::Config;
use pillion_engine::Hub;

use super::ending::Failure;
use crate::caller::Caller;

pub fn folder() -> Result<PathBuf, Failure> {
    Caller::current().folder().map_err(Failure::usage)
}

pub fn settings(hub: &Hub) -> Result<Arc<Config>, Failure> {
    hub.config.load(&folder()?).map_err(Failure::usage)
}
