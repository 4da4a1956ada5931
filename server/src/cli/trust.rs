//! `pillion trust`.

use pillion_config::{ConfigLoader, folders};
use pillion_doors::exit::Exit;
use pillion_doors::render::wording::project_settings;
use pillion_workspace::resolve;

use crate::cli::Trust;
use crate::terminal::{fail, out};

pub fn run(settings: &ConfigLoader, arguments: Trust) -> Exit {
    trust(settings, arguments).map_or_else(|message| fail(Exit::Usage, message), |()| Exit::Done)
}

fn trust(settings: &ConfigLoader, Trust { folder, revoke }: Trust) -> Result<(), String> {
    let workspace = resolve(&folders::current()?.join(folder.unwrap_or_default()));
    let name = workspace.display();
    if revoke {
        let state = if settings.distrust(&workspace)? { "is no longer" } else { "was not" };
        out(&format!("{name} {state} trusted.\n"));
        return Ok(());
    }
    let project = settings
        .project(&workspace)?
        .ok_or(format!("{name} has no settings, MCP servers or skills to trust."))?;
    settings.trust(&workspace, &project)?;
    out(&format!("{}\n\nTrusted, until any of this changes.\n", project_settings(&project)));
    Ok(())
}
