//! The `_pillion/*` methods: what plugins need and neither protocol has. Both doors answer them.

mod history;
mod keys;
mod review;
mod sign_in;
mod tasks;

use std::path::PathBuf;
use std::sync::Arc;

use pillion_engine::{Mention, Prompt, RewindScope, RewindTo, Session};
use pillion_text::Rope;
use pillion_workspace::{Problem, Selection, resolve};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::ls_types as lsp;

pub use self::tasks::Following;
use super::error::invalid;
use super::{ApiDoor, session as methods};
use crate::file_uri;
use crate::live::Door;
use crate::ranges;
use crate::render::rewind;
use crate::rpc::{Error, Outcome, params};

const USUAL_COMPLETIONS: usize = 50;
const MOST_COMPLETIONS: usize = 1000;

/// A file, named by its URI.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct File(PathBuf);

impl TryFrom<String> for File {
    type Error = String;

    fn try_from(uri: String) -> Result<Self, String> {
        file_uri::to_path(&uri).map(|path| Self(resolve(&path))).ok_or(format!("`{uri}` is not a local file"))
    }
}

#[derive(Deserialize)]
struct Edit {
    uri: Option<File>,
    range: Option<lsp::Range>,
    instruction: String,
}

#[derive(Deserialize)]
struct Preview {
    /// The last one by default.
    turn: Option<u32>,
    #[serde(default)]
    undo: bool,
}

#[derive(Deserialize)]
struct Confirm {
    id: u64,
    files: Option<bool>,
    conversation: Option<bool>,
    #[serde(default)]
    commands: bool,
}

