//! `pillion completions`.

use clap::Args;
use clap_complete::Shell;
use pillion_doors::exit::Exit;

use crate::terminal::out_as_is;

#[derive(Args)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(mut command_line: clap::Command, Arguments { shell }: Arguments) -> Exit {
    // The generator panics if it cannot write, as into a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command_line, "pillion", &mut script);
    out_as_is(&String::from_utf8_lossy(&script));
    Exit::Done
}
