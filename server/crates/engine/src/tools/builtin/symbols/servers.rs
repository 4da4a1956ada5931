//! Asks the editors' language servers, and puts their answers into the model's view.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pillion_secrets::mask;
use pillion_text::{Edit, Rope, one_line};
use pillion_workspace::{
    LanguageServers, SymbolAnswer, SymbolAnswers, SymbolPlace, SymbolQuestion, SymbolRequest, SymbolTopic,
};
use tokio::time::{Instant, sleep, timeout_at};

use super::mapping::Mapping;
use super::name::{occurrences, parts_of};
use super::sources::{MOST_FILES, Place, Sight, Source, Sources};
use super::verify::verified;

/// All the questions of one call must be answered within this time.
const ANSWER_LIMIT: Duration = Duration::from_secs(45);
/// For this long, a server that is starting or indexing is asked again if it has found nothing.
const STARTING_LIMIT: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(250);
/// How often a server is asked while it answers about an older text.
const MOST_TRIES: usize = 6;
const MOST_CLOSED_FILES: usize = 100;
const MOST_CLOSED_BYTES: usize = 2 << 20;

/// Why the language servers have no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Silence {
    #[error("no language server answers")]
    NoServer,
    #[error("it stands in proposed text, which language servers do not see")]
    Proposed,
    #[error("the language server finds no such symbol")]
    Unknown,
    #[error("the language server did not answer in time")]
    Late,
    #[error("the language server says: {0}")]
    Refusal(String),
    #[error("the language server objects because of a file that you may not read")]
    HiddenRefusal,
}

/// A server's answer, in the model's view.
#[derive(Default)]
pub(super) struct Answer {
    /// The places, in order, each with the text that a rename puts there.
    pub hits: Vec<(Place, String)>,
    /// The places in files whose text the model is not shown, each as a name and a line from one.
    pub unread: Vec<(String, usize)>,
    /// Some places are in files that the rules hide.
    pub has_hidden: bool,
    /// Some places are outside the workspace, or in no local file.
    pub has_outside: bool,
    /// The files of which the server has an older text. Their places are left out.
    pub stale: Vec<PathBuf>,
    /// The answer names more files than are looked at.
    pub is_cut: bool,
    pub changes_files: bool,
    /// The Markdown of a hover.
    pub text: String,
    /// Which editor has answered, as an index.
    editor: usize,
}

impl Answer {
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.hits.iter().map(|(place, _)| place)
    }

    pub fn has(&self, place: &Place) -> bool {
        self.hits.binary_search_by(|(hit, _)| hit.key().cmp(&place.key())).is_ok()
    }
}

pub(super) struct Servers {
    editors: Vec<LanguageServers>,
    /// The files that have the name, with the one that was written last first.
    related: Vec<PathBuf>,
    started_at: Instant,
}

impl Servers {
    pub fn new(sources: &Sources<'_>, related: &[Arc<Source>]) -> Self {
        let mut related = related.to_vec();
        related.sort_by_key(|source| Reverse(source.modified_at));
        Self {
            editors: LanguageServers::of_each_editor(sources.workspace.buffers()),
            related: related.iter().map(|source| source.path.clone()).collect(),
            started_at: Instant::now(),
        }
    }

    /// Asks about the symbol at a place. The first editor that has a server for the file answers.
    pub async fn ask(
        &self,
        sources: &Sources<'_>,
        place: &Place,
        topic: SymbolTopic,
    ) -> Result<Answer, Silence> {
        for index in 0..self.editors.len() {
            match self.ask_editor(index, sources, place, &topic).await {
                Err(Silence::NoServer) => {}
                outcome => return outcome,
            }
        }
        Err(Silence::NoServer)
    }

    /// The declarations under the named folder whose names have `query` in them, in any case.
    pub async fn search(&self, sources: &Sources<'_>, query: &str) -> Result<Vec<Place>, Silence> {
        for editor in &self.editors {
            let answers = self.send(editor, SymbolQuestion::Search(query.to_owned()), &[]).await?.answers;
            if answers.iter().all(|answer| answer.error.is_some()) {
                continue;
            }
            let query = query.to_lowercase();
            let word_of = |place: &SymbolPlace| parts_of(&place.text).last().unwrap_or_default().to_owned();
            let places = answers.into_iter().flat_map(|answer| answer.places).filter(|place| {
                place.path.starts_with(&sources.named) && word_of(place).to_lowercase().contains(&query)
            });
            let mut found = Vec::new();
            for (path, places) in by_file(places).into_iter().take(MOST_FILES) {
                let Sight::Shown(source) = sources.look_at(&path).await else { continue };
                let Some(rope) = editor.text(&path).await else { continue };
                let text = rope.to_string();
                let mapping = Mapping::new(&text, &source.text);
                // A place may be the whole declaration. One that lacks its name is from an older text.
                let in_view = |place: &SymbolPlace| {
                    let span = place.span_in(&rope)?;
                    let name = occurrences(&text[span.range()], &word_of(place)).next()?;
                    mapping.to_view(name.shifted(span.start as isize))
                };
                found.extend(places.iter().filter_map(in_view).map(|span| source.place(span)));
            }
            return Ok(found);
        }
        Err(Silence::NoServer)
    }

    /// Parts places into those that the servers behind an answer cannot see, and the others.
    pub async fn part_by_proposed(&self, answer: &Answer, places: Vec<Place>) -> (Vec<Place>, Vec<Place>) {
        let mut proposed = Vec::new();
        let mut seen = Vec::new();
        for in_file in places.chunk_by(|one, other| one.source.path == other.source.path) {
            let source = &in_file[0].source;
            let text = self.editors[answer.editor].text(&source.path).await.unwrap_or_default().to_string();
            let mapping = Mapping::new(&text, &source.text);
            for place in in_file {
                let list = if mapping.to_servers(place.span).is_some() { &mut seen } else { &mut proposed };
                list.push(place.clone());
            }
        }
        (proposed, seen)
    }

