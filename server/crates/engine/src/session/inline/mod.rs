//! An inline edit: a selection and an instruction make one request with no tools, and one proposal.
//!
//! It is logged as a turn with one `edit` call. So it passes the gate, shows in every client, can be
//! rewound, and is known to the conversation that follows.

mod reply;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_model::{Message, Stop};
use pillion_policy::{Access, Target, Verdict};
use pillion_store::record::{Call, Entry, Reply};
use pillion_text::{
    Edit, LineSet, Rope, Span, apply_all, line_edits, lines, to_lf, with_endings_of, without_ending,
};
use pillion_workspace::{FileChange, View, Workspace};

use super::request::Answered;
use super::turn::{Halt, Turn};
use crate::models::Model;
use crate::tools::{self, Changes, Output, Tool, cannot};
use crate::{CallStatus, Event, Place, Prompt, Session, TurnStatus, prompt, random_id};

const MOST_SELECTED_BYTES: usize = 64 << 10;
/// Of the file, on each side of the selection.
const SURROUNDING_BYTES: usize = 12 << 10;
/// Stands for the lines beyond those.
const GAP: &str = "[…]";
const PROSE: [&str; 6] = ["md", "markdown", "mdx", "rst", "txt", "adoc"];

#[derive(Clone, Debug)]
pub struct InlineEdit {
    path: PathBuf,
    /// The agent's view of the file when the user asked. What is typed after that is merged.
    base: String,
    span: Span,
    /// The one to follow now is the last. The others led to the selection as it is.
    instructions: Vec<String>,
    /// An `ai:` comment, exactly as it stands in the selection.
    comment: Option<String>,
    /// What the selection was before the first of the instructions.
    replaced: String,
}

impl InlineEdit {
    /// False once it has been rejected or undone.
    fn stands_in(&self, view: &str) -> bool {
        view[self.span_in(view).range()] != self.replaced
    }

    /// Where its lines are in a later view of the file.
    fn span_in(&self, view: &str) -> Span {
        self.span.after(&line_edits(&self.base, view))
    }
}

impl Session {
    /// The prompt for an inline edit of these lines, which count from one.
    pub async fn inline_edit(
        &self,
        path: &Path,
        lines: RangeInclusive<usize>,
        instruction: &str,
        comment: Option<String>,
    ) -> Result<Prompt, String> {
        let target = Target::new(&self.workspace, &path.to_string_lossy());
        let (path, name) = (&*target.resolved.clone(), self.workspace.name(&target.resolved));
        let (base, span) = self.editable(&target, lines.clone()).await?;
        if span.is_empty() && !base.is_empty() {
            return Err(format!("{name} has no line {}.", lines.start()));
        }
        let last = self.state.lock().last_inline.clone();
        let earlier = last
            .filter(|last| last.path == path && last.span_in(&base).collides(span) && last.stands_in(&base));
        let (mut instructions, replaced) = earlier
            .map_or((Vec::new(), base[span.range()].to_owned()), |last| (last.instructions, last.replaced));
        instructions.push(instruction.to_owned());
        let lines = Some(lines).filter(|lines| *lines.end() != usize::MAX);
        let edit = InlineEdit { path: path.to_owned(), base, span, instructions, comment, replaced };
        inline_prompt(format!("/edit {} {instruction}", Place { name, lines }), edit)
    }

    /// The prompt that takes the last inline edit further.
    pub async fn refined_edit(&self, instruction: &str) -> Result<Prompt, String> {
        let last = self.state.lock().last_inline.clone();
        let mut edit =
            last.ok_or("There is no inline edit to refine. Start one with /edit PATH:LINES TEXT.")?;
        let (base, _) =
            self.editable(&Target::new(&self.workspace, &edit.path.to_string_lossy()), 1..=1).await?;
        if !edit.stands_in(&base) {
            edit.instructions.clear();
        }
        (edit.span, edit.base, edit.comment) = (edit.span_in(&base), base, None);
        edit.instructions.push(instruction.to_owned());
        inline_prompt(format!("/edit {instruction}"), edit)
    }

