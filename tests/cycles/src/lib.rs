//! Finds modules that depend on each other, by reading a crate's source.
//!
//! The rule is applied to each module that has children. Each child, with all that is below it, is one
//! node, and the items that the module defines itself are one more. These nodes must form no cycle. So two
//! siblings may not use each other, and a child may not use an item of an ancestor whose own items use
//! that child.
//!
//! A name counts for the module that defines it, whatever re-exports it was reached through. Declaring a
//! child, or re-exporting its items, is no use of it. Code under `#[cfg(test)]` is exempt. Method calls are
//! not seen, since finding their definitions needs types.

mod graph;
mod resolve;
mod source;

use std::path::{Path, PathBuf};

pub use graph::Cycle;
pub use source::Error;

/// The cycles of the crate whose `lib.rs` or `main.rs` is `root_file`.
pub fn cycles_in_crate(root_file: &Path) -> Result<Vec<Cycle>, Error> {
    Ok(graph::cycles(&source::read_crate(root_file)?))
}

/// The root file of each crate under the repository's `server` folder.
pub fn server_crates(repository: &Path) -> std::io::Result<Vec<PathBuf>> {
    let server = repository.join("server");
    let mut roots = vec![server.join("src/main.rs")];
    for folder in server.join("crates").read_dir()? {
        roots.push(folder?.path().join("src/lib.rs"));
    }
    roots.retain(|root| root.is_file());
    roots.sort();
    Ok(roots)
}
