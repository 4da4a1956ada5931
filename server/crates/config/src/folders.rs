//! Where Pillion keeps its own files.

use std::path::{Path, PathBuf};

use pillion_workspace::{expand_home, reach_share_of, resolve_chosen};

use crate::error::ConfigError;

/// The folder of the chat file and the other pages that an editor is shown. Editor configs match on its name.
pub const PAGES: &str = "pillion-pages";

/// The folders of a project that may hold skills, commands and roles. The first that has a name wins.
pub const PROJECT_FOLDERS: [&str; 3] = [".pillion", ".agents", ".claude"];

#[derive(Clone)]
pub struct Folders {
    settings: PathBuf,
    data: PathBuf,
}

impl Folders {
    /// The folders of this process: PILLION_HOME if it is set, or else the system's usual ones.
    pub fn find() -> Result<Self, ConfigError> {
        if let Some(home) = std::env::var_os("PILLION_HOME").filter(|home| !home.is_empty()) {
            let home = std::path::absolute(expand_home(Path::new(&home))).map_err(ConfigError::BadHome)?;
            return Ok(Self::in_one(resolve_chosen(&home)));
        }
        let settings = dirs::config_dir().ok_or(ConfigError::NoHome)?;
        // Only on Windows is this another folder than `data_dir`, which there is copied between a user's machines.
        let data = dirs::data_local_dir().ok_or(ConfigError::NoHome)?;
        reach_share_of(&settings);
        Ok(Self { settings: settings.join("pillion"), data: resolve_chosen(&data.join("pillion")) })
    }

    /// Holds the history, the keys, the saved rules and the list of trusted projects.
    pub fn data_folder(&self) -> &Path {
        &self.data
    }

    /// Keeps the settings and the data in the same folder.
    pub fn in_one(folder: PathBuf) -> Self {
        Self { settings: folder.clone(), data: folder }
    }

    pub fn settings_file(&self) -> PathBuf {
        self.settings.join("config.toml")
    }

    pub fn history_file(&self) -> PathBuf {
        self.data.join("history.db")
    }

    pub fn trust_file(&self) -> PathBuf {
        self.data.join("trusted.json")
    }

    pub fn saved_rules_file(&self) -> PathBuf {
        self.data.join("rules.json")
    }

    pub fn log_file(&self) -> PathBuf {
        self.data.join("pillion.log")
    }

    /// Holds the sockets through which Pillions reach each other.
    pub fn hosts(&self) -> PathBuf {
        self.data.join("hosts")
    }

    pub fn pages(&self) -> PathBuf {
        self.data.join(PAGES)
    }
}

/// The folder that a command was started in, which is its workspace.
pub fn current() -> Result<PathBuf, ConfigError> {
    std::env::current_dir().map(|folder| resolve_chosen(&folder)).map_err(ConfigError::NoCurrentFolder)
}
