//! The engine's events as `session/update`s.

use std::path::PathBuf;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate, ToolCallStatus};
use pillion_engine::Session;
use pillion_protocol::{Annotation, CallKind, Card, Diff, Event, Outcome, PlanStatus, PlanStep, wire};
use pillion_text::{exact_line, slashed};

use super::folders::ClientPaths;
use super::options::config_options;
use super::to_wire::meta;
use crate::render::wording::{self, fenced};
use crate::render::{changed_files, usage};
use crate::{annotations, slash};

const MOST_DIFFS: usize = 100;
const MOST_DIFF_BYTES: usize = 4 << 20;

pub fn chunk(text: impl Into<String>) -> acp::ContentChunk {
    acp::ContentChunk::new(acp::ContentBlock::Text(acp::TextContent::new(text)))
}

/// Pillion's own words, set apart from the model's.
pub fn remark(text: &str) -> SessionUpdate {
    let ours = wire::AgentMessageMeta { notice: Some(text.to_owned()), ..Default::default() };
    SessionUpdate::AgentMessageChunk(quoted(text).meta(meta(ours)))
}

fn quoted(text: &str) -> acp::ContentChunk {
    chunk(format!("\n\n> {text}\n\n"))
}

/// A line that also separates two replies of the model, between which there may be no call.
fn between_replies(line: String) -> SessionUpdate {
    let chunk = quoted(&line);
    let ours = wire::AgentMessageMeta { notice: Some(line), ends_reply: true, answer: false };
    SessionUpdate::AgentMessageChunk(chunk.meta(meta(ours)))
}

/// The event as a notice, if it is passing news that would break into an answer. A client may drop a notice, so
/// a warning is a `remark` instead.
pub fn notice(event: &Event) -> Option<SessionUpdate> {
    let text = match event {
        Event::Aside(text) | Event::Remark(text) => text,
        Event::Compacting => "Compacting the conversation.",
        _ => return None,
    };
    Some(SessionUpdate::Notice(acp::Notice::new(acp::NoticeSeverity::Info, text)))
}

/// What a slash command has to say.
pub fn answer(markdown: String) -> SessionUpdate {
    let ours = wire::AgentMessageMeta { answer: true, ..Default::default() };
    SessionUpdate::AgentMessageChunk(chunk(markdown).meta(meta(ours)))
}

/// The user's words, then their images.
pub fn prompt(event: &Event) -> impl Iterator<Item = SessionUpdate> {
    let mut chunks = Vec::new();
    if let Event::Prompt { text, images, .. } = event {
        chunks.push(chunk(text));
        let blocks = images.iter().map(|image| acp::ImageContent::new(&*image.base64, &image.media_type));
        chunks.extend(blocks.map(|image| acp::ContentChunk::new(acp::ContentBlock::Image(image))));
    }
    chunks.into_iter().map(SessionUpdate::UserMessageChunk)
}

/// The slash commands that the client may offer. `in_chat` adds those that only a plugin's chat can carry out.
pub fn commands(session: &Session, in_chat: bool) -> SessionUpdate {
    let command = |slash::Listed { name, hint, description }| {
        let hint = Some(hint).filter(|hint| !hint.is_empty()).map(acp::UnstructuredCommandInput::new);
        acp::AvailableCommand::new(name, description)
            .input(hint.map(acp::AvailableCommandInput::Unstructured))
    };
    let offered = slash::listed(session.commands_to_announce(), in_chat).into_iter().map(command);
    SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(offered.collect()))
}

