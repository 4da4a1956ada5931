//! One session in two Neovims.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_has};
use serde_json::json;

use super::{Plugin, read, rewrite, shell};

#[test]
fn what_is_answered_or_decided_in_one_is_gone_from_the_other() {
    let scratch = Scratch::with(&[("a.txt", "x\n"), ("b.txt", "b\n")]);
    let gate = Gate::default();
    let write = |path| json!({ "path": path, "content": "y\n" });
    scratch.model.script([
        shell("touch made").text("Begun.").hold(&gate),
        read("a.txt").call("read", json!({ "path": "b.txt" })),
        Reply::tool("write", write("a.txt")).call("write", write("b.txt")),
        Reply::say("Finished."),
        Reply::say("Heard the second."),
    ]);
    let first = Plugin::start(&scratch, "a.txt");
    first.command("Pillion ask go");
    first.wait_for("Begun.");
    let second = Plugin::second(&scratch, "a.txt");
    second.wait_for("Still running: “go”.");
    second.command("Pillion toggle");
    second.wait_for("Begun.");
    second.wait_for(" working · ");
    gate.open();
    first.wait_for("Allow? Run `touch made`");
    second.wait_for("Allow? Run `touch made`");
    second.command("Pillion deny");
    first.wait_until_gone("Allow? Run");

    for editor in [&first, &second] {
        editor.file_shows(&["- x  proposed", "  y"]);
        editor.wait_for("Finished.");
        editor.wait_until_gone(" working · ");
    }
    second.keys("\x17h");
    second.command("Pillion accept file");
    second.file_shows(&["y", "~"]);
    first.file_shows(&["y", "~"]);
    first.wait_for(" 1 hunk · ");
    first.command("Pillion reject all");
    second.wait_until_gone(" 1 hunk · ");
    assert_eq!([scratch.read("a.txt"), scratch.read("b.txt")], ["y\n", "b\n"]);

    second.command("Pillion ask from the second");
    first.chat_shows(&["## You", "from the second", "", "## Pillion", "Heard the second."]);
    assert_has!(scratch.model.last().told(), "rejected");
    first.quit();
}

#[test]
fn an_edit_goes_to_the_unsaved_buffer_and_a_save_reaches_the_clean_one() {
    let scratch = Scratch::with(&[("a.txt", "x\nb\nc\n")]);
    scratch.configure("mode = \"auto-edit\"");
    scratch.model.script([Reply::say("Hello.")].into_iter().chain(rewrite("a.txt", "y\nb\nc typed\n")));
    let first = Plugin::start(&scratch, "a.txt");
    first.command("Pillion ask greet");
    first.wait_for("Hello.");
    let second = Plugin::second(&scratch, "a.txt");
    second.keys("GA typed");
    second.leave_insert();
    second.command("Pillion resume");
    second.wait_for("Hello.");
    first.command("Pillion ask go");
    second.file_shows(&["+ y  applied", "  b", "  c typed"]);
    first.wait_for("Finished.");
    second.command("Pillion accept all");
    second.wait_for("Kept 1 hunk.");
    first.wait_until_gone(" 1 hunk · ");
    second.keys("Goand more");
    second.leave_insert();
    second.command("write");
    first.file_shows(&["y", "b", "c typed", "and more"]);
    first.quit();
}

#[test]
fn a_waiting_message_is_withdrawn_in_the_other_editor() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script([Reply::say("Begun").stall()]);
    let first = Plugin::start(&scratch, "a.txt");
    first.command("Pillion ask go");
    first.wait_for("Begun");
    first.command("Pillion queue afterwards");
    first.wait_for("Queued: afterwards");
    let second = Plugin::second(&scratch, "a.txt");
    second.wait_for("Still running: “go”.");
    second.command("Pillion stop");
    second.wait_for_draft("afterwards");
    first.wait_until_gone("Queued: afterwards");
    first.wait_for("^S sends");
    second.quit();
}

#[test]
fn a_session_that_is_deleted_elsewhere_gives_way_to_a_new_one() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script([Reply::say("Apples."), Reply::say("Afresh.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask apples");
    editor.wait_for("cost unknown");
    scratch.run(&["sessions", "delete", &scratch.session_id()]).exits(0);
    editor.wait_for("This chat was closed from elsewhere.");
    editor.command("Pillion ask pears");
    editor.wait_for("Afresh.");
    assert_eq!(scratch.model.last().contents("user").len(), 1);
    editor.quit();
}
