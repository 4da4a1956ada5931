//! The built-in commands that only read, and so run unasked. The lists name what is known to be harmless.

use std::path::{Path, PathBuf};

use pillion_protocol::ShellKind;
use pillion_workspace::{compile_glob, resolve};

use super::plain;
use super::windows::plain::{CMD, POWERSHELL};
use super::windows::read_only::{is_plain_path, lists_piped_paths, paths_read};
use crate::git::repository::{ask_git, runs_no_programs};

/// The read-only programs. Each comes with the letters of its barred options, which follow links, recurse or wait.
/// With `-e`, grep's first word would be a file.
const READERS: [(&str, &str); 9] = [
    ("pwd", ""),
    ("true", ""),
    ("echo", ""),
    ("ls", "LH"),
    ("cat", ""),
    ("head", ""),
    ("tail", "fF"),
    ("wc", ""),
    ("grep", "rRdDef"),
];
/// The read-only programs that show no file's text.
const LISTERS: [&str; 4] = ["pwd", "true", "echo", "ls"];

/// Git's read-only commands, each with its allowed options. An option that ends in `=` takes any value.
const GIT: [(&str, &str); 7] = [
    ("status", "-s -b -sb -uno -uall --short --branch --porcelain --porcelain= --untracked-files="),
    ("branch", "-a -r -v -vv --all --remotes --list --show-current"),
    ("rev-parse", "--abbrev-ref --short --show-toplevel --is-inside-work-tree --verify"),
    ("ls-files", "--cached --modified --others --exclude-standard"),
    (
        "log",
        "-n --max-count= --all --graph --decorate --follow --reverse --no-merges --since= --until= --author= --grep=",
    ),
    ("diff", "--cached --staged -w --check"),
    ("show", ""),
];
/// What `log`, `diff` and `show` also take. These change only how the same files are shown.
const GIT_FORMS: &str =
    "--oneline --stat --shortstat --numstat --name-only --name-status --no-color --format= --pretty= --date=";

/// What a read-only command runs with, so that it writes, fetches and starts nothing.
pub const VARIABLES: [(&str, &str); 8] = [
    ("CDPATH", ""),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("GIT_CONFIG_COUNT", "2"),
    ("GIT_CONFIG_KEY_0", "diff.ignoreSubmodules"),
    ("GIT_CONFIG_VALUE_0", "dirty"),
    ("GIT_CONFIG_KEY_1", "core.hooksPath"),
    ("GIT_CONFIG_VALUE_1", "/dev/null"),
];

/// What one read-only command looks at, under the names that it gives.
#[derive(Debug)]
pub(crate) struct Reader {
    pub paths: Vec<PathBuf>,
    pub shows_text: bool,
    /// The arguments, if the command is git.
    pub git: Option<Vec<String>>,
}

/// The words of each command. `None` unless the strict reader for this shell understands the whole line.
pub fn plain_commands(shell: ShellKind, line: &str) -> Option<Vec<Vec<String>>> {
    match shell {
        ShellKind::Bash => plain::commands(line),
        ShellKind::PowerShell => POWERSHELL.commands(line).filter(|_| !lists_piped_paths(line)),
        ShellKind::Cmd => CMD.commands(line),
    }
}

/// The folder that a line's leading `cd FOLDER &&` names, and the rest of the line. PowerShell 5 has only `;` for that.
pub(crate) fn leading_cd(shell: ShellKind, line: &str) -> Option<(String, &str)> {
    let separators: &[&str] = if shell == ShellKind::PowerShell { &["&&", ";"] } else { &["&&"] };
    separators.iter().find_map(|separator| {
        let (first, rest) = line.split_once(separator)?;
        let [words] = &plain_commands(shell, first)?[..] else { return None };
        let [program, name] = &words[..] else { return None };
        let is_plain = match shell {
            ShellKind::Bash => is_literal(name) && !name.contains("..") && !name.starts_with('-'),
            ShellKind::PowerShell => is_plain_path(name, shell),
            // cmd stays where it is if the folder is on another drive.
            ShellKind::Cmd => is_plain_path(name, shell) && !name.contains(':'),
        };
        (program == "cd" && is_plain).then(|| (name.clone(), rest))
    })
}

/// The simple commands of a line and the folder that they run in, which a leading `cd FOLDER &&` names.
pub(crate) fn commands(shell: ShellKind, line: &str, folder: &Path) -> Option<(Vec<Vec<String>>, PathBuf)> {
    let moved = leading_cd(shell, line).and_then(|(name, rest)| {
        Some((plain_commands(shell, rest)?, resolve(&folder.join(name))))
            .filter(|(_, folder)| folder.is_dir())
    });
    moved.or_else(|| Some((plain_commands(shell, line)?, folder.to_owned())))
}

/// Whether the shell takes a word for the same path as Pillion does. Git Bash has a root of its own.
fn is_literal(word: &str) -> bool {
    let is_from_other_root = Path::new(word).has_root() && !Path::new(word).is_absolute();
    !word.starts_with('~') && !word.contains(['*', '?', '[']) && !is_from_other_root
}

