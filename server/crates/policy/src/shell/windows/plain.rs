//! Reads a line of PowerShell or cmd that does nothing but run simple commands, and refuses any other.
//!
//! Only such a line can be allowed by a rule. Quotes hide little here: a program such as `npm` is a batch file, so cmd
//! reads its arguments a second time, and would run the `calc` in PowerShell's `npm test 'a&calc'`.

use pillion_protocol::ShellKind;

/// What is known of one shell's syntax.
pub(crate) struct Syntax {
    separators: &'static [&'static str],
    harmless_redirects: &'static [&'static str],
    quotes: &'static [char],
    keywords: &'static str,
    shell: ShellKind,
}

pub(crate) const POWERSHELL: Syntax = Syntax {
    separators: &["&&", "||", "|", ";", "\n"],
    harmless_redirects: &["2>&1", ">$null", "> $null", "2>$null", "2> $null"],
    quotes: &['"', '\''],
    keywords: "begin break catch class clean configuration continue data define do dynamicparam else elseif end enum exit \
        filter finally for foreach from function if in inlinescript parallel param process return sequence switch throw \
        trap try until using var while workflow",
    shell: ShellKind::PowerShell,
};

pub(crate) const CMD: Syntax = Syntax {
    separators: &["&&", "||", "|", "&"],
    harmless_redirects: &["2>&1", "1>&2", ">nul", "> nul", "2>nul", "2> nul"],
    quotes: &['"'],
    keywords: "do else for if rem",
    shell: ShellKind::Cmd,
};

fn is_bare(character: char) -> bool {
    character.is_alphanumeric() || "-_./\\:=+*?~".contains(character)
}

impl Syntax {
    /// The words of each command, without their quotes.
    pub(crate) fn commands(&self, line: &str) -> Option<Vec<Vec<String>>> {
        let mut commands = vec![Vec::new()];
        let mut rest = line.trim_matches([' ', '\t', '\n']);
        let ends_word = |rest: &&str| {
            rest.is_empty()
                || rest.starts_with([' ', '\t'])
                || self.separators.iter().any(|sign| rest.starts_with(sign))
        };
        while !rest.is_empty() {
            let words = commands.last_mut()?;
            let mut redirects = self.harmless_redirects.iter().filter_map(|text| rest.strip_prefix(text));
            if let Some(after) = redirects.find(ends_word).filter(|_| !words.is_empty()) {
                rest = after;
            } else if let Some(after) = self.separators.iter().find_map(|sign| rest.strip_prefix(sign)) {
                commands.push(Vec::new());
                rest = after;
            } else {
                let (word, after) = if words.is_empty() { self.program(rest)? } else { self.argument(rest)? };
                words.push(word.to_owned());
                rest = Some(after).filter(ends_word)?;
            }
            rest = rest.trim_start_matches([' ', '\t']);
        }
        commands.retain(|words| !words.is_empty());
        (!commands.is_empty()).then_some(commands)
    }

    /// The program's name at the start of `text`, and what follows it. To PowerShell a quoted name is only a string.
    fn program<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let (word, after) = bare_word(text)?;
        let is_relative = [".\\", "./", "..\\", "../"].iter().any(|start| word.starts_with(start));
        let starts_well = word.starts_with(char::is_alphabetic) || is_relative;
        // cmd ends a command's name at a slash.
        let ends_early = self.shell == ShellKind::Cmd && word.contains('/');
        let is_keyword = self.keywords.split(' ').any(|keyword| word.eq_ignore_ascii_case(keyword));
        (starts_well && !ends_early && !is_keyword && !word.contains(['=', '+', '*', '?']))
            .then_some((word, after))
    }

    fn argument<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let Some(quote) = text.chars().next().filter(|first| self.quotes.contains(first)) else {
            // PowerShell splits `-Dname.part` at its dot, and may split `-name:value` at its colon.
            let is_split =
                |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains(['.', ':']);
            return bare_word(text).filter(|(word, _)| self.shell == ShellKind::Cmd || !is_split(word));
        };
        let (word, after) = text[1..].split_once(quote)?;
        // PowerShell 5 drops an empty argument, and to most programs `\"` does not end a quoted one.
        let is_whole = !word.is_empty() && !word.ends_with('\\');
        (is_whole && word.chars().all(|c| is_bare(c) || c == ' ' || c == ',')).then_some((word, after))
    }
}

fn bare_word(text: &str) -> Option<(&str, &str)> {
    let (word, after) = text.split_at(text.find(|c| !is_bare(c)).unwrap_or(text.len()));
    (!word.is_empty()).then_some((word, after))
}
