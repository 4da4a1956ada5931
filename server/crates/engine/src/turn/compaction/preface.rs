//! Writes what stands before a summary: the user's prompts, the plan, and what is still going on.

use pillion_model::Message;
use pillion_text::one_line;

use super::cut::Cut;
use super::digest::cut;
use crate::prompt::tagged;
use crate::subagents;
use crate::thread::Thread;

const MOST_PROMPT_BYTES: usize = 48 << 10;

pub(super) async fn preface(thread: &Thread, plan: &Cut) -> String {
    let spill = &thread.shared.spill;
    let mut preface = tagged(
        "The earlier conversation was compacted. Below are the user's prompts, which still hold, and your own \
             summary. Go on from there. Read a file again before you rely on its text.",
    );
    preface += &prompts(thread, plan).await;
    let plan_text = thread.log.conversation().plan.join("\n\n---\n\n");
    if !plan_text.is_empty() {
        let text = spill.shorten(&plan_text, plan.room / 8).await;
        preface += &format!("\nWhat you said in plan mode:\n<plan>\n{text}\n</plan>");
    }
    let skills = thread.log.conversation().skills.join("\n");
    if !skills.is_empty() {
        preface += &format!("\n{}", spill.shorten(&skills, plan.room / 8).await);
    }
    if let Some(todos) = &thread.log.conversation().todos {
        preface += &format!("\nYour last `todo` call: {}", cut(todos, plan.room / 16));
    }
    for agent in subagents::list(thread) {
        preface += &format!("\nSubagent {}", agent.line());
    }
    for task in thread.shared.tasks.running() {
        preface += &format!("\nTask {} still runs: {}", task.id, one_line(&task.command, 100));
    }
    preface
}

/// The prompts that the cut takes away, and whether the latest prompt is among them.
fn prompts_cut_off(thread: &Thread, plan: &Cut) -> (Vec<String>, bool) {
    let conversation = thread.log.conversation();
    let context = &conversation.context;
    let from = context.tail_start(plan.kept);
    let is_kept_prompt = |at: &&usize| **at >= from && matches!(context.messages[**at], Message::User { .. });
    let in_tail = context.starts.iter().filter(is_kept_prompt).count();
    (conversation.prompts[..conversation.prompts.len().saturating_sub(in_tail)].to_vec(), in_tail == 0)
}

/// The prompts word for word: the latest, the first, and then the newest that fit.
async fn prompts(thread: &Thread, plan: &Cut) -> String {
    let spill = &thread.shared.spill;
    let (prompts, has_latest) = prompts_cut_off(thread, plan);
    let mut shown = vec![None; prompts.len()];
    let mut left = (plan.room / 6).min(MOST_PROMPT_BYTES);
    let last = prompts.len().saturating_sub(1);
    for at in [last, 0].into_iter().chain((1..last).rev()).filter(|at| *at < prompts.len()) {
        if at == last && has_latest {
            if prompts[at].len() > plan.room / 4 {
                let notice = "Your prompt is too long to stay whole in the model's window. The model has its \
                                  start and end, and a file with all of it.";
                thread.events.warn_once(notice);
            }
            shown[at] = Some(spill.shorten(&prompts[at], plan.room / 4).await);
        } else if shown[at].is_none() && (prompts[at].len() <= left || left >= 400) {
            let text =
                if prompts[at].len() <= left { prompts[at].clone() } else { cut(&prompts[at], left / 2) };
            left = left.saturating_sub(text.len() + 20);
            shown[at] = Some(text);
        }
    }
    let is_all = shown
        .iter()
        .zip(&prompts)
        .rev()
        .skip(usize::from(has_latest))
        .all(|(shown, whole)| shown.as_ref() == Some(whole));
    let mut text: String =
        shown.into_iter().flatten().map(|prompt| format!("\n<prompt>\n{prompt}\n</prompt>")).collect();
    if !is_all {
        let whole = spill.shorten(&prompts.join("\n\n---\n\n"), 0).await;
        text += &format!("\nNot all of them fit here. {}", whole.trim());
    }
    text
}
