//! Zed, under Xvfb.

mod changes;
mod display;
mod editor;

use pillion_mcp_server::STDIO_SCRIPT;
use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use self::editor::Zed;

/// The third line is in no diff, and no cursor hides it.
const NOTES: &str = "Shopping list\n\nfor the weekend\n\n\n\napples\nbread\ncheese\n";

#[test]
fn diffs_are_decided_while_the_user_types() {
    let (scratch, gate) = (Scratch::with(&[("notes.txt", NOTES)]), Gate::default());
    let edit = |old, new| json!({ "path": "notes.txt", "old_string": old, "new_string": new });
    scratch.model.script([
        Reply::say("Still streaming").hold(&gate).call("read", json!({ "path": "notes.txt" })),
        Reply::tool("edit", edit("apples", "oranges")),
        Reply::tool("edit", edit("bread", "biscuits")),
        Reply::say("That is all from me."),
    ]);
    let zed = Zed::start(&scratch, "notes.txt", "weekend");
    let display = &zed.display;
    zed.prompt("Change the fruit");
    display.wait_for("Still streaming");
    zed.type_at_end("weekend", "unsaved butter");
    gate.open();

    // Only the diff has this word.
    display.wait_for("oranges");
    assert_has!(scratch.model.last().result(), "unsaved butter");
    assert_eq!(scratch.read("notes.txt"), NOTES);
    zed.type_at_end("weekend", "typed meanwhile");
    display.click("Allow once");
    display.wait_for("biscuits");
    display.click("Deny");
    display.wait_for("That is all from me");
    assert_eq!(
        scratch.read("notes.txt"),
        NOTES.replace("apples", "oranges") + "unsaved butter\ntyped meanwhile\n"
    );
}

#[test]
fn a_plan_a_question_and_a_command_that_is_watched_and_stopped() {
    let scratch = Scratch::with(&[
        ("notes.txt", NOTES),
        (
            "slow.sh",
            "echo $$ >pid; echo first output; until [ -e go ]; do sleep 0.1; done; echo later output; sleep 300",
        ),
    ]);
    scratch.configure("tasks.max_wait_ms = 300000");
    let step = |content, status| json!({ "content": content, "status": status });
    scratch.model.script([
        Reply::tool(
            "todo",
            json!({ "todos": [step("Choose the money", "in_progress"), step("Run", "pending")] }),
        )
        .call("ask", json!({ "question": "Which currency?", "options": ["Euro coins", "Dollar bills"] })),
        Reply::tool("shell", json!({ "command": "sh slow.sh", "wait_ms": 300_000 })),
    ]);
    let zed = Zed::start(&scratch, "notes.txt", "weekend");
    let display = &zed.display;
    zed.prompt("Price the list");
    display.wait_for("Choose the money");
    display.click("Dollar bills");
    display.wait_for("Always allow");
    assert_eq!(scratch.model.last().result(), "The user chose: Dollar bills");
    // The buttons are gone, so this is the question's title.
    display.wait_for("Dollar bills");
    // The end of a sentence that is wider than the panel.
    display.wait_for("and nothing else");

    display.click("Allow once");
    display.wait_for("first output");
    scratch.write("go", "");
    display.wait_for("later output");
    let command = scratch.pid("pid");
    assert!(scratch.is_running(command));
    display.click("to include context");
    zed.sends("session/cancel", || display.press("Escape"));
    scratch.wait_for_exit(command);
}

#[test]
fn a_command_from_a_file_a_plan_and_one_of_zeds_mcp_servers() {
    let command = (".pillion/commands/git/fix-up.md", "Mend number $1");
    let scratch = Scratch::with(&[("notes.txt", NOTES), ("serve.sh", STDIO_SCRIPT), command]);
    scratch.model.script([
        Reply::tool("plan", json!({ "summary": "Mend it" })),
        Reply::tool("mcp__own__variable", json!({ "text": "WORD" })),
        Reply::say("That is all from me."),
    ]);
    let server =
        json!({ "command": "sh", "args": [scratch.path("serve.sh")], "env": { "WORD": "from Zed" } });
    let zed =
        Zed::configured(&scratch, json!({ "context_servers": { "own": server } }), "notes.txt", "weekend");
    let display = &zed.display;
    zed.pick("suggest", "plan");
    display.wait_for("for commands");
    zed.prompt("/git:fix-up 12");
    display.click("Begin in auto-edit");
    display.click("Allow once");
    display.wait_for("That is all from me");
    display.wait_for("auto-edit");
    let request = scratch.model.last();
    assert_has!(request.told(), "Mend number 12");
    assert_eq!(request.result(), "from Zed");
}

#[test]
fn pickers_and_history() {
    let scratch = Scratch::with(&[("notes.txt", NOTES)]);
    scratch.configure("models.\"script/another\".context_window = 64000");
    let replies = ["Elsewhere.", "Answered in a terminal.", "Answered in a thread.", "I remember."];
    scratch.model.script(replies.map(Reply::say));
    let elsewhere = scratch.pillion(&["exec", "Another project"]).current_dir(&scratch.home).spawn();
    Run::of(elsewhere.unwrap()).exits(0);
    scratch.run(&["exec", "Yesterday we spoke"]).exits(0);
    let zed = Zed::start(&scratch, "notes.txt", "weekend");
    let display = &zed.display;
    zed.pick("suggest", "full-auto");
    zed.pick("script/one", "script/another");
    zed.prompt("Something new");
    display.wait_for("Answered in a thread");
    let request = scratch.model.last();
    assert_eq!(request.body["model"], "another");
    assert_has!(request.contents("system")[0], "Mode: full-auto");

    zed.new_thread();
    display.click("View All");
    display.wait_for("threads");
    display.wait_for("Something new");
    assert_lacks!(display.text(), "Another");
    zed.sends("session/load", || display.click("Yesterday we spoke"));
    display.wait_for("Answered in a terminal");
    // Zed sends only the commands that it has heard of.
    display.wait_for("for commands");
    zed.prompt("/usage ");
    display.wait_for("cost unknown");
    zed.prompt("Still there?");
    display.wait_for("I remember");
    assert_eq!(scratch.model.last().contents("assistant"), ["Answered in a terminal."]);
}
