//! What comes with a prompt: the files that the editor attached, and whatever the text names after an `@`.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_policy::Target;
use pillion_store::record::{Image, Seen};
use pillion_text::{LineSet, Span, one_line, same_text, to_lf};
use pillion_workspace::{Query, Selection};

use crate::{Diff, Event, Session};

/// These outrank files of the same names, which `@./diff` still reaches.
pub const SPECIAL_MENTIONS: [(&str, &str); 3] = [
    ("selection", "The text that is selected"),
    ("diagnostics", "The errors and warnings"),
    ("diff", "What differs from the last commit"),
];
/// Of one mention, and of all in a prompt.
const MOST_BYTES: usize = 64 << 10;
const MOST_BYTES_IN_ALL: usize = 256 << 10;
const MOST_MENTIONS: usize = 50;
const MOST_FOLDER_ENTRIES: usize = 300;
/// Each is a call to git. A file that was only touched counts too.
const MOST_DIFFED_FILES: usize = 2000;

#[derive(Clone, Debug)]
pub struct Mention {
    /// Resolved.
    pub path: PathBuf,
    /// The part that the user means. Without it, the whole file.
    pub excerpt: Option<String>,
}

/// A file, and perhaps lines of it from one: `a.rs`, `a.rs:10`, `a.rs:10-20` or `"a b.rs":10-20`.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub name: String,
    pub lines: Option<RangeInclusive<usize>>,
}

impl Place {
    /// Reads one from the start of the text, and returns the rest too.
    pub fn parse(text: &str) -> (Self, &str) {
        let quoted = text
            .strip_prefix('"')
            .and_then(|rest| rest.split_once('"'))
            .filter(|(name, _)| !name.contains('\n'));
        let after_name = quoted.map_or(text, |(_, rest)| rest);
        let (word, rest) =
            after_name.split_at(after_name.find(char::is_whitespace).unwrap_or(after_name.len()));
        let numbered = word.trim_end_matches(is_punctuation).rsplit_once(':').and_then(|(name, lines)| {
            let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
            let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
            Some((name, first.min(last)..=first.max(last)))
        });
        let (name, lines) = numbered.map_or((word, None), |(name, lines)| (name, Some(lines)));
        (Self { name: quoted.map_or(name, |(name, _)| name).to_owned(), lines }, rest)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let quote = if self.name.contains(char::is_whitespace) { "\"" } else { "" };
        write!(out, "{quote}{}{quote}", self.name)?;
        match &self.lines {
            Some(lines) if lines.start() == lines.end() => write!(out, ":{}", lines.start()),
            Some(lines) => write!(out, ":{}-{}", lines.start(), lines.end()),
            None => Ok(()),
        }
    }
}

/// How a file or folder is mentioned, without the `@`.
pub fn mention_of(name: &str) -> String {
    let start = if SPECIAL_MENTIONS.iter().any(|(special, _)| *special == name) { "./" } else { "" };
    Place { name: format!("{start}{name}"), lines: None }.to_string()
}

/// What a sentence may put straight after a name.
fn is_punctuation(character: char) -> bool {
    ".,;:!?)]}'\"".contains(character)
}

/// A name as it was typed, then with less and less of what may have been the sentence around it.
fn spellings(name: &str) -> impl Iterator<Item = &str> {
    let is_end = |(at, c): &(usize, char)| {
        *at > 0 && (is_punctuation(*c) && *c != '.' || !c.is_ascii() && !c.is_alphanumeric())
    };
    let shortest = name.trim_end_matches(is_punctuation).len();
    let ends =
        (shortest..=name.len()).rev().take(8).chain(name.char_indices().find(is_end).map(|(at, _)| at));
    ends.map(|end| &name[..end])
}

/// An `@` counts at the start of a word, and not in code, where it is a decorator.
fn places(text: &str) -> Vec<Place> {
    let prose = text.split("```").step_by(2).flat_map(str::lines).flat_map(|line| line.split('`').step_by(2));
    let mut places = Vec::new();
    for piece in prose {
        let starts_word = |at: &usize| {
            piece[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || "([{".contains(c))
        };
        for at in piece.match_indices('@').map(|(at, _)| at).filter(starts_word) {
            let (place, _) = Place::parse(&piece[at + 1..]);
            if !place.name.trim_end_matches(is_punctuation).is_empty() && !places.contains(&place) {
                places.push(place);
            }
            if places.len() == MOST_MENTIONS {
                return places;
            }
        }
    }
    places
}

/// What the model is shown for a prompt's mentions, and the files that it then counts as having read.
#[derive(Default)]
pub(super) struct Expanded {
    pub context: String,
    pub seen: Vec<Seen>,
    pub images: Vec<Image>,
}

