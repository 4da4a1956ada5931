//! The answers that the user has given for one project. They are kept in Pillion's own folder, where no project
//! can bring them along and no command can change them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pillion_policy::{Rule, RuleError};
use pillion_process::system::private;
use pillion_workspace::read_text;
use serde::{Deserialize, Serialize};

use crate::error::ConfigError;

/// A JSON object from each workspace's path to its `Saved`.
pub struct SavedRules(pub PathBuf);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub allow: Vec<String>,
    /// The `secrets` rules that the user has said no to, and is not asked about again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declined: Vec<String>,
}

impl SavedRules {
    fn read(&self) -> Result<BTreeMap<String, Saved>, ConfigError> {
        let text = read_text(&self.0).map_err(|error| ConfigError::read(&self.0, error))?;
        serde_json::from_str(text.as_deref().unwrap_or("{}"))
            .map_err(|error| ConfigError::read(&self.0, error))
    }

    pub fn of(&self, workspace: &Path) -> Result<Saved, ConfigError> {
        Ok(self.read()?.remove(&*workspace.to_string_lossy()).unwrap_or_default())
    }

    pub fn parse(&self, rules: &[String]) -> Result<Vec<Rule>, ConfigError> {
        let parsed: Result<_, RuleError> = rules.iter().map(|rule| rule.parse()).collect();
        parsed.map_err(|cause| ConfigError::SavedRule { file: self.0.clone(), cause })
    }

    /// Changes one workspace's entry. Returns whether anything changed.
    pub fn change(&self, workspace: &Path, change: impl FnOnce(&mut Saved)) -> Result<bool, ConfigError> {
        let failed = |error: std::io::Error| ConfigError::change(&self.0, error);
        // Editors on other projects write this file too.
        let lock = private::append_to(&self.0.with_extension("lock")).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let mut all = self.read()?;
        let saved = all.entry(workspace.to_string_lossy().into_owned()).or_default();
        let before = saved.clone();
        change(saved);
        if *saved == before {
            return Ok(false);
        }
        all.retain(|_, saved| *saved != Saved::default());
        private::replace_for_good(&self.0, format!("{:#}\n", serde_json::json!(all)).as_bytes())
            .map_err(failed)?;
        Ok(true)
    }
}
