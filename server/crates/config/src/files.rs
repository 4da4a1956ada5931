//! The settings on how the project's files are read and written.

use std::collections::BTreeMap;

use pillion_workspace::EncodingRule;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    /// Encodings by glob, such as `{ "legacy/**" = "gbk" }`. They outrank `.editorconfig`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub encodings: EncodingRules,
}

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct EncodingRules(pub Vec<EncodingRule>);

impl TryFrom<BTreeMap<String, String>> for EncodingRules {
    type Error = pillion_workspace::Error;

    fn try_from(by_glob: BTreeMap<String, String>) -> Result<Self, Self::Error> {
        let rules = by_glob.iter().map(|(glob, encoding)| EncodingRule::new(glob, encoding));
        rules.collect::<Result<_, _>>().map(Self)
    }
}