pub(crate) fn shows_text(program: &str) -> bool {
    READERS.iter().any(|(name, _)| *name == program) && !LISTERS.contains(&program)
}

/// Whether the shell leaves this pattern as it is, with quotes or without.
fn expands_to_nothing(pattern: &str, folder: &Path) -> bool {
    let is_read_as_in_bash =
        !pattern.contains(['/', '\\', '{']) && !pattern.contains("[:") && globset::Glob::new(pattern).is_ok();
    let glob = compile_glob(pattern).ok().filter(|_| is_read_as_in_bash);
    let mut names = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    is_literal(pattern) || glob.is_some_and(|glob| !names.any(|name| glob.is_match(name)))
}

/// What a command reads. `None` unless it is one of the built-in read-only commands.
pub(crate) fn reader(shell: ShellKind, words: &[String], folder: &Path) -> Option<Reader> {
    let (program, arguments) = words.split_first()?;
    if program == "git" {
        return git(arguments, folder);
    } else if shell != ShellKind::Bash {
        return paths_read(shell, words, folder).map(|(paths, shows_text)| Reader {
            paths,
            shows_text,
            git: None,
        });
    }
    let (_, barred) = READERS.iter().find(|(name, _)| name == program)?;
    let mut paths = vec![folder.to_owned()];
    let shows_text = shows_text(program);
    let mut awaits_pattern = program == "grep";
    for word in arguments {
        match word.strip_prefix('-') {
            _ if program == "echo" && is_literal(word) => {}
            Some(letters) if letters.chars().all(|c| c.is_ascii_alphanumeric() && !barred.contains(c)) => {}
            Some(_) => return None,
            None if std::mem::take(&mut awaits_pattern) && expands_to_nothing(word, folder) => continue,
            None if is_literal(word) => {}
            // Names in one folder, as in `ls src/*.rs`.
            None if !shows_text && !word.starts_with('~') && !word.contains("..") => {
                let (parent, name) = word.rsplit_once('/').unwrap_or(("", word));
                (is_literal(parent) && !name.starts_with('.') && program == "ls").then_some(())?;
            }
            None => return None,
        }
        // An option's value is taken for a path too, and so is an option, which may stand after the last.
        paths.extend((program != "echo").then(|| folder.join(word)));
    }
    Some(Reader { paths, shows_text, git: None })
}

fn is_listed(options: &str, word: &str) -> bool {
    options.split(' ').any(|option| option == word || option.ends_with('=') && word.starts_with(option))
}

fn git(arguments: &[String], folder: &Path) -> Option<Reader> {
    let arguments = arguments.strip_prefix(&["--no-pager".to_owned()]).unwrap_or(arguments);
    let (command, rest) = arguments.split_first()?;
    let (_, options) = GIT.iter().find(|(name, _)| name == command)?;
    let has_forms = ["log", "diff", "show"].contains(&&**command);
    let mut paths = vec![folder.to_owned()];
    for word in rest {
        let count = word.strip_prefix("-n").or(word.strip_prefix("-U").filter(|_| command != "log"));
        let is_count = count.or(word.strip_prefix('-')).is_some_and(|digits| digits.parse::<u32>().is_ok());
        match word.starts_with('-') {
            true if is_listed(options, word) || word == "--" && command != "branch" => {}
            true if has_forms && (is_count || is_listed(GIT_FORMS, word)) => {}
            // A name makes a branch, and `HEAD:.env` is a file's text.
            false if command != "branch" && is_literal(word) && !word.contains(':') => {
                paths.push(folder.join(word))
            }
            _ => return None,
        }
    }
    Some(Reader { paths, shows_text: ["diff", "show"].contains(&&**command), git: Some(arguments.to_vec()) })
}

/// The files whose text git would show. `None` if that is not known, or if git would start a program.
pub(crate) async fn shown_by_git(
    arguments: &[String],
    shows_text: bool,
    folder: &Path,
) -> Option<Vec<PathBuf>> {
    let ask = async |words: Vec<&str>| ask_git(folder, &words).await;
    runs_no_programs(folder).await.then_some(())?;
    if !shows_text {
        return Some(Vec::new());
    }
    let top = PathBuf::from(ask(vec!["rev-parse", "--show-toplevel"]).await?.strip_suffix('\n')?);
    let listing = [
        &*arguments[0],
        "--name-only",
        "-z",
        "--no-renames",
        "--no-relative",
        "--format=",
        "--ignore-submodules=dirty",
    ];
    let same = arguments[1..].iter().filter(|word| !is_listed(GIT_FORMS, word) && *word != "--check");
    let names = ask(listing.into_iter().chain(same.map(String::as_str)).collect()).await?;
    Some(
        names
            .split('\0')
            .map(|name| top.join(name.trim_start_matches('\n')))
            .filter(|path| *path != top)
            .collect(),
    )
}
