//! Who may write where. A subagent holds its scope while it runs, or without one, each file that it writes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Session;

impl Session {
    /// Its own, or else the nearest above it.
    pub(crate) fn scope(&self) -> Option<Vec<PathBuf>> {
        let own = self.parent.as_ref()?.agent.scope.as_ref();
        own.map(|scope| scope.iter().map(PathBuf::from).collect()).or_else(|| self.parent()?.scope())
    }

    /// What the subagents hold that are neither above nor below this one, each with its holder's name.
    pub(crate) fn held_by_others(&self) -> Vec<(String, PathBuf)> {
        self.parent().map(|parent| parent.held_beside(&self.id)).unwrap_or_default()
    }

    /// The same, for the child with this id.
    pub(super) fn held_beside(&self, child: &str) -> Vec<(String, PathBuf)> {
        let (mut held, children) = (self.held_by_others(), self.children.lock().clone());
        let siblings = children.iter().filter(|sibling| sibling.id != child && sibling.is_busy());
        for holder in siblings.flat_map(Session::family) {
            let Some(own) = &holder.parent else { continue };
            let scope = own.agent.scope.iter().flatten().map(PathBuf::from);
            held.extend(scope.chain(own.claimed.lock().clone()).map(|path| (own.agent.name.clone(), path)));
        }
        held
    }

    pub(crate) fn claim(&self, paths: &[PathBuf]) {
        if let Some(own) = self.parent.as_ref().filter(|own| own.agent.scope.is_none()) {
            let mut claimed = own.claimed.lock();
            claimed.retain(|path| !paths.contains(path));
            claimed.extend_from_slice(paths);
        }
    }

    /// The paths of a scope that the model has given, if the child with this id can have them.
    pub(super) fn grantable(self: &Arc<Self>, child: &str, given: &[String]) -> Result<Vec<String>, String> {
        let (held, own) = (self.held_beside(child), self.scope());
        let allowed =
            own.unwrap_or_else(|| [vec![self.workspace.root().to_owned()], self.other_folders()].concat());
        let grant = |name: &String| {
            let plain = name.trim().trim_end_matches("**").trim_end_matches("/*");
            let path = self.workspace.resolve(plain);
            let overlaps = |other: &Path| other.starts_with(&path) || path.starts_with(other);
            if plain.contains('*') {
                Err(format!("A scope holds files and folders, and `{name}` is a pattern."))
            } else if !allowed.iter().any(|folder| path.starts_with(folder)) {
                Err(format!("`{name}` is outside of where you may write."))
            } else if let Some((holder, _)) = held.iter().find(|(_, other)| overlaps(other)) {
                Err(format!(
                    "`{name}` overlaps the scope of the subagent {holder}. Wait for it, or split the work."
                ))
            } else {
                Ok(path.to_string_lossy().into_owned())
            }
        };
        given.iter().map(grant).collect()
    }
}
