//! The commands of PowerShell and cmd that only read. The lists name what is known to be harmless.

use std::path::{Path, PathBuf, is_separator};

use pillion_protocol::ShellKind;

#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// Words that name no file.
    Text,
    /// Only the numbers that follow options.
    Counts,
    /// Paths whose names are listed.
    Listed,
    /// Paths whose text is shown.
    Shown,
}

/// Each command's names, and its allowed options. Where PowerShell leaves `ls` and `cat` to the system, those take the
/// same paths.
const IN_POWERSHELL: [(&str, &str, Operands); 5] = [
    ("get-location gl pwd", "", Operands::Counts),
    ("write-output echo", "", Operands::Text),
    ("select-object select", "-first -last -skip", Operands::Counts),
    ("get-childitem gci dir ls", "-path -literalpath -force -name -file -directory", Operands::Listed),
    (
        "get-content gc type cat",
        "-path -literalpath -raw -totalcount -head -first -tail -last",
        Operands::Shown,
    ),
];
const IN_CMD: [(&str, &str, Operands); 4] = [
    ("cd", "", Operands::Counts),
    ("echo", "", Operands::Text),
    ("dir", "/b /a /ad /a-d", Operands::Listed),
    ("type", "", Operands::Shown),
];
const BEFORE_COUNTS: [&str; 6] = ["-first", "-last", "-skip", "-totalcount", "-head", "-tail"];

/// Whether the shell takes this word for the same path as Pillion does. `env:HOME` is a variable, `a.txt:b` a stream,
/// `\\host` another machine, and `ENV~1` or `.env.` another name of a file. cmd also splits at `=`, `,` and `/`.
pub(crate) fn is_plain_path(word: &str, shell: ShellKind) -> bool {
    let after_drive = word.get(2..).filter(|_| Path::new(word).is_absolute() && word[1..].starts_with(':'));
    let rest = after_drive.unwrap_or(word);
    let is_odd_name = |name: &str| name != "." && name.ends_with(['.', ' ']);
    !rest.contains([':', '*', '?', '~', '=', ',', '+'])
        && !word.starts_with(['-', '/', '\\'])
        && !rest.split(['/', '\\']).any(is_odd_name)
        && (is_separator('\\') || !word.contains('\\'))
        && (shell != ShellKind::Cmd || !word.contains('/'))
}

/// The paths that a command reads, and whether it shows their text. `None` unless it is one of the read-only commands.
pub(crate) fn paths_read(shell: ShellKind, words: &[String], folder: &Path) -> Option<(Vec<PathBuf>, bool)> {
    let has = |list: &str, word: &str| {
        list.split(' ').any(|listed| !listed.is_empty() && word.eq_ignore_ascii_case(listed))
    };
    let (program, arguments) = words.split_first()?;
    let known = if shell == ShellKind::Cmd { &IN_CMD[..] } else { &IN_POWERSHELL[..] };
    let (_, options, operands) = *known.iter().find(|(names, ..)| has(names, program))?;
    let mut paths = vec![folder.to_owned()];
    let mut arguments = arguments.iter();
    while let Some(word) = arguments.next() {
        match operands {
            _ if has(options, word) => {
                if BEFORE_COUNTS.iter().any(|option| word.eq_ignore_ascii_case(option)) {
                    arguments.next()?.parse::<u32>().ok()?;
                }
            }
            Operands::Text if !word.starts_with('-') => {}
            Operands::Listed | Operands::Shown if is_plain_path(word, shell) => paths.push(folder.join(word)),
            _ => return None,
        }
    }
    let shows_text = operands == Operands::Shown;
    // With no path, `Get-Content` shows whichever files are piped into it, and cmd's `type` takes a folder's.
    let names_files = paths.len() > 1 && !paths[1..].iter().any(|path| path.is_dir());
    (!shows_text || names_files).then_some((paths, shows_text))
}

/// Whether a command takes the paths that it lists from the pipe, as in `echo C:\ | Get-ChildItem`.
pub(crate) fn lists_piped_paths(line: &str) -> bool {
    let (listers, ..) =
        IN_POWERSHELL.iter().find(|(.., operands)| *operands == Operands::Listed).expect("it is listed");
    let piped_into = line
        .split('|')
        .skip(1)
        .filter_map(|command| command.split([' ', '\t', '\n', ';', '&']).find(|word| !word.is_empty()));
    piped_into
        .into_iter()
        .any(|program| listers.split(' ').any(|lister| program.eq_ignore_ascii_case(lister)))
}
