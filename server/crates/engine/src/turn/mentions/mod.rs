//! What comes with a prompt: the files that the editor attached, and whatever the text names after an `@`.

mod place;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_policy::Target;
use pillion_protocol::Mention;
use pillion_store::record::{Image, Seen};
use pillion_text::{LineSet, Span, same_text, to_lf};
use pillion_workspace::{NoBase, Query, Selection};

use self::place::{MOST_MENTIONS, is_punctuation, places, spellings};
pub use self::place::{Place, SPECIAL_MENTIONS, mention_of};
use super::state::Turn;
use crate::commands::check::{NoDiagnostics, problems_under};
use crate::review::comparison::compare;
use crate::services::images::ImageError;
use crate::tools::did_you_mean;

/// The most that one mention may attach.
const MOST_BYTES: usize = 64 << 10;
const MOST_BYTES_IN_ALL: usize = 256 << 10;
const MOST_FOLDER_ENTRIES: usize = 300;

/// Why a mention is not attached.
#[derive(Debug, thiserror::Error)]
enum NotAttached {
    #[error("the settings hide it")]
    Hidden,
    #[error("it is outside the workspace")]
    Outside,
    #[error("there is no such file")]
    NoSuchFile,
    #[error("the file has no such lines")]
    NoSuchLines,
    #[error("the editor has told of none")]
    NoSelection,
    #[error(transparent)]
    Base(#[from] NoBase),
    #[error("the prompt has no room left")]
    NoRoom,
    #[error(transparent)]
    Diagnostics(#[from] NoDiagnostics),
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    File(#[from] pillion_workspace::Error),
}

/// What the model is shown for a prompt's mentions, and the files that it then counts as having read.
#[derive(Default)]
pub(super) struct Expanded {
    pub context: String,
    pub seen: Vec<Seen>,
    pub images: Vec<Image>,
}

impl Expanded {
    fn add(&mut self, tag: &str, attributes: &str, body: &str) -> Result<(), NotAttached> {
        if body.len() > MOST_BYTES || self.context.len() + body.len() > MOST_BYTES_IN_ALL {
            return Err(NotAttached::NoRoom);
        }
        self.context += &format!("\n<{tag}{attributes}>\n{}\n</{tag}>", body.trim_end());
        Ok(())
    }

    fn say(&mut self, line: String) {
        self.context += &format!("\n{line}");
    }
}

pub(super) async fn expand(turn: &Turn<'_>, text: &str, attached: Vec<Mention>, expanded: &mut Expanded) {
    let paths: Vec<PathBuf> = attached.iter().map(|mention| mention.path.clone()).collect();
    for Mention { path, excerpt } in attached {
        // The editor may attach what the model has no way to read, and the prompt goes on without.
        let _ = attach(turn, expanded, path, None, excerpt).await;
    }
    let places = places(text);
    if places.len() == MOST_MENTIONS {
        turn.thread.events.notice(format!("Only the first {MOST_MENTIONS} mentions are attached."));
    }
    for place in places {
        let outcome = match (place.name.trim_end_matches(is_punctuation), &place.lines) {
            ("selection", None) => attach_selection(turn, expanded).await,
            ("diagnostics", None) => attach_problems(turn, expanded).await,
            ("diff", None) => attach_diff(turn, expanded, None).await,
            _ if let Some(base) = diff_base(&place.name) => attach_diff(turn, expanded, Some(base)).await,
            _ => match find(turn, &place.name) {
                Some(path) if paths.contains(&path) => Ok(()),
                // A link's own name counts too.
                Some(_) if is_hidden_name(turn, &place.name) => Err(NotAttached::Hidden),
                // The text may be pasted or piped in, so it reaches no further than the tools do unasked.
                Some(path) if !turn.thread.shared.checkout.contains(&path) => Err(NotAttached::Outside),
                Some(path) => attach(turn, expanded, path, place.lines.clone(), None).await,
                None if place.name.trim_end_matches(is_punctuation).contains('.') => {
                    Err(NotAttached::NoSuchFile)
                }
                // A person's handle, or a package's scope.
                None => Ok(()),
            },
        };
        if let Err(why) = outcome {
            let typed = place.to_string();
            let mut problem = format!("@{} is not attached: {why}.", typed.trim_end_matches(is_punctuation));
            if matches!(why, NotAttached::NoSuchFile) {
                problem.extend(nearest_to(turn, &place.name).await.map(|question| format!(" {question}")));
            }
            expanded.say(problem.clone());
            turn.thread.events.notice(problem);
        }
    }
}

/// Offers the names that a missing one may stand for. Like a mention itself, it reaches no further than the workspace.
async fn nearest_to(turn: &Turn<'_>, name: &str) -> Option<String> {
    let workspace = turn.thread.workspace();
    let missing = workspace.resolve(name.trim_end_matches(is_punctuation));
    if !turn.thread.shared.checkout.contains(&missing) {
        return None;
    }
    did_you_mean(workspace, turn.thread.shared.paths(&turn.config), &missing).await
}

fn is_hidden_name(turn: &Turn<'_>, name: &str) -> bool {
    spellings(name).any(|name| {
        turn.thread.shared.paths(&turn.config).hides(&Target::new(turn.thread.workspace(), name).named)
    })
}

/// The file or folder of this name, or of this name without the punctuation after it.
fn find(turn: &Turn<'_>, name: &str) -> Option<PathBuf> {
    let mut paths = spellings(name).map(|name| turn.thread.workspace().resolve(name));
    paths.find(|path| {
        path.exists()
            || turn.thread.workspace().buffers().text(path).is_some()
            || turn.thread.shared.review.files_with_proposals().contains(path)
    })
}

async fn attach(
    turn: &Turn<'_>,
    expanded: &mut Expanded,
    path: PathBuf,
    lines: Option<RangeInclusive<usize>>,
    excerpt: Option<String>,
) -> Result<(), NotAttached> {
    let name = turn.thread.workspace().name(&path);
    if turn.thread.shared.paths(&turn.config).hides(&path) {
        expanded.say(format!("The user pointed at {name}, which their settings hide from you."));
        return Err(NotAttached::Hidden);
    }
    if path.is_dir() {
        return attach_folder(turn, expanded, &path).await;
    } else if pillion_model::Image::is_named(&path) {
        expanded.images.push(crate::services::images::from_file(path).await?);
        expanded.say(format!("The image {name} is attached."));
        return Ok(());
    }
    let view = turn.thread.workspace().read(&path).await;
    let mut attributes = format!(" path={name:?}");
    attributes.extend(lines.as_ref().map(|lines| format!(" lines=\"{}-{}\"", lines.start(), lines.end())));
    let mut shown = None;
    let excerpt = match lines.filter(|_| excerpt.is_none() && matches!(view, Ok(Some(_)))) {
        Some(lines) => {
            let part = turn
                .thread
                .workspace()
                .read_lines(&path, lines)
                .await
                .ok()
                .flatten()
                .filter(|(_, span)| !span.is_empty());
            let (text, span) = part.ok_or(NotAttached::NoSuchLines)?;
            let is_same_text = matches!(&view, Ok(Some(view)) if view.text == text);
            shown = is_same_text.then(|| LineSet::inside(&text, span));
            Some(text[span.range()].to_owned())
        }
        None => excerpt,
    };
    let whole = view.as_ref().ok().and_then(|view| view.as_ref()).map(|view| &view.text);
    whole.inspect(|text| pillion_policy::learn_from_text(&path, text));
    let whole = whole.map(|text| crate::tools::text_as_read(&path, text));
    if excerpt
        .as_deref()
        .or(whole.as_deref())
        .is_none_or(|shown| expanded.add("file", &attributes, shown).is_err())
    {
        expanded.say(format!("The user pointed at {name}. Look at it with your tools."));
        return Ok(view.map(drop)?);
    }
    // A mention counts as reading the lines that it shows.
    if let Ok(Some(view)) = view {
        let shown = shown.unwrap_or_else(|| lines_in_excerpt(&view.text, excerpt.as_deref()));
        expanded.seen.push(turn.thread.log.known_files().look_at(path, view.text, Some(view.stamp), &shown));
    }
    Ok(())
}

async fn attach_folder(turn: &Turn<'_>, expanded: &mut Expanded, folder: &Path) -> Result<(), NotAttached> {
    let list = |glob: Option<&str>| {
        let rules = turn.thread.shared.paths(&turn.config);
        turn.thread.workspace().list(Query {
            path: folder.to_owned(),
            glob: glob.map(str::to_owned),
            takes_ignored: false,
            hidden: Arc::new(move |path| rules.hides(path)),
            limit: MOST_FOLDER_ENTRIES,
        })
    };
    let found = match list(Some("*")).await {
        Ok(all) if all.truncated => list(None).await,
        all => all,
    };
    let found = found?;
    let line = |(path, is_folder): &(PathBuf, bool)| {
        turn.thread.workspace().name(path) + if *is_folder { "/\n" } else { "\n" }
    };
    let mut listing: String = found.items.iter().map(line).collect();
    listing.extend(found.truncated.then(|| format!("[Stopped at {MOST_FOLDER_ENTRIES} entries.]")));
    expanded.add("folder", &format!(" path={:?}", turn.thread.workspace().name(folder)), &listing)
}

async fn attach_selection(turn: &Turn<'_>, expanded: &mut Expanded) -> Result<(), NotAttached> {
    let Selection { path, lines, text } =
        turn.thread.workspace().buffers().selection().ok_or(NotAttached::NoSelection)?;
    attach(turn, expanded, path, Some(lines), Some(text)).await
}

async fn attach_problems(turn: &Turn<'_>, expanded: &mut Expanded) -> Result<(), NotAttached> {
    expanded.add(
        "diagnostics",
        "",
        &problems_under(turn.thread, &turn.config, turn.thread.workspace().root()).await?,
    )
}

/// Attaches what differs from the merge base with a revision, or without one from HEAD.
async fn attach_diff(
    turn: &Turn<'_>,
    expanded: &mut Expanded,
    revision: Option<&str>,
) -> Result<(), NotAttached> {
    let comparison = compare(&turn.thread.shared, &turn.config, revision).await?;
    expanded.add("diff", "", &comparison.for_model(turn.thread.workspace()))
}

/// The revision of an `@diff:BASE`, without the sentence's punctuation. The brace of `@{upstream}` belongs to it.
fn diff_base(name: &str) -> Option<&str> {
    let base = name.strip_prefix("diff:")?;
    let end = |c: char| is_punctuation(c) && (c != '}' || !base.contains('{'));
    Some(base.trim_end_matches(end))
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
