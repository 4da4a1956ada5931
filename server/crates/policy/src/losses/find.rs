//! Works out which files a `find` that deletes would select.

use std::iter::Peekable;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::shell::windows::built_ins::program_name;

/// How deeply parentheses and negations are followed.
const DEEPEST_NESTING: usize = 20;
const TESTS_WITHOUT_VALUE: [&str; 12] = [
    "-depth",
    "-executable",
    "-follow",
    "-ls",
    "-mount",
    "-nogroup",
    "-nouser",
    "-print",
    "-print0",
    "-readable",
    "-writable",
    "-xdev",
];

/// The expression of a `find` that deletes.
pub(super) struct Selection {
    /// The word that deletes: `-delete`, or the program after `-exec`.
    pub action: String,
    /// The starting point as it is written, with which each path that `-path` sees starts.
    start: PathBuf,
    max_depth: usize,
    expression: Expression,
}

enum Expression {
    Any(Vec<Expression>),
    All(Vec<Expression>),
    Not(Box<Expression>),
    Name(GlobMatcher),
    Path(GlobMatcher),
    IsFolder(bool),
    Prune,
    Delete {
        is_recursive: bool,
    },
    Always,
    /// No large file and no repository passes this, as with `-empty`.
    Never,
    /// A test that is not worked out, such as `-mtime`. Any file may pass it, and any may fail it.
    Unknown,
}

/// What the expression does with one file or folder.
#[derive(Default)]
struct Outcome {
    is_deleted: bool,
    is_pruned: bool,
}

type Words<'a> = Peekable<std::iter::Copied<std::slice::Iter<'a, &'a str>>>;

impl Selection {
    /// `None` if it deletes nothing.
    pub fn read(start: &Path, words: &[&str]) -> Option<Self> {
        let mut selection = Self {
            action: String::new(),
            start: start.to_owned(),
            max_depth: usize::MAX,
            expression: Expression::Always,
        };
        selection.expression = selection.read_alternatives(&mut words.iter().copied().peekable(), 0);
        (!selection.action.is_empty()).then_some(selection)
    }

    /// Whether a file may be deleted, itself or with a folder above it. Its path is from the starting point.
    pub fn deletes(&self, file: &Path) -> bool {
        let depth = file.iter().count();
        let mut path = self.start.clone();
        let mut parts = file.iter();
        for level in 0..=depth.min(self.max_depth) {
            let mut outcome = Outcome::default();
            self.expression.apply(&path, level < depth, &mut outcome);
            if outcome.is_deleted || outcome.is_pruned {
                return outcome.is_deleted;
            }
            path.extend(parts.next());
        }
        false
    }

    fn read_alternatives(&mut self, words: &mut Words<'_>, nesting: usize) -> Expression {
        let mut alternatives = Vec::new();
        let mut tests = Vec::new();
        while let Some(word) = words.next() {
            match word {
                ")" => break,
                "-o" | "-or" => alternatives.push(Expression::All(std::mem::take(&mut tests))),
                "-a" | "-and" => {}
                _ => tests.push(self.read_test(word, words, nesting)),
            }
        }
        alternatives.push(Expression::All(tests));
        Expression::Any(alternatives)
    }

    fn read_test(&mut self, word: &str, words: &mut Words<'_>, nesting: usize) -> Expression {
        let glob = |pattern: Option<&str>| {
            let glob = GlobBuilder::new(pattern?).case_insensitive(word.starts_with("-i")).build();
            Some(glob.ok()?.compile_matcher())
        };
        match word {
            _ if nesting > DEEPEST_NESTING => Expression::Unknown,
            "(" => self.read_alternatives(words, nesting + 1),
            "!" | "-not" => match words.next() {
                Some(test) => Expression::Not(Box::new(self.read_test(test, words, nesting + 1))),
                None => Expression::Unknown,
            },
            "-name" | "-iname" => glob(words.next()).map_or(Expression::Unknown, Expression::Name),
            "-path" | "-ipath" | "-wholename" => {
                glob(words.next()).map_or(Expression::Unknown, Expression::Path)
            }
            "-type" | "-xtype" => match words.next() {
                Some("d") => Expression::IsFolder(true),
                Some("f") => Expression::IsFolder(false),
                Some(kinds) if kinds.len() == 1 => Expression::Never,
                _ => Expression::Unknown,
            },
            "-empty" => Expression::Never,
            "-prune" => Expression::Prune,
            "-delete" => {
                self.action = word.to_owned();
                Expression::Delete { is_recursive: false }
            }
            "-exec" | "-execdir" => {
                let command: Vec<&str> =
                    words.by_ref().take_while(|word| ![";", "+"].contains(word)).collect();
                let is_remover = |word: &&&str| {
                    ["rm", "shred", "truncate", "unlink"].contains(&program_name(word).as_str())
                };
                let Some(remover) = command.first().filter(is_remover) else { return Expression::Unknown };
                self.action = remover.to_string();
                let is_recursive =
                    command.iter().any(|word| word.starts_with('-') && word.contains(['r', 'R']));
                Expression::Delete { is_recursive }
            }
            "-maxdepth" => {
                self.max_depth = words.next().and_then(|depth| depth.parse().ok()).unwrap_or(usize::MAX);
                Expression::Always
            }
            _ if TESTS_WITHOUT_VALUE.contains(&word) => Expression::Always,
            _ => {
                words.next_if(|value| *value != ")" && *value != "-delete");
                Expression::Unknown
            }
        }
    }
}

impl Expression {
    /// Returns whether the path passes, or `None` if it may or may not.
    fn apply(&self, path: &Path, is_folder: bool, outcome: &mut Outcome) -> Option<bool> {
        match self {
            Self::Any(parts) => Self::apply_until(true, parts, path, is_folder, outcome),
            Self::All(parts) => Self::apply_until(false, parts, path, is_folder, outcome),
            Self::Not(test) => test.apply(path, is_folder, outcome).map(|passes| !passes),
            Self::Name(glob) => Some(glob.is_match(path.file_name().unwrap_or(path.as_os_str()))),
            Self::Path(glob) => Some(glob.is_match(path)),
            Self::IsFolder(wanted) => Some(*wanted == is_folder),
            Self::Prune => {
                outcome.is_pruned = true;
                Some(true)
            }
            Self::Delete { is_recursive } => {
                outcome.is_deleted |= *is_recursive || !is_folder;
                Some(true)
            }
            Self::Always => Some(true),
            Self::Never => Some(false),
            Self::Unknown => None,
        }
    }

    /// Applies the parts in turn until one is sure to give `decisive`.
    fn apply_until(
        decisive: bool,
        parts: &[Self],
        path: &Path,
        is_folder: bool,
        outcome: &mut Outcome,
    ) -> Option<bool> {
        let mut result = Some(!decisive);
        for part in parts {
            match part.apply(path, is_folder, outcome) {
                Some(passes) if passes == decisive => return Some(decisive),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }
}
