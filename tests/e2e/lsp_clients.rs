//! LSP clients that can do less than the usual editors, or use the rarer parts of the specification.

use std::process::{Child, Stdio};

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, eventually};
use serde_json::{Value, json};

use crate::{done, edit, read, shell};

fn start_offering(scratch: &Scratch, mode: &str, capabilities: Value) -> Editor {
    Editor::start_with(scratch, mode, json!({ "capabilities": capabilities }))
}

fn without_apply_edit(scratch: &Scratch, mode: &str) -> Editor {
    start_offering(scratch, mode, json!({ "workspace": {} }))
}

fn without_document_changes(scratch: &Scratch) -> Editor {
    start_offering(scratch, "auto-edit", json!({ "workspace": { "applyEdit": true } }))
}

fn sent_edits(editor: &Editor) -> Vec<&Value> {
    editor.wire.params("workspace/applyEdit").into_iter().map(|params| &params["edit"]).collect()
}

#[test]
fn without_apply_edit_a_clean_open_file_is_changed_on_disk() {
    let scratch = Scratch::with(&[("a", "1\n-\nx\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), edit("a", "x", "y"), done()]);
    let mut editor = without_apply_edit(&scratch, "auto-edit");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    assert_eq!(scratch.read("a"), "2\n-\ny\n");
    assert_eq!(editor.hunks_at("a", &[0, 2]), ["Changed from: 1", "Changed from: x"]);

    // The editor reloads the file, and the hunks are still there to revert.
    editor.type_over("a", 0..6, "2\n-\ny\n");
    editor.pick("a", 0, "Revert hunk");
    editor.hunks_at("a", &[2]);
    assert_eq!(scratch.read("a"), "1\n-\ny\n");
    assert!(sent_edits(&editor).is_empty());
}

#[test]
fn without_apply_edit_a_commands_change_to_an_open_file_gets_its_hunk() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([shell("echo 2 > a"), done()]);
    let mut editor = without_apply_edit(&scratch, "full-auto");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    assert_eq!(editor.hunks_at("a", &[0]), ["Changed from: 1"]);
    assert!(sent_edits(&editor).is_empty());
}

#[test]
fn without_apply_edit_unsaved_typing_is_never_written_under() {
    let scratch = Scratch::with(&[("a", "1\n-\nx\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done()]);
    let mut editor = without_apply_edit(&scratch, "suggest");
    editor.open("a");
    editor.replace("a", "x", "mine");
    editor.prompt("go");
    editor.hear("Done. 1 hunk to review.");
    editor.pick("a", 0, "Accept hunk");
    editor.hear("must be saved first");
    assert_eq!(scratch.read("a"), "1\n-\nx\n");

    editor.save("a");
    editor.pick("a", 0, "Accept hunk");
    editor.hunks_at("a", &[]);
    assert_eq!(scratch.read("a"), "2\n-\nmine\n");
    assert!(sent_edits(&editor).is_empty());
}

#[test]
fn without_apply_edit_typing_in_a_buffer_that_was_not_reloaded_stops_further_edits() {
    let scratch = Scratch::with(&[("a", "1\n-\nx\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done(), read("a"), edit("a", "-", "+"), done()]);
    let mut editor = without_apply_edit(&scratch, "auto-edit");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    editor.replace("a", "x", "mine");
    editor.prompt("again");
    editor.hear("Done.");
    assert_has!(scratch.model.last().result(), "must be saved first");
    assert_eq!(scratch.read("a"), "2\n-\nx\n");
    assert_eq!(editor.text("a"), "1\n-\nmine\n");
}

#[test]
fn without_apply_edit_the_chat_is_written_to_disk_with_the_draft() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("An answer.")]);
    let mut editor = without_apply_edit(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.append(&chat, "A question?");
    editor.pick(&chat, 0, "Send");
    editor.hear("clear the draft yourself");
    editor.hear("Done.");
    let text = eventually(|| {
        let text = std::fs::read_to_string(&chat).unwrap();
        if text.contains("An answer.") { Ok(text) } else { Err(text) }
    });
    assert!(text.ends_with("Send)\nA question?\n"), "{text}");
    assert!(sent_edits(&editor).is_empty());
}

#[test]
fn without_document_changes_an_edit_is_sent_as_changes() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done()]);
    let mut editor = without_document_changes(&scratch);
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    assert_eq!(editor.text("a"), "2\n");
    let [edit] = sent_edits(&editor)[..] else { panic!("{}", editor.wire.tail()) };
    assert!(edit["changes"].is_object() && edit["documentChanges"].is_null(), "{edit}");
}

#[test]
fn without_document_changes_typing_that_an_edit_has_replaced_comes_back() {
    const TEXT: &str = "def f():\n    return old\n";
    for reports_first in [false, true] {
        for typed in ["# a comment\n# that is long enough\ndef f", "\ndef f", "def renamed"] {
            let scratch = Scratch::with(&[("a", TEXT)]);
            scratch.model.script([read("a"), edit("a", "return old", "return new"), done()]);
            let mut editor = without_document_changes(&scratch);
            editor.reports_first = reports_first;
            editor.holds_edits = true;
            editor.open("a");
            editor.prompt("go");
            editor.race_next_edit(|editor| editor.replace("a", "def f", typed));
            editor.holds_edits = false;
            editor.hear("Done.");
            assert!(sent_edits(&editor).iter().all(|edit| edit["documentChanges"].is_null()));
            assert_eq!(editor.text("a"), TEXT.replace("def f", typed).replace("old", "new"));
            assert_eq!(editor.hunks("a").len(), 1);
        }
    }
}

#[test]
fn without_document_changes_typing_in_the_edited_place_wins() {
    for reports_first in [false, true] {
        for typed in ["own", "wee", "something longer"] {
            let scratch = Scratch::with(&[("a", "return old\npass\n")]);
            scratch.model.script([read("a"), edit("a", "old", "new"), done()]);
            let mut editor = without_document_changes(&scratch);
            editor.reports_first = reports_first;
            editor.holds_edits = true;
            editor.open("a");
            editor.prompt("go");
            editor.race_next_edit(|editor| editor.replace("a", "old", typed));
            editor.holds_edits = false;
            editor.hear("Done.");
            assert_eq!(editor.text("a"), format!("return {typed}\npass\n"), "{reports_first}");
        }
    }
}

#[test]
fn neovim_gets_versioned_edits_though_it_does_not_ask_for_them() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done()]);
    let neovim =
        json!({ "clientInfo": { "name": "Neovim" }, "capabilities": { "workspace": { "applyEdit": true } } });
    let mut editor = Editor::start_with(&scratch, "auto-edit", neovim);
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    assert_eq!(sent_edits(&editor)[0]["documentChanges"][0]["textDocument"]["version"], 1);
}

