//! The session's one Python process, which starts with its first use.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pillion_policy::Execution;
use pillion_process::{Input, Owned, Spec, Task};
use serde_json::json;

use super::Observer;
use crate::{Session, random_id};

/// With `-I`, no `json.py` of the project's can stand in for the driver's own imports.
const COMMAND: &str = r#"exec python3 -I -u -X utf8 -c "$PILLION_REPL""#;
/// For code that does not heed its alarm.
const GRACE: Duration = Duration::from_secs(2);
/// What a thread or a child has printed may follow the mark.
const LOOKED_AT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Repl {
    idle: Option<Owned>,
    has_started: bool,
    /// That of the latest process, which counts as running only while it evaluates code.
    observer: Weak<Observer>,
}

impl Session {
    /// Returns whether one was running.
    pub fn stop_repl(&self) -> bool {
        self.repl.lock().idle.take().is_some()
    }

    pub fn has_repl(&self) -> bool {
        self.repl.lock().idle.as_ref().is_some_and(|Owned(task)| task.status().is_alive())
    }

    /// The process is held by this future, so a cancel ends it.
    pub(crate) async fn evaluate(
        self: &Arc<Self>,
        execution: &Execution,
        code: &str,
        limit: Duration,
    ) -> Result<String, String> {
        let idle = self.repl.lock().idle.take().filter(|Owned(task)| task.takes_input());
        let is_anew = idle.is_none() && std::mem::replace(&mut self.repl.lock().has_started, true);
        let running = match idle {
            Some(running) => running,
            None => self.start_repl(execution).await?,
        };
        let observer = self.repl.lock().observer.upgrade();
        observer.iter().for_each(|observer| observer.0.set_running(true));
        let (task, mark) = (running.0.clone(), format!("<{}>", random_id(16)));
        let order = json!({ "code": code, "mark": mark, "seconds": limit.as_secs_f64() });
        let marked = async {
            // If it has ended, its output says why.
            let _ = task.write(format!("{order}\n").as_bytes()).await;
            let mut changes = task.watch();
            loop {
                let is_running = changes.borrow_and_update().state == pillion_process::State::Running;
                let recent = task.recent(LOOKED_AT_BYTES).text;
                let outcome = recent.rsplit_once(&mark).and_then(|(_, after)| after.chars().next());
                if outcome.is_some() || !is_running || changes.changed().await.is_err() {
                    return outcome;
                }
            }
        };
        let outcome = tokio::time::timeout(limit + GRACE, marked).await;
        let output = task
            .take_unread(usize::MAX)
            .text
            .replace(&format!("{mark}+"), "")
            .replace(&format!("{mark}-"), "");
        let lead = if is_anew { "[This is a new process, without the earlier variables.]\n" } else { "" };
        let output = format!("{lead}{}", output.trim_end());
        let Ok(Some(outcome)) = outcome else {
            let how = outcome.map_or("timed out".to_owned(), |_| task.status().to_string());
            return Err(format!("{output}\n[Python {how}, and its variables are lost.]")
                .trim_start()
                .to_owned());
        };
        observer.iter().for_each(|observer| observer.0.set_running(false));
        self.repl.lock().idle = Some(running);
        match outcome {
            '+' if output.is_empty() => Ok("[It printed nothing.]".to_owned()),
            '+' => Ok(output),
            _ => Err(output),
        }
    }

    async fn start_repl(self: &Arc<Self>, execution: &Execution) -> Result<Owned, String> {
        let lifetime = Duration::from_millis(self.settings().tasks.background_timeout_ms.get());
        let mut spec =
            Spec { command: COMMAND.to_owned(), input: Input::Pipe, lifetime, ..self.spec(execution).await? };
        let observer = self.observer();
        self.repl.lock().observer = Arc::downgrade(&observer);
        spec.observer = Some(observer);
        spec.variables.push(("PILLION_REPL".to_owned(), include_str!("repl.py").to_owned()));
        Task::start(String::new(), spec).map(Owned).map_err(|error| format!("Cannot start Python: {error}."))
    }
}
