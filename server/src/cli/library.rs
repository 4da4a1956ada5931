//! `pillion skills` and `pillion memory`.

use std::path::Path;

use pillion_config::{Config, folders};
use pillion_doors::exit::Exit;
use pillion_engine::Engine;
use pillion_engine::library::Library;
use pillion_engine::library::memory::Scope;
use pillion_text::one_line;
use serde_json::json;

use crate::cli::{Memory, Skills};
use crate::terminal::{err, fail, out, out_json};

pub async fn skills(engine: &Engine, command: Skills) -> Exit {
    let settings = match settings(engine) {
        Ok(settings) => settings,
        Err(exit) => return exit,
    };
    let library = engine.library(&settings);
    let outcome = match command {
        Skills::List { json } => {
            list(library, &settings, json);
            Ok(())
        }
        Skills::Install { source, force } => library.install(&source, force).await.map(|installed| {
            installed.warnings.iter().for_each(|warning| err(&format!("{warning}\n")));
            let place = |name: &String| {
                format!("Installed {name} in {}\n", library.skills_folder().join(name).display())
            };
            out(&installed.items.iter().map(place).collect::<String>());
        }),
        Skills::Remove { name } => {
            library.remove_skill(&name).map(|folder| out(&format!("Removed {}\n", folder.display())))
        }
    };
    outcome.map_or_else(|message| fail(Exit::Failed, message), |()| Exit::Done)
}

pub fn settings(engine: &Engine) -> Result<std::sync::Arc<Config>, Exit> {
    folders::current()
        .and_then(|folder| engine.settings.load(&folder))
        .map_err(|message| fail(Exit::Usage, message))
}

fn list(library: Library<'_>, settings: &Config, as_json: bool) {
    let found = library.skills();
    found.warnings.iter().for_each(|warning| err(&format!("{warning}\n")));
    if settings.project.as_ref().is_some_and(|project| !project.is_trusted && !project.skills.is_empty()) {
        err("This project's own skills are not loaded until `pillion trust`.\n");
    }
    let rows = found.items.iter().map(|skill| {
        let scope = if skill.is_projects { "project" } else { "user" };
        (skill, scope)
    });
    if as_json {
        let row = rows.map(|(skill, scope)| {
            json!({ "name": skill.name, "description": skill.description, "scope": scope, "path": skill.folder.to_string_lossy() })
        });
        return out_json(&row.collect());
    } else if found.items.is_empty() {
        err("There are no skills. `pillion skills install` adds some.\n");
    }
    let width = found.items.iter().map(|skill| skill.name.len()).max().unwrap_or(0);
    rows.for_each(|(skill, scope)| {
        out(&format!("{:width$}  {scope:7}  {}\n", skill.name, one_line(&skill.description, 80)))
    });
}

pub fn memory(engine: &Engine, Memory { user, edit }: Memory) -> Exit {
    let settings = match settings(engine) {
        Ok(settings) => settings,
        Err(exit) => return exit,
    };
    let (library, scope) = (engine.library(&settings), if user { Scope::User } else { Scope::Project });
    let file = library.memory_file(scope);
    let outcome = match edit {
        true => open_editor(&file),
        false => library.memory(scope).map(|text| {
            err(&format!("The notes on {} are in {}\n", scope.meaning(), file.display()));
            out(&text);
        }),
    };
    outcome.map_or_else(|message| fail(Exit::Failed, message), |()| Exit::Done)
}

fn open_editor(file: &Path) -> Result<(), String> {
    let named = |name| std::env::var(name).ok().filter(|editor: &String| !editor.trim().is_empty());
    let editor = named("VISUAL").or_else(|| named("EDITOR")).unwrap_or("vi".to_owned());
    let failed = |error: std::io::Error| format!("Cannot edit {}: {error}.", file.display());
    file.parent().map(pillion_process::system::private::create_folder).transpose().map_err(failed)?;
    // The variable may hold arguments too.
    let status =
        pillion_process::system::shell(&format!("{editor} \"$1\"")).arg(file).status().map_err(failed)?;
    status.success().then_some(()).ok_or(format!("`{editor}` ended with {status}."))
}
