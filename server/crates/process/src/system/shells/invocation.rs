//! Starts a shell so that it gets a line unchanged, prints UTF-8, and exits with the line's code.
//!
//! The line travels in a variable. On Windows each program splits its own command line, and these three shells each
//! change quotes or backslashes in another way as they do so.

use std::io;
use std::path::PathBuf;

use pillion_protocol::ShellKind;

use super::find::Shell;

/// The variable that holds the line.
pub(crate) const COMMAND_VARIABLE: &str = "PILLION_COMMAND";
/// Windows allows 32,767 UTF-16 units in a variable.
const LONGEST_LINE: usize = 32_000;
/// cmd allows 8,191 units in a line, and the words that start the inner cmd count too.
const LONGEST_LINE_IN_CMD: usize = 8_000;

/// The statements that run the line in PowerShell 5 or 7. None has a double quote, which version 5 would drop.
const POWERSHELL_SCRIPT: [&str; 8] = [
    "$ProgressPreference = 'SilentlyContinue'",
    "if ($PSStyle) { $PSStyle.OutputRendering = 'PlainText' }",
    // This fails where there is no console, or where a policy constrains the language.
    "try { $OutputEncoding = [Text.UTF8Encoding]::new($false); [Console]::OutputEncoding = $OutputEncoding; \
     [Console]::InputEncoding = $OutputEncoding } catch { $Error.Clear() }",
    "$PillionLine = $env:PILLION_COMMAND",
    "$env:PILLION_COMMAND = $null",
    "$PillionOk = $true",
    "Invoke-Expression ($PillionLine + [char]10 + [char]10 + ';$global:PillionOk = $?')",
    // PowerShell's own code for any failure is 1. Version 5 takes redirected stderr for a failure.
    // Unlike `exit`, `SetShouldExit` lets a table that is being formatted be printed.
    "if (-not ($? -and $PillionOk)) { \
     $PillionCode = if ($LASTEXITCODE) { $LASTEXITCODE } \
     elseif ($Error[0].FullyQualifiedErrorId -like 'NativeCommandError*') { 0 } else { 1 }; \
     try { $Host.SetShouldExit($PillionCode) } catch { exit $PillionCode } }",
];

/// How to start a shell so that it runs one line.
#[derive(Debug)]
pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Text to append to the command line with no quoting, since cmd has rules of its own for that.
    pub raw_argument: Option<String>,
    /// Variables to set after all others. One of them holds the line.
    pub variables: Vec<(String, String)>,
}

/// The arguments with which PowerShell runs the line in `COMMAND_VARIABLE`. `-EncodedCommand` is not used, since
/// errors would then be printed as XML. With no input format, stdin is left to the line's programs.
pub(crate) fn powershell_arguments() -> Vec<String> {
    let options = ["-NoLogo", "-NoProfile", "-NonInteractive", "-InputFormat", "None", "-Command"];
    options.map(str::to_owned).into_iter().chain([POWERSHELL_SCRIPT.join("; ")]).collect()
}

impl Shell {
    /// How to run `line` on Windows. It is an error if the shell could take only a part of the line.
    /// PowerShell and cmd set their console to UTF-8, so they should be given one of their own.
    pub fn invocation(&self, line: &str) -> io::Result<Invocation> {
        let line = if self.kind == ShellKind::Cmd { line.trim_matches(['\r', '\n']) } else { line };
        self.check(line)?;
        // An empty variable is no variable to cmd.
        let line = if line.is_empty() { " " } else { line };
        // Python would write to a pipe in the system's legacy code page.
        let mut variables = vec![(COMMAND_VARIABLE, line), ("PYTHONIOENCODING", "utf-8")];
        let mut raw_argument = None;
        let arguments = match self.kind {
            ShellKind::Bash => {
                vec!["-c".to_owned(), format!(r#"eval "unset {COMMAND_VARIABLE}; ${COMMAND_VARIABLE}""#)]
            }
            ShellKind::PowerShell => powershell_arguments(),
            ShellKind::Cmd => {
                // Otherwise `git` would mean a `git.bat` in the working folder.
                variables.push(("NoDefaultCurrentDirectoryInExePath", "1"));
                raw_argument = Some(self.inner_cmd());
                ["/d", "/v:on", "/s", "/c"].map(str::to_owned).to_vec()
            }
        };
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Ok(Invocation { program: self.program.clone(), arguments, raw_argument, variables })
    }

    /// cmd reads its code page as it starts, so one cmd sets that and starts another for the line. `!NAME!` is expanded
    /// after the outer one has looked for `&`, `|` and quotes, so only the inner one reads the line.
    fn inner_cmd(&self) -> String {
        let chcp = self.program.with_file_name("chcp.com");
        format!(
            r#"""{}" 65001 <nul >nul 2>nul & "{}" /d /v:off /s /c "!{COMMAND_VARIABLE}!"""#,
            chcp.display(),
            self.program.display()
        )
    }

    fn check(&self, line: &str) -> io::Result<()> {
        let is_cmd = self.kind == ShellKind::Cmd;
        let longest = if is_cmd { LONGEST_LINE_IN_CMD } else { LONGEST_LINE };
        let length = line.encode_utf16().count();
        let why = if length > longest {
            format!(
                "the command has {length} characters, and {} on Windows takes at most {longest}. Put it in a script",
                self.kind.name()
            )
        } else if is_cmd && line.contains(['\r', '\n']) {
            "cmd runs only one line. Join the lines with `&&`, or put them in a .cmd file".to_owned()
        } else {
            return Ok(());
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, why))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invocation(kind: ShellKind, line: &str) -> io::Result<Invocation> {
        Shell { kind, program: "shell.exe".into() }.invocation(line)
    }

    #[test]
    fn the_line_is_in_a_variable_and_in_no_argument() {
        let line = r#"echo "a\\" 'b' 100% !c! é"#;
        for kind in [ShellKind::Bash, ShellKind::PowerShell, ShellKind::Cmd] {
            let Invocation { arguments, raw_argument, variables, .. } = invocation(kind, line).unwrap();
            assert_eq!(variables[0], (COMMAND_VARIABLE.to_owned(), line.to_owned()));
            let command_line = arguments.join(" ") + &raw_argument.unwrap_or_default();
            assert!(command_line.contains(COMMAND_VARIABLE) && !command_line.contains("100%"));
        }
        assert!(!powershell_arguments().concat().contains('"'));
    }

    #[test]
    fn a_line_that_would_be_cut_is_refused() {
        let why = |kind, line: &str| invocation(kind, line).unwrap_err().to_string();
        assert!(why(ShellKind::Cmd, "echo a\necho b").contains("only one line"));
        assert!(why(ShellKind::Cmd, &"😀".repeat(4001)).contains("8002 characters"));
        assert!(why(ShellKind::Bash, &"a".repeat(32_001)).contains("at most 32000"));
        assert!(invocation(ShellKind::Cmd, "echo a\r\n").is_ok());
        assert!(invocation(ShellKind::PowerShell, "echo a\necho b").is_ok());
    }
}
