//! The files that come with a prompt.

use std::path::PathBuf;

use pillion_store::record::Seen;

use crate::{Session, policy};

const MOST_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Mention {
    /// Resolved.
    pub path: PathBuf,
    /// The part that the user means. Without it, the whole file.
    pub excerpt: Option<String>,
}

impl Session {
    /// What to show the model of a file. A mention counts as reading it.
    pub(super) async fn expand(&self, Mention { path, excerpt }: Mention) -> (String, Option<Seen>) {
        let name = self.workspace.name(&path);
        if policy::hides(&self.settings().permissions, self.workspace.root(), &path, None) {
            return (format!("The user pointed at {name}, which their settings hide from you."), None);
        }
        let text = self.workspace.read(&path).await.ok().flatten().map(|view| view.text);
        let shown = match excerpt.as_ref().or(text.as_ref()) {
            Some(shown) if shown.len() <= MOST_BYTES => {
                format!("<file path={name:?}>\n{}\n</file>", shown.trim_end())
            }
            _ => return (format!("The user pointed at {name}. Look at it with your tools."), None),
        };
        (shown, text.map(|text| self.remember(path, text)))
    }
}