/// The updates that tell of an event. A prompt and the way that a turn ends are left out, since the client has the
/// request and its response.
pub fn translate(session: &Session, paths: &ClientPaths, event: &Event) -> Vec<SessionUpdate> {
    let options = || SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(config_options(session)));
    vec![match event {
        Event::Text(text) => SessionUpdate::AgentMessageChunk(chunk(text)),
        Event::Reasoning(text) => SessionUpdate::AgentThoughtChunk(chunk(text)),
        Event::Notice(text) => remark(text),
        Event::AwaitingAgents => between_replies(wording::waiting_for_agents(session)),
        Event::AwaitedAgents(names) => between_replies(wording::awaited_agents(names)),
        Event::CallStarted(card) => SessionUpdate::ToolCall(
            acp::ToolCall::new(card.id.clone(), title(paths, card))
                .kind(kind(card))
                .locations(locations(paths, card))
                .raw_input(card.input.clone()),
        ),
        Event::CallRunning(card) => {
            let fields = acp::ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
            update(card, fields.title(title(paths, card)).locations(locations(paths, card)))
        }
        Event::CallEnded(card, outcome) => {
            let status =
                if outcome.status.went_well() { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
            update(
                card,
                acp::ToolCallUpdateFields::new().status(status).content(content(paths, card, outcome)),
            )
        }
        Event::Aside(text) => SessionUpdate::AgentThoughtChunk(chunk(format!("\n\n{text}\n\n"))),
        Event::Compacting => SessionUpdate::AgentThoughtChunk(chunk("\n\nCompacting the conversation.\n\n")),
        Event::Usage(meter) => {
            let cost = meter.session.cost_usd().map(|amount| acp::Cost::new(amount, "USD"));
            let more = wire::UsageMeta {
                size_is_assumed: meter.window_is_assumed,
                turn: usage::to_wire(&meter.turn),
                session: usage::to_wire(&meter.session),
            };
            SessionUpdate::UsageUpdate(
                acp::UsageUpdate::new(meter.used, meter.window).cost(cost).meta(meta(more)),
            )
        }
        Event::ModeChanged(mode) => {
            return vec![
                SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(mode.name())),
                options(),
            ];
        }
        Event::Plan(steps) => SessionUpdate::Plan(acp::Plan::new(steps.iter().map(plan_entry).collect())),
        Event::ModelChanged => options(),
        Event::TurnEnded(ending) => {
            return Vec::from_iter(changed_files::summary(&ending.changes).as_deref().map(remark));
        }
        Event::Findings(findings) => {
            return findings.iter().map(|finding| finding_call(session, paths, finding)).collect();
        }
        Event::Titled => {
            SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(session.title()))
        }
        _ => return Vec::new(),
    }]
}

/// ACP has locations only on calls, so each finding is shown as one that has ended.
fn finding_call(session: &Session, paths: &ClientPaths, finding: &Annotation) -> SessionUpdate {
    let line = u32::try_from(*finding.lines.start()).ok();
    let title = format!("Finding at {}", wording::code_span(&annotations::place(session, finding)));
    SessionUpdate::ToolCall(
        acp::ToolCall::new(format!("finding_{}", finding.id), title)
            .kind(acp::ToolKind::Other)
            .status(ToolCallStatus::Completed)
            .locations(vec![acp::ToolCallLocation::new(paths.path(&finding.path)).line(line)])
            .content(vec![text(fenced("", &finding.text))]),
    )
}

fn plan_entry(step: &PlanStep) -> acp::PlanEntry {
    let status = match step.status {
        PlanStatus::Pending => acp::PlanEntryStatus::Pending,
        PlanStatus::InProgress => acp::PlanEntryStatus::InProgress,
        PlanStatus::Completed => acp::PlanEntryStatus::Completed,
    };
    acp::PlanEntry::new(&step.content, acp::PlanEntryPriority::Medium, status)
}

/// A call as a permission request shows it.
pub fn pending_call(paths: &ClientPaths, card: &Card) -> acp::ToolCallUpdateFields {
    let fields = acp::ToolCallUpdateFields::new()
        .title(title(paths, card))
        .kind(kind(card))
        .status(ToolCallStatus::Pending);
    fields.locations(locations(paths, card)).raw_input(card.input.clone())
}

/// ACP has no mark for a deletion or a move, so a line of text says it. A deleted file shows as emptied.
pub fn diffs(paths: &ClientPaths, diffs: &[Diff]) -> Vec<acp::ToolCallContent> {
    let shown = |Diff { path, from, old, new }: &Diff| {
        let path = paths.path(path);
        let said = match (from, new) {
            (Some(from), _) => Some(format!("Moves {} to {}", paths.text(from), path.display())),
            (_, None) => Some(format!("Deletes {}", path.display())),
            _ => None,
        };
        let diff = acp::Diff::new(path, new.as_deref().unwrap_or_default()).old_text(old.clone());
        said.map(|said| text(fenced("", &said))).into_iter().chain([acp::ToolCallContent::Diff(diff)])
    };
    diffs.iter().flat_map(shown).collect()
}

pub fn text(text: String) -> acp::ToolCallContent {
    acp::ContentBlock::Text(acp::TextContent::new(text)).into()
}

fn update(card: &Card, fields: acp::ToolCallUpdateFields) -> SessionUpdate {
    SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(card.id.clone(), fields))
}

