//! Reads a crate's files into a tree of modules, each with the names that it defines, imports and mentions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, Item, UseTree};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", file.display())]
    Unreadable { file: PathBuf, source: std::io::Error },
    #[error("{}:{}: {source}", file.display(), source.span().start().line)]
    Syntax { file: PathBuf, source: syn::Error },
}

/// The names that lead from the crate's root to a module. It is empty for the root.
pub type ModulePath = Vec<String>;

pub type Modules = BTreeMap<ModulePath, Module>;

#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    /// The names of the module's own items, other than its child modules.
    pub items: BTreeSet<String>,
    /// Each `use`, with the name that it binds.
    pub imports: Vec<(String, Mention)>,
    /// The path before each `::*`.
    pub globs: Vec<Vec<String>>,
    /// Each path in the module's code.
    pub mentions: Vec<Mention>,
}

/// A path as it is written, and its line.
pub struct Mention {
    pub segments: Vec<String>,
    pub line: usize,
}

pub fn read_crate(root_file: &Path) -> Result<Modules, Error> {
    let mut modules = Modules::new();
    read_file(&mut modules, Vec::new(), root_file)?;
    Ok(modules)
}

fn read_file(modules: &mut Modules, path: ModulePath, file: &Path) -> Result<(), Error> {
    let text =
        std::fs::read_to_string(file).map_err(|source| Error::Unreadable { file: file.into(), source })?;
    let parsed = syn::parse_file(&text).map_err(|source| Error::Syntax { file: file.into(), source })?;
    if is_test_only(&parsed.attrs) {
        return Ok(());
    }
    let owns_folder = path.is_empty() || file.ends_with("mod.rs");
    let folder = if owns_folder { file.with_file_name("") } else { file.with_extension("") };
    read_items(modules, path, file, &folder, &parsed.items)
}

/// `folder` is where the files of the module's children are.
fn read_items(
    modules: &mut Modules,
    path: ModulePath,
    file: &Path,
    folder: &Path,
    items: &[Item],
) -> Result<(), Error> {
    let mut module = Module { file: file.into(), ..Module::default() };
    for item in items {
        let Item::Mod(child) = item else {
            module.items.extend(name_of(item).map(Ident::to_string));
            module.visit_item(item);
            continue;
        };
        if is_test_only(&child.attrs) {
            continue;
        }
        let name = child.ident.to_string();
        let child_folder = folder.join(name.trim_start_matches("r#"));
        let child_path = [path.clone(), vec![name]].concat();
        match &child.content {
            Some((_, items)) => read_items(modules, child_path, file, &child_folder, items)?,
            None => read_file(modules, child_path, &file_of(child, file, &child_folder))?,
        }
    }
    modules.entry(path).or_insert(module);
    Ok(())
}

fn file_of(child: &syn::ItemMod, parent_file: &Path, child_folder: &Path) -> PathBuf {
    for attribute in child.attrs.iter().filter(|attribute| attribute.path().is_ident("path")) {
        if let syn::Meta::NameValue(pair) = &attribute.meta
            && let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) = &pair.value
        {
            return parent_file.with_file_name(path.value());
        }
    }
    let beside = child_folder.with_extension("rs");
    if beside.is_file() { beside } else { child_folder.join("mod.rs") }
}

fn name_of(item: &Item) -> Option<&Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}

fn attributes_of(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident("cfg")).any(|list| {
        let condition = list.tokens.to_string().replace(' ', "");
        condition == "test" || condition.starts_with("all(test,")
    })
}

impl Module {
    fn add_imports(&mut self, prefix: &[String], tree: &UseTree) {
        let (original, rename) = match tree {
            UseTree::Path(path) => {
                return self.add_imports(&[prefix, &[path.ident.to_string()]].concat(), &path.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_imports(prefix, tree));
            }
            UseTree::Glob(_) => return self.globs.push(prefix.to_vec()),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let mut segments = prefix.to_vec();
        if original != "self" {
            segments.push(original.to_string());
        }
        if let Some(name) = rename.or_else(|| segments.last().cloned()) {
            self.imports.push((name, Mention { segments, line: original.span().start().line }));
        }
    }

    /// Finds the paths in the arguments of a macro or an attribute, which `syn` leaves unparsed.
    fn add_mentions_in(&mut self, tokens: TokenStream) {
        let mut punctuation = String::new();
        let mut is_in_path = false;
        for token in tokens {
            match token {
                TokenTree::Punct(mark) => {
                    punctuation.push(mark.as_char());
                    continue;
                }
                TokenTree::Ident(name) => match self.mentions.last_mut() {
                    Some(path) if is_in_path && punctuation == "::" => path.segments.push(name.to_string()),
                    // A field, a method, or an item of a type that is written with angle brackets.
                    _ if punctuation == "." || punctuation.ends_with("::") => is_in_path = false,
                    _ => {
                        let line = name.span().start().line;
                        self.mentions.push(Mention { segments: vec![name.to_string()], line });
                        is_in_path = true;
                    }
                },
                TokenTree::Group(group) => {
                    self.add_mentions_in(group.stream());
                    is_in_path = false;
                }
                TokenTree::Literal(_) => is_in_path = false,
            }
            punctuation.clear();
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        if !is_test_only(attributes_of(item)) {
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_test_only(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.add_imports(&[], &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if let (None, Some(first)) = (&path.leading_colon, path.segments.first()) {
            let segments = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
            self.mentions.push(Mention { segments, line: first.ident.span().start().line });
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_mentions_in(call.tokens.clone());
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if let Ok(list) = attribute.meta.require_list() {
            self.add_mentions_in(list.tokens.clone());
        }
    }

    /// The path in `pub(in path)` is no use of that module.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}
