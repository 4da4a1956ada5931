//! The environment variables of one client. A process that serves several clients has a set for each.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use pillion_text::PathStyle;

/// An immutable set of environment variables, which is cheap to clone.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Environment(Arc<BTreeMap<OsString, Variable>>);

/// A name as it was spelled, and its value.
type Variable = (OsString, OsString);

/// What a variable is found by. On Windows, `Path` and `PATH` are one variable.
fn key(name: &OsStr) -> Cow<'_, OsStr> {
    match PathStyle::NATIVE {
        PathStyle::Unix => name.into(),
        PathStyle::Windows => name.to_ascii_uppercase().into(),
    }
}

impl Environment {
    /// The variables that this process was started with.
    pub fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(&*key(name.as_ref())).map(|(_, value)| value.as_os_str())
    }

    /// A variable's value without the white space around it. `None` if it is unset, blank or not UTF-8.
    pub fn text(&self, name: &str) -> Option<String> {
        let value = self.get(name.trim())?.to_str()?.trim();
        (!value.is_empty()).then(|| value.to_owned())
    }

    /// The entries of a list such as PATH. An unset variable has none.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.get(name).into_iter().flat_map(std::env::split_paths).collect()
    }

    /// A copy of this environment without the variables in `names`.
    pub fn without(&self, names: &[String]) -> Self {
        self.iter()
            .filter(|(name, _)| !names.iter().any(|withheld| key(name) == key(withheld.as_ref())))
            .collect()
    }

    /// A copy of this environment with one variable set.
    pub fn with(&self, name: &str, value: impl Into<OsString>) -> Self {
        let mut variables = BTreeMap::clone(&self.0);
        variables.insert(key(name.as_ref()).into_owned(), (name.into(), value.into()));
        Self(Arc::new(variables))
    }

    /// The folder for temporary files.
    pub fn temporary_folder(&self) -> PathBuf {
        self.get("TMPDIR").map_or_else(std::env::temp_dir, PathBuf::from)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.values().map(|(name, value)| (name, value))
    }
}

/// Collects names and values. If a name comes twice, its later value counts.
impl<Name: Into<OsString>, Value: Into<OsString>> FromIterator<(Name, Value)> for Environment {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(variables: I) -> Self {
        let variables =
            variables.into_iter().map(|(name, value)| -> Variable { (name.into(), value.into()) });
        Self(Arc::new(variables.map(|variable| (key(&variable.0).into_owned(), variable)).collect()))
    }
}

/// Shows only the names, since the values may be keys.
impl std::fmt::Debug for Environment {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_set().entries(self.0.keys()).finish()
    }
}
