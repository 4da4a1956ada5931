//! Which files hold secrets, by their names.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;
use pillion_secrets::{Secret, Suspicion, secrets_in_file};
use pillion_workspace::{fold, fold_path};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::file_glob::depends_on_spelling;

/// Files that exist to hold secrets. The last pattern that fits a file is the one that the user is shown.
const SECRET_FILES: &str = "*.env .env .env.* .dev.vars .dev.vars.* .netrc .git-credentials .pypirc .pgpass \
    *.tfstate *.tfstate.* credentials.tfrc.json *.pem *.key *.p12 *.pfx id_rsa id_dsa id_ecdsa id_ed25519";
/// Words that mark a file as a sample with no real secrets, as in `.env.example` or `sample.env`.
const SAMPLES: [&str; 3] = ["example", "sample", "template"];
/// Settings that a build needs, and that may have a password or a token among them.
const SETTINGS_WITH_LOGINS: &str = ".npmrc .yarnrc .yarnrc.yml bunfig.toml pip.conf pip.ini uv.toml auth.toml \
    .terraformrc terraform.rc auth.json gradle.properties nuget.config .mcp.json **/.bundle/config \
    **/.git/**/config .bashrc .bash_profile .profile .zshrc .zshenv";
/// Settings files that a build needs, in which a secret may stand under any name.
const SETTINGS_WITH_VARIABLES: &str = ".envrc .envrc.* *.tfvars *.tfvars.json";
const LARGEST_FILE_BYTES: u64 = 4 << 20;

/// The user's gitignore patterns, which follow the defaults and so can undo them with `!`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
pub struct Secrets(OnceLock<Patterns>);

#[derive(Debug)]
struct Patterns {
    exact: Gitignore,
    /// The patterns in their folded form, which folded paths are matched against.
    folded: Gitignore,
    /// Some pattern can match a path although its folded form does not match the folded path.
    depend_on_spelling: bool,
}

impl Patterns {
    fn new(added: &[String]) -> Result<Self, ignore::Error> {
        let exact = with_defaults(added)?;
        let folded = Vec::from_iter(added.iter().map(|pattern| fold(pattern).into_owned()));
        // Folding can turn a range such as `[Z-a]` around.
        let folded = (folded != added).then(|| with_defaults(&folded).ok()).flatten();
        let depend_on_spelling = added.iter().any(|pattern| depends_on_spelling(pattern));
        Ok(Self { folded: folded.unwrap_or_else(|| exact.clone()), exact, depend_on_spelling })
    }
}

impl Secrets {
    /// The pattern that makes this a secret file, if one does. A pattern holds for any spelling of a name, but an
    /// exception does not open a spelling that is secret as it stands.
    pub fn pattern_for(&self, path: &Path, root: &Path) -> Option<&str> {
        let patterns = self.0.get_or_init(|| Patterns::new(&[]).expect("the default patterns are valid"));
        let relative = path.strip_prefix(root).unwrap_or_else(|_| without_root(path));
        let folded_path = fold_path(relative);
        if patterns.folded.matched_path_or_any_parents(&folded_path, false).is_none()
            && !patterns.depend_on_spelling
        {
            return None;
        }
        let exact = patterns.exact.matched_path_or_any_parents(relative, false);
        // The default patterns are for files. In another spelling they would take source folders such as `App.Env`.
        let folded = folded_path.ancestors().enumerate().find_map(|(height, part)| {
            let found = patterns.folded.matched(part, height > 0);
            let pattern = found.inner()?.original();
            let is_default = SECRET_FILES.split_whitespace().any(|default| default == pattern);
            let is_default_on_folder = is_default && (height > 0 || path.is_dir());
            (!is_default_on_folder).then_some(found)
        });
        let found = [exact].into_iter().chain(folded).find(|found| found.is_ignore())?;
        found.inner().map(|glob| glob.original())
    }
}

/// A path without its drive and its root, since gitignore patterns take only relative ones.
fn without_root(path: &Path) -> &Path {
    let mut parts = path.components();
    while let Some(Component::Prefix(_) | Component::RootDir) = parts.clone().next() {
        parts.next();
    }
    parts.as_path()
}

fn with_defaults(added: &[String]) -> Result<Gitignore, ignore::Error> {
    let samples = SAMPLES
        .map(|word| format!("!.env.{word} !.env.*.{word} !.dev.vars.{word} !{word}.env !*.{word}.env"));
    let samples = samples.iter().flat_map(|patterns| patterns.split(' '));
    compile(SECRET_FILES.split_whitespace().chain(samples).chain(added.iter().map(|pattern| pattern.trim())))
}

fn compile<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    for pattern in patterns {
        builder.add_line(None, pattern)?;
    }
    builder.build()
}

impl TryFrom<Vec<String>> for Secrets {
    type Error = ignore::Error;

    fn try_from(added: Vec<String>) -> Result<Self, ignore::Error> {
        Ok(Self(Patterns::new(&added)?.into()))
    }
}

/// How to look for secrets in a file of settings that may have some. None for any other file.
pub(crate) fn suspicion_of_settings(path: &Path) -> Option<Suspicion> {
    static KINDS: LazyLock<[(Gitignore, Suspicion); 2]> = LazyLock::new(|| {
        [(SETTINGS_WITH_LOGINS, Suspicion::ByName), (SETTINGS_WITH_VARIABLES, Suspicion::ByLook)].map(
            |(names, suspicion)| {
                (compile(names.split_whitespace()).expect("the patterns are valid"), suspicion)
            },
        )
    });
    let relative = fold_path(without_root(path));
    KINDS
        .iter()
        .find(|(names, _)| names.matched(&relative, false).is_ignore())
        .map(|(_, suspicion)| *suspicion)
}

/// The settings files in which a password or a token has been seen. Clones share one set.
///
/// No file is ever forgotten. After `git stash` has taken the login out, the review would otherwise take the file
/// for one that a command has made, and a rewind would delete it.
#[derive(Clone, Debug, Default)]
pub struct LoginFiles(Arc<Mutex<BTreeSet<PathBuf>>>);

impl LoginFiles {
    /// Whether this is a settings file that has, or has had, a password or a token in it. Reads the file.
    pub(crate) fn check(&self, path: &Path) -> bool {
        let Some(suspicion) = suspicion_of_settings(path) else { return false };
        if !secrets_on_disk(path, suspicion).is_empty() {
            self.0.lock().insert(path.to_owned());
        }
        self.0.lock().contains(path)
    }
}

/// The secrets in a file. One that is not text, or cannot be read, has none that a command could print.
pub(crate) fn secrets_on_disk(path: &Path, suspicion: Suspicion) -> Vec<Secret> {
    let is_small = path.metadata().is_ok_and(|about| about.is_file() && about.len() <= LARGEST_FILE_BYTES);
    let text = is_small.then(|| pillion_workspace::read_text(path).ok().flatten()).flatten();
    secrets_in_text(path, &text.unwrap_or_default(), suspicion)
}

pub(crate) fn secrets_in_text(path: &Path, text: &str, suspicion: Suspicion) -> Vec<Secret> {
    let mut secrets =
        secrets_in_file(&path.file_name().unwrap_or_default().to_string_lossy(), text, suspicion);
    // A project's name is often its database's password too, and would be masked in every path.
    secrets.retain(|secret| !path.to_string_lossy().contains(&secret.value));
    secrets
}
