//! Reads the user's settings file, lays flags over it, and adds rules to it.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_agent::settings::{Settings, Source};
use pillion_agent::{Mode, Rule, suggestion};
use pillion_text::with_endings_of;
use pillion_workspace::{read_text, write_text};
use toml_edit::{Array, DocumentMut};

#[derive(Default)]
pub struct Overrides {
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub max_steps: Option<NonZeroU32>,
    pub allow: Vec<Rule>,
}

pub struct SettingsFile {
    path: PathBuf,
    overrides: Overrides,
    /// The last text, and what it parsed to.
    parsed: Mutex<Option<(String, Arc<Settings>)>>,
}

impl SettingsFile {
    pub fn new(path: PathBuf, overrides: Overrides) -> Self {
        Self { path, overrides, parsed: Mutex::default() }
    }

    fn read(&self) -> Result<String, String> {
        let text = read_text(&self.path)
            .map_err(|error| format!("Cannot read {}: {error}.", self.path.display()))?;
        Ok(text.unwrap_or_default())
    }

    fn parse(&self, text: &str) -> Result<Settings, String> {
        let text = pillion_text::to_lf(text);
        let mut settings: Settings = toml_edit::de::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let (line, message) =
                (before.matches('\n').count() + 1, error.message().trim().trim_end_matches('.'));
            format!(
                "{}:{line}: {}.{}",
                self.path.display(),
                message.replace('\n', ", "),
                spelling_hint(message)
            )
        })?;
        let Overrides { model, mode, max_steps, allow } = &self.overrides;
        settings.model_is_forced = model.is_some();
        settings.model = model.clone().or(settings.model);
        settings.mode = mode.or(settings.mode);
        settings.max_steps = max_steps.or(settings.max_steps);
        settings.permissions.allow.extend(allow.iter().cloned());
        Ok(settings)
    }
}

/// Serde writes "unknown field `given`, expected one of `a`, `b`".
fn spelling_hint(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    quoted
        .next()
        .filter(|_| message.starts_with("unknown "))
        .map(|given| suggestion(given, quoted))
        .unwrap_or_default()
}

impl Source for SettingsFile {
    fn load(&self) -> Result<Arc<Settings>, String> {
        let (text, mut parsed) = (self.read()?, self.parsed.lock());
        match &*parsed {
            Some((known, settings)) if *known == text => Ok(settings.clone()),
            _ => {
                let settings = Arc::new(self.parse(&text)?);
                *parsed = Some((text, settings.clone()));
                Ok(settings)
            }
        }
    }

    fn allow(&self, rules: &[Rule]) -> Result<(), String> {
        let failed =
            |cause: &dyn std::fmt::Display| format!("Cannot change {}: {cause}.", self.path.display());
        let text = self.read()?;
        self.parse(&text)?;
        let mut document: DocumentMut = pillion_text::to_lf(&text).parse().map_err(|error| failed(&error))?;
        let allow = &mut document.entry("permissions").or_insert(toml_edit::table())["allow"];
        let allow = allow.or_insert(toml_edit::value(Array::new())).as_array_mut();
        allow.ok_or_else(|| failed(&"`allow` is not a list"))?.extend(rules.iter().map(Rule::to_string));
        write_text(&self.path, &with_endings_of(&text, &document.to_string())).map_err(|error| failed(&error))
    }

    fn path(&self) -> &Path {
        &self.path
    }
}