    /// The conversation is shown the selection, which is enough to go on editing the file.
    async fn know_as_shown(&self, path: &Path, base: &str, selection: Span) {
        if let Ok(Some(view)) = self.workspace.read(path).await
            && self.knowledge(path, &view.text).is_none()
        {
            self.remember_lines(path.to_owned(), base.to_owned(), None, &LineSet::inside(base, selection));
        }
    }

    /// Refuses before the model is sent anything what the gate would refuse after.
    async fn editable(
        &self,
        target: &Target,
        lines: RangeInclusive<usize>,
    ) -> Result<(String, Span), String> {
        let (path, name) = (&target.resolved, self.workspace.name(&target.resolved));
        match [Access::Read(target.clone()), Access::Write(vec![target.clone()])]
            .map(|access| self.judge(&access))
        {
            [Verdict::Forbidden(_, why), _] | [_, Verdict::Forbidden(_, why)] => {
                return Err(format!("Cannot edit {name}: {}.", why.replace("from you", "from the model")));
            }
            // Choosing lines in an editor is the user's own word that the model may see them.
            [Verdict::Ask(ask), _] if self.workspace.buffers().text(path).is_none() => {
                return Err(format!("Cannot edit {name} unasked: {}.", ask.why.join("; ")));
            }
            _ => {}
        }
        let found =
            self.workspace.read_lines(path, lines).await.map_err(|error| cannot("edit", &name, &error))?;
        found.ok_or(format!("There is no file {name}."))
    }
}

fn inline_prompt(text: String, edit: InlineEdit) -> Result<Prompt, String> {
    if edit.span.len() > MOST_SELECTED_BYTES {
        return Err(format!(
            "An inline edit takes at most {} KiB. Select less, or ask in the chat.",
            MOST_SELECTED_BYTES >> 10
        ));
    }
    Ok(Prompt { text, inline: Some(edit), ..Prompt::default() })
}

impl InlineEdit {
    /// The selection's text, or a reply's, as whole lines with LF and without the comment.
    fn without_comment(&self, text: &str) -> String {
        let mut text = format!("{}\n", without_ending(&to_lf(text)));
        let Some(comment) = self.comment.as_deref().map(to_lf) else { return text };
        // The same words may start a longer comment, and the selection may have this one twice.
        let places = |text: &str| -> Vec<usize> {
            let is_whole = |at: &usize| {
                comment.ends_with('\n')
                    || !comment.ends_with(char::is_alphanumeric)
                    || text[at + comment.len()..].starts_with('\n')
            };
            text.match_indices(&*comment).map(|(at, _)| at).filter(is_whole).collect()
        };
        let (selected, found) =
            (places(&format!("{}\n", to_lf(&self.base[self.span.range()]))), places(&text));
        if let Some(&at) = found.first().filter(|_| found.len() >= selected.len()) {
            text.replace_range(at..at + comment.len(), "");
        }
        text
    }

    /// A reply's text as whole lines to stand for the selection.
    fn fitted(&self, new: &str) -> String {
        let new = if new.is_empty() { String::new() } else { self.without_comment(&format!("{new}\n")) };
        let selected = &self.base[self.span.range()];
        if selected.is_empty() || selected.ends_with('\n') { new } else { without_ending(&new).to_owned() }
    }

    /// Refuses a reply that repeats the marker with which the question cut the file.
    fn without_gap(&self, new: String) -> Result<String, String> {
        let has_gap = |text: &str| text.lines().any(|line| line.trim() == GAP);
        let is_cut = self.span.start.max(self.base.len() - self.span.end) > SURROUNDING_BYTES;
        if is_cut && has_gap(&new) && !has_gap(&self.base[self.span.range()]) {
            return Err(format!("Its reply left lines out, with {GAP} in their place."));
        }
        Ok(new)
    }

