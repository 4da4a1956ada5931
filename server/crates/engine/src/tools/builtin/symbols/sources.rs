//! The files that one call looks at, as the model sees them, and the places in them.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use pillion_outline::{Outline, Symbol};
use pillion_policy::{PathRules, learn_from_text};
use pillion_text::{Span, without_ending};
use pillion_workspace::{Query, Workspace, off_thread};

use super::name::occurrences;
use crate::review::failure::FileError;
use crate::tools::editing::notebooks::text_as_read;
use crate::tools::{ToolContext, ToolError};

/// The most files that one search of the text opens, and that one answer of a server may change or list.
pub(super) const MOST_FILES: usize = 500;
const MOST_BYTES_SEARCHED: usize = 64 << 20;

/// A file with the proposals in place.
pub(super) struct Source {
    pub path: PathBuf,
    /// The path as the model is shown it.
    pub name: String,
    pub text: String,
    pub outline: Outline,
    pub modified_at: Option<SystemTime>,
    line_starts: Vec<usize>,
}

impl Source {
    pub async fn of(path: PathBuf, name: String, text: String) -> Arc<Self> {
        off_thread(move || {
            let ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
            let line_starts = [0].into_iter().chain(ends).collect();
            let modified_at = path.metadata().and_then(|metadata| metadata.modified()).ok();
            Arc::new(Self { outline: Outline::of(&path, &text), path, name, text, modified_at, line_starts })
        })
        .await
    }

    /// The span of a line with its ending. Lines count from zero, and one past the end is empty.
    pub fn line_span(&self, line: usize) -> Span {
        let start_of = |line| self.line_starts.get(line).copied().unwrap_or(self.text.len());
        Span::new(start_of(line), start_of(line.saturating_add(1)))
    }

    pub fn line(&self, line: usize) -> &str {
        without_ending(&self.text[self.line_span(line).range()])
    }

    pub fn place(self: &Arc<Self>, span: Span) -> Place {
        Place { source: self.clone(), span }
    }

    /// Each place where a word stands whole.
    pub fn places_of(self: &Arc<Self>, word: &str) -> Vec<Place> {
        occurrences(&self.text, word).map(|span| self.place(span)).collect()
    }

    /// Where the name of a symbol of the outline stands.
    pub fn declaration_of(self: &Arc<Self>, symbol: &Symbol) -> Option<Place> {
        let line = self.line_span(symbol.lines.start);
        let span = occurrences(&self.text[line.range()], &symbol.name).next()?;
        Some(self.place(span.shifted(line.start as isize)))
    }
}

#[derive(Clone)]
pub(super) struct Place {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Place {
    /// The line, counted from zero.
    pub fn line(&self) -> usize {
        self.source.line_starts.partition_point(|start| *start <= self.span.start) - 1
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.span.range()]
    }

    /// The innermost symbol of the outline that holds the place.
    pub fn symbol(&self) -> Option<&Symbol> {
        self.source.outline.enclosing(self.line())
    }

    /// Tells places apart, and sorts them by file and then from the top.
    pub fn key(&self) -> (&Path, usize) {
        (&self.source.path, self.span.start)
    }
}

/// What the model may know of a file.
pub(super) enum Sight {
    Shown(Arc<Source>),
    /// A proposal deletes or moves the file, or it does not exist.
    Missing,
    /// The file is outside the workspace or is no text, so only its name is told.
    NameOnly,
    /// The rules hide the file, so not even its name is told.
    Hidden,
}

/// The files that have a match.
#[derive(Default)]
pub(super) struct Matching {
    pub files: Vec<Arc<Source>>,
    /// There were more than one call looks at.
    pub is_cut: bool,
}

pub(super) struct Sources<'a> {
    pub workspace: &'a Workspace,
    rules: PathRules,
    /// The file or folder that the gate has let the call read.
    pub named: PathBuf,
    loaded: Mutex<HashMap<PathBuf, Arc<Source>>>,
}

impl<'a> Sources<'a> {
    pub fn new(context: &ToolContext<'a>, named: &Path) -> Self {
        let workspace = context.workspace();
        Self { workspace, rules: context.paths(), named: named.to_owned(), loaded: Mutex::default() }
    }

    pub fn is_in_workspace(&self, path: &Path) -> bool {
        self.rules.roots().iter().any(|root| path.starts_with(root))
    }

    /// Whether a message has the path of a file that the rules hide.
    pub fn is_hidden_file_in(&self, message: &str) -> bool {
        let words =
            message.split(|character: char| character.is_whitespace() || ":,()'\"`".contains(character));
        let mut paths = words
            .filter(|word| word.contains(['/', MAIN_SEPARATOR, '.']))
            .map(|word| self.workspace.resolve(word));
        paths.any(|path| is_hidden(&self.rules, &self.named, &path) && path.is_file())
    }

    pub async fn look_at(&self, path: &Path) -> Sight {
        if is_hidden(&self.rules, &self.named, path) {
            return Sight::Hidden;
        }
        if !self.is_in_workspace(path) && !path.starts_with(&self.named) {
            return Sight::NameOnly;
        }
        if let Some(source) = self.loaded.lock().get(path) {
            return Sight::Shown(source.clone());
        }
        match self.workspace.read(path).await {
            Ok(Some(view)) => {
                learn_from_text(path, &view.text);
                let text = text_as_read(path, &view.text).into_owned();
                let source = Source::of(path.to_owned(), self.workspace.name(path), text).await;
                self.loaded.lock().insert(path.to_owned(), source.clone());
                Sight::Shown(source)
            }
            Ok(None) => Sight::Missing,
            Err(_) => Sight::NameOnly,
        }
    }

    /// The named file or folder, and then the workspace's folders.
    pub fn everywhere(&self) -> Vec<PathBuf> {
        let roots = self.rules.roots().iter().filter(|root| !root.starts_with(&self.named));
        [&self.named].into_iter().chain(roots).cloned().collect()
    }

    /// The files in these folders that match a regular expression.
    pub async fn matching(&self, pattern: &str, folders: &[PathBuf]) -> Result<Matching, ToolError> {
        let mut paths = Vec::new();
        let mut matching = Matching::default();
        for folder in folders {
            let rules = self.rules.clone();
            let named = self.named.clone();
            let hidden = Arc::new(move |path: &Path| is_hidden(&rules, &named, path));
            let query =
                Query { path: folder.clone(), glob: None, takes_ignored: false, hidden, limit: MOST_FILES };
            let found = self.workspace.grep(pattern, query).await;
            let found =
                found.map_err(|error| FileError::new("search", &self.workspace.name(folder), &error))?.files;
            matching.is_cut |= found.truncated;
            let mut more: Vec<_> = found.items.into_iter().map(|(path, _)| path).collect();
            more.retain(|path| !paths.contains(path));
            paths.extend(more);
        }
        let mut bytes = 0;
        for path in paths {
            if matching.files.len() == MOST_FILES || bytes > MOST_BYTES_SEARCHED {
                matching.is_cut = true;
                break;
            }
            if let Sight::Shown(source) = self.look_at(&path).await {
                bytes += source.text.len();
                matching.files.push(source);
            }
        }
        matching.files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(matching)
    }
}

/// The user's yes to reading `named` holds for nothing beside it.
fn is_hidden(rules: &PathRules, named: &Path, path: &Path) -> bool {
    if path.starts_with(named) { rules.hides_in_search(path, named) } else { rules.hides(path) }
}
