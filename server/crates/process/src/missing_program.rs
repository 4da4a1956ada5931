//! Reads which program a line or a script needs, and which one a failed command did not find.

/// The words that bash runs or reads itself, and that are no file on every system.
const SHELL_WORDS: &str = ". alias bg bind break builtin caller case cd command compgen complete continue coproc declare \
    dirs disown echo enable eval exec exit export false fc fg for function getopts hash help history if jobs kill let \
    local logout mapfile popd printf pushd pwd read readarray readonly return select set shift shopt source test time \
    times trap true type typeset ulimit umask unalias unset until wait while";

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "._-+/".contains(c))
}

/// The program that a line of bash surely looks for first, after any `cd FOLDER &&`.
/// `None` if the line starts with anything else, which might change PATH or define a function.
pub fn first_program(line: &str) -> Option<&str> {
    let words: Vec<_> = line.split_whitespace().take(5).collect();
    let rest = match words[..] {
        ["cd", _, "&&", ref rest @ ..] => rest,
        ref all => all,
    };
    let word = rest.first()?.trim_end_matches(';');
    let is_function = rest.get(1).is_some_and(|next| next.starts_with('('));
    (is_plain(word) && !is_function && !SHELL_WORDS.split(' ').any(|own| own == word)).then_some(word)
}

/// The program that a script which starts with `#!/usr/bin/env NAME` looks for on PATH.
pub(crate) fn interpreter(script: &str) -> Option<&str> {
    let mut words = script.strip_prefix("#!")?.lines().next()?.split_whitespace();
    words.next().filter(|first| first.ends_with("/env"))?;
    words.find(|word| !word.starts_with('-') && is_plain(word))
}

/// The first program that bash, sh, PowerShell, env or make says that it did not find.
pub(crate) fn named_as_missing(output: &str) -> Option<&str> {
    output.lines().find_map(|line| {
        if let Some((_, rest)) = line.split_once("The term '") {
            return rest
                .split_once("' is not recognized")
                .map(|(name, _)| name)
                .filter(|name| is_plain(name) && !name.contains('/'));
        }
        let (before, complaint) = line.trim_end().rsplit_once(": ")?;
        let (speaker, name) = before.rsplit_once(": ")?;
        let is_about_program = match complaint {
            "command not found" | "not found" => true,
            "No such file or directory" => speaker.ends_with("env") || speaker.starts_with("make"),
            _ => false,
        };
        let name = name.trim_matches(['\'', '‘', '’']);
        (is_about_program && is_plain(name) && !name.contains('/')).then_some(name)
    })
}
