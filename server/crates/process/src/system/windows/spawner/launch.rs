//! A program that is about to start, in the forms that the standard library and `CreateProcessW` take.

use std::ffi::OsString;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use crate::environment::Environment;
use crate::system::windows::calls::wide;

pub(super) struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Follows the arguments as it is, since cmd does not read quotes as other programs do.
    pub raw_argument: Option<String>,
    pub environment: Environment,
    pub folder: PathBuf,
}

impl Launch {
    /// Finds `name` on PATH with any of the endings of PATHEXT, so that `npx` is `npx.cmd`.
    pub fn find(
        name: &str,
        arguments: &[String],
        environment: Environment,
        folder: &Path,
    ) -> io::Result<Self> {
        let program = which::which_in(name, environment.get("PATH"), folder)
            .map_err(|_| io::Error::new(io::ErrorKind::NotFound, "the command was not found"))?;
        Ok(Self {
            program,
            arguments: arguments.to_vec(),
            raw_argument: None,
            environment,
            folder: folder.to_owned(),
        })
    }

    /// The process gets a console with no window, which keeps the user's Ctrl-C from it too.
    pub fn suspended(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env_clear().envs(self.environment.iter()).current_dir(&self.folder);
        if let Some(raw) = &self.raw_argument {
            command.raw_arg(raw);
        }
        command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
        command
    }

    pub fn command_line(&self) -> io::Result<Vec<u16>> {
        // Windows would hand a batch file to cmd, which reads the quotes below differently.
        if !self.program.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("exe")) {
            return Err(io::Error::other("only an .exe can start in a terminal"));
        }
        let mut line = OsString::from("\"");
        line.push(&self.program);
        line.push("\"");
        for word in self.arguments.iter().map(|argument| quoted(argument)).chain(self.raw_argument.clone()) {
            line.push(" ");
            line.push(word);
        }
        without_nul(line)
    }

    pub fn environment_block(&self) -> io::Result<Vec<u16>> {
        let mut block = Vec::new();
        for (name, value) in self.environment.iter() {
            block.extend(without_nul([name.as_os_str(), value.as_os_str()].join("=".as_ref()))?);
        }
        block.extend([0, 0]);
        Ok(block)
    }
}

fn without_nul(text: OsString) -> io::Result<Vec<u16>> {
    if text.as_encoded_bytes().contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it has a NUL character"));
    }
    Ok(wide(text))
}

/// An argument as the C runtime reads it back: backslashes are doubled only before a quote.
fn quoted(argument: &str) -> String {
    if !argument.is_empty() && !argument.contains([' ', '\t', '\n', '"']) {
        return argument.to_owned();
    }
    let mut text = String::from('"');
    let mut backslashes = 0;
    for character in argument.chars() {
        if character == '"' {
            text.push_str(&"\\".repeat(backslashes + 1));
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
        text.push(character);
    }
    text + &"\\".repeat(backslashes) + "\""
}
