//! Makes the prompt of an inline edit from the user's selection and instruction.

use std::ops::RangeInclusive;
use std::path::Path;

use pillion_policy::{Access, Target, Verdict};
use pillion_protocol::{InlineEdit, Prompt, PromptKind};
use pillion_text::Span;

use super::selection::{span_in, stands_in};
use crate::review::failure::FileError;
use crate::thread::Thread;
use crate::turn::mentions::Place;

const MOST_SELECTED_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum InlineError {
    #[error("There is no inline edit to refine. Start one with /edit PATH:LINES TEXT.")]
    NothingToRefine,
    #[error("There is no file {0}.")]
    NoSuchFile(String),
    #[error("{name} has no line {line}.")]
    NoSuchLine { name: String, line: usize },
    #[error("An inline edit takes at most {} KiB. Select less, or ask in the chat.", MOST_SELECTED_BYTES >> 10)]
    TooLong,
    #[error("Cannot edit {name}: {why}.")]
    Forbidden { name: String, why: String },
    #[error("Cannot edit {name} unasked: {why}.")]
    NeedsApproval { name: String, why: String },
    #[error(transparent)]
    File(#[from] FileError),
}

/// The prompt for an inline edit of these lines, which count from one.
pub(crate) async fn inline_prompt(
    main: &Thread,
    path: &Path,
    lines: RangeInclusive<usize>,
    instruction: &str,
    comment: Option<String>,
) -> Result<Prompt, InlineError> {
    let target = Target::new(main.workspace(), &path.to_string_lossy());
    let path = target.resolved.clone();
    let name = main.workspace().name(&path);
    let (base, span) = read_if_editable(main, &target, lines.clone()).await?;
    if span.is_empty() && !base.is_empty() {
        return Err(InlineError::NoSuchLine { name, line: *lines.start() });
    }
    let last = main.last_inline_edit();
    let earlier = last
        .filter(|last| last.path == path && span_in(last, &base).collides(span) && stands_in(last, &base));
    let (mut instructions, replaced) = match earlier {
        Some(earlier) => (earlier.instructions, earlier.replaced),
        None => (Vec::new(), base[span.range()].to_owned()),
    };
    instructions.push(instruction.to_owned());
    let lines = Some(lines).filter(|lines| *lines.end() != usize::MAX);
    let edit = InlineEdit { path, base, span, instructions, comment, replaced };
    prompt_of(format!("/edit {} {instruction}", Place { name, lines }), edit)
}

/// The prompt that takes the last inline edit further.
pub(crate) async fn refining_prompt(main: &Thread, instruction: &str) -> Result<Prompt, InlineError> {
    let mut edit = main.last_inline_edit().ok_or(InlineError::NothingToRefine)?;
    let target = Target::new(main.workspace(), &edit.path.to_string_lossy());
    let (base, _) = read_if_editable(main, &target, 1..=1).await?;
    if !stands_in(&edit, &base) {
        edit.instructions.clear();
    }
    edit.span = span_in(&edit, &base);
    edit.base = base;
    edit.comment = None;
    edit.instructions.push(instruction.to_owned());
    prompt_of(format!("/edit {instruction}"), edit)
}

/// The file's text, and where the lines are in it. What the gate would refuse afterwards is refused here, before
/// the model is sent anything.
async fn read_if_editable(
    main: &Thread,
    target: &Target,
    lines: RangeInclusive<usize>,
) -> Result<(String, Span), InlineError> {
    let workspace = main.workspace();
    let path = &target.resolved;
    let name = workspace.name(path);
    let config = main.shared.project.config();
    let accesses = [Access::Read(target.clone()), Access::Write(vec![target.clone()])];
    match accesses.map(|access| main.policy(&config).judge(&access)) {
        [Verdict::Forbidden(_, why), _] | [_, Verdict::Forbidden(_, why)] => {
            return Err(InlineError::Forbidden { name, why: why.replace("from you", "from the model") });
        }
        // Choosing lines in an editor is the user's own word that the model may see them.
        [Verdict::Ask(ask), _] if workspace.buffers().text(path).is_none() => {
            return Err(InlineError::NeedsApproval { name, why: ask.why.join("; ") });
        }
        _ => {}
    }
    let found =
        workspace.read_lines(path, lines).await.map_err(|error| FileError::new("edit", &name, &error))?;
    found.ok_or(InlineError::NoSuchFile(name))
}

fn prompt_of(text: String, edit: InlineEdit) -> Result<Prompt, InlineError> {
    if edit.span.len() > MOST_SELECTED_BYTES {
        return Err(InlineError::TooLong);
    }
    Ok(Prompt { text, kind: PromptKind::Inline(Box::new(edit)), ..Prompt::default() })
}
