//! Works out which symbols the model can mean by a name, a path and a line.

use std::path::Path;
use std::sync::Arc;

use pillion_outline::Symbol;
use pillion_workspace::SymbolTopic;

use super::listing::{line_numbers, listed};
use super::name::{Name, parts_of, splits_word};
use super::servers::{Answer, Servers, Silence};
use super::sources::{Matching, Place, Source, Sources};
use crate::tools::{ToolContext, ToolError};

/// How many places one call asks about, to tell the symbols of one name apart.
const MOST_PROBES: usize = 24;
const MOST_MEANINGS: usize = 8;

pub(super) struct Lookup<'a> {
    pub name: Name,
    pub sources: Sources<'a>,
    pub servers: Servers,
    /// The files in which the name stands as a word.
    pub matching: Matching,
    /// The places that the model may mean. There is at least one.
    pub candidates: Vec<Place>,
    /// The candidates are declarations in the outlines, and not just places where the word stands.
    pub are_declared: bool,
    /// The model has named a file, so no other file has a candidate.
    pub is_in_one_file: bool,
}

/// One symbol that has the name.
pub(super) struct Meaning {
    pub place: Place,
    pub references: Result<Answer, Silence>,
}

pub(super) struct Meanings {
    /// There is at least one.
    pub all: Vec<Meaning>,
    /// Some candidates were not asked about.
    pub is_cut: bool,
}

impl<'a> Lookup<'a> {
    /// `line` counts from one.
    pub async fn start(
        context: &ToolContext<'a>,
        name: Name,
        path: &Path,
        line: Option<usize>,
    ) -> Result<Self, ToolError> {
        let sources = Sources::new(context, path);
        let matching = sources.matching(&name.pattern(), &sources.everywhere()).await?;
        let scope: Vec<_> = matching.files.iter().filter(|source| source.path.starts_with(path)).collect();
        let uses: Vec<_> = scope.iter().flat_map(|source| source.places_of(&name.word)).collect();
        let is_in_one_file = scope.iter().any(|source| source.path == path);
        let shown_path = sources.workspace.name(path);
        if uses.is_empty() {
            let place = if shown_path == "." { "the workspace" } else { &shown_path };
            let word = &name.word;
            return Err(ToolError::Refused(format!(
                "`{word}` is not in {place}. `search` finds similar names."
            )));
        }
        let mut declared = declarations(&name, &scope);
        let mut candidates = uses;
        if let Some(line) = line {
            if !is_in_one_file {
                return Err(ToolError::refused("`line` needs the `path` of a file."));
            }
            if !candidates.iter().any(|place| place.line() + 1 == line) {
                let lines = line_numbers(&candidates);
                return Err(ToolError::Refused(format!(
                    "`{}` is not on line {line}, but at {lines}.",
                    name.word
                )));
            }
            candidates.retain(|place| place.line() + 1 == line);
            declared.retain(|place| place.line() + 1 == line);
        }
        let are_declared = !declared.is_empty();
        if are_declared {
            candidates = declared;
        } else if let Some(owner) = name.owners.last() {
            let owned: Vec<_> =
                candidates.iter().filter(|place| may_belong_to(place, owner)).cloned().collect();
            if !owned.is_empty() {
                candidates = owned;
            } else if line.is_none() {
                let Name { given, word, .. } = &name;
                let places = listed(&candidates, 20);
                return Err(ToolError::Refused(format!(
                    "No `{given}` is found. Give the `path` and `line` of one use of `{word}`:\n{places}"
                )));
            }
        }
        let servers = Servers::new(&sources, &matching.files);
        Ok(Self { name, sources, servers, matching, candidates, are_declared, is_in_one_file })
    }

    pub async fn ask(&self, place: &Place, topic: SymbolTopic) -> Result<Answer, Silence> {
        self.servers.ask(&self.sources, place, topic).await
    }

    /// Every place in the workspace where the word stands.
    pub fn occurrences(&self) -> Vec<Place> {
        self.matching.files.iter().flat_map(|source| source.places_of(&self.name.word)).collect()
    }

