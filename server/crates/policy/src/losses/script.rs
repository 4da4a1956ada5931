//! Lists a command line's simple commands in their order, each with the folder that it runs in.

use std::path::{Path, PathBuf};

use pillion_protocol::ShellKind;
use pillion_workspace::{expand_home, resolve};
use tree_sitter::Node;

use crate::shell::candidates::{
    DEEPEST_SYNTAX, MOST_NESTING, SHELLS, WRAPPERS, children, is_one_of, syntax_of, unquoted, words,
};
use crate::shell::windows::built_ins::{as_unix, program_name};
use crate::shell::windows::nested::nested;
use crate::shell::windows::{self, Step};

/// The programs that are looked for behind a wrapper, besides the shells.
const PROGRAMS: &str = "cd cp cmd dd eval find git mv powershell pwsh rm shred tee truncate unlink";
/// The ways to write the current folder that need no shell to work out.
const CURRENT_FOLDER: [&str; 4] = ["$PWD", "${PWD}", "$(pwd)", "`pwd`"];
/// Stands as the program of a redirect that empties a file.
pub(super) const REDIRECT: &str = ">";

#[derive(Clone)]
pub(super) struct Command {
    /// The program's name without its folder, and behind any wrapper such as `sudo`.
    pub program: String,
    /// The program's arguments. Git's start at the subcommand.
    pub arguments: Vec<String>,
    /// Where the command runs. `None` after a `cd` to a place that only the shell can work out.
    pub folder: Option<PathBuf>,
    /// All of the command's words. Empty for a redirect.
    pub written: Vec<String>,
    /// The words of the top-level command that runs this one.
    pub outer: Vec<String>,
}

/// The path that a word names, with any glob left in it. `None` if only the shell can work it out.
pub(super) fn path_of(word: &str, folder: Option<&Path>) -> Option<PathBuf> {
    let relative =
        CURRENT_FOLDER.iter().find_map(|start| word.strip_prefix(start)).map(|rest| format!(".{rest}"));
    let word = relative.as_deref().unwrap_or(word);
    if word.is_empty() || word.contains(['$', '`']) {
        return None;
    }
    let path = expand_home(Path::new(word));
    if path.is_absolute() { Some(path) } else { Some(folder?.join(path)) }
}

pub(super) struct Script {
    commands: Vec<Command>,
    folder: Option<PathBuf>,
    /// The words of the top-level command whose script is being read.
    outer: Option<Vec<String>>,
    nesting: u8,
}

impl Script {
    pub fn read(shell: ShellKind, line: &str, folder: PathBuf) -> Vec<Command> {
        let mut script = Self { commands: Vec::new(), folder: Some(folder), outer: None, nesting: 0 };
        script.read_line(shell, line);
        script.commands
    }

    fn read_line(&mut self, shell: ShellKind, line: &str) {
        if let Some(found) = windows::steps(shell, line) {
            found.steps.into_iter().for_each(|step| self.read_step(shell, step));
        } else if let Some(tree) = syntax_of(line) {
            self.read_node(tree.root_node(), line, 0);
        }
    }

    /// Reads one step of PowerShell or cmd.
    fn read_step(&mut self, shell: ShellKind, step: Step) {
        match step {
            Step::Redirect { file, empties: true } => self.add_redirect(file),
            Step::Redirect { .. } => {}
            Step::Command(written) => {
                // As in `if exist build rd /s build`, the command may follow a condition.
                let is_wrapped = shell == ShellKind::Cmd && is_one_of("call if", &program_name(&written[0]));
                let is_known = |at: &usize| {
                    !as_unix(&written[*at..=*at], shell).is_empty()
                        || is_one_of(PROGRAMS, &program_name(&written[*at]))
                };
                let start = (1..written.len()).filter(|_| is_wrapped).find(is_known).unwrap_or(0);
                let mut commands = as_unix(&written[start..], shell);
                // PowerShell on Unix leaves these to the system's programs, which have other options.
                if commands.is_empty()
                    || shell == ShellKind::PowerShell && is_one_of("cp mv rm", &written[start])
                {
                    commands.push(written[start..].to_vec());
                }
                commands.iter().for_each(|words| self.read_command(shell, words, &written, false));
            }
        }
    }

    fn read_node(&mut self, node: Node<'_>, line: &str, depth: usize) {
        if depth > DEEPEST_SYNTAX {
            return;
        }
        let folder_before = self.folder.clone();
        for child in children(node) {
            self.read_node(child, line, depth + 1);
        }
        match node.kind() {
            "command" => {
                let is_tested =
                    ["&&", "||"].iter().any(|test| line[node.end_byte()..].trim_start().starts_with(test));
                let written = words(node, line);
                self.read_command(ShellKind::Bash, &written, &written, is_tested);
            }
            "file_redirect" => self.read_redirect(node, line),
            "subshell" | "command_substitution" | "process_substitution" => self.folder = folder_before,
            _ => {}
        }
    }

