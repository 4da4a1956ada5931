//! The files that the file tools keep from the model.

use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULTS: &str = ".env .env.* !.env.example !.env.sample !.env.template .netrc \
                        *.pem *.key *.p12 *.pfx id_rsa id_dsa id_ecdsa id_ed25519";

/// The user's gitignore patterns, which follow the defaults and so can undo them with `!`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
pub(crate) struct Secrets(OnceLock<Gitignore>);

impl Secrets {
    pub fn cover(&self, path: &Path, root: &Path) -> bool {
        let patterns = self.0.get_or_init(|| compile(&[]).expect("the default patterns are valid"));
        let relative = path.strip_prefix(root).or_else(|_| path.strip_prefix("/")).unwrap_or(path);
        patterns.matched_path_or_any_parents(relative, false).is_ignore()
    }
}

fn compile(added: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    for pattern in DEFAULTS.split(' ').chain(added.iter().map(|pattern| pattern.trim())) {
        builder.add_line(None, pattern)?;
    }
    builder.build()
}

impl TryFrom<Vec<String>> for Secrets {
    type Error = ignore::Error;

    fn try_from(added: Vec<String>) -> Result<Self, ignore::Error> {
        Ok(Self(compile(&added)?.into()))
    }
}
