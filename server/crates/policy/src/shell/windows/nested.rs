//! Finds the script that a command hands to cmd, to PowerShell or to WSL, from whichever shell.

use pillion_protocol::ShellKind;

/// The commands of PowerShell that run or redefine other commands in ways that are not followed.
const OPAQUE: &str = "add-type icm ii import-alias invoke-cimmethod invoke-command invoke-item invoke-wmimethod ipal nal \
    new-alias new-object sajb sal set-alias set-item si start-job start-threadjob";

/// What a command passes on to be run.
pub(crate) struct Nested<'a> {
    pub shell: ShellKind,
    /// The words that make up the script, once they are joined by spaces.
    pub words: Vec<&'a str>,
    /// The command may also run what these words do not show.
    pub is_unclear: bool,
}

/// `program` is the command's `program_name`, and `outer` the shell that reads the command.
pub(crate) fn nested<'a>(program: &str, arguments: &'a [String], outer: ShellKind) -> Option<Nested<'a>> {
    let all = || arguments.iter().map(String::as_str);
    let is_powershell = outer == ShellKind::PowerShell;
    let (shell, words, is_unclear): (_, Vec<_>, _) = match program {
        "cmd" => {
            let script = after_cmd_switch(arguments);
            let is_unclear = script.is_none();
            (ShellKind::Cmd, script.unwrap_or_default(), is_unclear)
        }
        "powershell" | "pwsh" => {
            let (words, is_unclear) = powershell_script(arguments)?;
            (ShellKind::PowerShell, words, is_unclear)
        }
        "iex" | "invoke-expression" if is_powershell => {
            let words = Vec::from_iter(all().filter(|word| !word.starts_with('-')));
            let is_piped = words.is_empty();
            (outer, words, is_piped)
        }
        // Their options are not told from those of the program that they start.
        "start-process" | "saps" | "start" if is_powershell => {
            (outer, all().filter(|word| !word.starts_with('-')).collect(), true)
        }
        "wsl" => (ShellKind::Bash, all().skip_while(|word| word.starts_with('-')).collect(), true),
        _ if is_powershell && OPAQUE.split(' ').any(|name| name == program) => (outer, Vec::new(), true),
        _ => return None,
    };
    // The outer shell expands its variables before the inner one reads the script.
    let expands = words.iter().any(|word| word.contains(['$', '`']));
    Some(Nested { shell, words, is_unclear: is_unclear || expands })
}

/// The words after `/c`, which Git Bash needs to be written as `//c`. `None` if cmd would read its input.
fn after_cmd_switch(arguments: &[String]) -> Option<Vec<&str>> {
    arguments.iter().enumerate().filter(|(_, word)| word.starts_with('/')).find_map(|(at, word)| {
        let lower = word.to_ascii_lowercase();
        let start = ["/c", "/k", "/r"].iter().filter_map(|switch| lower.find(switch)).min()?;
        let joined = Some(&word[start + 2..]).filter(|rest| !rest.is_empty());
        Some(joined.into_iter().chain(arguments[at + 1..].iter().map(String::as_str)).collect())
    })
}

/// The script in PowerShell's arguments, and whether more may run. `None` if it only gives its version.
fn powershell_script(arguments: &[String]) -> Option<(Vec<&str>, bool)> {
    let from = |at: usize| Vec::from_iter(arguments[at..].iter().map(String::as_str));
    let mut at = 0;
    while let Some(word) = arguments.get(at) {
        let name = word.trim_start_matches(['-', '/']).to_ascii_lowercase();
        let is = |options: &str| !name.is_empty() && options.split(' ').any(|full| full.starts_with(&name));
        let reads_input = arguments.get(at + 1).is_none_or(|next| next == "-");
        if !word.starts_with(['-', '/']) {
            return Some((from(at), false));
        } else if is("command") {
            return Some((from(at + 1), reads_input));
        } else if is("file") && !reads_input {
            return Some((from(at + 1), false));
        } else if is("version") && arguments.len() == 1 {
            return None;
        } else if is("executionpolicy ep") && name.len() > 1 {
            at += 2;
        } else if is("noprofile nologo noninteractive") && name.len() > 2 {
            at += 1;
        } else {
            // An encoded command, or an option that may take a value.
            let script =
                arguments.iter().position(|word| ["-c", "-command"].contains(&&*word.to_ascii_lowercase()));
            return Some((script.map(|flag| from(flag + 1)).unwrap_or_default(), true));
        }
    }
    Some((Vec::new(), true))
}
