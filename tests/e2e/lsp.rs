//! The LSP door: the protocol, prompts from code, approvals and plugins.

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{background, done, edit, read, shell};

#[test]
fn the_life_cycle() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::spawn(&scratch, "suggest");
    assert_eq!(
        editor.call("workspace/executeCommand", json!({ "command": "pillion.chat" }))["error"]["code"],
        -32002
    );
    let offered =
        json!({ "capabilities": { "general": { "positionEncodings": ["other", "utf-32", "utf-16"] } } });
    assert_eq!(editor.call("initialize", offered)["result"]["capabilities"]["positionEncoding"], "utf-32");
    assert_eq!(editor.call("shutdown", Value::Null).get("result"), Some(&Value::Null));
    editor.wire.notify("exit", Value::Null);
    let input = editor.wire.child.stdin.take();
    assert_eq!(editor.wire.close(), Some(0));
    drop(input);
}

#[test]
fn bad_frames_get_errors_and_the_server_lives_on() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "suggest");
    let frames: [&[u8]; 6] = [
        b"Content-Length: 5\r\n\r\n{nope",
        b"Content-Length: 2\r\n\r\n\xff\xfe",
        b"Content-Length: many\r\n\r\n{}",
        b"Content-Length: 999999999999\r\n\r\n{}",
        b"Content-Length: 3\r\n\r\n{\"longer\": \"than it said\"}",
        b"garbage\r\n\r\n",
    ];
    for frame in frames {
        editor.wire.received.clear();
        editor.wire.send_bytes(frame);
        assert_has!(editor.call("no/such", json!({}))["error"]["message"], "no method `no/such`");
        assert_eq!(editor.wire.received[0]["error"]["code"], -32700);
    }
    assert_eq!(editor.call("$/unknown", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.call("textDocument/codeAction", json!({ "range": 1 }))["error"]["code"], -32602);
    assert_has!(
        editor.call("workspace/executeCommand", json!({ "command": "x" }))["error"]["message"],
        "pillion.prompt"
    );
    scratch.model.script([done()]);
    editor.prompt("go");
    editor.hear("Done. Finished.");
}

