//! The start of a turn: catching up with other processes and the settings, and recording the prompt.

use pillion_protocol::{Event, Prompt, PromptKind, TurnStatus};
use pillion_store::record::{Entry, Reply};

use super::hooks::{self, HookEvent};
use super::mentions::{self, Expanded};
use super::state::{Halt, Turn};
use super::{epoch, goal, news, trust};
use crate::review::handover;
use crate::services::models::Model;
use crate::services::notifier::TurnNews;
use crate::thread::Thread;
use crate::{briefing, subagents};

/// A turn whose prompt is in the log.
pub(super) struct Opened {
    /// The prompt is stored even when there is no model to send it to.
    pub model: Result<Model, Halt>,
    /// What came with the prompt, such as the files that it mentions.
    pub context: String,
}

/// Catches up with the log, and ends a turn there whose process died. The caller holds the lease.
pub(crate) async fn close_interrupted_turn(thread: &Thread) -> Result<(), pillion_store::Error> {
    let draft = thread.log.catch_up().await?;
    if !thread.log.conversation().is_in_turn {
        return thread.log.record(subagents::lost(thread)).await;
    }
    let status = TurnStatus::Interrupted;
    let mut entries = thread.log.conversation().close_calls();
    entries.extend((!draft.is_empty()).then(|| Entry::Reply(Reply { text: draft, ..Reply::default() })));
    entries.push(Entry::End {
        status,
        message: Some("Pillion stopped during this turn.".into()),
        changes: Vec::new(),
        told: Vec::new(),
    });
    entries.extend(subagents::lost(thread));
    thread.log.record(entries).await?;
    if thread.is_main() {
        thread.shared.announce(TurnNews::TurnEnd { turn: thread.log.turns(), status, cost_usd: None });
    }
    Ok(())
}

/// Brings the files, the log and the settings up to date.
pub(super) async fn catch_up(turn: &mut Turn<'_>) -> Result<(), Halt> {
    let thread = turn.thread;
    let shared = &thread.shared;
    if !thread.is_main() {
        close_interrupted_turn(thread).await?;
        turn.config_error = shared.project.reload().await.err();
        turn.take_latest_config();
        return Ok(());
    }
    let recovered = async {
        handover::catch_up_with_files(thread).await;
        close_interrupted_turn(thread).await
    };
    let (recovered, loaded) = tokio::join!(recovered, shared.project.reload());
    recovered?;
    // With broken settings the prompt is still stored, and choosing the model then reports them.
    match loaded {
        Ok(config) => drop(turn.cancel.run_until_cancelled(trust::ask(thread, &config)).await),
        Err(error) => turn.config_error = Some(error),
    }
    turn.take_latest_config();
    shared.guard.forget_repository();
    let survey = turn.cancel.run_until_cancelled(shared.guard.survey(shared.paths(&turn.config)));
    let (surveyed, ()) = tokio::join!(survey, shared.custom_commands.refresh());
    surveyed.transpose().map_err(Halt::failed)?;
    Ok(handover::settle_proposals(thread, turn.cancel).await?)
}

/// Resolves the model. Settings that cannot be read are reported here.
pub(super) async fn choose_model(turn: &Turn<'_>) -> Result<Model, Halt> {
    if let Some(error) = &turn.config_error {
        return Err(Halt::because(TurnStatus::Misconfigured, error));
    }
    turn.or_cancel(turn.thread.model.choose(&turn.config))
        .await?
        .map_err(|unusable| Halt::because(TurnStatus::Misconfigured, unusable))
}

