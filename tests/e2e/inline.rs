//! Inline edits: a selection and an instruction, one request, one proposal.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, numbered_lines, read, turn};

fn replacement(text: &str) -> Reply {
    Reply::say(&format!("<replacement>\n{text}\n</replacement>"))
}

fn accept_all(editor: &mut Editor) {
    editor.ask("_pillion/review/decide", json!({ "decision": "accept" }));
}

#[test]
fn one_request_makes_one_proposal_over_the_users_typing_and_can_be_refined() {
    for mode in ["suggest", "full-auto"] {
        let (scratch, gate) =
            (Scratch::with(&[("a b", &numbered_lines(6)), ("style", "Be loud.\n")]), Gate::default());
        scratch
            .model
            .script([replacement("two\nline 3\nfour").held_by(&gate), replacement("TWO\nline 3\nFOUR")]);
        let mut editor = Editor::start(&scratch, mode);
        editor.open("a b");
        editor.prompt("/edit \"a b\":2-4 spell them out");
        editor.until(|_| scratch.model.requests().len() == 1);
        editor.replace("a b", "line 1", "mine\nline 1");
        gate.open();
        editor.hear("Done. 1 hunk to review.");
        let request = scratch.model.last();
        assert_has!(
            request.told(),
            "line 1\n<selection>\nline 2\nline 3\nline 4\n</selection>\nline 5\nline 6\n</file>\n\nInstruction: spell them out"
        );
        assert_eq!((request.body.get("tools"), editor.hunks_at("a b", &[2]).len()), (None, 1));

        editor.prompt("/edit as @style says");
        editor.hear("Done. 1 hunk to review.");
        for part in [
            "<selection>\ntwo\nline 3\nfour\n</selection>",
            "earlier instruction: spell them out",
            "Be loud.",
        ] {
            assert_has!(scratch.model.last().told(), part);
        }
        assert_eq!(editor.text("a b"), format!("mine\n{}", numbered_lines(6)));
        accept_all(&mut editor);
        assert_eq!(editor.text("a b"), "mine\nline 1\nTWO\nline 3\nFOUR\nline 5\nline 6\n");

        turn(&scratch, &mut editor, "what did we do?", []);
        assert_has!(scratch.model.last().body, "FOUR");
    }
}

#[test]
fn text_with_code_fences_survives_whole() {
    let (old, new) = ("Run:\n```sh\nmake\n```\nDone.", "Run:\n```sh\nmake all\n```\nDone.");
    for reply in [replacement(new), Reply::say(new), Reply::say(&format!("```md\n{new}\n```"))] {
        let scratch = Scratch::with(&[("a", &format!("# Top\n{old}").replace('\n', "\r\n"))]);
        scratch.model.script([reply]);
        scratch.run(&["exec", "/edit a:2-6 build all"]).exits(0);
        assert_eq!(scratch.read("a"), format!("# Top\n{new}").replace('\n', "\r\n"));
    }
}

#[test]
fn a_reply_that_is_no_edit_changes_nothing_and_says_why() {
    let scratch = Scratch::with(&[("a", "1\n2\n"), (".env", "KEY=marker\n")]);
    std::os::unix::fs::symlink("a", scratch.path("id_rsa")).unwrap();
    for (reply, code, said) in [
        (Reply::say("<replacement>\nhalf").finish("length"), 1, "output limit cut the edit off"),
        (Reply::say("<cannot>It is defined elsewhere.</cannot>"), 0, "It is defined elsewhere."),
        (Reply::say(""), 0, "Its reply was empty."),
        (replacement("1"), 0, "left the text as it is"),
    ] {
        scratch.model.script([reply]);
        let run = scratch.run(&["exec", "/edit a:1 do it"]).exits(code);
        assert_has!(run.stdout + &run.stderr, said);
    }
    for (mode, prompt, said) in [
        ("auto-edit", "/edit a:7 x", "a has no line 7"),
        ("auto-edit", "/edit b:1 x", "There is no file b"),
        ("auto-edit", "/edit a:1", "Say what to do"),
        ("auto-edit", "/edit shorter", "no inline edit to refine"),
        ("auto-edit", "/edit .env:1 x", "may hold secrets"),
        ("auto-edit", "/edit id_rsa:1 x", "may hold secrets"),
        ("auto-edit", "/edit ../home/config.toml:1 x", "outside the workspace"),
        ("plan", "/edit a:1 x", "plan mode allows no edits"),
    ] {
        assert_has!(scratch.run(&["exec", "--mode", mode, prompt]).exits(2).stderr, said);
    }
    assert_eq!(scratch.read("a"), "1\n2\n");
}