#[test]
fn a_lost_change_blocks_edits_until_the_text_is_known_again() {
    let range =
        |line| json!({ "start": { "line": line, "character": 0 }, "end": { "line": line, "character": 0 } });
    let changes =
        [json!([{ "range": range(99), "text": "x" }]).to_string(), "[{\"text\": ".into(), "7".into()];
    for change in changes {
        let scratch = Scratch::with(&[("a", "1\n")]);
        scratch.model.script([read("a"), edit("a", "1", "2"), done(), edit("a", "1", "2"), done()]);
        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.open("a");
        let document = json!({ "uri": editor.uri("a"), "version": 1 });
        editor.wire.send_body(&format!(r#"{{"method":"textDocument/didChange","params":{{"textDocument":{document},"contentChanges":{change}}}}}"#));
        editor.hear("Reopen a");
        editor.prompt("go");
        editor.hear("Done.");
        assert_has!(scratch.model.last().result(), "lost track");
        editor.close("a");
        editor.open("a");
        editor.prompt("again");
        editor.hear("Done.");
        assert_eq!(editor.text("a"), "2\n");
    }
}

#[test]
fn reads_and_searches_see_unsaved_text_even_under_an_unescaped_uri() {
    let scratch = Scratch::with(&[("[id].ts", "saved\n")]);
    scratch.model.script([read("[id].ts").call("grep", json!({ "pattern": "saved|typed" })), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    assert_has!(editor.uri("[id].ts"), "[id]");
    editor.open("[id].ts");
    editor.replace("[id].ts", "saved", "😀 typed");
    editor.prompt("go");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().contents("tool"), ["1\t😀 typed\n", "[id].ts:1:😀 typed\n"]);
    assert!(editor.shown.is_empty());
    assert!(
        editor
            .wire
            .received
            .iter()
            .all(|message| !message["method"].as_str().unwrap_or_default().starts_with("session/"))
    );
}

#[test]
fn the_workspace_widens_to_the_repository_but_not_past_the_start() {
    for (repository, expected) in [(".git/HEAD", ""), ("../.git/HEAD", ""), ("none", "/web")] {
        let scratch = Scratch::with(&[(repository, ""), ("web/a", "")]);
        scratch.model.script([done()]);
        let named = format!("file://{}/web", scratch.project.display());
        let mut editor = Editor::start_with(&scratch, "suggest", json!({ "rootUri": named }));
        editor.prompt("go");
        editor.hear("Done.");
        assert_has!(
            scratch.model.last().contents("system")[0],
            &format!("Workspace: {}{expected}\n", scratch.project.display())
        );
    }
}

#[test]
fn code_offers_a_prompt_only_where_there_is_one_to_make() {
    let scratch = Scratch::with(&[("a.py", "x = 1\n# ai: rename x\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a.py");
    let none = json!({ "diagnostics": [] });
    assert_eq!(editor.actions_in("a.py", [0, 0, 0, 1], none.clone()), [Value::Null; 0]);

    scratch.model.script([Reply::say("y = 1"), done(), done()]);
    editor.pick("a.py", 1, "Do this: rename x");
    editor.hear("Done. 1 hunk to review.");
    assert_has!(scratch.model.last().told(), "<selection>\nx = 1\n</selection>");
    editor.pick("a.py", 1, "Reject all");
    editor.hunks_at("a.py", &[]);

    let range = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 0, "character": 1 } });
    let fix = editor.actions_in(
        "a.py",
        [0, 0, 0, 0],
        json!({ "diagnostics": [{ "range": range, "message": "unused" }] }),
    );
    assert_eq!(fix[0]["title"], "Fix: unused");
    editor.run(&fix[0]);
    editor.hear("Done.");
    assert_has!(scratch.model.last().told(), "Fix this at a.py:1: unused");

    let explain = editor.actions_in("a.py", [0, 0, 0, 3], none);
    editor.run(&explain[0]);
    editor.hear("Done.");
    assert_has!(scratch.model.last().told(), "<file path=\"a.py\">\nx =\n</file>");
}

#[test]
fn an_approval_is_a_code_action_that_nothing_picks_by_accident() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([shell("echo x >> runs"), shell("touch mark"), shell("touch mark")]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Allow? Run `echo x >> runs`");
    assert_eq!(
        editor.titles("a", 0),
        ["Show pending", "Allow once: Run `echo x >> runs`", "Deny: Run `echo x >> runs`"]
    );
    assert!(
        editor.actions_in("a", [0; 4], json!({ "diagnostics": [], "only": ["source.fixAll"] })).is_empty()
    );
    let allow = editor.action("a", 0, "Allow once");
    assert_lacks!(allow, "isPreferred");
    editor.run(&allow);

    editor.hear("Allow? Run `touch mark`");
    editor.run(&allow);
    editor.hear("out of date");
    editor.prompt("/deny not now");
    editor.hear("Allow? Run `touch mark`");
    assert_eq!(scratch.model.last().result(), "Denied: not now");
    editor.command("pillion.cancel", json!([]));
    editor.hear("Cancelled.");
    assert_lacks!(editor.titles("a", 0).join("\n"), "touch mark");
    assert_eq!((&*scratch.read("runs"), scratch.path("mark").exists()), ("x\n", false));
}

#[test]
fn progress_spans_the_turn_and_can_cancel_it() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("So far").stall()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    let has = |editor: &Editor, field: &str, value: &str| {
        editor.wire.params("$/progress").iter().any(|params| params["value"][field] == value)
    };
    editor.until(|editor| has(editor, "kind", "begin") && has(editor, "message", "Answering"));
    let token = editor.wire.params("$/progress")[0]["token"].clone();
    editor.wire.notify("window/workDoneProgress/cancel", json!({ "token": token }));
    editor.hear("Cancelled.");
    editor.until(|editor| has(editor, "kind", "end"));
}

#[test]
fn a_task_is_followed_live_and_stopped() {
    let scratch = Scratch::with(&[("a", "")]);
    scratch.model.script([background("echo $$ > pid; mkfifo in; echo started; cat in; sleep 300"), done()]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.prompt("go");
    editor.hear("Done.");
    editor.pick("a", 0, "Show task");
    let page = editor.next_shown();
    editor.until_text_has(&page, "```\nstarted\n");
    scratch.write("in", "later\n");
    editor.until_text_has(&page, "started\nlater\n");
    editor.pick(&page, 0, "Stop task");
    editor.until_text_has(&page, "was stopped");
    scratch.wait_for_exit(scratch.pid("pid"));
}

#[test]
fn a_plugin_chats_over_acp_on_the_same_connection() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([
        read("a"),
        edit("a", "1", "2"),
        done(),
        shell("printf one"),
        shell("printf two"),
        Reply::say("Last words"),
    ]);
    let mut editor = Editor::start_with(
        &scratch,
        "suggest",
        json!({ "capabilities": { "experimental": { "pillion": {} } } }),
    );
    let session = editor.call("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["result"]["sessionId"].clone();
    let prompt = json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "go" }] });
    assert_eq!(editor.call("session/prompt", prompt.clone())["result"]["stopReason"], "end_turn");
    editor.hunks_at("a", &[0]);
    editor.pick("a", 0, "Accept hunk");
    editor.hunks_at("a", &[]);

    // One approval is answered by a code action and withdrawn, the next through ACP.
    let turn = editor.wire.request("session/prompt", prompt);
    let asked = |editor: &Editor| editor.wire.params("session/request_permission").len();
    editor.until(|editor| asked(editor) == 1);
    editor.pick("a", 0, "Allow once");
    editor.until(|editor| asked(editor) == 2);
    let question = editor.wire.received.last().unwrap().clone();
    editor.wire.respond(&question, json!({ "outcome": { "outcome": "selected", "optionId": "allow_once" } }));
    editor.until(|editor| editor.wire.response(turn).is_some());
    let withdrawn = json!({ "sessionId": session, "toolCallId": editor.wire.params("session/request_permission")[0]["toolCall"]["toolCallId"] });
    assert_eq!(editor.wire.params("_pillion/permission_withdrawn"), [&withdrawn]);
    let updates = editor.wire.params("session/update");
    let last = updates.iter().rfind(|params| params["update"]["sessionUpdate"] != "usage_update").unwrap();
    assert_eq!(last["update"]["content"]["text"], "Last words");
    assert_eq!(scratch.model.last().report()["output"], "two");
}
