//! The file in which `pillion login` keeps keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pillion_process::system::private;

/// A JSON object from provider to key.
#[derive(Clone)]
pub struct KeyFile(pub PathBuf);

#[derive(Debug, thiserror::Error)]
pub enum KeyFileError {
    #[error("Cannot read {}: {cause}.", file.display())]
    Read { file: PathBuf, cause: pillion_workspace::Error },
    /// It has only the line of the fault, since serde's own message could quote a key.
    #[error("{} is damaged at line {line}. Mend or delete it, and log in again.", file.display())]
    Damaged { file: PathBuf, line: usize },
    #[error("Cannot write {}: {cause}.", file.display())]
    Write { file: PathBuf, cause: std::io::Error },
}

impl KeyFile {
    /// Reads the keys, and has the masker learn them.
    pub fn all(&self) -> Result<BTreeMap<String, String>, KeyFileError> {
        let text = pillion_workspace::read_text(&self.0)
            .map_err(|cause| KeyFileError::Read { file: self.0.clone(), cause })?;
        let keys: BTreeMap<String, String> = serde_json::from_str(text.as_deref().unwrap_or("{}"))
            .map_err(|error| KeyFileError::Damaged { file: self.0.clone(), line: error.line() })?;
        for key in keys.values() {
            pillion_secrets::learn_key("key", key);
        }
        Ok(keys)
    }

    /// Stores a provider's key, or with `None` removes it.
    pub fn set(&self, provider: &str, key: Option<&str>) -> Result<(), KeyFileError> {
        let mut keys = self.all()?;
        keys.remove(provider);
        keys.extend(key.map(|key| (provider.to_owned(), key.to_owned())));
        private::replace_for_good(&self.0, format!("{:#}\n", serde_json::json!(keys)).as_bytes())
            .map_err(|cause| KeyFileError::Write { file: self.0.clone(), cause })
    }

    pub fn is_open_to_others(&self) -> bool {
        private::is_open_to_others(&self.0)
    }
}
