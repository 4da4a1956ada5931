//! The file system as one command sees it. Every kind of sandbox is built from this.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bounds::Bounds;

/// The system's temporary folders. Each is replaced with the session's own, or closed where nothing can be mounted.
/// macOS keeps each user's temporary files, caches and sockets in `/var/folders`.
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/var/folders"];
/// What programs need, and some systems keep in `/run`.
const NEEDED: [&str; 5] =
    ["/etc/resolv.conf", "/etc/localtime", "/run/current-system", "/run/opengl-driver", "/run/wrappers"];
/// How many links a path may pass through. Linux has the same limit.
const MOST_LINKS: usize = 40;

/// Where each path leads that has been looked at, if it is a link. Most paths share their upper folders.
type Targets = HashMap<PathBuf, Option<PathBuf>>;

/// What a command finds at a path, and below it as far as no longer path says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum View {
    ReadOnly,
    Writable,
    /// A file that cannot be opened, or an empty folder.
    Hidden,
    /// A read-only folder with only what is listed below it.
    Concealed,
    /// A writable folder with only what is listed below it. What is written there is lost with the command.
    Emptied,
    /// The session's temporary folder.
    Temporary,
    /// The few devices that ordinary programs use.
    Devices,
    /// A symbolic link in a covered folder, as it is outside.
    Link(OsString),
}

impl View {
    /// Whether the folder's real contents are out of view, so that what is listed below must be put there.
    pub fn is_cover(&self) -> bool {
        !matches!(self, Self::ReadOnly | Self::Writable | Self::Link(_))
    }

    /// Whether it is a cover that gives way to what a program needs.
    pub fn is_revealable(&self) -> bool {
        self.is_cover() && *self != Self::Hidden
    }
}

/// The view of each listed path. A folder comes before what is in it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Vec<(OsString, View)>", into = "Vec<(OsString, View)>")]
pub(crate) struct Layout(BTreeMap<PathBuf, View>);

impl Layout {
    pub fn new(bounds: &Bounds) -> Self {
        let mut layout = Self(BTreeMap::from([("/".into(), View::ReadOnly)]));
        let real = |path: &Path| crate::real_path(path).ok().filter(|real| real.parent().is_some());
        // A read-only socket can still be connected to: Docker's, the desktop's, the editor's.
        let runtime = bounds.environment.get("XDG_RUNTIME_DIR").map(PathBuf::from);
        let with_sockets = ["/run".into(), "/var/run".into()].into_iter().chain(runtime);
        layout.set(with_sockets.filter_map(|path| real(&path)), &View::Emptied);
        layout.set(TEMPORARY.iter().filter_map(|path| real(path.as_ref())), &View::Temporary);
        let concealed = bounds.concealed.iter().filter(|path| !layout.view_of(path).is_cover());
        layout.set(concealed.cloned().collect::<Vec<_>>(), &View::Concealed);
        layout.set(bounds.writable.iter().cloned(), &View::Writable);
        layout.set(bounds.read_only.iter().cloned(), &View::ReadOnly);
        layout.set(bounds.hidden.iter().cloned(), &View::Hidden);
        layout.set(["/dev".into()], &View::Devices);

        let needed = bounds.environment.paths("PATH").into_iter().chain(NEEDED.map(PathBuf::from));
        let mut targets = Targets::new();
        for path in bounds.revealed.iter().cloned().chain(needed).filter(|path| path.is_absolute()) {
            layout.reveal(&path, &mut targets);
        }
        // What is out of view anyway needs no hiding. In a hidden folder, a hidden file is still listed.
        for path in BTreeSet::from_iter(&bounds.hidden) {
            if layout.view_above(path).is_revealable() {
                layout.0.remove(path);
            }
        }
        layout
    }

    fn set(&mut self, paths: impl IntoIterator<Item = PathBuf>, view: &View) {
        self.0.extend(paths.into_iter().map(|path| (path, view.clone())));
    }

    /// Brings a path into view if a cover is in its way, with each link that leads to it.
    fn reveal(&mut self, path: &Path, targets: &mut Targets) {
        let mut links = Vec::new();
        let mut real = PathBuf::new();
        if self.follow(path, &mut real, &mut links, targets).is_none() {
            return;
        }
        let mut covered = [links, vec![(real.clone(), View::ReadOnly)]].concat();
        covered.retain(|(path, _)| !self.0.contains_key(path) && self.view_above(path).is_revealable());
        if !covered.is_empty() && real.exists() {
            self.0.extend(covered);
        }
    }

    /// Walks `path` from `real`. It gives up at a link that a command could have made.
    fn follow(
        &self,
        path: &Path,
        real: &mut PathBuf,
        links: &mut Vec<(PathBuf, View)>,
        targets: &mut Targets,
    ) -> Option<()> {
        for component in path.components() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            let target = targets.entry(real.clone()).or_insert_with(|| real.read_link().ok());
            let Some(target) = target.clone() else { continue };
            let is_in_reach = real.ancestors().any(|folder| self.0.get(folder) == Some(&View::Writable));
            if is_in_reach || links.len() == MOST_LINKS {
                return None;
            }
            links.push((real.clone(), View::Link(target.clone().into())));
            real.pop();
            self.follow(&target, real, links, targets)?;
        }
        Some(())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Path, &View)> {
        self.0.iter().map(|(path, view)| (path.as_path(), view))
    }

    /// The view of the longest listed path that holds this one, and that path.
    pub fn entry_of<'a>(&self, path: &'a Path) -> (&'a Path, &View) {
        let found = path.ancestors().find_map(|listed| Some((listed, self.0.get(listed)?)));
        found.unwrap_or((path, &View::ReadOnly))
    }

    pub fn view_of(&self, path: &Path) -> &View {
        self.entry_of(path).1
    }

    /// The view that the path would have if it were not listed itself.
    pub fn view_above(&self, path: &Path) -> &View {
        path.parent().map_or(&View::ReadOnly, |folder| self.view_of(folder))
    }
}

impl Bounds {
    /// Whether a command finds nothing at this path, whatever is really there.
    pub fn is_out_of_view(&self, path: &Path) -> bool {
        let layout = Layout::new(self);
        let holds_something = layout.entries().any(|(listed, _)| listed.starts_with(path));
        layout.view_of(path).is_cover() && !holds_something
    }
}

// A path need not be UTF-8, as a key in JSON must.
impl From<Layout> for Vec<(OsString, View)> {
    fn from(layout: Layout) -> Self {
        layout.0.into_iter().map(|(path, view)| (path.into(), view)).collect()
    }
}

impl From<Vec<(OsString, View)>> for Layout {
    fn from(entries: Vec<(OsString, View)>) -> Self {
        Self(entries.into_iter().map(|(path, view)| (path.into(), view)).collect())
    }
}
