//! Commands that are tried on the proposals.

use std::time::Duration;

use pillion_scripted_model::story;
use pillion_testkit::{Scratch, assert_has};

use super::Plugin;

const BOTH_TESTS: &str = "`sh test_empty.sh && sh test.sh` passed.";

#[test]
fn a_fix_is_tested_before_it_is_accepted() {
    let scratch = Scratch::sample();
    let price = scratch.read("price.sh");
    scratch.model.script(story::test_first(Duration::ZERO));
    let editor = Plugin::start(&scratch, "price.sh");
    editor.open_chat();
    editor.send(story::PROMPT);
    editor.chat_shows(&[
        "  [1] Try on the proposals",
        "  [2] Always try",
        "  [3] Accept all and run",
        "  [4] Deny",
    ]);
    editor.leave_insert();
    editor.command("Pillion allow always");
    editor.wait_for("Both tests pass now.");
    editor.wait_for("3 hunks · trial passed");
    assert_has!(scratch.model.requests()[2].result(), "no items cost 250");
    assert_eq!((scratch.read("price.sh"), scratch.path("test_empty.sh").exists()), (price, false));

    editor.command("Pillion review");
    editor.wait_for(&format!("On this text, {BOTH_TESTS}"));
    // The command comes before the file that the list opens has been drawn.
    editor.keys("j\r:Pillion reject\r");
    editor.wait_for("2 hunks · changed since trial");
    editor.wait_for(&format!("The text has changed since {BOTH_TESTS}"));
    editor.command("Pillion accept all");
    editor.wait_for_file("price.sh", |text| text.contains("$1 * $2"));
    editor.wait_until_gone("since");
}

#[test]
fn a_plain_allow_tries_the_command_and_only_a_number_accepts() {
    let scratch = Scratch::sample();
    scratch.model.script(story::test_first(Duration::ZERO));
    let editor = Plugin::start(&scratch, "price.sh");
    editor.open_chat();
    editor.send(story::PROMPT);
    assert_eq!(editor.wait_for("ga tries").matches("try it or first review").count(), 1);
    editor.leave_insert();
    editor.answer("ga tries", "ga");
    editor.wait_for("It fails, as it should.");
    editor.wait_for("waiting · 3 hunks · changed since trial");
    assert!(!scratch.path("test_empty.sh").exists());

    editor.command("Pillion allow 3");
    editor.wait_for("Both tests pass now.");
    assert_has!(scratch.read("price.sh"), "$1 * $2");
}

#[test]
fn a_rejection_with_a_reason_withdraws_the_command() {
    let scratch = Scratch::sample();
    scratch.model.script(story::test_first(Duration::ZERO).into_iter().take(3));
    let editor = Plugin::start(&scratch, "price.sh");
    editor.open_chat();
    editor.send(story::PROMPT);
    editor.wait_for("ga tries");
    editor.leave_insert();
    editor.command("Pillion reject all Extend the old test");
    editor.wait_for("✗ $ sh test_empty.sh · Not run");
    editor.wait_for("It did not fail as I expected.");
    assert_has!(scratch.model.requests()[2].told(), "Extend the old test");
}
