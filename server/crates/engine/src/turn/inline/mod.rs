//! An inline edit: a selection and an instruction make one request with no tools, and one proposal.
//!
//! It is logged as a turn with one `edit` call. So it passes the gate, shows in every client, can be rewound, and
//! is known to the conversation that follows.

mod prompt;
mod reply;
mod selection;

use pillion_model::{Message, Stop};
use pillion_protocol::{CallStatus, Event, InlineEdit, TurnStatus};
use pillion_store::record::{Call, Entry, Reply};
use pillion_text::{Edit, Rope, Span, apply_all, lines, to_lf, with_endings_of, without_ending};
use pillion_workspace::{FileChange, View};

pub use self::prompt::InlineError;
pub(crate) use self::prompt::{inline_prompt, refining_prompt};
use self::selection::{fitted, question, span_in, without_gap};
use super::answer::AnswerText;
use super::calls::run_group;
use super::request::{self, Answered};
use super::results::ResultRoom;
use super::state::{Halt, Turn};
use super::work::{Stopped, Work};
use super::{step, trust};
use crate::review::failure::READ_AGAIN;
use crate::tools::{self, LocatedEdit, Tool};
use crate::{briefing, random_id};

/// The endings of files in which a reply is text to be taken as it is, and not code in a fence.
const PROSE: [&str; 6] = ["md", "markdown", "mdx", "rst", "txt", "adoc"];

/// `context` is what the instruction's mentions brought.
pub(super) async fn run(
    turn: &mut Turn<'_>,
    work: &mut Work,
    answer: &mut AnswerText,
    edit: InlineEdit,
    context: &str,
) -> Result<Stopped, Halt> {
    let thread = turn.thread;
    let model = &work.model;
    let system =
        crate::prompt::inline_system(&briefing::instructions_for(thread, &turn.config, &edit.path).await);
    pillion_policy::learn_from_text(&edit.path, &edit.base);
    let masker = pillion_secrets::masker();
    let system = masker.mask(&system);
    let question = question(&edit, &thread.workspace().name(&edit.path), context);
    let messages = [Message::user(masker.mask(&question).into_owned())];
    let completion = request::complete(turn, model, &model.request(&system, &messages), Some(&drop)).await;
    let completion = completion.map_err(|failure| failure.into_halt(model))?;
    let mut reply = Reply { usage: Some(completion.usage), ..Reply::default() };
    if completion.stop != Stop::Finished {
        answer.record(turn, Reply { text: "The edit was not finished.".to_owned(), ..reply }).await?;
        let cut = "The model's output limit cut the edit off, so nothing is proposed. Select less.";
        return Err(if let Stop::Refused(reason) = &completion.stop {
            Halt::refused(reason)
        } else {
            Halt::because(TurnStatus::OutputLimit, cut)
        });
    }
    let selected = &edit.base[edit.span.range()];
    let is_prose =
        edit.path.extension().is_some_and(|kind| PROSE.iter().any(|prose| kind.eq_ignore_ascii_case(prose)));
    let text = masker.restore(&completion.reply.text, &edit.base);
    let replacement =
        reply::replacement(&text, selected, is_prose).and_then(|new| without_gap(&edit, fitted(&edit, &new)));
    if edit.comment.is_some() && (replacement.is_err() || !completion.reply.calls.is_empty()) {
        return hand_over(turn, work, answer, edit, completion).await;
    }
    match replacement {
        Ok(new) if new != to_lf(selected) => {
            if let Some(made) = replace(turn, answer, reply, edit, &new, true).await? {
                thread.set_last_inline_edit(Some(made));
            }
        }
        unchanged => {
            let why = unchanged.err().map_or("It left the text as it is.".to_owned(), |why| why.to_string());
            reply.text = format!("The model made no edit. {why}");
            thread.events.emit(Event::Text(reply.text.clone()));
            answer.record(turn, reply).await?;
        }
    }
    Ok(Stopped::Answered)
}