impl Expanded {
    /// Returns false if it does not fit.
    fn add(&mut self, tag: &str, attributes: &str, body: &str) -> bool {
        let fits = body.len() <= MOST_BYTES && self.context.len() + body.len() <= MOST_BYTES_IN_ALL;
        if fits {
            self.context += &format!("\n<{tag}{attributes}>\n{}\n</{tag}>", body.trim_end());
        }
        fits
    }

    fn say(&mut self, line: String) {
        self.context += &format!("\n{line}");
    }
}

impl Session {
    pub(super) async fn expand(
        self: &Arc<Self>,
        text: &str,
        attached: Vec<Mention>,
        expanded: &mut Expanded,
    ) {
        let paths: Vec<PathBuf> = attached.iter().map(|mention| mention.path.clone()).collect();
        for Mention { path, excerpt } in attached {
            // The editor may attach what the model has no way to read, and the prompt goes on without.
            let _ = self.attach(expanded, path, None, excerpt).await;
        }
        let places = places(text);
        if places.len() == MOST_MENTIONS {
            self.emit(crate::Event::Notice(format!("Only the first {MOST_MENTIONS} mentions are attached.")));
        }
        for place in places {
            let outcome = match (place.name.trim_end_matches(is_punctuation), &place.lines) {
                ("selection", None) => self.attach_selection(expanded).await,
                ("diagnostics", None) => self.attach_problems(expanded).await,
                ("diff", None) => self.attach_diff(expanded).await,
                _ => match self.find(&place.name) {
                    Some(path) if paths.contains(&path) => Ok(()),
                    // A link's own name counts too.
                    Some(_) if self.is_hidden_name(&place.name) => Err(HIDDEN.to_owned()),
                    // The text may be pasted or piped in, so it reaches no further than the tools do unasked.
                    Some(path) if !self.is_inside(&path) => Err("it is outside the workspace".to_owned()),
                    Some(path) => self.attach(expanded, path, place.lines.clone(), None).await,
                    None if place.name.trim_end_matches(is_punctuation).contains('.') => {
                        Err("there is no such file".to_owned())
                    }
                    // A person's handle, or a package's scope.
                    None => Ok(()),
                },
            };
            if let Err(why) = outcome {
                let place = place.to_string();
                let problem = format!("@{} is not attached: {why}.", place.trim_end_matches(is_punctuation));
                expanded.say(problem.clone());
                self.emit(Event::Notice(problem));
            }
        }
    }

    fn is_hidden_name(&self, name: &str) -> bool {
        spellings(name).any(|name| self.paths().hides(&Target::new(&self.workspace, name).named))
    }

    /// The file or folder of this name, or of this name without the punctuation after it.
    fn find(&self, name: &str) -> Option<PathBuf> {
        let mut paths = spellings(name).map(|name| self.workspace.resolve(name));
        paths.find(|path| {
            path.exists()
                || self.workspace.buffers().text(path).is_some()
                || self.files_with_proposals().contains(path)
        })
    }

    async fn attach(
        self: &Arc<Self>,
        expanded: &mut Expanded,
        path: PathBuf,
        lines: Option<RangeInclusive<usize>>,
        excerpt: Option<String>,
    ) -> Result<(), String> {
        let name = self.workspace.name(&path);
        if self.paths().hides(&path) {
            expanded.say(format!("The user pointed at {name}, which their settings hide from you."));
            return Err(HIDDEN.to_owned());
        }
        if path.is_dir() {
            return self.attach_folder(expanded, &path).await;
        } else if pillion_model::Image::is_named(&path) {
            expanded.images.push(crate::images::from_file(path).await?);
            expanded.say(format!("The image {name} is attached."));
            return Ok(());
        }
        let view = self.workspace.read(&path).await;
        let mut attributes = format!(" path={name:?}");
        attributes
            .extend(lines.as_ref().map(|lines| format!(" lines=\"{}-{}\"", lines.start(), lines.end())));
        let mut shown = None;
        let excerpt = match lines.filter(|_| excerpt.is_none() && matches!(view, Ok(Some(_)))) {
            Some(lines) => {
                let part = self
                    .workspace
                    .read_lines(&path, lines)
                    .await
                    .ok()
                    .flatten()
                    .filter(|(_, span)| !span.is_empty());
                let (text, span) = part.ok_or("the file has no such lines")?;
                let is_same_text = matches!(&view, Ok(Some(view)) if view.text == text);
                shown = is_same_text.then(|| LineSet::inside(&text, span));
                Some(text[span.range()].to_owned())
            }
            None => excerpt,
        };
        let whole = view.as_ref().ok().and_then(|view| view.as_ref()).map(|view| &view.text);
        whole.inspect(|text| pillion_policy::learn_from_text(&path, text));
        if !excerpt.as_ref().or(whole).is_some_and(|shown| expanded.add("file", &attributes, shown)) {
            expanded.say(format!("The user pointed at {name}. Look at it with your tools."));
            return view.map(drop).map_err(|error| error.to_string());
        }
        // A mention counts as reading the lines that it shows.
        if let Ok(Some(view)) = view {
            let shown = shown.unwrap_or_else(|| lines_in_excerpt(&view.text, excerpt.as_deref()));
            expanded.seen.push(self.remember_lines(path, view.text, Some(view.stamp), &shown));
        }
        Ok(())
    }

