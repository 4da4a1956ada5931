//! What the installed Helix says: its default languages, and whether it accepts the user's.
//!
//! `hx --health` leaves out the servers' feature filters, and the languages' order, which decides who
//! gets a file type that two claim. So the defaults are read from the program, which holds them as text.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pillion_text::plain_text;
use toml_edit::DocumentMut;

use super::error::Error;
use crate::cli::shared::editor_paths::find_program;

const FIRST_LINE: &[u8] = b"# Language support configuration.";
/// The last is what Nix's wrapper starts.
const PROGRAMS: [&str; 3] = ["hx", "helix", ".hx-wrapped"];
const REFUSAL: &str = "Error parsing user language config: ";

pub struct Installed {
    program: PathBuf,
    health: String,
    complaints: String,
}

impl Installed {
    pub fn find() -> Result<Self, Error> {
        let program = PROGRAMS.into_iter().find_map(find_program).ok_or(Error::NotInstalled)?;
        // Away from any project, whose own `.helix` must not get into the user's file.
        let output = Command::new(&program).arg("--health").current_dir("/").stdin(Stdio::null()).output();
        let output = output.map_err(|source| Error::CannotRun { program: program.clone(), source })?;
        let text = |bytes| plain_text(&String::from_utf8_lossy(bytes));
        Ok(Self { program, health: text(&output.stdout), complaints: text(&output.stderr) })
    }

    /// Why Helix ignores the user's languages, if it does.
    pub fn refusal(&self) -> Option<&str> {
        self.complaints.split_once(REFUSAL)?.1.split("\n\n").next()
    }

    pub fn defaults(&self) -> Result<DocumentMut, Error> {
        // What is on PATH may be a wrapper. The last runtime folder lies beside the real program.
        let runtimes = self.health.lines().find_map(|line| line.strip_prefix("Runtime directories: "));
        let folder = runtimes.and_then(|all| Path::new(all.rsplit(';').next()?).parent());
        let beside = folder
            .into_iter()
            .flat_map(|folder| PROGRAMS.map(|name| folder.join(format!("{name}{EXE_SUFFIX}"))));
        let mut programs = [self.program.clone()].into_iter().chain(beside);
        programs
            .find_map(|program| languages_in(&std::fs::read(program).ok()?))
            .ok_or_else(|| Error::NoDefaults(self.program.clone()))
    }
}

/// Nothing marks the text's end, so it reaches as far as it parses.
fn languages_in(program: &[u8]) -> Option<DocumentMut> {
    let start = program.windows(FIRST_LINE.len()).position(|bytes| bytes == FIRST_LINE)?;
    let mut text = program[start..].utf8_chunks().next()?.valid();
    loop {
        match text.parse::<DocumentMut>() {
            Ok(languages) => return languages.contains_key("language").then_some(languages),
            Err(error) => text = &text[..text.get(..error.span()?.start)?.rfind('\n')?],
        }
    }
}
