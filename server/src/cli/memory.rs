//! `pillion memory`.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use clap::Args;
use pillion_engine::Hub;
use pillion_engine::library::memory::Scope;
use pillion_process::system::{private, shell};
use pillion_text::PathStyle;

use super::shared::ending::Failure;
use super::shared::here;
use crate::terminal::{err, out};

#[derive(Args)]
pub struct Arguments {
    /// Those for every project, and not this one's
    #[arg(long)]
    user: bool,
    /// Open them in $VISUAL or $EDITOR
    #[arg(long)]
    edit: bool,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("Cannot edit {file}: {source}.")]
    CannotEdit { file: PathBuf, source: std::io::Error },
    #[error("`{editor}` ended with {status}.")]
    EditorFailed { editor: String, status: ExitStatus },
}

pub fn run(hub: &Hub, Arguments { user, edit }: Arguments) -> Result<(), Failure> {
    let settings = here::settings(hub)?;
    let library = hub.library(&settings);
    let scope = if user { Scope::User } else { Scope::Project };
    let file = library.memory_file(scope);
    if edit {
        return Ok(open_editor(&file)?);
    }
    let notes = library.memory(scope)?;
    err(&format!("The notes on {} are in {}\n", scope.meaning(), file.display()));
    out(&notes);
    Ok(())
}

fn open_editor(file: &Path) -> Result<(), Error> {
    let named = |name| std::env::var(name).ok().filter(|editor: &String| !editor.trim().is_empty());
    let (usual_editor, file_word) = match PathStyle::NATIVE {
        PathStyle::Unix => ("vi", "$PILLION_FILE"),
        PathStyle::Windows => ("notepad", "%PILLION_FILE%"),
    };
    let editor = named("VISUAL").or_else(|| named("EDITOR")).unwrap_or(usual_editor.to_owned());
    let failed = |source| Error::CannotEdit { file: file.to_owned(), source };
    if let Some(folder) = file.parent() {
        private::create_folder(folder).map_err(failed)?;
    }
    // A shell runs it, since the variable may hold arguments too.
    let status =
        shell(&format!("{editor} \"{file_word}\"")).env("PILLION_FILE", file).status().map_err(failed)?;
    if status.success() { Ok(()) } else { Err(Error::EditorFailed { editor, status }) }
}