    fn read_redirect(&mut self, node: Node<'_>, line: &str) {
        let empties = node.children(&mut node.walk()).any(|part| [">", ">|", "&>"].contains(&part.kind()));
        if let Some(file) = node.child_by_field_name("destination").filter(|_| empties) {
            self.add_redirect(unquoted(file, line));
        }
    }

    fn add_redirect(&mut self, file: String) {
        self.commands.push(Command {
            program: REDIRECT.to_owned(),
            arguments: vec![file],
            folder: self.folder.clone(),
            written: Vec::new(),
            outer: self.outer.clone().unwrap_or_default(),
        });
    }

    /// `words` are the `written` ones as Unix spells them. `is_tested` says that what follows depends on whether it succeeds.
    fn read_command(&mut self, shell: ShellKind, words: &[String], written: &[String], is_tested: bool) {
        let Some((program, arguments)) = behind_wrappers(words) else { return };
        let mut command = Command {
            program: program.clone(),
            arguments: arguments.to_vec(),
            folder: self.folder.clone(),
            outer: self.outer.clone().unwrap_or_else(|| written.to_vec()),
            written: written.to_vec(),
        };
        match program.as_str() {
            "cd" | "pushd" => self.enter(arguments.iter().find(|word| !word.starts_with('-')), is_tested),
            "popd" => self.folder = None,
            "eval" => self.read_inner(ShellKind::Bash, &arguments.join(" "), &command),
            "git" => {
                take_git_options(&mut command);
                if command.arguments.starts_with(&["submodule".to_owned(), "foreach".to_owned()]) {
                    let script = command.arguments[2..].iter().skip_while(|word| word.starts_with('-'));
                    let script = script.cloned().collect::<Vec<_>>().join(" ");
                    self.read_inner(ShellKind::Bash, &script, &Command { folder: None, ..command.clone() });
                }
            }
            shell if is_one_of(SHELLS, shell) => {
                let is_flag =
                    |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
                let mut from_flag = arguments.iter().skip_while(|word| !is_flag(word));
                if let Some(script) = from_flag.find(|word| !word.starts_with('-')) {
                    self.read_inner(ShellKind::Bash, script, &command);
                }
            }
            _ if let Some(script) = nested(&program, arguments, shell) => {
                self.read_inner(script.shell, &script.words.join(" "), &command);
            }
            _ => {}
        }
        self.commands.push(command);
    }

    /// After an untested `cd` to a folder that is missing, and that nothing made, the line goes on where it was.
    fn enter(&mut self, name: Option<&String>, is_tested: bool) {
        let folder = name.and_then(|name| path_of(name, self.folder.as_deref())).map(|path| resolve(&path));
        let may_be_made = name.is_some_and(|name| {
            let mut earlier = self.commands.iter().filter(|command| !is_one_of("cd rm", &command.program));
            earlier.any(|command| {
                command.arguments.iter().any(|word| word.starts_with(name.trim_end_matches('/')))
            })
        });
        if is_tested || may_be_made || folder.as_ref().is_none_or(|folder| folder.is_dir()) {
            self.folder = folder;
        }
    }

    /// Reads the script that a command runs.
    fn read_inner(&mut self, shell: ShellKind, line: &str, runner: &Command) {
        if self.nesting < MOST_NESTING {
            let mut inner = Self {
                commands: Vec::new(),
                folder: runner.folder.clone(),
                outer: Some(runner.outer.clone()),
                nesting: self.nesting + 1,
            };
            inner.read_line(shell, line);
            self.commands.append(&mut inner.commands);
        }
    }
}

/// The program and its arguments, as `rm` and `a` are in `sudo -u me /bin/rm a`.
fn behind_wrappers(words: &[String]) -> Option<(String, &[String])> {
    let is_known =
        |word: &String| is_one_of(PROGRAMS, &program_name(word)) || is_one_of(SHELLS, &program_name(word));
    let only_looks_up =
        words.first()? == "command" && words.get(1).is_some_and(|word| is_one_of("-v -V", word));
    let is_wrapped = is_one_of(WRAPPERS, &program_name(&words[0])) && !only_looks_up;
    let start = if is_wrapped { words.iter().position(is_known)? } else { 0 };
    Some((program_name(&words[start]), &words[start + 1..]))
}

/// Drops the options before git's subcommand, and follows each `-C`.
fn take_git_options(command: &mut Command) {
    let mut rest = &command.arguments[..];
    while let Some(option) = rest.first().filter(|word| word.starts_with('-')) {
        if option == "-C" {
            command.folder = rest.get(1).and_then(|name| path_of(name, command.folder.as_deref()));
        }
        let has_value = is_one_of("-C -c --git-dir --work-tree --namespace", option);
        rest = rest.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    command.arguments = rest.to_vec();
}
