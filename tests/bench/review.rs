//! What ten times the hunks, or ten times the files, cost the server.

use pillion_scripted_model::Reply;
use pillion_testkit::Scratch;
use serde_json::{Value, json};
use url::Url;

use crate::echoing_editor::{Cost, EchoingEditor, ProcessorTimes};
use crate::median;

const ROUNDS: usize = 3;

type Rows = Vec<(&'static str, Cost)>;

/// A turn of a new session, after one in which the model has read these files.
fn turn(scratch: &Scratch, editor: &mut EchoingEditor, known: &[String], change: Reply) -> Cost {
    let session = editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }));
    let prompt = json!({ "sessionId": session["sessionId"], "prompt": [{ "type": "text", "text": "go" }] });
    let read = |reply: Reply, name| reply.call("read", json!({ "path": name, "limit": 1 }));
    let reads = known.chunks(50).map(|names| names.iter().fold(Reply::default(), read));
    scratch.model.script(reads.chain([Reply::say("Read."), change, Reply::say("Finished.")]));
    editor.ask("session/prompt", prompt.clone());
    editor.measure("session/prompt", prompt)
}

fn hunk_count(editor: &mut EchoingEditor) -> usize {
    let listed = editor.ask("_pillion/review/list", json!({}));
    listed["files"].as_array().unwrap().iter().map(|file| file["hunks"].as_array().unwrap().len()).sum()
}

fn decide_all(editor: &mut EchoingEditor, decision: &str, count: usize) -> Cost {
    assert_eq!(hunk_count(editor), count);
    let cost = editor.measure("_pillion/review/decide", json!({ "decision": decision }));
    assert_eq!(hunk_count(editor), 0);
    cost
}

/// The preview and the rewind together.
fn rewind(editor: &mut EchoingEditor, files: usize) -> Cost {
    let shown = editor.measure("_pillion/rewind/preview", json!({}));
    let preview = editor.ask("_pillion/rewind/preview", json!({}));
    assert_eq!(preview["files"].as_array().unwrap().len(), files);
    let made = editor.measure("_pillion/rewind/confirm", json!({ "id": preview["id"] }));
    Cost {
        processor_time: shown.processor_time + made.processor_time,
        longest_wait: shown.longest_wait.max(made.longest_wait),
    }
}

fn in_one_file(hunks: usize) -> Rows {
    let text: String = (0..hunks).map(|at| format!("fn f{at}() {{\n    old({at});\n}}\n\n")).collect();
    let scratch = Scratch::with(&[("a", &text)]);
    let mut editor = EchoingEditor::start(&scratch, "suggest");
    editor.open(Url::from_file_path(scratch.path("a")).unwrap().as_str());
    let edit = json!({ "path": "a", "old_string": "old(", "new_string": "new(", "replace_all": true });
    vec![
        ("proposing them", turn(&scratch, &mut editor, &["a".to_owned()], Reply::tool("edit", edit))),
        ("`Accept all`", decide_all(&mut editor, "accept", hunks)),
        ("a rewind", rewind(&mut editor, 1)),
    ]
}

fn project(names: &[String]) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.configure("models.'script/one'.context_window = 1_000_000");
    for name in names {
        scratch.write(name, String::from_iter((0..30).map(|line| format!("line {line} of {name}\n"))));
    }
    scratch.in_git()
}

/// Changes one line of each file.
fn patch(names: &[String]) -> Reply {
    let part = |name| format!("*** Update File: {name}\n-line 9 of {name}\n+changed\n");
    let parts: String = names.iter().map(part).collect();
    Reply::tool("apply_patch", json!({ "input": format!("*** Begin Patch\n{parts}*** End Patch") }))
}

fn show_pending(editor: &mut EchoingEditor) {
    let arguments: Value = json!([{ "do": "show_pending" }]);
    editor.ask("workspace/executeCommand", json!({ "command": "pillion.action", "arguments": arguments }));
}

fn in_many_files(files: usize) -> Rows {
    let names = Vec::from_iter((0..files).map(|file| format!("{}/{file}.txt", file / 20)));
    let (scratch, mut rows) = (project(&names), Rows::new());
    let mut editor = EchoingEditor::start(&scratch, "suggest");
    rows.push(("proposing them", turn(&scratch, &mut editor, &names, patch(&names))));
    editor.wire.close();
    editor = EchoingEditor::start(&scratch, "suggest");
    let restart = editor.measure("_pillion/review/list", json!({}));
    rows.push(("a restart", Cost { processor_time: editor.settle(&ProcessorTimes::new()), ..restart }));
    editor.ask("session/resume", json!({ "sessionId": scratch.session_id(), "cwd": scratch.project }));
    rows.push(("`Accept all`", decide_all(&mut editor, "accept", files)));
    rows.push(("a rewind", rewind(&mut editor, files)));
    turn(&scratch, &mut editor, &names, patch(&names));
    show_pending(&mut editor);
    rows.push(("`Accept all` with `Show pending` open", decide_all(&mut editor, "accept", files)));

    let scratch = project(&names);
    let mut editor = EchoingEditor::start(&scratch, "full-auto");
    rows.push(("a patch that is applied", turn(&scratch, &mut editor, &names, patch(&names))));
    let before = editor.processor_times();
    scratch.git("switch -qc other");
    let meanwhile = editor.measure("_pillion/sandbox", json!({}));
    rows.push(("a new branch", Cost { processor_time: editor.settle(&before), ..meanwhile }));
    rows.push(("`Revert all`", decide_all(&mut editor, "revert", files)));
    let command = Reply::tool("shell", json!({ "command": "sed -i 's/line 9/nine/' */*.txt" }));
    rows.push(("a command that changes them all", turn(&scratch, &mut editor, &[], command)));
    assert_eq!(hunk_count(&mut editor), files);
    rows
}

fn compare(what: &str, count: usize, work: fn(usize) -> Rows) {
    println!("| | {count} {what} | {} {what} | Ratio | Longest wait |\n|---|---|---|---|---|", count * 10);
    let rounds = [(); ROUNDS].map(|()| [work(count), work(count * 10)]);
    for (row, (name, _)) in rounds[0][0].iter().enumerate() {
        let figure = |side: usize, of: fn(Cost) -> f64| {
            median(rounds.iter().map(|round| of(round[side][row].1)).collect())
        };
        let [few, many] = [0, 1].map(|side| figure(side, |cost| cost.processor_time));
        let wait = figure(1, |cost| cost.longest_wait);
        println!("| {name} | {few:.0} ms | {many:.0} ms | {:.1} | {wait:.0} ms |", many / few);
    }
    println!();
}

pub fn run() {
    compare("hunks in one open file", 1000, in_one_file);
    compare("files", 100, in_many_files);
}