    fn question(&self, name: &str, context: &str) -> String {
        let (above, below) = (&self.base[..self.span.start], &self.base[self.span.end..]);
        let from = above.ceil_char_boundary(above.len().saturating_sub(SURROUNDING_BYTES));
        let above = if from > 0 {
            format!("{GAP}\n{}", above[from..].split_once('\n').unwrap_or_default().1)
        } else {
            above.to_owned()
        };
        let to = below.floor_char_boundary(SURROUNDING_BYTES);
        let below = if to < below.len() {
            format!("{}\n{GAP}\n", below[..to].rsplit_once('\n').unwrap_or_default().0)
        } else {
            below.to_owned()
        };
        let selected = &self.base[self.span.range()];
        let selection = self.without_comment(selected);
        let mut question = format!(
            "{context}\n<file path={name:?}>\n{above}<selection>\n{selection}</selection>\n{below}</file>\n\n"
        );
        let (now, earlier) = self.instructions.split_last().expect("there is one");
        question.extend(
            earlier
                .iter()
                .map(|done| format!("The selection already follows an earlier instruction: {done}\n")),
        );
        if let Some(at) = self.comment.as_ref().and_then(|comment| selected.find(comment)) {
            let line = selected[..at].matches('\n').count() + 1;
            question += &format!(
                "The instruction was a comment at line {line} of the selection. It has been taken out, and must stay out.\n"
            );
        }
        format!("{}Instruction: {now}", to_lf(question.trim_start()))
    }
}

