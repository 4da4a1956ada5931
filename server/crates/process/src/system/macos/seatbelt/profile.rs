//! Writes one command's bounds in the language of Seatbelt. This looks at nothing but its arguments.
//!
//! Seatbelt judges a file by its real path, and ignores case where the disk does. Of the rules for one operation, the
//! last that matches counts. Those for a whole family, such as `file-write*`, count only if none of those matches.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::sandbox::Bounds;
use crate::sandbox::layout::{Layout, View};

const BASE: &str = include_str!("base.sb");
const WITH_NETWORK: &str = include_str!("network.sb");
/// A clone of a folder would copy the hidden files in it.
const FOLDER_CLONES: &str = "(deny file-clone (vnode-type DIRECTORY))\n";
/// The bash of macOS keeps a here-document in this place, whatever `TMPDIR` says, if it finds the folder writable.
const HERE_DOCUMENTS: &str = r#"(allow file-write-data (literal "/private/var/tmp"))
(allow file-read* file-write* (regex #"^/private/var/tmp/sh-thd[^/]*$"))
"#;

const READING: &str = "file-read* file-clone";
/// A hard link could give a file a name under which it can be changed. A Unix socket is judged by its path.
const WRITING: &str = "file-write* file-link network-bind network-inbound network-outbound";
const REPLACING: &str = "file-write-create file-write-unlink";

pub(super) struct Profile {
    text: String,
    /// The text names each path by its place in this list, so no path can add a rule.
    paths: Vec<PathBuf>,
}

impl Profile {
    /// `layout` is that of `bounds`. `own_ports` are those on which the session's earlier commands listen.
    pub fn new(layout: &Layout, bounds: &Bounds, own_ports: &[u16]) -> Self {
        let mut profile = Self { text: BASE.to_owned(), paths: Vec::new() };
        profile.add_views(layout);
        profile.add_ways(layout);
        profile.add_guards(layout, &bounds.reserved);
        profile.text += FOLDER_CLONES;
        profile.text += HERE_DOCUMENTS;
        if bounds.network {
            profile.text += WITH_NETWORK;
        }
        for port in BTreeSet::from_iter(bounds.host_ports.iter().chain(own_ports)) {
            profile.text += &format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n");
        }
        profile
    }

    /// The options for `sandbox-exec`.
    pub fn into_arguments(self) -> Vec<OsString> {
        let mut arguments = vec!["-p".into(), self.text.into()];
        for (index, path) in self.paths.into_iter().enumerate() {
            let mut definition = OsString::from(format!("-DP{index}="));
            definition.push(path);
            arguments.push(definition);
        }
        arguments
    }

    /// A folder's rules come before those of what is in it, so the longest path counts.
    fn add_views(&mut self, layout: &Layout) {
        for (path, view) in layout.entries().filter(|(_, view)| !matches!(view, View::Link(_))) {
            self.add(if view.is_cover() { "deny" } else { "allow" }, READING, "subpath", path);
            if *view == View::Writable {
                self.add("allow", WRITING, "subpath", path);
            } else if is_below_writable(layout, path) {
                self.add("deny", WRITING, "subpath", path);
            }
        }
    }

    /// Lets commands list the covered folders on the way to a project, as bundlers do.
    fn add_ways(&mut self, layout: &Layout) {
        let in_view = layout.entries().filter(|(_, view)| matches!(view, View::ReadOnly | View::Writable));
        for folder in BTreeSet::from_iter(in_view.flat_map(|(path, _)| path.ancestors().skip(1))) {
            if layout.view_of(folder).is_revealable() {
                self.add("allow", "file-read*", "literal", folder);
            }
        }
    }

    /// Closes the reserved places. Since a rule stays behind when a folder moves, this also keeps each folder above a
    /// listed path from being moved away, and another from being moved into its place.
    fn add_guards(&mut self, layout: &Layout, reserved: &[PathBuf]) {
        let reserved = BTreeSet::from_iter(reserved.iter().map(PathBuf::as_path));
        let listed = layout.entries().filter(|(_, view)| !matches!(view, View::Link(_)));
        let above_listed = listed.flat_map(|(path, _)| path.ancestors());
        let above_reserved = reserved.iter().flat_map(|path| path.ancestors().skip(1));
        for path in BTreeSet::from_iter(above_listed.chain(above_reserved)) {
            if *layout.view_of(path) == View::Writable {
                self.add("deny", REPLACING, "literal", path);
            }
        }
        for path in reserved {
            self.add("deny", WRITING, "subpath", path);
        }
    }

    fn add(&mut self, verdict: &str, operations: &str, filter: &str, path: &Path) {
        if self.paths.last().is_none_or(|last| last != path) {
            self.paths.push(path.to_owned());
        }
        let index = self.paths.len() - 1;
        self.text += &format!("({verdict} {operations} ({filter} (param \"P{index}\")))\n");
    }
}

fn is_below_writable(layout: &Layout, path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| *layout.view_of(folder) == View::Writable)
}
