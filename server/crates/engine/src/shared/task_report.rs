//! What `shell` and `task` answer with. The history and the hooks get it as JSON, and the model as plain text.

use pillion_process::State;
use pillion_protocol::CallStatus;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub task_id: String,
    pub state: State,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub output: String,
    pub omitted_bytes: u64,
    /// The command has ended, but processes that it started still run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub left_processes_running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<u64>,
    /// The command has run on the proposals and the unsaved buffers, and has changed nothing real.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_proposals: bool,
    /// Open files whose buffers differed from the disk that the command saw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsaved_files: Vec<String>,
    /// The files with proposals that the command could not see.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposed_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Report {
    /// `None` if the result is something else, such as an error or what a hook has put in its place.
    pub fn from_result(content: &str) -> Option<Self> {
        serde_json::from_str(content).ok()
    }

    pub fn to_result(&self) -> String {
        serde_json::to_string(self).expect("plain data")
    }

    /// One line of JSON with the fields that say something, and then the output as plain text.
    pub fn for_model(mut self) -> String {
        let output = without_progress(&std::mem::take(&mut self.output));
        let has_more = self.omitted_bytes > 0 || self.next_offset.is_some();
        let has_use_for_id = self.state == State::Running || self.left_processes_running || has_more;
        let Ok(Value::Object(mut fields)) = serde_json::to_value(&self) else { unreachable!("plain data") };
        fields.retain(|name, value| match name.as_str() {
            "task_id" => has_use_for_id,
            "omitted_bytes" => self.omitted_bytes > 0,
            "output" => false,
            _ => !value.is_null(),
        });
        let fields = Value::Object(fields);
        if output.is_empty() { fields.to_string() } else { format!("{fields}\n{output}") }
    }

    pub fn status(&self) -> CallStatus {
        let went_well = self.exit_code == Some(0) || matches!(self.state, State::Running | State::Cancelled);
        if went_well { CallStatus::Done } else { CallStatus::Failed }
    }

    /// The output, and the state in a few words.
    pub fn for_people(self) -> (String, String) {
        let gist = match (self.exit_code, self.signal) {
            _ if self.state != State::Exited => {
                format!("task {} {}", self.task_id, self.state.name().replace('_', " "))
            }
            (Some(code), _) => format!("exit code {code}"),
            (None, signal) => format!("signal {}", signal.unwrap_or_default()),
        };
        (self.output, if self.on_proposals { format!("{gist} on the proposals") } else { gist })
    }
}

/// The stored result of a `shell` or `task` call, as the model gets it.
pub(crate) fn result_for_model(content: String) -> String {
    Report::from_result(&content).map_or(content, Report::for_model)
}

/// Puts a count in place of each run of lines such as `.......s.... [ 40%]`, in which no test has failed.
fn without_progress(output: &str) -> String {
    let is_progress = |line: &str| {
        let parts = line.trim_end().strip_suffix("%]").and_then(|rest| rest.rsplit_once('['));
        parts.is_some_and(|(marks, percent)| {
            marks.trim_end().chars().all(|mark| ".sx".contains(mark)) && percent.trim().parse::<u8>().is_ok()
        })
    };
    let lines: Vec<&str> = output.split_inclusive('\n').collect();
    let shown = |run: &[&str]| match run {
        [line] => (*line).to_owned(),
        _ => format!("[{} lines of progress are left out.]\n", run.len()),
    };
    lines.chunk_by(|one, next| is_progress(one) && is_progress(next)).map(shown).collect()
}