    async fn ask_editor(
        &self,
        index: usize,
        sources: &Sources<'_>,
        place: &Place,
        topic: &SymbolTopic,
    ) -> Result<Answer, Silence> {
        let editor = &self.editors[index];
        let path = &place.source.path;
        let mut needed = vec![path.clone()];
        let mut tries = 0;
        loop {
            let text = editor.text(path).await.ok_or(Silence::Proposed)?;
            let span = Mapping::new(&text.to_string(), &place.source.text).to_servers(place.span);
            let offset = span.ok_or(Silence::Proposed)?.start;
            let question =
                SymbolQuestion::At { path: path.clone(), text: text.clone(), offset, topic: topic.clone() };
            let SymbolAnswers { mut answers, is_busy } = self.send(editor, question, &needed).await?;
            let Some(found) = answers.iter().position(|answer| !answer.is_empty()) else {
                if is_busy && self.started_at.elapsed() < STARTING_LIMIT {
                    sleep(PAUSE).await;
                    continue;
                }
                return Err(why_empty(sources, &answers));
            };
            let mut answer = in_view(editor, sources, place.text(), topic, answers.swap_remove(found)).await;
            // The user may have typed above the place before the server was asked.
            if editor.text(path).await.is_none_or(|now| !starts_alike(&now, &text, offset)) {
                answer = Answer { stale: vec![path.clone()], ..Answer::default() };
            }
            tries += 1;
            if answer.stale.is_empty() || tries == MOST_TRIES {
                return Ok(Answer { editor: index, ..answer });
            }
            needed.extend(answer.stale);
            sleep(PAUSE).await;
        }
    }

    /// The closed files among `needed` go along whatever their size, and then the related ones while there is room.
    async fn send(
        &self,
        editor: &LanguageServers,
        question: SymbolQuestion,
        needed: &[PathBuf],
    ) -> Result<SymbolAnswers, Silence> {
        let deadline = self.started_at + ANSWER_LIMIT;
        if Instant::now() >= deadline {
            return Err(Silence::Late);
        }
        let mut closed: Vec<(PathBuf, Rope)> = Vec::new();
        let mut bytes = 0;
        for path in needed.iter().chain(self.related.iter().take(MOST_CLOSED_FILES)) {
            if !editor.is_open(path)
                && closed.iter().all(|(known, _)| known != path)
                && let Some(text) = editor.text(path).await
                && (bytes + text.len_bytes() <= MOST_CLOSED_BYTES || needed.contains(path))
            {
                bytes += text.len_bytes();
                closed.push((path.clone(), text));
            }
        }
        timeout_at(deadline, editor.ask(SymbolRequest { question, closed })).await.map_err(|_| Silence::Late)
    }
}

fn starts_alike(one: &Rope, other: &Rope, length: usize) -> bool {
    one.get_byte_slice(..length) == other.get_byte_slice(..length)
}

fn why_empty(sources: &Sources<'_>, answers: &[SymbolAnswer]) -> Silence {
    match answers.iter().find_map(|answer| answer.error.as_deref()) {
        Some(error) if sources.is_hidden_file_in(error) => Silence::HiddenRefusal,
        Some(error) => Silence::Refusal(one_line(&mask(error), 300).trim_end_matches('.').to_owned()),
        None if answers.is_empty() => Silence::NoServer,
        None => Silence::Unknown,
    }
}

fn by_file(places: impl IntoIterator<Item = SymbolPlace>) -> BTreeMap<PathBuf, Vec<SymbolPlace>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for place in places {
        files.entry(place.path.clone()).or_default().push(place);
    }
    files
}

async fn in_view(
    editor: &LanguageServers,
    sources: &Sources<'_>,
    word: &str,
    topic: &SymbolTopic,
    said: SymbolAnswer,
) -> Answer {
    let files = by_file(said.places);
    let mut answer = Answer {
        text: said.text,
        changes_files: said.changes_files,
        has_outside: said.foreign_places > 0,
        is_cut: files.len() > MOST_FILES,
        ..Answer::default()
    };
    for (path, places) in files.into_iter().take(MOST_FILES) {
        answer.has_outside |= !sources.is_in_workspace(&path);
        match sources.look_at(&path).await {
            Sight::Hidden => answer.has_hidden = true,
            Sight::Missing => {}
            Sight::NameOnly => {
                let name = sources.workspace.name(&path);
                answer.unread.extend(places.iter().map(|place| (name.clone(), place.start.line + 1)));
            }
            Sight::Shown(source) => match hits_in(editor, &path, &source, word, topic, &places).await {
                Some(hits) => answer.hits.extend(hits),
                None => answer.stale.push(path),
            },
        }
    }
    answer
}

/// `None` if the places are about an older text of the file.
async fn hits_in(
    editor: &LanguageServers,
    path: &Path,
    source: &Arc<Source>,
    word: &str,
    topic: &SymbolTopic,
    places: &[SymbolPlace],
) -> Option<Vec<(Place, String)>> {
    let rope = editor.text(path).await?;
    let text = rope.to_string();
    let edits = places.iter().map(|place| Some(Edit::new(place.span_in(&rope)?, &*place.text)));
    let edits = verified(topic, word, &text, edits.collect::<Option<_>>()?)?;
    let mapping = Mapping::new(&text, &source.text);
    let in_view = |edit: Edit| Some((source.place(mapping.to_view(edit.span)?), edit.text));
    let mut hits: Vec<_> = edits.into_iter().filter_map(in_view).collect();
    hits.sort_by_key(|(place, _)| place.span.start);
    Some(hits)
}
