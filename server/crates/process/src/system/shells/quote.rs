//! Writes a word so that a shell passes it to a program unchanged.

use pillion_protocol::ShellKind;

use super::find::Shell;

impl Shell {
    /// The word in quotes for PowerShell or cmd. `None` if it has a character that cmd could act on. That holds for
    /// PowerShell too, since many programs on Windows are batch files, whose arguments cmd reads again.
    pub fn quote(shell: ShellKind, word: &str) -> Option<String> {
        let is_cmd = shell == ShellKind::Cmd;
        // PowerShell passes a word that has no space without its quotes.
        let is_exposed = !is_cmd && !word.contains(' ') && word.contains(['&', '|', '<', '>', '^']);
        if is_exposed || word.contains(['"', '%']) || word.contains(char::is_control) || word.ends_with('\\')
        {
            return None;
        } else if is_cmd {
            return Some(format!("\"{word}\""));
        }
        let mut quoted = String::from('\'');
        for character in word.chars() {
            let is_quote = matches!(character, '\'' | '\u{2018}'..='\u{201B}');
            quoted.extend(std::iter::repeat_n(character, if is_quote { 2 } else { 1 }));
        }
        Some(quoted + "'")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_quoted_whole_or_not_at_all() {
        let cases = [
            ("./app/(a)/[id] $b.ts", Some("'./app/(a)/[id] $b.ts'"), Some("\"./app/(a)/[id] $b.ts\"")),
            ("it's’", Some("'it''s’’'"), Some("\"it's’\"")),
            ("a&calc", None, Some("\"a&calc\"")),
            ("%PATH%", None, None),
            ("a\"b", None, None),
            ("a\nb", None, None),
        ];
        for (word, in_powershell, in_cmd) in cases {
            assert_eq!(Shell::quote(ShellKind::PowerShell, word).as_deref(), in_powershell);
            assert_eq!(Shell::quote(ShellKind::Cmd, word).as_deref(), in_cmd);
        }
    }
}
