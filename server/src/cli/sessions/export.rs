//! `pillion sessions export` and `pillion sessions show`.

use std::path::PathBuf;

use clap::ValueEnum;
use pillion_doors::render::export::{self, Format};
use pillion_engine::{Error, Hub};

use crate::cli::shared::ending::Failure;
use crate::terminal::out_as_is;

#[derive(Clone, Copy, ValueEnum)]
pub enum FormatFlag {
    #[value(alias = "md")]
    Markdown,
    Json,
}

impl From<FormatFlag> for Format {
    fn from(flag: FormatFlag) -> Self {
        match flag {
            FormatFlag::Markdown => Self::Markdown,
            FormatFlag::Json => Self::Json,
        }
    }
}

pub async fn run(hub: &Hub, id: &str, format: Option<Format>, file: Option<PathBuf>) -> Result<(), Failure> {
    let session = hub.history.find(id).await?;
    let format = format.or(file.as_deref().map(Format::of)).unwrap_or_default();
    let text = export::text(hub, &session, format).await.map_err(|error| match error {
        Error::Config(_) => Failure::usage(error),
        _ => Failure::from(error),
    })?;
    match file {
        Some(file) => export::write_new(&file, text).await?,
        None => out_as_is(&text),
    }
    Ok(())
}
