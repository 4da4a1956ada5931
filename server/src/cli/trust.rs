//! `pillion trust`.

use std::path::PathBuf;

use clap::Args;
use pillion_config::ConfigLoader;
use pillion_doors::render::wording::project_settings;
use pillion_workspace::resolve_chosen;

use super::shared::ending::Failure;
use super::shared::here;
use crate::terminal::out;

#[derive(Args)]
pub struct Arguments {
    /// The project's folder [default: the current one]
    folder: Option<PathBuf>,
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} has no settings, MCP servers, skills or roles to trust.")]
struct NothingToTrust(PathBuf);

pub fn run(settings: &ConfigLoader, Arguments { folder, revoke }: Arguments) -> Result<(), Failure> {
    let workspace = resolve_chosen(&here::folder()?.join(folder.unwrap_or_default()));
    if revoke {
        let was_trusted = settings.distrust(&workspace).map_err(Failure::usage)?;
        let state = if was_trusted { "is no longer" } else { "was not" };
        out(&format!("{} {state} trusted.\n", workspace.display()));
        return Ok(());
    }
    let Some(project) = settings.project(&workspace).map_err(Failure::usage)? else {
        return Err(Failure::usage(NothingToTrust(workspace)));
    };
    settings.trust(&workspace, &project).map_err(Failure::usage)?;
    out(&format!("{}\n\nTrusted, until any of this changes.\n", project_settings(&project)));
    Ok(())
}
