//! Makes up for what Zed misses, leaves unsaid or cuts off. Its terminals are in `terminals`.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::{Approval, Question};
use serde_json::Value;

use crate::api::{send, updates};
use crate::rpc::Peer;

/// Zed gives no sign that it has drawn a thread, and a long one takes a while.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
/// What fits in a code block of the agent panel, at its default width.
const COLUMNS: usize = 72;

#[derive(Default)]
pub struct Zed {
    /// The `cwd` of the thread that was opened last.
    project: Mutex<Value>,
}

impl Zed {
    /// Zed asks for every folder's sessions, shows them with no folder, and can load only its project's.
    pub fn keep_to_project(&self, method: &str, params: &mut Value) {
        let Some(params) = params.as_object_mut() else { return };
        match (method, params.get("cwd").filter(|cwd| !cwd.is_null())) {
            ("session/new" | "session/load", Some(cwd)) => *self.project.lock() = cwd.clone(),
            ("session/list", None) => drop(params.insert("cwd".to_owned(), self.project.lock().clone())),
            _ => {}
        }
    }
}

/// Zed drops the list of slash commands if it comes before the thread is drawn, and then refuses them all.
pub fn repeat_commands(peer: Peer, session: &Arc<Session>) {
    let session = Arc::downgrade(session);
    tokio::spawn(async move {
        for pause in PAUSES {
            tokio::time::sleep(pause).await;
            let Some(session) = session.upgrade() else { return };
            send::update(&peer, session.id(), updates::commands(&session, false));
        }
    });
}

/// Zed wraps no code block, which would hide the half of a sentence that says what a sandbox lets through.
pub fn with_wrapped_facts(approval: &Approval) -> Approval {
    let mut approval = approval.clone();
    if let Question::Permission { facts, .. } = &mut approval.question {
        facts.iter_mut().for_each(|fact| *fact = wrapped(fact));
    }
    approval
}

/// Further lines are indented, so that no part of a folder's name can pose as a fact.
fn wrapped(fact: &str) -> String {
    let mut text = String::new();
    let mut column = 0;
    for word in fact.split_inclusive(' ') {
        let width = word.chars().count();
        if column > 0 && column + width > COLUMNS {
            text += "\n  ";
            column = 2;
        }
        text += word;
        column += width;
    }
    text
}
