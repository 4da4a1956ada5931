//! Where a call of `list` or `grep` searches.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_policy::{Access, Target};
use pillion_text::PathStyle;
use pillion_workspace::{Query, Workspace, expand_home, guarded};

use crate::tools::context::ToolContext;

/// A call's path and glob. The folders that the glob starts with are moved to the path, so `dist/*.js` is `*.js` in
/// `dist`. That way a glob reaches what a path does, such as an ignored or a linked folder, and the gate judges it.
pub(in crate::tools) struct Place {
    pub path: String,
    pub glob: Option<String>,
}

impl Place {
    pub fn new(workspace: &Workspace, path: Option<&str>, glob: Option<&str>) -> Self {
        let path = path.filter(|path| !path.is_empty()).unwrap_or(".");
        let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| PathStyle::NATIVE.slashed(glob));
        let glob = glob.as_deref();
        let narrowed = glob.and_then(|glob| Self::narrowed(workspace, path, glob));
        narrowed.unwrap_or_else(|| Self { path: path.to_owned(), glob: glob.map(str::to_owned) })
    }

    fn narrowed(workspace: &Workspace, path: &str, glob: &str) -> Option<Self> {
        if !glob.contains('/') {
            return None;
        }
        let glob = expand_home(Path::new(glob.trim_start_matches("./")));
        let asked = Target::new(workspace, path).named;
        let from_path = existing_start(&asked, &glob);
        // A glob may be relative to the workspace, even when a path is given.
        let from_root = existing_start(workspace.root(), &glob).filter(|_| asked != workspace.root());
        let (start, rest) = match (from_path, from_root) {
            (Some(_), Some((start, _))) if glob.is_relative() && start.starts_with(&asked) => return None,
            (Some(found), _) => found,
            (None, Some(found)) if found.0.starts_with(&asked) => found,
            (None, _) => return None,
        };
        // `./` keeps the rest from matching at any depth, as a glob with no slash does.
        let glob = rest
            .to_str()
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("./{}", PathStyle::NATIVE.slashed(rest)));
        Some(Self { path: workspace.name(&start), glob })
    }

    pub fn access(&self, workspace: &Workspace) -> Access {
        Access::Read(Target::new(workspace, &self.path))
    }

    pub fn query(&self, context: &ToolContext<'_>, access: &Access, limit: usize) -> Query {
        let rules = context.paths();
        let searched = access.path().to_owned();
        Query {
            path: searched.clone(),
            glob: self.glob.clone(),
            takes_ignored: false,
            // The gate has judged the path itself, but not what lies under it.
            hidden: Arc::new(move |file| rules.hides_in_search(file, &searched)),
            limit,
        }
    }
}

/// The longest start of `glob` that names something under `base` as it stands, and the rest of the glob.
fn existing_start(base: &Path, glob: &Path) -> Option<(PathBuf, PathBuf)> {
    let starts = glob.ancestors().filter(|start| start.parent().is_some());
    let mut starts =
        starts.filter(|start| !start.iter().any(|part| part == ".git" || part == "*" || part == "**"));
    let start = starts.find(|start| guarded(base.join(start)).exists())?;
    Some((base.join(start), glob.strip_prefix(start).ok()?.to_owned()))
}
