//! Commands that run on the proposals. These need the full sandbox and overlay mounts, so only `tests/run sandbox` asks
//! for them.

mod asking;
mod builds;
mod changes;
mod last_run;
mod layers;
mod others;
mod servers;
mod view;

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch};
use serde_json::Value;

use crate::sandbox::under;
use crate::{shell, turn};

const ALWAYS_TRY: &str = "permissions.allow = ['trial(*)']";

/// A project in which every trial is allowed, and an editor in `suggest` mode.
fn trying(files: &[(&str, &str)]) -> (Scratch, Editor) {
    with_settings(ALWAYS_TRY, files)
}

fn with_settings(settings: &str, files: &[(&str, &str)]) -> (Scratch, Editor) {
    let scratch = under("bubblewrap", settings, files);
    let editor = Editor::start(&scratch, "suggest");
    (scratch, editor)
}

/// Runs a turn whose last call is a trial, and returns the report on that.
#[track_caller]
fn report_after(scratch: &Scratch, editor: &mut Editor, replies: impl IntoIterator<Item = Reply>) -> Value {
    turn(scratch, editor, "go", replies);
    let report = scratch.model.last().report();
    assert_eq!(report["on_proposals"], true, "{report}");
    report
}

/// Runs a turn of one trial that must succeed, and returns its output.
#[track_caller]
fn tried(scratch: &Scratch, editor: &mut Editor, command: &str) -> String {
    let report = report_after(scratch, editor, [shell(command)]);
    assert_eq!(report["exit_code"], 0, "{report}");
    report["output"].as_str().unwrap().to_owned()
}

/// Proposes a new file, so that there is something to try commands on.
fn propose_something(scratch: &Scratch, editor: &mut Editor) {
    turn(scratch, editor, "go", [crate::write("proposed", "something\n")]);
}

/// Decides the hunks of one file.
#[track_caller]
fn decide_file(editor: &mut Editor, name: &str, decision: &str) {
    let ids = Vec::from_iter(editor.hunks(name).iter().map(|hunk| hunk["id"].clone()));
    assert!(!ids.is_empty());
    editor.ask("_pillion/review/decide", serde_json::json!({ "decision": decision, "hunks": ids }));
}

/// The names of the files that have hunks.
fn reviewed_files(scratch: &Scratch, editor: &mut Editor) -> Vec<String> {
    let listed = editor.ask("_pillion/review/list", serde_json::json!({}));
    let name = |file: &Value| {
        let path = url::Url::parse(file["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
        path.strip_prefix(&scratch.project).unwrap().to_str().unwrap().to_owned()
    };
    listed["files"].as_array().unwrap().iter().map(name).collect()
}
