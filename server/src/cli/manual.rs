//! What is generated from the command line's definition: completions and the man pages.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use pillion_doors::exit::Exit;

use crate::cli::Cli;
use crate::terminal::{fail, out_as_is};

pub fn completions(shell: Shell) -> Exit {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pillion", &mut script);
    out_as_is(&String::from_utf8_lossy(&script));
    Exit::Done
}

pub fn man_pages(folder: &Path) -> Exit {
    match std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder)) {
        Ok(()) => Exit::Done,
        Err(error) => fail(Exit::Failed, format!("Cannot write to {}: {error}.", folder.display())),
    }
}
