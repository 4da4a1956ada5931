//! `pillion man-pages`.

use std::path::PathBuf;

use clap::Args;

use super::shared::ending::Failure;

#[derive(Args)]
pub struct Arguments {
    folder: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("Cannot write to {folder}: {source}.")]
struct CannotWrite {
    folder: PathBuf,
    source: std::io::Error,
}

pub fn run(command_line: clap::Command, Arguments { folder }: Arguments) -> Result<(), Failure> {
    let written =
        std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command_line, &folder));
    Ok(written.map_err(|source| CannotWrite { folder, source })?)
}
