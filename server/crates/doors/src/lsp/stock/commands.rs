//! Carries out commands and code actions. The request returns at once, and a failure is shown as a
//! message.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::{Mention, Place, Prompt, RewindScope, Session};
use pillion_process::Task;
use serde_json::{Value, json};
use tower_lsp_server::ls_types as lsp;

use super::actions::{Action, Topic};
use crate::lsp::LspDoor;
use crate::ranges::lines;
use crate::render::rewind;
use crate::render::wording::counted;
use crate::review::Verb;

pub const ACTION: &str = "pillion.action";
pub const NAMES: [&str; 4] = ["pillion.chat", "pillion.prompt", "pillion.cancel", ACTION];

const STALE: &str = "That action is out of date, so nothing was done.";
/// How many lines around a diagnostic go with the prompt.
const SURROUNDING_LINES: usize = 20;

/// What a plugin shows in place of the page that a stock editor would be sent to.
fn view_for(action: &Action, door: &LspDoor) -> Option<Value> {
    Some(match action {
        Action::ShowChat => json!({ "view": "chat" }),
        Action::ShowPending => json!({ "view": "pending" }),
        Action::ShowTask { id } | Action::TypeIntoTask { id } => json!({ "view": "task", "taskId": id }),
        Action::BeginEdit { path, range } => {
            json!({ "view": "edit", "uri": door.client.uri(path), "range": range })
        }
        _ => return None,
    })
}

impl LspDoor {
    pub(in crate::lsp) fn execute(
        self: &Arc<Self>,
        command: &str,
        arguments: Vec<Value>,
    ) -> Result<(), String> {
        let door = self.clone();
        match command {
            "pillion.prompt" | "pillion.chat" => {
                let words: Option<Vec<&str>> = arguments.iter().map(Value::as_str).collect();
                match words.ok_or(format!("{command} takes text."))?.join(" ") {
                    text if command == "pillion.chat" || text.trim().is_empty() => {
                        self.spawn(async move { door.act(Action::ShowChat).await })
                    }
                    text => {
                        self.spawn(async move { door.submit(Prompt { text, ..Prompt::default() }).await })
                    }
                }
            }
            "pillion.cancel" => self.spawn(async move { door.act(Action::Cancel).await }),
            ACTION => {
                let action = serde_json::from_value(arguments.into_iter().next().unwrap_or_default());
                let action = action.map_err(|_| format!("{ACTION} is only for Pillion's code actions."))?;
                self.spawn(async move { door.act(action).await });
            }
            _ => {
                return Err(format!("Pillion has no command `{command}`. It has {}.", NAMES[..3].join(", ")));
            }
        }
        Ok(())
    }

    fn spawn(self: &Arc<Self>, work: impl Future<Output = Result<(), String>> + Send + 'static) {
        let client = self.client.clone();
        tokio::spawn(async move {
            if let Err(message) = work.await {
                client.error(&message);
            }
        });
    }