#[derive(Deserialize)]
struct Complete {
    query: String,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Diagnostics {
    uri: File,
    version: Option<i32>,
    diagnostics: Vec<Diagnostic>,
}

/// Only these fields of LSP's, so that no other can be refused.
#[derive(Deserialize)]
struct Diagnostic {
    range: lsp::Range,
    severity: Option<u8>,
    message: String,
    source: Option<String>,
}

/// The versions of a document before and after a formatter's changes.
#[derive(Deserialize)]
struct Formatted {
    uri: File,
    from: i32,
    to: i32,
}

#[derive(Deserialize)]
struct Selected {
    uri: Option<File>,
    range: Option<lsp::Range>,
}

impl Selected {
    fn selection(&self, door: &dyn Door) -> Option<Selection> {
        let (File(path), range) =
            self.uri.as_ref().zip(self.range.filter(|range| range.start != range.end))?;
        let on_disk = || pillion_workspace::read_text(path).ok().flatten().map(Rope::from);
        Some(ranges::selection(path, &door.buffers().text(path).or_else(on_disk)?, range, door.columns()))
    }
}

/// Tells the model which file the user is in, and shows it what they have selected. The user did not ask for
/// this, so it stays within what the model may read unasked.
pub fn add_active_file(
    door: &dyn Door,
    session: &Session,
    active: Value,
    prompt: &mut Prompt,
) -> Result<(), Error> {
    let Some(active) = params::<Option<Selected>>(active)? else { return Ok(()) };
    let (Some(File(path)), Some(range)) = (&active.uri, active.range) else { return Ok(()) };
    let workspace = session.workspace();
    if !path.starts_with(workspace.root()) || session.paths().hides(path) {
        return Ok(());
    }
    let (name, lines) = (workspace.name(path), ranges::lines(range));
    let (first, last) = (lines.start() + 1, lines.end() + 1);
    match active.selection(door) {
        Some(selection) => {
            prompt.context += &format!("\nThe user has selected this, at {name}:{first}-{last}.");
            prompt.mentions.push(Mention { path: selection.path, excerpt: Some(selection.text) });
        }
        None => prompt.context += &format!("\nThe user's cursor is at {name}:{first}."),
    }
    Ok(())
}

pub async fn handle(door: Arc<dyn ApiDoor>, method: &str, given: Value) -> Outcome {
    let (engine, settings) = (&door.live().engine, || door.live().engine.settings.load(&door.folder()?));
    match method {
        "_pillion/session/search" => return history::search(engine, params(given)?).await,
        "_pillion/session/fork" => return history::fork(engine, params(given)?).await,
        "_pillion/session/rename" => return history::rename(engine, params(given)?).await,
        "_pillion/session/export" => return history::export(engine, params(given)?).await,
        "_pillion/providers" => return keys::providers(engine, &settings().unwrap_or_default()),
        "_pillion/key" => return keys::lend(engine, settings, params(given)?).await,
        _ if method.split('/').take(2).eq(["_pillion", "chatgpt"]) => {
            return sign_in::handle(engine, &settings().unwrap_or_default(), method, given).await;
        }
        _ => {}
    }
    let named = match given["sessionId"].as_str() {
        Some(id) if method.starts_with("_pillion/") => Some(methods::find(&*door, &id.to_owned().into())?),
        _ => None,
    };
    let session = || named.clone().map_or_else(|| door.clone().default_session().map_err(invalid), Ok);
    let sessions = || named.clone().map_or_else(|| door.live().all(), |session| vec![session]);
    if method.split('/').take(2).eq(["_pillion", "task"]) {
        let relay = door
            .relay()
            .ok_or_else(|| invalid("Only a plugin that has announced itself can follow tasks."))?;
        return relay.tasks.handle(&door.live().peer, &sessions(), method, given).await;
    }
    match method {
        "_pillion/sandbox" => {
            let session = session()?;
            let (settings, protection) =
                (session.reload_settings().map_err(invalid)?, session.protection().await);
            let ports = session.published_ports().into_iter();
            Ok(json!({
                "protection": protection.name(),
                "level": settings.sandbox.level.name(),
                "description": session.describe(&protection),
                "ports": ports.map(|port| json!({ "inside": port.inside, "outside": port.outside })).collect::<Vec<_>>(),
            }))
        }
        "_pillion/review/list" => review::list(&*door, &sessions(), params(given)?),
        "_pillion/review/text" => review::text(&sessions(), params(given)?),
        "_pillion/review/decide" => review::decide(&sessions(), params(given)?).await,
        "_pillion/queue/withdraw" => {
            let withdrawn = session()?.withdraw(given["id"].as_str());
            Ok(json!({ "withdrawn": withdrawn.len() }))
        }
        "_pillion/edit" => {
            let Edit { uri, range, instruction } = params(given)?;
            let chosen = || door.clone().inline_session(uri.as_ref().map(|File(path)| &**path));
            let session = named.clone().map_or_else(|| chosen().map_err(invalid), Ok)?;
            let prompt = match uri.zip(range.map(ranges::lines)) {
                _ if instruction.trim().is_empty() => Err("The instruction is empty.".to_owned()),
                Some((File(path), lines)) => {
                    session.inline_edit(&path, lines.start() + 1..=lines.end() + 1, &instruction, None).await
                }
                None => session.refined_edit(&instruction).await,
            };
            methods::turn(door, session, prompt.map_err(invalid)?).await
        }
        "_pillion/rewind/turns" => {
            let turns = session()?.past_turns().await.map_err(invalid)?;
            Ok(
                json!({ "turns": turns.iter().map(|turn| json!({ "turn": turn.number, "prompt": turn.prompt })).collect::<Vec<_>>() }),
            )
        }
        "_pillion/rewind/preview" => {
            let (session, Preview { turn, undo }) = (session()?, params(given)?);
            let to = if undo { RewindTo::Undo } else { turn.map_or(RewindTo::Back(1), RewindTo::Turn) };
            let scope = RewindScope { files: true, conversation: true, commands: false };
            Ok(rewind::to_json(&session, &*session.preview_rewind(to, scope).await.map_err(invalid)?))
        }
        "_pillion/rewind/confirm" => confirm(&session()?, params(given)?).await,
        "_pillion/mentions" => {
            let (session, Complete { query, limit }) = (session()?, params(given)?);
            let limit = limit.unwrap_or(USUAL_COMPLETIONS).min(MOST_COMPLETIONS);
            let found = door.live().complete_mention(session.workspace().root(), &query, limit).await;
            let items: Vec<_> =
                found.items.iter().map(|(text, detail)| json!({ "text": text, "detail": detail })).collect();
            Ok(json!({ "items": items, "incomplete": found.truncated }))
        }
        "_pillion/diagnostics" => {
            let Diagnostics { uri: File(path), version, diagnostics } = params(given)?;
            // Hints and notes are no problems, and our own hunks even less.
            let matters = |found: &Diagnostic| {
                found.severity.unwrap_or(1) <= 2 && found.source.as_deref() != Some("pillion")
            };
            let problem = |Diagnostic { range, severity, message, source }| Problem {
                line: range.start.line as usize + 1,
                is_error: severity != Some(2),
                message,
                source,
            };
            door.buffers().report(
                path,
                version,
                diagnostics.into_iter().filter(matters).map(problem).collect(),
            );
            Ok(Value::Null)
        }
        "_pillion/formatted" => {
            let Formatted { uri: File(path), from, to } = params(given)?;
            for session in sessions() {
                session.formatted(&path, from, to).await;
            }
            Ok(Value::Null)
        }
        "_pillion/selection" => {
            door.buffers().select(params::<Selected>(given)?.selection(&*door));
            Ok(Value::Null)
        }
        _ => Err(Error::unknown_method(method)),
    }
}

async fn confirm(session: &Arc<Session>, Confirm { id, files, conversation, commands }: Confirm) -> Outcome {
    let shown = session.pending_rewind().map(|preview| preview.scope);
    let files = files.or(shown.map(|scope| scope.files)).unwrap_or(true);
    let conversation = conversation.or(shown.map(|scope| scope.conversation)).unwrap_or(true);
    if !files && !conversation {
        return Err(invalid("Rewind the files, the conversation or both."));
    }
    session.confirm_rewind(id, RewindScope { files, conversation, commands }).await.map_err(invalid)?;
    Ok(json!({}))
}
