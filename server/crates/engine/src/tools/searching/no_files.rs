//! Tells the model why its path and glob have led to no file.

use std::path::{Path, PathBuf};

use pillion_workspace::{Query, Workspace, resolve};

use super::nearest::did_you_mean;
use crate::tools::context::ToolContext;

const MOST_NAMES: usize = 5;

/// `None` if there is no reason but that no such file exists.
pub(in crate::tools) async fn why_no_files(context: &ToolContext<'_>, query: &Query) -> Option<String> {
    let workspace = context.workspace();
    let passed = workspace.passed_over(query.clone()).await.unwrap_or_default();
    if !passed.ignored.is_empty() {
        return Some(format!("Only ignored files fit: {}.", names(workspace, &passed.ignored)));
    }
    if passed.has_hidden {
        return Some("Secret and denied files are left out.".to_owned());
    }
    let glob = query.glob.as_deref()?;
    if !passed.folders.is_empty() {
        return Some(format!("Only folders fit: {}.", names(workspace, &passed.folders)));
    }
    if let Some(missing) = missing_start(&query.path, glob)
        && let Some(question) = did_you_mean(workspace, context.paths(), &missing).await
    {
        return Some(question);
    }
    let links = names(workspace, &passed.links);
    (!links.is_empty()).then(|| format!("No link is followed unless `path` names it: {links}."))
}

/// The path that the glob names before its first wildcard, if nothing is there.
fn missing_start(folder: &Path, glob: &str) -> Option<PathBuf> {
    let parts = glob.split('/').take_while(|part| !part.contains(['*', '?', '{', '!', '\\']));
    let start: PathBuf = parts.filter(|part| *part != ".").collect();
    // Of `**/name.rs`, the name is all that can be wrong.
    let name =
        glob.trim_start_matches("./").strip_prefix("**/").filter(|name| !name.contains(['*', '?', '{', '/']));
    let path = resolve(&folder.join(name.map_or(start, PathBuf::from)));
    // The gate has let only `folder` through.
    (path.starts_with(folder) && !path.exists()).then_some(path)
}

fn names(workspace: &Workspace, paths: &[PathBuf]) -> String {
    let first: Vec<_> = paths.iter().take(MOST_NAMES).map(|path| workspace.name(path)).collect();
    match paths.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