impl Turn<'_> {
    /// `context` is what the instruction's mentions brought.
    pub(super) async fn edit_inline(
        &mut self,
        model: &mut Model,
        edit: InlineEdit,
        context: &str,
    ) -> Result<(), Halt> {
        let (session, name) = (self.session, self.session.workspace.name(&edit.path));
        let system = prompt::inline_system(&session.instructions_for(&edit.path));
        pillion_policy::learn_from_text(&edit.path, &edit.base);
        let masker = pillion_secrets::masker();
        let system = masker.mask(&system);
        let question = [Message::user(masker.mask(&edit.question(&name, context)).into_owned())];
        let completion = self.complete(model, &model.request(&system, &question), Some(&drop)).await;
        let completion = completion.map_err(|failure| failure.into_halt(model))?;
        let mut reply = Reply { usage: Some(completion.usage), ..Reply::default() };
        if completion.stop != Stop::Finished {
            self.keep(Reply { text: "The edit was not finished.".to_owned(), ..reply }).await?;
            let cut = "The model's output limit cut the edit off, so nothing is proposed. Select less.";
            return Err(if let Stop::Refused(reason) = &completion.stop {
                Halt::refused(reason)
            } else {
                Halt::because(TurnStatus::OutputLimit, cut)
            });
        }
        let selected = &edit.base[edit.span.range()];
        let is_prose = edit
            .path
            .extension()
            .is_some_and(|kind| PROSE.iter().any(|prose| kind.eq_ignore_ascii_case(prose)));
        let new =
            match reply::replacement(&masker.restore(&completion.reply.text, &edit.base), selected, is_prose)
                .and_then(|new| edit.without_gap(edit.fitted(&new)))
            {
                _ if edit.comment.is_some() && !completion.reply.calls.is_empty() => {
                    return self.hand_over(model, edit, completion).await;
                }
                Err(_) if edit.comment.is_some() => return self.hand_over(model, edit, completion).await,
                Ok(new) if new != to_lf(selected) => new,
                unchanged => {
                    reply.text = format!(
                        "The model made no edit. {}",
                        unchanged.err().unwrap_or("It left the text as it is.".to_owned())
                    );
                    session.emit(Event::Text(reply.text.clone()));
                    return self.keep(reply).await;
                }
            };
        if let Some(made) = self.replace(reply, edit, &new, true).await? {
            session.state.lock().last_inline = Some(made);
        }
        Ok(())
    }

    /// A comment may ask for more than its own code can hold. It is then an ordinary prompt after all.
    async fn hand_over(
        &mut self,
        model: &mut Model,
        edit: InlineEdit,
        mut completion: Answered,
    ) -> Result<(), Halt> {
        let (session, name) = (self.session, self.session.workspace.name(&edit.path));
        session.emit(Event::Notice("That reaches further, so the agent takes it on.".to_owned()));
        session.know_as_shown(&edit.path, &edit.base, edit.span).await;
        let text = format!(
            "The user wrote this instruction as an `ai:` comment. Do what it says, and remove the comment.\n\
             <file path={name:?}>\n{}\n</file>",
            to_lf(edit.base[edit.span.range()].trim_end())
        );
        if completion.reply.calls.is_empty() {
            completion.reply.text = "That needs more than these lines.".to_owned();
        }
        let calls = self.take_reply(completion, false).await?;
        session.record(vec![Entry::note(text)]).await?;
        self.run_calls(&calls).await?;
        self.work(model).await?;

        let (Some(comment), Ok(Some(View { text: base, .. }))) =
            (&edit.comment, session.workspace.read(&edit.path).await)
        else {
            return Ok(());
        };
        let comment = without_ending(comment);
        let span = edit.span_in(&base);
        if self.has_edited
            && let Some(at) = base[span.range()].find(comment)
        {
            let span =
                Span::new(span.start + at, span.start + at + comment.len()).to_lines(&Rope::from_str(&base));
            let (edit, answer) = (InlineEdit { base, span, ..edit }, self.answer.clone());
            let new = edit.fitted(without_ending(&edit.base[span.range()]));
            self.replace(Reply::default(), edit, &new, false).await?;
            self.answer = answer;
        }
        Ok(())
    }

    /// Logs and makes the call that puts `new` in place of the selection. Returns the edit as it leaves
    /// the file, unless it was denied.
    async fn replace(
        &mut self,
        mut reply: Reply,
        edit: InlineEdit,
        new: &str,
        is_inline: bool,
    ) -> Result<Option<InlineEdit>, Halt> {
        let (workspace, name) = (&self.session.workspace, self.session.workspace.name(&edit.path));
        let arguments = serde_json::json!({ "path": name, "old_string": to_lf(&edit.base[edit.span.range()]), "new_string": new });
        reply.calls.push(Call {
            id: format!("call_{}", random_id(12)),
            name: "edit".to_owned(),
            arguments: arguments.to_string(),
        });
        let mut parsed = tools::parse(&reply.calls[0], workspace);
        self.keep(reply).await?;

        let text = with_endings_of(&edit.base, &apply_all(&edit.base, &[Edit::new(edit.span, new)]));
        let change = FileChange {
            path: edit.path.clone(),
            base: Some(edit.base.clone()),
            text: Some(text.clone()),
            ..FileChange::default()
        };
        let tool = Located { name, change, selection: edit.span, is_inline };
        let access = tool.access(workspace);
        parsed.tool = Ok((Box::new(tool), access));
        let outcome = self.run_group(&[parsed], &[], &mut self.session.budget(1)).await?.remove(0);
        match outcome.status {
            status if status.went_well() => {
                // By lines, since with mixed endings their lengths may have changed.
                let (above, text_rope) =
                    (edit.base[..edit.span.start].matches('\n').count(), Rope::from_str(&text));
                let [start, end] = [above, above + lines(new).count()]
                    .map(|line| text_rope.line_to_byte(line.min(text_rope.len_lines())));
                Ok(Some(InlineEdit { span: Span::new(start, end), base: text, ..edit }))
            }
            _ if self.cancel.is_cancelled() => Err(Halt(TurnStatus::Cancelled, None)),
            CallStatus::Denied => Ok(None),
            _ => Err(Halt::because(
                TurnStatus::Failed,
                outcome.text.trim_end_matches(crate::tools::READ_AGAIN),
            )),
        }
    }
}

/// An edit whose place is known, and so is not looked for.
struct Located {
    name: String,
    change: FileChange,
    selection: Span,
    is_inline: bool,
}

impl Tool for Located {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        format!("Edit {}", self.name)
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Write(vec![Target::new(workspace, &self.name)])
    }

    fn run<'a>(&'a self, session: &'a Arc<Session>, _: &'a Access) -> BoxFuture<'a, Result<Output, String>> {
        Box::pin(async move {
            let base = self.change.base.as_deref().unwrap_or_default();
            session.know_as_shown(&self.change.path, base, self.selection).await;
            let changes =
                Changes { files: vec![self.change.clone()], remarks: Vec::new(), is_inline: self.is_inline };
            changes.checked(session).await
        })
    }
}
