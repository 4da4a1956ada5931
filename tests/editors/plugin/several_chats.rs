//! Several chats in one Neovim: whose drafts, hunks and news are whose, and the overview.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_lacks};

use super::{Plugin, rewrite, shell};

#[test]
fn stopped_messages_come_back_in_order_to_their_own_chat() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script([Reply::say("Begun").stall(), Reply::say("Pears.")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask apples");
    editor.wait_for("Begun");
    (1..=4).for_each(|number| editor.command(&format!("Pillion queue m{number}")));
    editor.wait_for("Queued: m4");
    editor.command("Pillion new");
    editor.command("Pillion ask pears");
    editor.wait_for("Pears.");
    editor.keys(":Pillion\rimore pears");
    editor.leave_insert();
    editor.command("Pillion stop");
    editor.wait_for("Cancelled");
    assert_eq!(editor.draft(), "more pears");
    editor.command("Pillion sessions apples");
    editor.wait_for_draft("m1||m2||m3||m4");
    editor.quit();

    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion sessions pears");
    editor.wait_for("more pears");
    editor.quit();
}

#[test]
fn stopped_messages_keep_their_order() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script([Reply::say("Begun").stall()]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Begun");
    (1..=4).for_each(|number| editor.command(&format!("Pillion queue m{number}")));
    editor.wait_for("Queued: m4");
    editor.command("Pillion stop");
    editor.wait_for_draft("m1||m2||m3||m4");
    assert_eq!(scratch.model.requests().len(), 1);
    editor.quit();
}

#[test]
fn questions_hunks_and_endings_name_their_chat() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let gate = Gate::default();
    scratch.model.script(
        [shell("true && touch ignored").text("Before.").hold(&gate)]
            .into_iter()
            .chain(rewrite("a.txt", "y\n")),
    );
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion ask apples");
    editor.wait_for("Before.");
    editor.command("Pillion new");
    editor.wait_until_gone("Before.");
    gate.open();
    editor.wait_for("Allow? Run");
    assert_eq!(editor.value("require('pillion').status().state"), "idle");
    editor.wait_for(" 1 other chat waiting · suggest");
    editor.wait_for("“apples” waits for you.");
    editor.command("Pillion toggle");
    editor.wait_for("│“apples”: Allow? Run");
    editor.command("Pillion deny");
    editor.wait_for("“apples”: Done. 1 hunk to review. Finished.");
    editor.file_shows(&["- x  proposed in “apples”", "  y"]);
    editor.command("Pillion resume");
    editor.file_shows(&["- x  proposed", "  y"]);
    editor.quit();
}

#[test]
fn the_overview_follows_the_chats_and_opens_one() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let gate = Gate::default();
    scratch.model.script([
        Reply::say("Plums."),
        shell("touch made"),
        Reply::say("Begun,").hold(&gate).text(" and finished."),
    ]);
    let editor = Plugin::start(&scratch, "a.txt");
    for (prompt, answer) in [("plums", "Plums."), ("apples", "Allow? Run"), ("pears", "Begun,")] {
        editor.command(&format!("Pillion ask {prompt}"));
        editor.wait_for(answer);
        editor.command("Pillion new");
    }
    editor.command("Pillion overview");
    editor.file_shows(&[
        "waits for you  apples (just now)",
        "running        pears (just now)",
        "done           plums (just now)",
    ]);
    editor.keys("j");
    gate.open();
    editor.wait_for("done           pears");
    editor.keys("\r");
    assert_lacks!(editor.wait_for("## Pillion"), "plums");
    editor.chat_shows(&["## Pillion", "Begun, and finished."]);
    editor.quit();
}

#[test]
fn a_reopened_or_forked_chat_is_as_it_was_left() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.configure("models.\"script/one\".context_window = 100000");
    scratch.model.script([Reply::say("Finished.").using(25_000, 0, 0, 0)]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion mode plan");
    editor.command("Pillion ask go");
    editor.wait_for("^S sends");
    editor.wait_for(" plan · 25k/100k");
    editor.quit();

    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion resume");
    editor.wait_for(" plan · 25k/100k");
    editor.command("Pillion fork");
    editor.wait_for("This is a copy.");
    editor.wait_for(" plan · 25k/100k");
    editor.quit();
}