    /// The declarations that the text alone suggests: the candidates, or else those in any outline.
    pub fn declared_by_text(&self) -> Vec<Place> {
        if self.are_declared {
            return self.candidates.clone();
        }
        let files = Vec::from_iter(&self.matching.files);
        let all = Name { owners: Vec::new(), ..self.name.clone() };
        Some(declarations(&self.name, &files))
            .filter(|owned| !owned.is_empty())
            .unwrap_or(declarations(&all, &files))
    }

    /// Sorts the candidates into symbols. Two are the same symbol if one is among the references of the other.
    pub async fn meanings(&self) -> Meanings {
        let mut all: Vec<Meaning> = Vec::new();
        let mut unanswered: Vec<Meaning> = Vec::new();
        let mut is_cut = false;
        for place in &self.candidates {
            let is_known =
                all.iter().any(|meaning| meaning.references.as_ref().is_ok_and(|uses| uses.has(place)));
            let is_unserved = |meaning: &Meaning| {
                meaning.place.source.path == place.source.path
                    && matches!(meaning.references, Err(Silence::NoServer))
            };
            if is_known || unanswered.iter().any(is_unserved) {
                continue;
            }
            if all.len() == MOST_MEANINGS || all.len() + unanswered.len() == MOST_PROBES {
                is_cut = true;
                break;
            }
            let meaning =
                Meaning { place: place.clone(), references: self.ask(place, SymbolTopic::References).await };
            is_cut |= matches!(meaning.references, Err(Silence::Late));
            // A word that no server knows is in a comment, a string or a document, unless it is a declaration.
            let list =
                if self.are_declared || meaning.references.is_ok() { &mut all } else { &mut unanswered };
            list.push(meaning);
        }
        if all.is_empty() {
            let most_telling =
                unanswered.iter().position(|one| !matches!(one.references, Err(Silence::NoServer)));
            all.push(unanswered.swap_remove(most_telling.unwrap_or(0)));
        }
        Meanings { all, is_cut }
    }

    /// One place for each symbol that may be meant.
    pub async fn anchors(&self) -> Vec<Place> {
        if self.are_declared || self.candidates.len() == 1 {
            return self.candidates.clone();
        }
        self.meanings().await.all.into_iter().map(|meaning| meaning.place).collect()
    }
}

/// The declarations of a name in these files' outlines. Headings and the keys of data files are none.
fn declarations(name: &Name, files: &[&Arc<Source>]) -> Vec<Place> {
    let in_file = |source: &&Arc<Source>| {
        let is_meant =
            |symbol: &&Symbol| symbol.name == name.word && has_owners(source, symbol, &name.owners);
        let symbols = source.outline.symbols().iter().filter(is_meant);
        Vec::from_iter(symbols.filter_map(|symbol| source.declaration_of(symbol)))
    };
    files.iter().filter(|source| source.outline.is_of_code()).flat_map(in_file).collect()
}

/// Whether each owner is a symbol around this one, or a part of its file's path.
fn has_owners(source: &Source, symbol: &Symbol, owners: &[String]) -> bool {
    let mut around: Vec<&str> = parts_of(&symbol.qualified_name).collect();
    around.pop();
    around.extend(source.name.split(['/', '.']).chain(["crate"]));
    owners.iter().all(|owner| around.contains(&&**owner))
}

/// Whether a word follows its owner, as in `Config.limit`, or stands inside a symbol of that name.
fn may_belong_to(place: &Place, owner: &str) -> bool {
    let text = &place.source.text;
    let before = text[..place.span.start].strip_suffix(['.', ':']).map(|before| before.trim_end_matches(':'));
    before.and_then(|before| before.strip_suffix(owner)).is_some_and(|rest| !splits_word(text, rest.len()))
        || place.symbol().is_some_and(|symbol| parts_of(&symbol.qualified_name).any(|part| part == owner))
}