    async fn act(self: &Arc<Self>, action: Action) -> Result<(), String> {
        if let Some(shown) = view_for(&action, self).filter(|_| self.relay.is_some()) {
            self.client.peer.notify("_pillion/show", shown);
            return Ok(());
        }
        let done = match action {
            Action::Decide { verb, hunks } => return self.decide(verb, hunks.into_iter().collect()).await,
            Action::Answer { approval: id, answer } => self.live.all().iter().any(|session| {
                let approval = session.approvals().into_iter().find(|approval| approval.id == id);
                let answer =
                    approval.and_then(|approval| approval.question.answers().into_iter().nth(answer));
                answer.is_some_and(|answer| session.answer(id, answer))
            }),
            Action::ShowChat => return self.open_chat().await,
            Action::ShowPending => return self.show_pending().await,
            Action::ShowTask { id } => match self.task(&id) {
                Some(task) => return self.show_task(task).await,
                None => false,
            },
            Action::TypeIntoTask { id } => return self.open_chat_with(&format!("/type {id} ")).await,
            Action::StopTask { id } => {
                self.task(&id).filter(|task| task.status().is_alive()).map(|task| task.stop()).is_some()
            }
            Action::Send => return self.send_draft().await,
            Action::Cancel => {
                return self.submit(Prompt { text: "/cancel".to_owned(), ..Prompt::default() }).await;
            }
            Action::Rewind { preview, files, conversation, commands } => {
                let is_its = |session: &Arc<Session>| {
                    session.pending_rewind().is_some_and(|shown| shown.id == preview)
                };
                match self.live.all().into_iter().find(is_its) {
                    Some(session) => {
                        let said =
                            rewind::confirm(&session, preview, RewindScope { files, conversation, commands })
                                .await?;
                        return self.rewound(&session, &said).await;
                    }
                    None => false,
                }
            }
            Action::CancelRewind => {
                self.live.all().iter().filter(|session| session.cancel_rewind()).count() > 0
            }
            Action::DoComment { path, line, instruction, selected } => {
                self.do_comment(&path, line, &instruction, selected).await?
            }
            Action::BeginEdit { path, range } => {
                return self.open_chat_with(&format!("/edit {} ", self.place(&path, range))).await;
            }
            Action::Ask { topic, path, range } => {
                if let Some(folder) = self.other_folder(&*self.current_or_new()?, &path) {
                    self.start_session(&folder, true)?;
                }
                let Some(prompt) = self.prompt_about(&topic, path, range) else {
                    self.client.tell(STALE);
                    return Ok(());
                };
                self.submit(prompt).await?;
                // An explanation changes no file, so the chat is the only place to see it.
                if matches!(topic, Topic::Selection) {
                    return Box::pin(self.act(Action::ShowChat)).await;
                }
                true
            }
        };
        if !done {
            self.client.tell(STALE);
        }
        Ok(())
    }

    fn task(&self, id: &str) -> Option<Arc<Task>> {
        self.live.all().iter().find_map(|session| session.task(id))
    }

    async fn decide(&self, verb: Verb, hunks: HashSet<u64>) -> Result<(), String> {
        let decided = verb.decide(&self.live.all(), None, |hunk| hunks.contains(&hunk.id.0)).await?;
        match hunks.len().saturating_sub(decided) {
            0 => {}
            _ if decided == 0 => self.client.tell(STALE),
            left => self.client.tell(&format!("Left {} that had changed meanwhile.", counted(left, "hunk"))),
        }
        Ok(())
    }

    fn place(&self, path: &Path, range: lsp::Range) -> Place {
        let root = self.current().map_or(self.root.clone(), |session| session.workspace().root().to_owned());
        let (name, lines) = (path.strip_prefix(root).unwrap_or(path).display().to_string(), lines(range));
        Place { name, lines: Some(lines.start() + 1..=lines.end() + 1) }
    }

    /// `None` if the place is no longer there.
    fn prompt_about(&self, topic: &Topic, path: PathBuf, range: lsp::Range) -> Option<Prompt> {
        let (text, lines) = (self.buffers.text(&path)?, lines(range));
        let (place, last) = (self.place(&path, range), lines.end() + 1);
        let around = || {
            let from = lines.start().saturating_sub(SURROUNDING_LINES);
            Some(
                text.get_lines_at(from)?
                    .take(last + SURROUNDING_LINES - from)
                    .map(String::from)
                    .collect::<String>(),
            )
        };
        let (text, context, excerpt) = match topic {
            Topic::Diagnostic(message) => (format!("Fix this at {place}: {message}"), "", around()?),
            Topic::Selection => {
                let selected = text.byte_slice(self.client.span(&text, range).range()).to_string();
                (format!("Explain {place}"), "This is the user's selection.", selected)
            }
        };
        Some(Prompt {
            text,
            context: context.to_owned(),
            mentions: vec![Mention { path, excerpt: Some(excerpt) }],
            ..Prompt::default()
        })
    }
}
