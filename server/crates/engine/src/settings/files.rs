//! The settings on how the project's files are read and written.

use std::collections::BTreeMap;

use pillion_workspace::EncodingRule;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Files {
    /// Encodings by glob, such as `{ "legacy/**" = "gbk" }`. They outrank `.editorconfig`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub encodings: EncodingRules,
}

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub(crate) struct EncodingRules(pub Vec<EncodingRule>);

impl TryFrom<BTreeMap<String, String>> for EncodingRules {
    type Error = pillion_workspace::Error;

    fn try_from(by_glob: BTreeMap<String, String>) -> Result<Self, Self::Error> {
        let rules = by_glob.iter().map(|(glob, encoding)| EncodingRule::new(glob, encoding));
        rules.collect::<Result<_, _>>().map(Self)
    }
}

impl super::Settings {
    /// Puts `files.encodings` into effect for a folder.
    pub fn declare_encodings(&self, folder: &std::path::Path, buffers: &pillion_workspace::Buffers) {
        buffers.encodings.declare(folder, &self.files.encodings.0);
    }
}
