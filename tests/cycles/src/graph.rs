//! Builds the graph of each module's children, and finds its cycles.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use crate::resolve::defining_module;
use crate::source::{ModulePath, Modules};

/// The node that stands for the parent's own items.
const PARENT: &str = "self";
const MOST_LINES_SHOWN: usize = 4;

/// For each pair of a node and a node that it uses: each path that does so in each file, and its first line.
type Edges = BTreeMap<(String, String), BTreeMap<(PathBuf, String), usize>>;

/// Children of one module, each of which depends on all the others.
pub struct Cycle {
    parent_file: PathBuf,
    members: BTreeSet<String>,
    edges: Edges,
}

impl Cycle {
    /// The modules' names, sorted. `self` stands for their parent's own items.
    pub fn members(&self) -> Vec<&str> {
        self.members.iter().map(String::as_str).collect()
    }
}

impl fmt::Display for Cycle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "A cycle among the modules of {}: {}",
            self.parent_file.display(),
            self.members().join(", ")
        )?;
        for ((from, to), uses) in &self.edges {
            writeln!(out, "  {from} -> {to}")?;
            for ((file, path), line) in uses.iter().take(MOST_LINES_SHOWN) {
                writeln!(out, "      {}:{line}: {path}", file.display())?;
            }
            if uses.len() > MOST_LINES_SHOWN {
                writeln!(out, "      and {} more", uses.len() - MOST_LINES_SHOWN)?;
            }
        }
        Ok(())
    }
}

pub fn cycles(modules: &Modules) -> Vec<Cycle> {
    let mut cycles = Vec::new();
    for (parent, edges) in edges_by_parent(modules) {
        for members in strongly_connected_sets(&edges) {
            let mut edges = edges.clone();
            edges.retain(|(from, to), _| members.contains(from) && members.contains(to));
            cycles.push(Cycle { parent_file: modules[&parent].file.clone(), members, edges });
        }
    }
    cycles
}

/// A use is an edge in the graph of the nearest module that contains both of its ends.
fn edges_by_parent(modules: &Modules) -> BTreeMap<ModulePath, Edges> {
    let mut graphs = BTreeMap::<ModulePath, Edges>::new();
    for (user, module) in modules {
        let imports = module.imports.iter().map(|(_, import)| (import, true));
        for (mention, is_import) in imports.chain(module.mentions.iter().map(|mention| (mention, false))) {
            let Some(used) = defining_module(modules, user, &mention.segments) else { continue };
            // An import from a descendant may be only a re-export. If the module uses it, that is a mention.
            if used == *user || (is_import && used.starts_with(user)) {
                continue;
            }
            let depth = user.iter().zip(&used).take_while(|(left, right)| left == right).count();
            let node = |path: &ModulePath| path.get(depth).map_or(PARENT, String::as_str).to_owned();
            let edges = graphs.entry(user[..depth].to_vec()).or_default();
            let uses = edges.entry((node(user), node(&used))).or_default();
            let is_import_listed = !is_import
                && module.imports.iter().any(|(name, import)| {
                    *name == mention.segments[0]
                        && uses.contains_key(&(module.file.clone(), import.segments.join("::")))
                });
            if !is_import_listed {
                uses.entry((module.file.clone(), mention.segments.join("::"))).or_insert(mention.line);
            }
        }
    }
    graphs
}

fn strongly_connected_sets(edges: &Edges) -> BTreeSet<BTreeSet<String>> {
    let reached: BTreeMap<_, _> = edges.keys().map(|(from, _)| (from, reachable(edges, from))).collect();
    let leads_to = |from: &String, to: &String| reached.get(from).is_some_and(|nodes| nodes.contains(to));
    reached
        .iter()
        .map(|(node, others)| others.iter().filter(|other| leads_to(other, node)).cloned().collect())
        .filter(|members: &BTreeSet<String>| !members.is_empty())
        .collect()
}

/// The nodes that one or more edges lead to from `start`.
fn reachable(edges: &Edges, start: &str) -> BTreeSet<String> {
    let mut reached = BTreeSet::new();
    let mut queue = vec![start];
    while let Some(node) = queue.pop() {
        for (_, to) in edges.keys().filter(|(from, _)| from == node) {
            if reached.insert(to.clone()) {
                queue.push(to);
            }
        }
    }
    reached
}
