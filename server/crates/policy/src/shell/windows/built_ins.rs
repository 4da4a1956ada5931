//! Spells the file commands of PowerShell and cmd as Unix does, so that one set of guards holds for all shells.

use pillion_protocol::ShellKind;

/// Each is a Unix program, and the names of a command that does its job in PowerShell or cmd.
const COMMANDS: [(&str, &str); 13] = [
    ("rm", "remove-item ri rm del erase rd rmdir"),
    ("cp", "copy-item cpi cp copy xcopy"),
    ("mv", "move-item mi mv move"),
    ("mv", "rename-item rni ren rename"),
    ("cat", "get-content gc cat type more"),
    ("grep", "select-string sls findstr"),
    ("tee", "set-content out-file tee-object tee clear-content clc"),
    ("touch", "add-content ac"),
    ("touch", "new-item ni"),
    ("mkdir", "mkdir md"),
    ("cd", "set-location sl cd chdir push-location pushd"),
    ("popd", "pop-location popd"),
    ("curl", "invoke-webrequest iwr invoke-restmethod irm"),
];
/// PowerShell's parameters whose value is no path. Any start of a parameter's name stands for it.
const WITH_OTHER_VALUES: &str = "erroraction ea warningaction encoding value itemtype totalcount tail head first last exclude include filter context";

/// A program's name as Windows and macOS compare it: without its folder, its case and an extension such as `.exe`.
pub(crate) fn program_name(word: &str) -> String {
    without_extension(&word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase()).to_owned()
}

/// One spelling for a program that is named by its path, as `./scripts/deploy` is for `Scripts\deploy.cmd`.
/// `None` for a bare name.
pub(crate) fn program_path(word: &str) -> Option<String> {
    let path = with_slashes(&word.to_lowercase());
    let start = if path.starts_with('/') || path.contains(':') { "" } else { "./" };
    path.contains('/').then(|| format!("{start}{}", without_extension(path.trim_start_matches("./"))))
}

fn without_extension(name: &str) -> &str {
    [".exe", ".cmd", ".bat", ".com", ".ps1"]
        .iter()
        .find_map(|extension| name.strip_suffix(extension))
        .unwrap_or(name)
}

fn entry(program: &str) -> Option<(&'static str, &'static str)> {
    let name = program_name(program);
    COMMANDS.into_iter().find(|(_, names)| names.split(' ').any(|known| known == name))
}

/// A shell's own command in lower case, under each of its names. Empty for a program, whose options have a case.
pub(crate) fn spellings(words: &[String]) -> Vec<Vec<String>> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let own = program_name(program);
    let is_cmdlet = own.contains('-');
    let names = entry(program).map(|(_, names)| names).or(is_cmdlet.then_some(own.as_str()));
    let spelt = |name: &str| {
        let arguments = arguments.iter().map(|word| word.to_lowercase());
        [name.to_owned()].into_iter().chain(arguments).collect()
    };
    names.into_iter().flat_map(|names| names.split(' ')).map(spelt).collect()
}

#[derive(Default)]
struct Arguments {
    /// The names of the options in lower case, without their `-` or `/`.
    options: Vec<String>,
    /// The other words, with slashes for backslashes. A named destination comes last.
    operands: Vec<String>,
}

impl Arguments {
    fn new(words: &[String], shell: ShellKind) -> Self {
        let mut arguments = Self::default();
        let mut last = None;
        let mut words = words.iter().map(|word| (word.starts_with(['-', '/']), word));
        while let Some((is_marked, word)) = words.next() {
            if is_marked && shell == ShellKind::Cmd && word.starts_with('/') {
                arguments.options.extend(word[1..].split('/').map(str::to_lowercase));
            } else if is_marked && shell == ShellKind::PowerShell && word.starts_with('-') {
                let (name, value) = word[1..].split_once(':').unwrap_or((&word[1..], ""));
                let name = name.to_lowercase();
                let is = |parameters: &str| {
                    name.len() > 1 && parameters.split(' ').any(|full| full.starts_with(&name))
                };
                let mut value_or_next = || {
                    if value.is_empty() { words.next().map(|(_, word)| word.as_str()) } else { Some(value) }
                };
                if is(WITH_OTHER_VALUES) {
                    value_or_next();
                } else if is("destination newname") {
                    last = value_or_next().map(with_slashes);
                } else if is("pattern") && name.len() > 3 {
                    arguments.operands.splice(..0, value_or_next().map(str::to_owned));
                } else if is("path literalpath filepath") {
                    arguments.operands.extend(value_or_next().map(with_slashes));
                }
                arguments.options.push(name);
            } else {
                arguments.operands.push(with_slashes(word));
            }
        }
        arguments.operands.extend(last);
        arguments
    }

    /// Whether PowerShell's `parameter` or cmd's `switch` is given. `-rf` counts too, since `rm` may be the system's.
    fn has(&self, parameter: &str, switch: &str) -> bool {
        let is_letter = |name: &str| ["rf", "fr"].contains(&name) && name.contains(&parameter[..1]);
        let fits = |name: &String| {
            !name.is_empty() && (parameter.starts_with(name) || name == switch || is_letter(name))
        };
        self.options.iter().any(fits)
    }
}

fn with_slashes(word: &str) -> String {
    word.replace('\\', "/")
}

/// The Unix commands that do to files what this command does. Empty unless it is one of `COMMANDS`.
pub(crate) fn as_unix(words: &[String], shell: ShellKind) -> Vec<Vec<String>> {
    let Some((program, _)) = words.first().and_then(|first| entry(first)) else { return Vec::new() };
    let arguments = Arguments::new(&words[1..], shell);
    let command = |start: &[&str], operands: &[String]| {
        start.iter().map(|word| (*word).to_owned()).chain(operands.iter().cloned()).collect::<Vec<_>>()
    };
    let operands = &arguments.operands[..];
    // A second operand of these is the text to write, unless that is given by name.
    let has_named_text = arguments.options.iter().any(|name| name.len() > 1 && "value".starts_with(name));
    let first = if has_named_text { operands } else { &operands[..operands.len().min(1)] };
    match program {
        "rm" if shell == ShellKind::Cmd
            && arguments.has("recurse", "s")
            && !program_name(&words[0]).starts_with('r') =>
        {
            // `del /s` deletes the files of that name in all folders below.
            let by_name = |path: &String| {
                let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
                let name = if name == "*.*" { "*" } else { name };
                let named = command(&["find", folder, "-type", "f", "-iname", name, "-delete"], &[]);
                [named, command(&["rm", "-rf"], std::slice::from_ref(path))]
            };
            operands.iter().flat_map(by_name).collect()
        }
        "rm" => {
            let is_forced = arguments.has("force", "q");
            let mut operands = operands.to_vec();
            // Here `*` also matches the names that start with a dot, such as `.git`.
            let dotted = |path: &String| {
                Some(format!(
                    "{}.*",
                    path.strip_suffix('*').filter(|start| start.is_empty() || start.ends_with('/'))?
                ))
            };
            operands.extend(arguments.operands.iter().filter(|_| is_forced).filter_map(dotted));
            let start: &[&str] = match (arguments.has("recurse", "s"), is_forced) {
                (true, true) => &["rm", "-rf"],
                (true, false) => &["rm", "-r"],
                (false, true) => &["rm", "-f"],
                (false, false) => &["rm"],
            };
            vec![command(start, &operands)]
        }
        "tee" if arguments.has("append", "") => vec![command(&["tee", "-a"], first)],
        "tee" | "touch" => vec![command(&[program], first)],
        _ => vec![command(&[program], operands)],
    }
}
