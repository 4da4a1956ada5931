//! Splits a command's arguments into options and operands, as GNU programs and git do.

pub(super) struct Arguments<'a> {
    options: Vec<Given<'a>>,
    pub operands: Vec<&'a str>,
}

/// One option as it was given.
pub(super) struct Given<'a> {
    /// The option's name, such as `-f` or `--force`.
    name: String,
    pub value: Option<&'a str>,
    /// The argument that holds the option, such as `-fdx`.
    pub word: &'a str,
}

impl<'a> Arguments<'a> {
    /// `with_value` names the options that take a value.
    pub fn new(words: &'a [String], with_value: &[&str]) -> Self {
        let mut arguments = Self { options: Vec::new(), operands: Vec::new() };
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                arguments.operands.extend(words.by_ref());
            } else if word.starts_with("--") {
                let (name, value) =
                    word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
                let value = if value.is_none() && with_value.contains(&name) { words.next() } else { value };
                arguments.options.push(Given { name: name.to_owned(), value, word });
            } else if word.starts_with('-') && word.len() > 1 {
                for (at, letter) in word.char_indices().skip(1) {
                    let name = format!("-{letter}");
                    if with_value.contains(&name.as_str()) {
                        let rest = &word[at + letter.len_utf8()..];
                        let value = if rest.is_empty() { words.next() } else { Some(rest) };
                        arguments.options.push(Given { name, value, word });
                        break;
                    }
                    arguments.options.push(Given { name, value: None, word });
                }
            } else {
                arguments.operands.push(word);
            }
        }
        arguments
    }

    /// Each use of an option with one of these names. A long name may have been shortened.
    pub fn all(&self, names: &[&str]) -> Vec<&Given<'a>> {
        let fits = |given: &str, name: &str| given == name || given.len() > 3 && name.starts_with(given);
        self.options.iter().filter(|given| names.iter().any(|name| fits(&given.name, name))).collect()
    }

    pub fn last(&self, names: &[&str]) -> Option<&Given<'a>> {
        self.all(names).pop()
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.last(names).is_some()
    }
}
