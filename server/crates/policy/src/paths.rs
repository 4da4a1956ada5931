//! The one answer to "may this path be seen?". The file tools, search, mentions, the history and the sandbox all
//! ask here.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use pillion_secrets::Suspicion;
use pillion_workspace::{expand_home, fold_path, resolve};

use crate::home;
use crate::rule::{FileUse, Rule};
use crate::secrets;
use crate::settings::PolicyConfig;

/// Whether the model may see a path, from the most closed case to the least.
#[derive(Debug, PartialEq)]
pub(crate) enum Visibility {
    /// A deny rule covers reading it.
    Denied,
    /// One of the user's keys, in their home.
    Private,
    /// A secret file. A `secrets` rule can open it to commands.
    Secret,
    /// In Pillion's own folder, which has the history of every project.
    InDataFolder,
    /// An ask rule covers reading it.
    Asked,
    Open,
}

#[derive(Clone)]
pub struct PathRules {
    pub(crate) settings: Arc<PolicyConfig>,
    /// The workspace, and then the further folders that count as it.
    pub(crate) roots: Vec<PathBuf>,
    pub(crate) data_folder: PathBuf,
    /// Allow rules that hold for this session only.
    pub(crate) granted: Vec<Rule>,
}

impl PartialEq for PathRules {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.settings.permissions, &other.settings.permissions) && self.roots == other.roots
    }
}

impl PathRules {
    pub fn new(settings: Arc<PolicyConfig>, roots: Vec<PathBuf>, data_folder: &Path) -> Self {
        Self { settings, roots, data_folder: data_folder.to_owned(), granted: Vec::new() }
    }

    pub fn with_granted(self, granted: Vec<Rule>) -> Self {
        Self { granted, ..self }
    }

    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// Whether a file must be kept from the model where nobody is asked about it.
    pub fn hides(&self, path: &Path) -> bool {
        self.visibility(path) != Visibility::Open
    }

    /// Whether a file must be left out of a search of `searched`. The gate has let that search through, so an ask
    /// rule that covers `searched` itself has been answered, and hides nothing.
    pub fn hides_in_search(&self, path: &Path, searched: &Path) -> bool {
        let mut asking = self.settings.permissions.ask.iter();
        match self.visibility(path) {
            Visibility::InDataFolder => !searched.starts_with(&self.data_folder),
            Visibility::Asked => asking.any(|rule| {
                self.catches(rule, FileUse::Read, path) && !self.catches(rule, FileUse::Read, searched)
            }),
            visibility => visibility != Visibility::Open,
        }
    }

    /// Whether a file's bytes must stay out of the history. No command can change such a file.
    pub fn is_never_kept(&self, path: &Path) -> bool {
        self.holds_secrets(path) || self.is_in_data_folder(path) || self.settings.login_files.check(path)
    }

    /// Whether a deny rule forbids reading a file.
    pub fn is_denied(&self, path: &Path) -> bool {
        self.first_catching(&self.settings.permissions.deny, FileUse::Read, path).is_some()
    }

    /// Whether a path is a secret file or one of the user's keys, whatever the rules say.
    pub fn holds_secrets(&self, path: &Path) -> bool {
        self.is_private(path) || self.secret_pattern(path).is_some()
    }

    pub(crate) fn visibility(&self, path: &Path) -> Visibility {
        let permissions = &self.settings.permissions;
        let is_covered = |rules| self.first_catching(rules, FileUse::Read, path).is_some();
        if is_covered(&permissions.deny) {
            Visibility::Denied
        } else if self.is_private(path) {
            Visibility::Private
        } else if self.secret_pattern(path).is_some() {
            Visibility::Secret
        } else if self.is_in_data_folder(path) {
            Visibility::InDataFolder
        } else if is_covered(&permissions.ask) {
            Visibility::Asked
        } else {
            Visibility::Open
        }
    }

