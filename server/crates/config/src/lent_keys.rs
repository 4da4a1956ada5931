//! The keys that an editor keeps in its own secret storage, and lends for as long as it is connected.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// One client's keys, by provider. Clones share them, so a key that is lent in mid-turn reaches that turn.
#[derive(Clone, Default)]
pub struct LentKeys(Arc<Mutex<HashMap<String, String>>>);

impl LentKeys {
    pub fn get(&self, provider: &str) -> Option<String> {
        self.0.lock().get(provider).cloned()
    }

    /// `None` takes the key back.
    pub fn set(&self, provider: String, key: Option<String>) {
        let mut keys = self.0.lock();
        keys.remove(&provider);
        if let Some(key) = key {
            pillion_secrets::learn_key("key", &key);
            keys.insert(provider, key);
        }
    }
}

/// Shows only the providers.
impl std::fmt::Debug for LentKeys {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_set().entries(self.0.lock().keys()).finish()
    }
}