#[test]
fn without_literals_a_code_action_is_a_bare_command() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done()]);
    let mut editor = start_offering(&scratch, "suggest", json!({ "textDocument": {} }));
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    let accept = editor.action("a", 0, "Accept hunk");
    assert_eq!(accept["command"], "pillion.action");
    editor.command("pillion.action", accept["arguments"].clone());
    editor.until_text_has("a", "2");
}

#[test]
fn initialize_ignores_what_it_does_not_know() {
    let odd_params = [
        json!({ "capabilities": { "textDocument": { "foldingRange": { "foldingRangeKind": { "valueSet": ["new"] } } } } }),
        json!({ "capabilities": { "textDocument": { "hover": { "contentFormat": ["html"] }, "codeAction": [] } } }),
        json!({ "capabilities": { "workspace": { "workspaceEdit": { "failureHandling": "retry" } }, "window": 1 } }),
        json!({ "capabilities": { "general": { "positionEncodings": [8, null] }, "experimental": [] } }),
        json!({ "trace": "compact", "processId": -1, "clientInfo": {}, "locale": 1 }),
        json!({ "workspaceFolders": [{ "uri": "untitled" }, 7], "processId": "me" }),
    ];
    for params in odd_params {
        let scratch = Scratch::with(&[]);
        scratch.model.script([done()]);
        let mut editor = Editor::start_with(&scratch, "suggest", params);
        editor.prompt("go");
        editor.hear("Done.");
        assert_has!(
            scratch.model.last().contents("system")[0],
            &format!("Workspace: {}\n", scratch.project.display())
        );
    }
}

