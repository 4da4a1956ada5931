//! Begins an epoch: the system prompt and the tools that requests start with from then on.

use pillion_model::ToolSpec;
use pillion_protocol::Event;
use pillion_store::record::Entry;

use super::state::{Halt, Turn};
use crate::services::models::Model;
use crate::thread::conversation::specs;
use crate::{briefing, prompt, subagents, tools};

/// The entry of a new epoch, if this model's requests cannot extend those of the last.
pub(super) async fn begin_if_needed(turn: &Turn<'_>, model: &Model) -> Option<Entry> {
    let thread = turn.thread;
    let Some(epoch) = thread.log.epoch() else {
        return Some(entry(turn, model, None).await);
    };
    if epoch.model != model.id {
        let why = thread.model.take_why_lost().map(|why| format!(" {why}")).unwrap_or_default();
        thread.events.notice(format!("Going on with {} in place of {}.{why}", model.id, epoch.model));
    }
    let essential = |tools: &[ToolSpec]| {
        Vec::from_iter(tools.iter().filter(|tool| tools::is_essential(&tool.name)).cloned())
    };
    let is_same = epoch.model == model.id
        && epoch.wire == model.wire()
        && essential(&epoch.tools) == essential(&specs(tools::offered(model, &turn.tool_context())));
    if is_same { None } else { Some(entry(turn, model, None).await) }
}

/// Begins an epoch at once. `images` is how many of the images so far stay, if not all do.
pub(super) async fn begin(turn: &Turn<'_>, model: &Model, images: Option<usize>) -> Result<(), Halt> {
    let epoch = entry(turn, model, images).await;
    Ok(turn.thread.log.record(vec![epoch]).await?)
}

pub(super) async fn entry(turn: &Turn<'_>, model: &Model, images: Option<usize>) -> Entry {
    let thread = turn.thread;
    let context = turn.tool_context();
    let tools = tools::with_mcp_tools(tools::offered(model, &context), &context);
    let mut sections =
        briefing::sections(thread, &turn.config, tools.iter().any(|tool| tool.name == "agent")).await;
    sections.extend(
        thread.shared.checkout.git_summary().map(|text| crate::services::library::Section::new("git", text)),
    );
    let mode = thread.mode();
    let system = subagents::reader_prompt(thread, &sections)
        .unwrap_or_else(|| prompt::system(thread.workspace(), &turn.config, model, mode, &sections));
    tracing::debug!(model = model.id, "epoch begins");
    Entry::Epoch {
        model: model.id.clone(),
        mode: mode.name().to_owned(),
        system,
        tools,
        wire: model.wire(),
        images,
        topics: sections.into_iter().map(|section| section.topic).collect(),
        cleared: Vec::new(),
    }
}

/// Drops the images beyond `max_images`. Old ones go several at a time, since each removal costs the provider's cache.
pub(super) async fn limit_images(turn: &Turn<'_>, model: &Model) -> Result<(), Halt> {
    let thread = turn.thread;
    let most = if thread.model.takes_images() { turn.config.context.max_images } else { 0 };
    let all = thread.log.conversation().context.images();
    if all <= most {
        return Ok(());
    }
    let new = thread.log.conversation().context.new_images();
    let kept = new.clamp(most / 2, most);
    thread.events.emit(match most {
        0 => Event::Notice(format!(
            "{} takes no images here, so it is sent none. Choose a model that does.",
            model.id
        )),
        _ if new > most => {
            Event::Notice(format!("Only the last {most} images are sent, which is `max_images`."))
        }
        _ => Event::Remark(format!("The model no longer sees the oldest {} images.", all - kept)),
    });
    begin(turn, model, Some(kept)).await
}