/// An `ai:` comment may ask for more than its own code can hold. It is then an ordinary prompt after all.
async fn hand_over(
    turn: &mut Turn<'_>,
    work: &mut Work,
    answer: &mut AnswerText,
    edit: InlineEdit,
    mut completion: Answered,
) -> Result<Stopped, Halt> {
    let thread = turn.thread;
    let name = thread.workspace().name(&edit.path);
    thread.events.notice("That reaches further, so the agent takes it on.");
    turn.tool_context().count_as_shown(&edit.path, &edit.base, edit.span).await;
    let text = format!(
        "The user wrote this instruction as an `ai:` comment. Do what it says, and remove the comment.\n\
             <file path={name:?}>\n{}\n</file>",
        to_lf(edit.base[edit.span.range()].trim_end())
    );
    if completion.reply.calls.is_empty() {
        completion.reply.text = "That needs more than these lines.".to_owned();
    }
    let calls = step::record_reply(turn, &work.model, answer, completion, false).await?;
    thread.log.record(vec![Entry::note(text)]).await?;
    trust::renew_config(turn).await?;
    work.calls.run(turn, &calls).await?;
    let stopped = work.run(turn, answer).await?;
    if work.calls.has_edited {
        remove_comment(turn, edit).await?;
    }
    Ok(stopped)
}

/// Takes the `ai:` comment out, if the model has left it in.
async fn remove_comment(turn: &Turn<'_>, edit: InlineEdit) -> Result<(), Halt> {
    let Ok(Some(View { text: base, .. })) = turn.thread.workspace().read(&edit.path).await else {
        return Ok(());
    };
    let comment = without_ending(edit.comment.as_deref().unwrap_or_default());
    let span = span_in(&edit, &base);
    let Some(at) = base[span.range()].find(comment) else { return Ok(()) };
    let span = Span::new(span.start + at, span.start + at + comment.len()).to_lines(&Rope::from_str(&base));
    let edit = InlineEdit { base, span, ..edit };
    let new = fitted(&edit, without_ending(&edit.base[span.range()]));
    // This reply is Pillion's own, so the turn's answer stays the model's.
    replace(turn, &mut AnswerText::default(), Reply::default(), edit, &new, false).await.map(drop)
}

/// Logs and makes the call that puts `new` in place of the selection. Returns the edit as it leaves the file,
/// unless it was denied.
async fn replace(
    turn: &Turn<'_>,
    answer: &mut AnswerText,
    mut reply: Reply,
    edit: InlineEdit,
    new: &str,
    is_inline: bool,
) -> Result<Option<InlineEdit>, Halt> {
    let workspace = turn.thread.workspace();
    let name = workspace.name(&edit.path);
    let arguments = serde_json::json!({ "path": name, "old_string": to_lf(&edit.base[edit.span.range()]), "new_string": new });
    reply.calls.push(Call {
        id: format!("call_{}", random_id(12)),
        name: "edit".to_owned(),
        arguments: arguments.to_string(),
    });
    let mut parsed = tools::parse(&reply.calls[0], workspace);
    answer.record(turn, reply).await?;

    let text = with_endings_of(&edit.base, &apply_all(&edit.base, &[Edit::new(edit.span, new)]));
    let change = FileChange {
        path: edit.path.clone(),
        base: Some(edit.base.clone()),
        text: Some(text.clone()),
        ..FileChange::default()
    };
    let tool = LocatedEdit { name, change, selection: edit.span, is_inline };
    let access = tool.access(workspace);
    parsed.tool = Ok((Box::new(tool), access));
    let outcome = run_group(turn, &[parsed], &[], &mut ResultRoom::new(turn.thread, 1)).await?.remove(0);
    match outcome.status {
        status if status.went_well() => {
            // The place is counted in lines, since with mixed endings their lengths may have changed.
            let above = edit.base[..edit.span.start].matches('\n').count();
            let text_rope = Rope::from_str(&text);
            let [start, end] = [above, above + lines(new).count()]
                .map(|line| text_rope.line_to_byte(line.min(text_rope.len_lines())));
            Ok(Some(InlineEdit { span: Span::new(start, end), base: text, ..edit }))
        }
        _ if turn.cancel.is_cancelled() => Err(Halt::CANCELLED),
        CallStatus::Denied => Ok(None),
        _ => Err(Halt::because(TurnStatus::Failed, outcome.text.trim_end_matches(READ_AGAIN))),
    }
}
