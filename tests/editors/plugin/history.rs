//! Sessions, rewinds and the model's picker.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_lacks};

use super::{Plugin, rewrite, shell};

#[test]
fn sessions_and_their_reviews_come_back_after_a_restart() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script(rewrite("a.txt", "y\n").into_iter().chain(["Pears.", "Forked."].map(Reply::say)));
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask About apples");
    editor.wait_for("Finished.");
    editor.command("Pillion new");
    editor.wait_until_gone("Finished.");
    editor.command("Pillion ask About pears");
    editor.wait_for("Pears.");
    editor.quit();

    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion review");
    editor.file_shows(&["- x  proposed", "  y"]);
    editor.command("cclose | Pillion sessions");
    editor.wait_for("2: About apples");
    editor.keys("2\r");
    editor.chat_shows(&[
        "About apples",
        "",
        "## Pillion",
        "✓ Read a.txt",
        "± Write a.txt · proposed",
        "",
        "Finished.",
    ]);
    editor.command("Pillion sessions pears");
    editor.chat_shows(&["About pears", "", "## Pillion", "Pears."]);
    editor.command("Pillion fork 1.5");
    editor.wait_for("A fork takes the number of a turn");
    editor.command("Pillion ask /fork");
    editor.wait_for("This is a copy.");
    editor.command("Pillion ask More");
    editor.wait_for("Forked.");
    editor.command("Pillion resume");
    editor.wait_until_gone("Forked.");
    editor.command("Pillion rename Orchard");
    editor.wait_for("Renamed the session.");
    editor.command("Pillion prune 30");
    editor.wait_for("No session here is that old");
    editor.command("Pillion export More");
    editor.wait_for("Forked.");
    editor.command("tabclose");
    pillion_testkit::assert_has!(scratch.run(&["sessions", "list"]).stdout, "Orchard");
    editor.command("Pillion! delete apples");
    editor.wait_for("Deleted the session.");
    assert_lacks!(scratch.run(&["sessions", "list"]).stdout, "apples");
    editor.quit();
}

#[test]
fn a_session_that_was_left_goes_on_and_its_question_is_shown() {
    let (scratch, gate) = (Scratch::with(&[("a.txt", "x\n")]), Gate::default());
    scratch.model.script([shell("touch made").text("Before.").hold(&gate), Reply::say("After.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask first");
    editor.wait_for("Before.");
    editor.command("Pillion new");
    editor.wait_until_gone("Before.");
    gate.open();
    editor.wait_for("In another session: Allow? Run `touch made`");
    editor.command("Pillion allow");
    editor.wait_for("Done. 1 hunk to review. After.");
    editor.command("Pillion resume");
    editor.chat_shows(&["## Pillion", "Before.", "", "✓ $ touch made · exit code 0 · changed made"]);
    editor.quit();
}

#[test]
fn a_rewind_is_previewed_and_can_be_undone() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.configure("mode = \"auto-edit\"");
    scratch.model.script([Reply::say("Hello.")].into_iter().chain(rewrite("a.txt", "y\n")));
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask Greet");
    editor.wait_for("Hello.");
    editor.command("Pillion ask Change it");
    editor.wait_for("Finished.");
    editor.wait_for("^S sends");
    let confirm = |removed, added| {
        editor.file_shows(&[removed, added]);
        editor.keys("\r");
        editor.wait_for("2: The files and the conversation");
        editor.keys("2\r");
    };
    editor.command("Pillion rewind");
    editor.wait_for("1: Change it");
    editor.keys("1\r");
    confirm("-y", "+x");
    editor.wait_for_file("a.txt", |text| text == "x\n");
    editor.wait_until_gone("Finished.");
    editor.wait_for("Hello.");
    editor.command("Pillion rewind undo");
    confirm("-x", "+y");
    editor.wait_for_file("a.txt", |text| text == "y\n");
    editor.wait_for("Finished.");
    editor.quit();
}

#[test]
fn the_model_is_picked_through_vim_ui() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.configure("models.\"script/two\".context_window = 50000");
    scratch.model.script([Reply::say("Finished.")]);
    let picker =
        "vim.ui.select = function(items, _, done) vim.schedule(function() done(items[#items]) end) end";
    let editor = Plugin::configured(&scratch, picker, "a.txt");
    editor.command("Pillion model");
    editor.wait_for("Model: script/two");
    editor.command("Pillion ask go");
    editor.wait_for("Finished.");
    assert_eq!(scratch.model.last().model(), "two");
    editor.quit();
}
