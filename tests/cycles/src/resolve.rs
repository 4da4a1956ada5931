//! Follows a path through imports and re-exports to the module that defines what it names.

use crate::source::{ModulePath, Modules};

/// The module that defines the item which `segments` names in the module `from`. `None` if the path names
/// a module, a local variable, or something of another crate's.
pub fn defining_module(modules: &Modules, from: &[String], segments: &[String]) -> Option<ModulePath> {
    Resolver { modules, pending: Vec::new() }.path(from, segments, Namespace::Items)
}

/// A module and a function can have the same name, so a lookup says which it wants.
#[derive(Clone, Copy, PartialEq)]
enum Namespace {
    Modules,
    Items,
}

struct Resolver<'a> {
    modules: &'a Modules,
    /// The lookups that are under way. Globs can import each other, and a lookup must not wait for itself.
    pending: Vec<(ModulePath, String, Namespace)>,
}

impl Resolver<'_> {
    /// Returns the named module, or the module that defines the named item.
    fn path(&mut self, from: &[String], segments: &[String], wanted: Namespace) -> Option<ModulePath> {
        let (last, leading) = segments.split_last()?;
        let mut module = from.to_vec();
        for segment in leading {
            match self.name(&module, segment, Namespace::Modules) {
                Some(next) => module = next,
                // The segment is a type, and the rest is its variant or associated item.
                None if wanted == Namespace::Items => return self.name(&module, segment, wanted),
                None => return None,
            }
        }
        self.name(&module, last, wanted)
    }

    fn name(&mut self, module: &[String], name: &str, wanted: Namespace) -> Option<ModulePath> {
        let lookup = (module.to_vec(), name.to_owned(), wanted);
        if self.pending.contains(&lookup) {
            return None;
        }
        self.pending.push(lookup);
        let found = self.defined(module, name, wanted).or_else(|| self.imported(module, name, wanted));
        self.pending.pop();
        found
    }

    fn defined(&self, module: &[String], name: &str, wanted: Namespace) -> Option<ModulePath> {
        match (wanted, name) {
            (Namespace::Items, _) => self.modules.get(module)?.items.contains(name).then(|| module.to_vec()),
            (Namespace::Modules, "crate") => Some(Vec::new()),
            (Namespace::Modules, "self") => Some(module.to_vec()),
            (Namespace::Modules, "super") => Some(module.split_last()?.1.to_vec()),
            (Namespace::Modules, _) => {
                Some([module, &[name.to_owned()]].concat()).filter(|child| self.modules.contains_key(child))
            }
        }
    }

    fn imported(&mut self, module: &[String], name: &str, wanted: Namespace) -> Option<ModulePath> {
        let source = self.modules.get(module)?;
        let mut imports = source.imports.iter().filter(|(bound, _)| bound == name).peekable();
        if imports.peek().is_some() {
            return imports.find_map(|(_, import)| self.path(module, &import.segments, wanted));
        }
        source.globs.iter().find_map(|glob| {
            let globbed = self.path(module, glob, Namespace::Modules)?;
            self.name(&globbed, name, wanted)
        })
    }
}