    async fn attach_folder(&self, expanded: &mut Expanded, folder: &Path) -> Result<(), String> {
        let list = |glob: Option<&str>| {
            self.workspace.list(Query {
                path: folder.to_owned(),
                glob: glob.map(str::to_owned),
                limit: MOST_FOLDER_ENTRIES,
            })
        };
        let found = match list(Some("*")).await {
            Ok(all) if all.truncated => list(None).await,
            all => all,
        };
        let found = found.map_err(|error| error.to_string())?;
        let line = |(path, is_folder): &(PathBuf, bool)| {
            self.workspace.name(path) + if *is_folder { "/\n" } else { "\n" }
        };
        let mut listing: String = found.items.iter().map(line).collect();
        listing.extend(found.truncated.then(|| format!("[Stopped at {MOST_FOLDER_ENTRIES} entries.]")));
        let fits = expanded.add("folder", &format!(" path={:?}", self.workspace.name(folder)), &listing);
        fits.then_some(()).ok_or(NO_ROOM.to_owned())
    }

    async fn attach_selection(self: &Arc<Self>, expanded: &mut Expanded) -> Result<(), String> {
        let Selection { path, lines, text } =
            self.workspace.buffers().selection().ok_or("the editor has told of none")?;
        self.attach(expanded, path, Some(lines), Some(text)).await
    }

    async fn attach_problems(self: &Arc<Self>, expanded: &mut Expanded) -> Result<(), String> {
        expanded
            .add("diagnostics", "", &self.problems_under(self.workspace.root()).await?)
            .then_some(())
            .ok_or(NO_ROOM.to_owned())
    }

    /// From HEAD to the files as the editor has them. The diff is ours, so that secrets stay out of it.
    async fn attach_diff(&self, expanded: &mut Expanded) -> Result<(), String> {
        let (rules, workspace) = (self.paths(), &self.workspace);
        let paths = workspace.uncommitted_files().await.ok_or("the workspace is in no git repository")?;
        self.guarding.learn_committed_secrets(&rules).await;
        let (mut diff, mut left_out) = (String::new(), Vec::new());
        let shown = paths
            .into_iter()
            .filter(|path| !path.is_symlink() && *path == workspace.resolve(path) && !rules.hides(path));
        for (index, path) in shown.enumerate() {
            let view = if index < MOST_DIFFED_FILES { workspace.read(&path).await.ok() } else { None };
            let Some(new) = view.map(|view| view.map(|view| view.text)) else {
                left_out.push(workspace.name(&path));
                continue;
            };
            let old = workspace.committed_text(&path).await;
            if old.as_deref().zip(new.as_deref()).map_or(old != new, |(old, new)| !same_text(old, new)) {
                let part = workspace.unified(&Diff { path: path.clone(), from: None, old, new }, 3);
                if diff.len() + part.len() < MOST_BYTES - 1000 {
                    diff += &part
                } else {
                    left_out.push(workspace.name(&path))
                }
            }
        }
        let names = one_line(&left_out.join(", "), 200);
        diff.extend(
            (!left_out.is_empty())
                .then(|| format!("[{} left out, as binary or too much: {names}]", left_out.len())),
        );
        let diff = if diff.is_empty() { "Nothing differs from the last commit." } else { &diff };
        expanded.add("diff", "", diff).then_some(()).ok_or(NO_ROOM.to_owned())
    }
}

/// The lines of a file that an editor's excerpt shows. With no excerpt, the whole file is shown.
fn lines_in_excerpt(text: &str, excerpt: Option<&str>) -> LineSet {
    let Some(excerpt) = excerpt.filter(|excerpt| !same_text(excerpt, text)) else {
        return LineSet::all_of(text);
    };
    let text = to_lf(text);
    let excerpt = to_lf(excerpt);
    let span = text.find(&*excerpt).map(|start| Span::new(start, start + excerpt.len()));
    span.map(|span| LineSet::inside(&text, span)).unwrap_or_default()
}

const HIDDEN: &str = "the settings hide it";
const NO_ROOM: &str = "the prompt has no room left";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_are_found_in_prose_only() {
        let text = "See @a.rs:20-10, (@\"b c\":3) and @d. Mail e@f.org `@g` @@ @\n```\n@h\n```\n@i:j";
        let found: Vec<_> = places(text).iter().map(Place::to_string).collect();
        assert_eq!(found, ["a.rs:10-20", "\"b c\":3", "d.", "@", "i:j"]);
    }
}
