//! The first line on a connection, in which a guest says who it is. The answer is one byte, or the connection's end.

use std::ffi::OsString;
use std::path::PathBuf;

use pillion_process::Environment;
use serde::{Deserialize, Serialize};

pub(super) const WELCOME: u8 = b'\n';

/// Every field has a default, so that a Pillion of any version can ask any other to stop.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    pub(super) token: String,
    /// The guest only wants the process to end.
    pub asks_to_stop: bool,
    /// The guest's whole command line, which the other process carries out in its place.
    pub arguments: Vec<OsString>,
    pub(super) folder: OsString,
    pub(super) variables: Vec<(OsString, OsString)>,
    /// The prompt of `exec`, which the guest has read from its arguments and its stdin.
    pub prompt: Option<String>,
    pub stdout_is_terminal: bool,
    /// The session that a stock editor showed when its last host ended.
    pub shown_session: Option<String>,
}

impl Hello {
    pub fn of_this_process(environment: &Environment) -> Self {
        Self {
            arguments: std::env::args_os().collect(),
            folder: std::env::current_dir().unwrap_or_else(|_| "/".into()).into(),
            variables: environment.iter().map(|(name, value)| (name.clone(), value.clone())).collect(),
            ..Self::default()
        }
    }

    pub fn asking_to_stop() -> Self {
        Self { asks_to_stop: true, ..Self::default() }
    }

    /// The folder that the guest was started in.
    pub fn folder(&self) -> PathBuf {
        pillion_workspace::resolve_chosen(self.folder.as_ref())
    }

    pub fn environment(&self) -> Environment {
        self.variables.iter().cloned().collect()
    }
}
