//! What the lenient readers of PowerShell and cmd find in a line.

#[derive(Debug, Default)]
pub(crate) struct Steps {
    /// The commands and redirects, in the order in which they take effect.
    pub steps: Vec<Step>,
    /// The line may run something that `steps` does not list.
    pub is_incomplete: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    /// A command's words without their quotes. A word that the shell works out has a `$` in it.
    Command(Vec<String>),
    /// Output is sent to a file. `empties` is false if it is appended.
    Redirect { file: String, empties: bool },
}

/// What a redirect does with the word that follows it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Redirect {
    Reads,
    Empties,
    Appends,
}

/// The command that a reader is in the middle of.
#[derive(Default)]
pub(super) struct Pending {
    pub words: Vec<String>,
    /// The word so far. `Some("")` is an empty pair of quotes.
    pub word: Option<String>,
    pub redirect: Option<Redirect>,
}

impl Pending {
    pub fn push(&mut self, character: char) {
        self.word.get_or_insert_default().push(character);
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.word.is_none()
    }

    pub fn end_word(&mut self, found: &mut Steps) {
        let Some(word) = self.word.take() else { return };
        let is_nowhere = ["nul", "$null"].iter().any(|name| word.eq_ignore_ascii_case(name));
        match self.redirect.take() {
            None => self.words.push(word),
            Some(_) if is_nowhere => {}
            // What is fed to a command can be shown by it.
            Some(Redirect::Reads) => found.steps.push(Step::Command(vec!["type".to_owned(), word])),
            Some(redirect) => found.steps.push(Step::Redirect {
                file: word.replace('\\', "/"),
                empties: redirect == Redirect::Empties,
            }),
        }
    }

    /// Reads the rest of a redirect after its first `sign`, and returns the text that follows it.
    pub fn start_redirect<'a>(&mut self, sign: char, rest: &'a str, found: &mut Steps) -> &'a str {
        // The stream's number, as in `2>`, is no argument.
        self.word
            .take_if(|word| word.len() == 1 && word.starts_with(|c: char| c.is_ascii_digit() || c == '*'));
        self.end_word(found);
        let (redirect, rest) = match rest.strip_prefix('>') {
            _ if sign == '<' => (Redirect::Reads, rest),
            Some(rest) => (Redirect::Appends, rest),
            None => (Redirect::Empties, rest),
        };
        let stream = rest.strip_prefix('&').and_then(|rest| rest.strip_prefix(|c: char| c.is_ascii_digit()));
        self.redirect = stream.is_none().then_some(redirect);
        stream.unwrap_or(rest)
    }
}

/// Takes the first character off a text.
pub(super) fn next(text: &mut &str) -> Option<char> {
    let character = text.chars().next()?;
    *text = &text[character.len_utf8()..];
    Some(character)
}
