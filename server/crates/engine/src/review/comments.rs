//! The user's comments on hunks: how one is made, and how they go to the model with a prompt.

use std::ops::RangeInclusive;
use std::path::Path;

use pillion_protocol::{Annotation, AnnotationKind, Prompt};
use pillion_text::{Hunk, HunkKind, Span, lines_of_span, one_line, span_of_lines};
use pillion_workspace::{Fate, ReviewedFile};

use super::failure::FileError;
use crate::shared::Shared;
use crate::shared::annotations::Content;

const MOST_COMMENTS: usize = 100;
const MOST_TEXT_BYTES: usize = 16 << 10;
/// How much the model is shown of one comment's hunks, and as much again of its lines.
const MOST_QUOTED_BYTES: usize = 4 << 10;

const FOR_MODEL: &str = "The user's numbered comments are about the following. Each hunk is shown as it was when they \
                         wrote the comment, and a comment neither accepts nor rejects it. The line numbers are those \
                         of the user's editor, where proposals are not in place.";

#[derive(Debug, thiserror::Error)]
pub enum CommentError {
    #[error("The comment is empty.")]
    Empty,
    #[error("A comment can be up to {} KiB.", MOST_TEXT_BYTES >> 10)]
    TooLong,
    #[error("{MOST_COMMENTS} comments wait already. Send them first.")]
    TooMany,
    #[error("Your settings hide {0} from the model, so it takes no comment.")]
    Hidden(String),
    #[error("{0} is outside the workspace and has no hunks, so it takes no comment.")]
    Outside(String),
    #[error("There is no file {0}.")]
    NoSuchFile(String),
    #[error("{name} has no line {line}.")]
    NoSuchLine { name: String, line: usize },
    #[error(transparent)]
    File(#[from] FileError),
}

/// `lines` count from one. They need not hold a hunk.
pub(crate) async fn add(
    shared: &Shared,
    path: &Path,
    lines: RangeInclusive<usize>,
    text: &str,
) -> Result<Annotation, CommentError> {
    let workspace = shared.workspace();
    let name = one_line(&workspace.name(path), 200);
    let text = text.trim().to_owned();
    if text.is_empty() {
        return Err(CommentError::Empty);
    } else if text.len() > MOST_TEXT_BYTES {
        return Err(CommentError::TooLong);
    } else if shared.annotations.ids(AnnotationKind::Comment).len() >= MOST_COMMENTS {
        return Err(CommentError::TooMany);
    } else if shared.paths(&shared.project.config()).hides(path) {
        return Err(CommentError::Hidden(name));
    } else if !shared.checkout.contains(path) && !workspace.is_in_review(path) {
        return Err(CommentError::Outside(name));
    }
    let shown = workspace.shown_text(path).await;
    let reviewed = workspace.reviewed_file(path);
    let file = match shown {
        Ok(Some(file)) => file,
        // The hunk of a deleted or a binary file has no lines.
        _ if reviewed.is_some() => Default::default(),
        Ok(None) => return Err(CommentError::NoSuchFile(name)),
        Err(error) => return Err(FileError::new("comment on", &name, &error).into()),
    };
    let (first, last) = lines.into_inner();
    let (_, line_count) = lines_of_span(&file, Span::at(file.len_bytes()));
    if !(1..=line_count).contains(&first) {
        return Err(CommentError::NoSuchLine { name, line: first });
    }
    pillion_policy::learn_from_text(path, &file.to_string());
    let span = span_of_lines(&file, first, last);
    let quoted = file.byte_slice(span.range()).to_string();
    let subject = subject(reviewed.as_ref(), lines_of_span(&file, span), &quoted);
    Ok(shared.annotations.add(path, &file, span, Content::Comment { text, subject }))
}

/// The hunks on these lines as diffs, and the lines themselves unless a diff has just those.
fn subject(file: Option<&ReviewedFile>, (first, last): (usize, usize), quoted: &str) -> String {
    let mut subject = String::new();
    let mut is_quoted = quoted.is_empty();
    if let Some(file) = file {
        let is_meant = |hunk: &&Hunk| {
            let (top, bottom) = lines_of_span(file.hunks.text(), hunk.span);
            hunk.is_whole_file || top <= last && first <= bottom
        };
        for hunk in file.hunks.iter().filter(is_meant) {
            if subject.len() >= MOST_QUOTED_BYTES {
                subject += "[More hunks are left out.]\n";
                break;
            }
            let diff = diff_of(file, hunk);
            is_quoted |= *hunk.original == *quoted && diff.len() <= MOST_QUOTED_BYTES;
            let state = if hunk.kind == HunkKind::Proposed { "proposed" } else { "applied" };
            subject += &format!("<hunk state=\"{state}\">\n{}</hunk>\n", cut(&diff));
        }
    }
    if !is_quoted {
        subject += &format!("<lines>\n{}</lines>\n", cut(quoted));
    }
    subject
}

fn diff_of(file: &ReviewedFile, hunk: &Hunk) -> String {
    if file.opaque(hunk).is_some() {
        return "[A change to a binary file, or to a file's mode or encoding.]\n".to_owned();
    }
    let heading = match file.fate(hunk.kind) {
        Some(Fate::Created { .. }) => "[The file is new here.]\n",
        Some(Fate::Deleted { .. }) => "[The file is deleted or moved away.]\n",
        None => "",
    };
    let (old, new) = match hunk.kind {
        HunkKind::Proposed => (&hunk.original, &hunk.other),
        HunkKind::Applied => (&hunk.other, &hunk.original),
    };
    let signed =
        |sign: char, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    format!("{heading}{}{}", signed('-', old), signed('+', new))
}

/// The start of a text, with a line ending. It is masked first, since half a secret would no longer be known.
fn cut(text: &str) -> String {
    let text = pillion_secrets::mask(text);
    let start = &text[..text.floor_char_boundary(MOST_QUOTED_BYTES)];
    let rest = if start.len() < text.len() { "[The rest is left out.]\n" } else { "" };
    format!("{}\n{rest}", start.trim_end_matches(['\r', '\n']))
}

/// Adds the comments that the prompt names to it, unless they were removed or sent meanwhile. Their words become part of
/// the user's message, so the transcript has them. They go on waiting until the prompt is in the log.
pub(crate) async fn attach(shared: &Shared, prompt: &mut Prompt) {
    if prompt.comments.is_empty() {
        return;
    }
    shared.annotations.catch_up().await;
    let mut comments = shared.annotations.list(None);
    comments.retain(|comment| prompt.comments.contains(&comment.id));
    prompt.comments = comments.iter().map(|comment| comment.id).collect();
    if comments.is_empty() {
        return;
    }
    prompt.text += "\n";
    prompt.context += &format!("\n{FOR_MODEL}");
    for (Annotation { id, path, lines, text, .. }, number) in comments.into_iter().zip(1..) {
        let name = shared.workspace().name(&path);
        let (first, last) = lines.into_inner();
        let lines = if first == last { first.to_string() } else { format!("{first}-{last}") };
        let subject = shared.annotations.subject_of(id).unwrap_or_default();
        prompt.text += &format!("\nComment {number}, on {name}:{lines}: {text}");
        prompt.context +=
            &format!("\n<comment number=\"{number}\" path={name:?} lines=\"{lines}\">\n{subject}</comment>");
    }
}
