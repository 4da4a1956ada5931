//! `pillion skills`.

use clap::Subcommand;
use pillion_config::Config;
use pillion_engine::Hub;
use pillion_engine::library::Library;
use pillion_engine::library::skills::Skill;
use pillion_text::one_line;
use serde::Serialize;

use super::shared::ending::Failure;
use super::shared::here;
use crate::terminal::{err, out, out_json, warn};

#[derive(Subcommand)]
pub enum Arguments {
    /// List those that a session in this folder has
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Install every skill in a folder or a git repository, for all of your projects
    Install {
        /// A folder, or a git URL, which #FOLDER may follow
        source: String,
        /// Replace a skill of the same name
        #[arg(long)]
        force: bool,
    },
    /// Remove one that was installed
    Remove { name: String },
}

/// A row of `list`.
#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    description: &'a str,
    scope: &'static str,
    path: String,
}

impl<'a> Row<'a> {
    fn of(skill: &'a Skill) -> Self {
        Self {
            name: &skill.name,
            description: &skill.description,
            scope: if skill.is_projects { "project" } else { "user" },
            path: skill.folder.to_string_lossy().into_owned(),
        }
    }
}

pub async fn run(hub: &Hub, arguments: Arguments) -> Result<(), Failure> {
    let settings = here::settings(hub)?;
    let library = hub.library(&settings);
    match arguments {
        Arguments::List { json } => list(library, &settings, json),
        Arguments::Install { source, force } => {
            let installed = library.install(&source, force).await?;
            warn(&installed.warnings);
            for name in &installed.items {
                out(&format!("Installed {name} in {}\n", library.skills_folder().join(name).display()));
            }
        }
        Arguments::Remove { name } => out(&format!("Removed {}\n", library.remove_skill(&name)?.display())),
    }
    Ok(())
}

fn list(library: Library<'_>, settings: &Config, as_json: bool) {
    let found = library.skills();
    warn(&found.warnings);
    if settings.project.as_ref().is_some_and(|project| !project.is_trusted && !project.skills.is_empty()) {
        err("This project's own skills are not loaded until `pillion trust`.\n");
    }
    let rows: Vec<_> = found.items.iter().map(Row::of).collect();
    if as_json {
        return out_json(&rows);
    }
    if rows.is_empty() {
        err("There are no skills. `pillion skills install` adds some.\n");
    }
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    for Row { name, description, scope, .. } in rows {
        out(&format!("{name:width$}  {scope:7}  {}\n", one_line(description, 80)));
    }
}