/// Records the prompt, with all that the model must hear before it.
pub(super) async fn record_prompt(
    turn: &mut Turn<'_>,
    mut prompt: Prompt,
    kind: &PromptKind,
) -> Result<Opened, Halt> {
    let thread = turn.thread;
    if thread.is_main() {
        show_to_hooks(turn, &mut prompt).await?;
        // A hook may have changed the settings.
        if !turn.config.hooks.turn_start.is_empty() {
            turn.config_error = thread.shared.project.reload().await.err();
            turn.take_latest_config();
        }
    }
    let turn = &*turn;
    if let PromptKind::Goal(goal) = kind {
        prompt.context += &goal::set(turn, goal.clone())?;
    }
    let starts_first_epoch = thread.log.epoch().is_none() && !matches!(kind, PromptKind::Inline(_));
    let paths = thread.shared.paths(&turn.config);
    let surroundings = async {
        tokio::join!(
            thread.shared.checkout.summarize_git_once(&paths),
            ready_mcp_servers(turn, starts_first_epoch)
        )
    };
    let (model, _) = tokio::join!(choose_model(turn), turn.cancel.run_until_cancelled(surroundings));

    let new_epoch = match &model {
        Ok(model) => epoch::begin_if_needed(turn, model).await,
        Err(_) => None,
    };
    let mut entries = match new_epoch {
        Some(epoch) => [vec![epoch], thread.take_notes()].concat(),
        None => {
            let has_agent_tool =
                thread.log.epoch().is_some_and(|epoch| epoch.tools.iter().any(|tool| tool.name == "agent"));
            let sections = briefing::sections(thread, &turn.config, has_agent_tool).await;
            let sections = briefing::with_retractions(thread, sections);
            [briefing::notes_on_changes(thread, sections), news::notes(thread)].concat()
        }
    };
    if !prompt.expansion.is_empty() {
        prompt.context +=
            &format!("\nThat command stands for this request of the user's:\n{}", prompt.expansion);
    }
    // An agent that may not read must not get a file by mentioning it in a subagent's task.
    let may_mention = thread.parent().is_none_or(|parent| parent.has_tool(&turn.config, "read"));
    let words = if may_mention { format!("{}\n{}", prompt.text, prompt.expansion) } else { String::new() };
    let mut expanded = Expanded { context: prompt.context, seen: Vec::new(), images: prompt.images };
    turn.cancel.run_until_cancelled(mentions::expand(turn, &words, prompt.mentions, &mut expanded)).await;
    entries.extend(news::of_files(turn, false).await);
    let context = expanded.context.trim().to_owned();
    entries.push(Entry::Prompt {
        text: prompt.text,
        context: context.clone(),
        seen: expanded.seen,
        images: expanded.images,
    });

    let title_before = thread.title();
    thread.log.record(entries).await?;
    if thread.is_main() {
        thread.shared.announce(TurnNews::TurnStart { turn: thread.log.turns() });
    }
    if thread.title() != title_before {
        thread.events.emit(Event::Titled);
    }
    Ok(Opened { model, context })
}

/// Only the first turn has a reason to wait for the servers, since a call waits for its own.
async fn ready_mcp_servers(turn: &Turn<'_>, waits: bool) {
    let thread = turn.thread;
    if thread.is_main() {
        thread
            .shared
            .start_mcp_servers(&turn.config)
            .into_iter()
            .for_each(|warning| thread.events.warn_once(warning));
        if waits {
            thread.shared.mcp.wait_briefly().await;
        }
    }
    thread.shared.mcp.troubles().into_iter().for_each(|trouble| thread.events.warn_once(trouble));
}

/// A prompt that a hook refuses is not stored, or the next turn would send it after all.
async fn show_to_hooks(turn: &Turn<'_>, prompt: &mut Prompt) -> Result<(), Halt> {
    let said = tokio::select! {
        biased;
        said = hooks::run(turn.thread, &turn.config, HookEvent::TurnStart { prompt: &prompt.text }) => said,
        () = turn.cancel.cancelled() => return Err(Halt::CANCELLED),
    };
    if let Some(reason) = said.denial {
        return Err(Halt::because(TurnStatus::Refused, format!("A hook refused the prompt: {reason}")));
    }
    turn.thread.set_turn_variables(said.variables);
    if let Some(text) = said.rewritten.as_ref().and_then(|text| text.as_str()) {
        prompt.text = text.to_owned();
    }
    Ok(())
}
