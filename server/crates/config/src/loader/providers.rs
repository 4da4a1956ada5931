//! Writes a provider's address into the user's settings, or shows what the settings would be with it.

use std::path::Path;

use pillion_model::{Api, Preset};
use pillion_text::to_lf;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::ConfigLoader;
use crate::config::Config;

/// The values to set in `[providers.NAME]`. Whatever else that table has is kept.
pub struct ProviderTable {
    pub name: String,
    pub base_url: String,
    pub preset: Option<&'static Preset>,
    /// `None` leaves the API to the provider's preset.
    pub api: Option<Api>,
}

impl ConfigLoader {
    /// The settings as they would be with this table. Nothing is written.
    pub fn with_provider(&self, workspace: &Path, table: &ProviderTable) -> Result<Config, String> {
        let failed = |cause: &dyn std::fmt::Display| format!("Cannot read {}: {cause}.", self.path.display());
        let mut document: DocumentMut = to_lf(&self.read()?).parse().map_err(|error| failed(&error))?;
        table.put_into(&mut document).map_err(|cause| failed(&cause))?;
        let mut settings = self.combine(&document.to_string(), self.project(workspace)?)?;
        settings.workspace = workspace.to_owned();
        Ok(settings)
    }

    pub fn set_provider(&self, table: &ProviderTable) -> Result<(), String> {
        self.change(|document| table.put_into(document).map(|()| true)).map(drop)
    }
}

impl ProviderTable {
    fn put_into(&self, document: &mut DocumentMut) -> Result<(), &'static str> {
        let providers = document.entry("providers").or_insert_with(|| {
            let mut providers = Table::new();
            providers.set_implicit(true);
            Item::Table(providers)
        });
        let providers = providers.as_table_like_mut().ok_or("`providers` is not a table")?;
        if !providers.contains_key(&self.name) {
            let mut table = Table::new();
            table.decor_mut().set_prefix("\n");
            providers.insert(&self.name, Item::Table(table));
        }
        let table = providers.get_mut(&self.name).and_then(Item::as_table_like_mut);
        let table = table.ok_or("the provider's entry is not a table")?;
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

/// Keeps the comments around a value that it replaces.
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
