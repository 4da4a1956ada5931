//! The changes that Pillion makes to the user's settings file. Each keeps the file's comments and layout.

use pillion_model::{Api, Preset};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::error::FileError;

pub(super) fn set_model(document: &mut DocumentMut, id: &str) {
    set(document.as_table_mut(), "model", id);
}

/// Returns whether the document had the rule.
pub(super) fn remove_allow_rule(document: &mut DocumentMut, rule: &str) -> bool {
    let allow = document.get_mut("permissions").and_then(|permissions| permissions.get_mut("allow"));
    let Some(allow) = allow.and_then(|allow| allow.as_array_mut()) else { return false };
    let before = allow.len();
    allow.retain(|listed| listed.as_str().map(str::trim) != Some(rule));
    allow.len() != before
}

/// The values to set in `[providers.NAME]`. Whatever else that table has is kept.
pub struct ProviderTable {
    pub name: String,
    pub base_url: String,
    pub preset: Option<&'static Preset>,
    /// `None` leaves the API to the provider's preset.
    pub api: Option<Api>,
}

impl ProviderTable {
    pub(super) fn put_into(&self, document: &mut DocumentMut) -> Result<(), FileError> {
        let providers = document.entry("providers").or_insert_with(|| {
            let mut providers = Table::new();
            providers.set_implicit(true);
            Item::Table(providers)
        });
        let providers = providers.as_table_like_mut().ok_or(FileError::ProvidersNotATable)?;
        if !providers.contains_key(&self.name) {
            let mut table = Table::new();
            table.decor_mut().set_prefix("\n");
            providers.insert(&self.name, Item::Table(table));
        }
        let table = providers.get_mut(&self.name).and_then(Item::as_table_like_mut);
        let table = table.ok_or(FileError::ProviderNotATable)?;
        if let Some(preset) = self.preset {
            set(table, "preset", preset.name);
        }
        set(table, "base_url", &self.base_url);
        if let Some(api) = self.api {
            set(table, "api", api.name());
        }
        Ok(())
    }
}

/// Sets a key, and keeps the comments around its old value.
fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    let mut new = Value::from(text);
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => {
            table.insert(key, Item::Value(new));
        }
    }
}