/// An ended call's content. Clients draw it as Markdown, so output goes in a fence to stay text.
fn content(paths: &ClientPaths, card: &Card, outcome: &Outcome) -> Vec<acp::ToolCallContent> {
    if card.kind == CallKind::Edit && !outcome.diffs.is_empty() {
        return diffs(paths, &outcome.diffs);
    }
    [text(fenced("", &result_text(card, outcome)))]
        .into_iter()
        .chain(command_diffs(paths, &outcome.diffs))
        .collect()
}

/// What a command has changed. It may be thousands of files, of which a call shows only the first.
fn command_diffs(paths: &ClientPaths, all: &[Diff]) -> Vec<acp::ToolCallContent> {
    let (shown, left_out) = shown_of(all);
    let more =
        (left_out > 0).then(|| text(format!("`/diff` shows {}.", wording::counted(left_out, "more file"))));
    shown.into_iter().flat_map(|diff| diffs(paths, std::slice::from_ref(diff))).chain(more).collect()
}

/// The diffs that one call has room for, and how many others there are.
pub fn shown_of(diffs: &[Diff]) -> (Vec<&Diff>, usize) {
    let mut room = MOST_DIFF_BYTES;
    let fits = |diff: &&Diff| {
        let size = diff.old.iter().chain(&diff.new).map(String::len).sum();
        room.checked_sub(size).map(|left| room = left).is_some()
    };
    let shown: Vec<_> = diffs.iter().filter(fits).take(MOST_DIFFS).collect();
    let left_out = diffs.len() - shown.len();
    (shown, left_out)
}

pub fn result_text(card: &Card, outcome: &Outcome) -> String {
    match card.kind == CallKind::Execute && card.tool != "repl" && !outcome.text.starts_with(&outcome.gist) {
        true => {
            format!("{}\n[{}]", outcome.text.trim_end(), outcome.gist).trim_start_matches('\n').to_owned()
        }
        false => outcome.text.clone(),
    }
}

fn title(paths: &ClientPaths, card: &Card) -> String {
    // Clients draw a command's title as code, under a label of their own.
    if let Some(command) = card.input["command"].as_str()
        && card.tool == "shell"
        && card.input["cwd"].is_null()
    {
        let agent = card.agent.as_ref().map(|name| format!("[{name}] ")).unwrap_or_default();
        return agent + &exact_line(command.trim());
    }
    // A title has the absolute path of a file in an additional folder.
    let rename = |title: String, path: &PathBuf| {
        title.replacen(&format!(" {}", slashed(path)), &format!(" {}", exact_line(&paths.text(path))), 1)
    };
    card.paths.iter().fold(card.title.clone(), rename)
}

fn kind(card: &Card) -> acp::ToolKind {
    match card.kind {
        CallKind::Read => acp::ToolKind::Read,
        CallKind::Search => acp::ToolKind::Search,
        CallKind::Fetch => acp::ToolKind::Fetch,
        CallKind::Other if card.tool == "plan" => acp::ToolKind::SwitchMode,
        CallKind::Edit => acp::ToolKind::Edit,
        // Zed draws this kind as a command, and only a terminal as its result.
        CallKind::Execute if card.tool == "shell" => acp::ToolKind::Execute,
        CallKind::Execute | CallKind::Other => acp::ToolKind::Other,
    }
}

fn locations(paths: &ClientPaths, card: &Card) -> Vec<acp::ToolCallLocation> {
    let offset = card.input["offset"].as_u64().filter(|offset| card.tool == "read" && *offset > 0);
    let line = offset.and_then(|offset| u32::try_from(offset).ok());
    card.paths.iter().map(|path| acp::ToolCallLocation::new(paths.path(path)).line(line)).collect()
}

/// Where each file first differs, for a client that follows the agent. `None` keeps the call's locations.
pub fn changed_lines(paths: &ClientPaths, diffs: &[Diff]) -> Option<Vec<acp::ToolCallLocation>> {
    let location = |Diff { path, old, new, .. }: &Diff| {
        let line = new.as_deref().and_then(|new| {
            let pairs = old.as_deref().unwrap_or_default().lines().zip(new.lines());
            let same = pairs.take_while(|(old, new)| old == new).count();
            u32::try_from((same + 1).min(new.lines().count()).max(1)).ok()
        });
        acp::ToolCallLocation::new(paths.path(path)).line(line)
    };
    (!diffs.is_empty()).then(|| diffs.iter().map(location).collect())
}