    /// The first of these allow rules that covers this use of a path, as it is spelled.
    pub(crate) fn first_covering<'a>(
        &self,
        rules: &'a [Rule],
        using: FileUse,
        path: &Path,
    ) -> Option<&'a Rule> {
        rules.iter().find(|rule| self.roots_of(path).any(|root| rule.covers_file(using, path, root)))
    }

    pub(crate) fn first_catching<'a>(
        &self,
        rules: &'a [Rule],
        using: FileUse,
        path: &Path,
    ) -> Option<&'a Rule> {
        rules.iter().find(|rule| self.catches(rule, using, path))
    }

    /// Whether a deny or ask rule covers this use of a path, in any spelling. A relative rule holds in each root.
    pub(crate) fn catches(&self, rule: &Rule, using: FileUse, path: &Path) -> bool {
        self.roots_of(path).any(|root| rule.catches_file(using, path, root))
    }

    /// The roots that hold the path, or else the workspace.
    fn roots_of(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let is_outside = self.root_of(path).is_none();
        self.roots.iter().filter(move |root| path.starts_with(root) || is_outside && **root == self.roots[0])
    }

    pub(crate) fn root_of(&self, path: &Path) -> Option<&Path> {
        self.roots.iter().map(PathBuf::as_path).find(|root| path.starts_with(root))
    }

    pub(crate) fn secret_pattern(&self, path: &Path) -> Option<&str> {
        self.roots_of(path).find_map(|root| self.settings.permissions.secrets.pattern_for(path, root))
    }

    /// How to look for secret values in a file. None for a file that is not known to have any.
    pub(crate) fn suspicion_of(&self, path: &Path) -> Option<Suspicion> {
        let as_secret = self.secret_pattern(path).map(|_| Suspicion::ByLook);
        as_secret.or_else(|| secrets::suspicion_of_settings(path))
    }

    /// Whether a `secrets` rule lets commands read this secret file.
    pub(crate) fn is_open_to_commands(&self, path: &Path) -> bool {
        let permissions = &self.settings.permissions;
        (self.names_secret(&permissions.allow, path) || self.names_secret(&self.granted, path))
            && self.first_catching(&permissions.deny, FileUse::Open, path).is_none()
            && self.visibility(path) == Visibility::Secret
    }

    /// Whether one of the rules is a `secrets` rule for this file.
    pub(crate) fn names_secret(&self, rules: &[Rule], path: &Path) -> bool {
        match self.target_outside(path) {
            Some(target) => Rule::opening(&target).is_some_and(|rule| rules.contains(&rule)),
            None => self.first_covering(rules, FileUse::Open, path).is_some(),
        }
    }

    /// Where a link leads, if that is out of the workspace. A command can make a link called `.env` to any file,
    /// so only a rule with the target's whole path opens such a link.
    pub(crate) fn target_outside(&self, path: &Path) -> Option<PathBuf> {
        path.is_symlink().then(|| resolve(path)).filter(|target| self.root_of(target).is_none())
    }

    /// The folders outside the workspace that can be read without asking.
    pub(crate) fn read_roots(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.settings.permissions.read_roots.iter();
        named.map(|folder| resolve(&self.roots[0].join(expand_home(folder))))
    }

    /// The user's keys, but for a place that the user has chosen to work in or has named in the settings.
    pub(crate) fn private_paths(&self) -> impl Iterator<Item = &'static PathBuf> {
        home::private_paths().iter().filter(|private| !self.is_chosen(private))
    }

    fn is_private(&self, path: &Path) -> bool {
        static FOLDED: LazyLock<Vec<PathBuf>> =
            LazyLock::new(|| home::private_paths().iter().map(|path| fold_path(path).into_owned()).collect());
        let path = fold_path(path);
        // Most paths are told apart by their bytes, which is much quicker than by their parts.
        let starts_with = |private: &PathBuf| {
            path.as_os_str().as_encoded_bytes().starts_with(private.as_os_str().as_encoded_bytes())
                && path.starts_with(private)
        };
        FOLDED
            .iter()
            .zip(home::private_paths())
            .any(|(folded, private)| starts_with(folded) && !self.is_chosen(private))
    }

    /// Whether the user works in this private place, or has named it in the settings.
    fn is_chosen(&self, private: &Path) -> bool {
        let writable = self.settings.sandbox.writable.iter().map(|folder| resolve(&expand_home(folder)));
        self.roots.iter().any(|root| root.starts_with(private))
            || self.read_roots().chain(writable).any(|named| named == resolve(private))
    }

    /// Whether a path is in Pillion's data folder, and not in a workspace that the user keeps there.
    pub(crate) fn is_in_data_folder(&self, path: &Path) -> bool {
        path.starts_with(&self.data_folder)
            && self.root_of(path).is_none_or(|root| !root.starts_with(&self.data_folder))
    }
}