#[test]
fn typing_in_the_selection_meanwhile_wins() {
    let (scratch, gate) = (Scratch::with(&[("a", "1\n")]), Gate::default());
    scratch.model.script([replacement("2").held_by(&gate)]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt("/edit a:1 more");
    editor.until(|_| scratch.model.requests().len() == 1);
    editor.append("a", " mine");
    editor.titles("a", 0);
    gate.open();
    editor.hear("line 1 was changed meanwhile");
    assert_eq!((editor.hunks("a").len(), editor.text("a")), (0, "1 mine\n"));
}

#[test]
fn a_comment_goes_with_the_accepted_edit_and_stays_with_a_rejected_one() {
    for (before, line, reply, after) in [
        (
            "x\n\n// ai: add one\nfn f() {\n    1\n}\n\ny\n",
            2,
            "fn f() {\n    2\n}",
            "x\n\nfn f() {\n    2\n}\n\ny\n",
        ),
        ("a = 1  # ai: add one\r\n", 0, "a = 2  # ai: add one", "a = 2\r\n"),
        ("<!--\n  ai: add one\n-->\n<p>1</p>", 2, "<p>2</p>", "<p>2</p>"),
    ] {
        let scratch = Scratch::with(&[("a", before)]);
        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.open("a");
        for (decision, expected) in [("reject", before), ("accept", after)] {
            scratch.model.script([replacement(reply)]);
            editor.pick("a", line, "Do this: add one");
            editor.hear("Done. 1 hunk to review.");
            assert_lacks!(scratch.model.last().told(), "ai:");
            editor.ask("_pillion/review/decide", json!({ "decision": decision }));
            assert_eq!(editor.text("a"), expected);
        }
    }
}

#[test]
fn a_comment_that_reaches_further_goes_to_the_agent_and_still_goes_away() {
    let scratch = Scratch::with(&[("a", "# ai: rename x everywhere\nuse(x)\n"), ("b", "x = 1\n")]);
    scratch.model.script([
        Reply::say("<cannot>It is defined elsewhere.</cannot>"),
        read("b"),
        edit("b", "x", "y"),
        edit("a", "use(x)", "use(y)"),
        done(),
    ]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.pick("a", 0, "Do this");
    editor.hear("Done. 2 hunks to review. Finished.");
    accept_all(&mut editor);
    assert_eq!([editor.text("a"), &scratch.read("b")], ["use(y)\n", "y = 1\n"]);
}

#[test]
fn a_selection_starts_an_edit_in_the_chat_and_it_does_not_wait_for_a_running_turn() {
    let scratch = Scratch::with(&[("a", "1\n2\n3\n")]);
    scratch.model.script([Reply::say("Long work").stall(), replacement("two")]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 1);
    let actions = editor.actions_in("a", [1, 0, 2, 0], json!({ "diagnostics": [] }));
    editor.run(actions.iter().find(|action| action["title"] == "Edit the selection…").unwrap());
    let chat = editor.next_shown();
    editor.replace(&chat, "/edit a:2", "/edit a:2 spell it");
    editor.pick(&chat, 0, "Send");
    assert_eq!(editor.hunks_at("a", &[1]), ["Proposed: two"]);
}

#[test]
fn an_acp_client_is_asked_with_the_diff() {
    let scratch = Scratch::with(&[("a", "1\n2\n")]);
    scratch.model.script([replacement("two")]);
    let mut client = AcpClient::start(&scratch, "suggest");
    // As Zed sends a selection.
    let uri = format!("{}#L2:2", url::Url::from_file_path(scratch.path("a")).unwrap());
    let text = |text| json!({ "type": "text", "text": text });
    let prompt = json!([text("/edit "), { "type": "resource", "resource": { "uri": uri, "text": "2" } }, text(" spell it")]);
    let turn =
        client.wire.request("session/prompt", json!({ "sessionId": client.session, "prompt": prompt }));
    let question = client.question();
    assert_eq!(question["params"]["toolCall"]["content"][0]["newText"], "1\ntwo\n");
    client.choose(&question, "allow_once");
    assert_eq!(
        (&client.finish(turn)["result"]["stopReason"], &*scratch.read("a")),
        (&json!("end_turn"), "1\ntwo\n")
    );
}
