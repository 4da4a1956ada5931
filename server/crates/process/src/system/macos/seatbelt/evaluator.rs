//! For tests: reads the arguments of `sandbox-exec`, and judges an operation as Seatbelt is known to.

use std::collections::HashMap;
use std::ffi::OsString;
use std::iter::Peekable;
use std::path::{Path, PathBuf};

/// `(deny default)` does not reach these.
const OPEN_BY_DEFAULT: [&str; 3] = ["file-link", "file-clone", "process-info"];

#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    File(&'a Path),
    Folder(&'a Path),
    Address(&'a str, u16),
    Service(&'a str),
    OtherProcess,
}

#[derive(Debug)]
enum Form {
    Word(String),
    List(Vec<Form>),
}

pub(super) struct Rules {
    rules: Vec<Rule>,
    parameters: HashMap<String, PathBuf>,
}

struct Rule {
    allows: bool,
    operations: Vec<String>,
    filters: Vec<Form>,
}

impl Rules {
    pub fn read(arguments: &[OsString]) -> Self {
        assert_eq!(arguments[0], "-p");
        let definition = |argument: &OsString| {
            let (name, path) =
                argument.to_str().unwrap().strip_prefix("-D").unwrap().split_once('=').unwrap();
            (name.to_owned(), PathBuf::from(path))
        };
        let lines = arguments[1].to_str().unwrap().lines().filter(|line| !line.starts_with(';'));
        let spaced = Vec::from_iter(lines).join(" ").replace('(', " ( ").replace(')', " ) ");
        let mut tokens = spaced.split_whitespace().peekable();
        let mut rules = Vec::new();
        while tokens.peek().is_some() {
            let Form::List(parts) = read_form(&mut tokens) else { panic!("a word outside any rule") };
            let (words, filters): (Vec<_>, _) =
                parts.into_iter().partition(|part| matches!(part, Form::Word(_)));
            let mut operations = Vec::from_iter(words.iter().map(|word| word.word().to_owned()));
            match operations.remove(0).as_str() {
                "version" => {}
                verdict @ ("allow" | "deny") => {
                    rules.push(Rule { allows: verdict == "allow", operations, filters })
                }
                other => panic!("unknown rule {other}"),
            }
        }
        Self { rules, parameters: arguments[2..].iter().map(definition).collect() }
    }

    pub fn allow(&self, operation: &str, target: Target) -> bool {
        let verdict = |is_named: &dyn Fn(&str) -> bool| {
            let rules = self.rules.iter().rev();
            let mut named = rules.filter(|rule| rule.operations.iter().any(|name| is_named(name)));
            let matches = |filter| self.matches(filter, target);
            named
                .find(|rule| rule.filters.is_empty() || rule.filters.iter().any(matches))
                .map(|rule| rule.allows)
        };
        verdict(&|name| name == operation)
            .or_else(|| {
                verdict(&|name| name.strip_suffix('*').is_some_and(|family| operation.starts_with(family)))
            })
            .or_else(|| OPEN_BY_DEFAULT.iter().any(|name| operation.starts_with(name)).then_some(true))
            .or_else(|| verdict(&|name| name == "default"))
            .unwrap()
    }

    fn matches(&self, filter: &Form, target: Target) -> bool {
        let Form::List(parts) = filter else { panic!("{filter:?} is no filter") };
        match (parts[0].word(), target) {
            ("require-all", _) => parts[1..].iter().all(|part| self.matches(part, target)),
            ("subpath", Target::File(path) | Target::Folder(path)) => path.starts_with(self.path(&parts[1])),
            ("literal", Target::File(path) | Target::Folder(path)) => path == self.path(&parts[1]),
            // Each pattern is a fixed start and then a class of characters.
            ("regex", Target::File(path) | Target::Folder(path)) => {
                path.to_str().unwrap().starts_with(parts[1].word()[1..].split('[').next().unwrap())
            }
            ("vnode-type", Target::Folder(_)) => parts[1].word() == "DIRECTORY",
            ("remote" | "local", Target::Address(host, port)) => {
                let (hosts, ports) = parts[2].word().split_once(':').unwrap();
                ["*", host].contains(&hosts) && ["*", &port.to_string()].contains(&ports)
            }
            ("global-name", Target::Service(name)) => parts[1].word() == name,
            _ => false,
        }
    }

    fn path<'a>(&'a self, form: &'a Form) -> &'a Path {
        match form {
            Form::Word(_) => form.word().as_ref(),
            Form::List(call) => &self.parameters[call[1].word()],
        }
    }
}

impl Form {
    /// A name, or a string without its quotes.
    fn word(&self) -> &str {
        let Self::Word(word) = self else { panic!("{self:?} is no word") };
        word.trim_matches(['#', '"'])
    }
}

fn read_form<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Form {
    let token = tokens.next().expect("a rule is not closed");
    if token != "(" {
        assert!(token != ")" && token.matches('"').count().is_multiple_of(2), "stray {token}");
        return Form::Word(token.to_owned());
    }
    let mut parts = Vec::new();
    while tokens.next_if_eq(&")").is_none() {
        parts.push(read_form(tokens));
    }
    Form::List(parts)
}
