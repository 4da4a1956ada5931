//! Generates the VS Code extension's `wire.ts`. `PILLION_UPDATE=1 cargo test schema` rewrites it.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use super::methods::{self, Visitor};
use super::{editor, meta};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../vscode-extension/src/wire.ts");
const HEADER: &str = "\
// Generated from server/crates/protocol/src/wire by `PILLION_UPDATE=1 cargo test schema`. Do not edit.

import type * as acp from \"@agentclientprotocol/sdk\";
";

struct Generator {
    config: Config,
    /// The start of an interface for each group of methods, without its closing brace.
    groups: Vec<String>,
    /// The declaration of each type that was visited, by its name.
    declarations: BTreeMap<String, String>,
}

impl TypeVisitor for Generator {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        // Only derived types have a path. The others are TypeScript's own, such as `string`.
        if T::output_path().is_none() || self.declarations.contains_key(&T::ident(&self.config)) {
            return;
        }
        let docs = T::docs().unwrap_or_default();
        let declaration = format!("{docs}export {}\n", T::decl(&self.config));
        self.declarations.insert(T::ident(&self.config), declaration.replace(" \n", "\n"));
        T::visit_dependencies(self);
    }
}

impl Visitor for Generator {
    fn group(&mut self, name: &str, docs: &str) {
        self.groups.push(format!("/**{docs} */\nexport interface {name} {{\n"));
    }

    fn type_name<T: TS + 'static>(&mut self) -> String {
        self.visit::<T>();
        T::name(&self.config)
    }

    fn method(&mut self, name: &str, types: &[String]) {
        let types = match types {
            [params] => params.clone(),
            _ => format!("[{}]", types.join(", ")),
        };
        *self.groups.last_mut().unwrap() += &format!("  \"{name}\": {types};\n");
    }
}

fn generate() -> String {
    let config = Config::new().with_large_int("number");
    let mut generator = Generator { config, groups: Vec::new(), declarations: BTreeMap::new() };
    methods::visit_all(&mut generator);
    // These travel in the untyped fields of LSP's and ACP's messages, so no method leads to them.
    generator.visit::<editor::ExperimentalClientCapabilities>();
    generator.visit::<editor::ExperimentalServerCapabilities>();
    generator.visit::<meta::UserMessageMeta>();
    generator.visit::<meta::AgentMessageMeta>();
    generator.visit::<meta::CallStartedMeta>();
    generator.visit::<meta::CallEndedMeta>();
    generator.visit::<meta::UsageMeta>();
    generator.visit::<meta::PermissionMeta>();
    generator.visit::<meta::DenialMeta>();
    generator.visit::<super::SessionMeta>();

    let mut parts = vec![HEADER.to_owned()];
    parts.extend(generator.groups.into_iter().map(|group| group + "}\n"));
    parts.extend(generator.declarations.into_values());
    parts.join("\n")
}

#[test]
fn the_extensions_types_match_the_wire_schema() {
    let text = generate();
    if std::env::var_os("PILLION_UPDATE").is_some() {
        std::fs::write(FILE, &text).unwrap();
    }
    assert!(std::fs::read_to_string(FILE).unwrap() == text, "Run `PILLION_UPDATE=1 cargo test schema`.");
}
