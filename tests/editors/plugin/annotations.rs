//! Comments on hunks, linked hunks, and the findings of a review.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has, assert_lacks};

use super::{Plugin, rewrite};

#[test]
fn comments_show_below_their_hunks_and_are_sent_together() {
    let scratch = Scratch::with(&[("a.txt", "load()\nsave()\nend\n")]);
    scratch.model.script(rewrite("a.txt", "try {\nload()\nsave()\n} catch {}\nEND\n"));
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Done. 2 hunks to review.");
    editor.command("Pillion comment Why try?");
    editor.wait_for("1 comment for your next message");
    editor.keys("G:Pillion comment\r");
    editor.wait_for("Comment: ");
    editor.keys("Log it.\r");
    editor.wait_for("2 comments for your next message");
    editor.command("2Pillion comment Never mind.");
    editor.wait_for("┃ Comment: Never mind.");
    editor.command("2Pillion dismiss");
    editor.wait_until_gone("┃ Comment: Never mind.");

    editor.keys("ggomine");
    editor.leave_insert();
    editor.keys("G:Pillion accept\r");
    editor.wait_for("Accepted 2 hunks.");
    editor.file_shows(&[
        "try {",
        "load()",
        "┃ Comment: Why try?",
        "mine",
        "save()",
        "} catch {}",
        "END",
        "┃ Comment: Log it.",
    ]);
    editor.command("Pillion comments");
    editor.wait_for("a.txt|5| Log it.");

    scratch.model.script([Reply::say("Noted.")]);
    editor.command("Pillion comments send");
    editor.wait_for("Done. Noted.");
    editor.wait_until_gone("Log it.");
    let told = scratch.model.last().told();
    assert_has!(told, "Comment 1, on a.txt:2: Why try?\nComment 2, on a.txt:5-6: Log it.");
    assert_lacks!(told, "Never mind.");
    editor.quit();
}

#[test]
fn findings_become_the_quickfix_list_and_leave_it_when_their_lines_change() {
    let scratch = Scratch::with(&[("a.txt", "one\n"), ("b.txt", "two\n")]).in_git();
    scratch.git("checkout -qb topic");
    scratch.write("a.txt", "one\ndivide\n");
    scratch.write("b.txt", "two\nopen\n");
    scratch.git("commit -qam work");
    scratch.model.script([Reply::say("- `a.txt:2` Divides by zero.\n- `b.txt:2` Leaks.")]);
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.command("Pillion /review main");
    editor.file_shows(&["one", "divide", "┃ Finding: Divides by zero."]);
    editor.wait_until(|| editor.value("#vim.fn.getqflist()") == "2");
    editor.command("cnext");
    editor.file_shows(&["two", "open", "┃ Finding: Leaks."]);

    editor.keys("A and close");
    editor.leave_insert();
    editor.wait_until_gone("┃ Finding: Leaks.");
    editor.command("Pillion findings");
    editor.wait_for("a.txt|2| Divides by zero.");
    assert_eq!(editor.value("#vim.fn.getqflist()"), "1");
    editor.command("Pillion dismiss");
    editor.wait_until_gone("Divides by zero.");
    editor.quit();
}