#[test]
fn an_odd_field_does_not_hide_the_capabilities_beside_it() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::spawn(&scratch, "suggest");
    let offered =
        json!({ "capabilities": { "general": { "markdown": 1, "positionEncodings": [1, "utf-8"] } } });
    assert_eq!(editor.ask("initialize", offered)["capabilities"]["positionEncoding"], "utf-8");
    assert_eq!(editor.call("initialize", json!({ "capabilities": {} }))["error"]["code"], -32600);
}

/// Stands in for an editor's process. It ends when its stdin is closed.
fn client_process(scratch: &Scratch) -> Child {
    scratch.command("cat").stdin(Stdio::piped()).spawn().unwrap()
}

/// Waits for Pillion to end while its stdin is still open.
fn exit_code(editor: &mut Editor) -> Option<i32> {
    eventually(|| editor.wire.child.try_wait().unwrap().ok_or("Pillion still runs".to_owned())).code()
}

#[test]
fn pillion_ends_with_the_process_that_initialize_names_and_keeps_the_draft() {
    let scratch = Scratch::with(&[]);
    let mut client = client_process(&scratch);
    let mut editor = Editor::start_with(&scratch, "suggest", json!({ "processId": client.id() }));
    let chat = editor.open_chat();
    editor.append(&chat, "Not sent yet");
    editor.action(&chat, 0, "Send");
    client.wait().unwrap();
    assert_eq!(exit_code(&mut editor), Some(1));
    assert_has!(std::fs::read_to_string(chat).unwrap(), "Not sent yet");
}

#[test]
fn pillion_ends_with_the_process_that_the_command_line_names() {
    let scratch = Scratch::with(&[]);
    let mut client = client_process(&scratch);
    let mut editor =
        Editor::spawn_with(&scratch, &["lsp", "--stdio", &format!("--clientProcessId={}", client.id())]);
    editor.ask("initialize", json!({ "capabilities": {} }));
    client.wait().unwrap();
    assert_eq!(exit_code(&mut editor), Some(1));
}

#[test]
fn an_editor_that_leaves_without_waiting_for_its_shutdown_has_the_end_of_its_turn_stored() {
    let scratch = Scratch::with(&[]);
    scratch.configure("host.grace_ms = 0");
    scratch.model.script([shell("trap '' TERM; echo $$ > pid; sleep 600")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.prompt("go");
    editor.until(|_| scratch.path("pid").exists());
    editor.wire.request("shutdown", Value::Null);
    editor.wire.close();
    let ends = scratch.entries("end");
    assert_eq!(Vec::from_iter(ends.iter().map(|end| &end["status"])), ["interrupted"]);
}

#[test]
fn a_process_id_from_another_machine_is_ignored() {
    // No system here gives out an id this high.
    let id = i32::MAX;
    let scratch = Scratch::with(&[]);
    scratch.model.script([done()]);
    let mut editor = Editor::spawn_with(&scratch, &["lsp", "--clientProcessId", &id.to_string()]);
    editor.ask("initialize", json!({ "processId": id, "capabilities": {} }));
    editor.prompt("go");
    editor.hear("Done.");
}

#[test]
fn a_cancel_for_another_progress_leaves_the_turn_running() {
    let scratch = Scratch::with(&[]);
    let gate = Gate::default();
    scratch.model.script([Reply::say("First."), Reply::say("Second.").held_by(&gate)]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("one");
    editor.hear("Done. First.");
    let ended = editor.wire.params("window/workDoneProgress/create")[0]["token"].clone();
    editor.prompt("two");
    editor.until(|_| scratch.model.requests().len() == 2);
    for token in [ended, json!("other"), json!(2), Value::Null] {
        editor.wire.notify("window/workDoneProgress/cancel", json!({ "token": token }));
    }
    // The answer to a request shows that the notifications before it have been taken.
    editor.titles("a", 0);
    gate.open();
    editor.until(|editor| editor.has_heard("Done.") || editor.has_heard("Cancelled."));
    assert!(editor.has_heard("Done. Second."), "{}", editor.wire.tail());
}
