//! Hunks in their buffers, the ways between them, and inline edits.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has};
use serde_json::json;

use super::{Plugin, read, rewrite};

const TEXT: &str = "é one\nb\nc\nd\ngone\nf\ng\n";
const WANTED: &str = "é ONE\nb\nadded\nc\nd\nf\ng\nlast\n";

/// With the change of `TEXT` to `WANTED` in review.
fn reviewing<'a>(scratch: &'a Scratch, mode: &str) -> Plugin<'a> {
    scratch.write("a.txt", TEXT);
    scratch.configure(&format!("mode = \"{mode}\""));
    scratch.model.script(rewrite("a.txt", WANTED));
    let editor = Plugin::without_chat(scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Done. 4 hunks to review.");
    editor
}

#[test]
fn proposals_show_in_place_and_follow_the_typing() {
    let scratch = Scratch::with(&[]);
    let editor = reviewing(&scratch, "suggest");
    editor.file_shows(&[
        "- é one  proposed",
        "  é ONE",
        "  b",
        "  added",
        "↑ c  proposed",
        "  d",
        "- gone  proposed",
        "  f",
        "↓ g  proposed",
        "  last",
    ]);
    assert_eq!([editor.on_colour(88), editor.on_colour(28)], [["one"], ["ONE"]]);

    editor.keys("4Gomine");
    editor.leave_insert();
    editor.keys("j:Pillion accept\r");
    editor.wait_for("Accepted 1 hunk. 3 left.");
    editor.keys("ggVjj:Pillion reject\r");
    editor.wait_for("Rejected 2 hunks. 1 left.");
    editor.command("Pillion accept");
    editor.wait_for("There is no hunk here.");
    editor.command("Pillion accept file");
    editor.file_shows(&["é one", "b", "c", "d", "mine", "f", "g", "last", "~"]);
    assert_eq!(scratch.read("a.txt"), TEXT, "typing is never saved unasked");
    editor.quit();
}

#[test]
fn applied_hunks_are_saved_and_are_kept_or_reverted() {
    let scratch = Scratch::with(&[]);
    let editor = reviewing(&scratch, "auto-edit");
    editor.file_shows(&[
        "  é one",
        "+ é ONE  applied",
        "  b",
        "+ added  applied",
        "  c",
        "  d",
        "  gone",
        "↑ f  applied",
        "  g",
        "+ last  applied",
    ]);
    assert_eq!(scratch.read("a.txt"), WANTED);
    editor.command("Pillion accept");
    editor.wait_for("Kept 1 hunk. 3 left.");
    editor.command("Pillion reject all");
    editor.wait_for("Reverted 3 hunks.");
    editor.wait_for_file("a.txt", |text| text == TEXT.replace("é one", "é ONE"));
    editor.quit();
}

#[test]
fn undoing_a_revert_brings_the_hunk_back_for_the_review_and_for_a_rewind() {
    let scratch = Scratch::with(&[]);
    let editor = reviewing(&scratch, "auto-edit");
    editor.keys("gg:Pillion reject\r");
    editor.wait_for("Reverted 1 hunk. 3 left.");
    editor.wait_for_file("a.txt", |text| text.starts_with("é one"));
    editor.keys("u");
    editor.file_shows(&["  é one", "+ é ONE  applied"]);
    editor.rewind();
    editor.file_shows(&["é one", "b", "c", "d", "gone", "f", "g", "~"]);
    editor.quit();
}

#[test]
fn typing_in_a_hunk_is_replaced_only_on_demand() {
    let scratch = Scratch::with(&[]);
    let editor = reviewing(&scratch, "suggest");
    editor.keys("A!");
    editor.file_shows(&["! é one!  proposed, conflicts with your typing", "  é ONE"]);
    editor.leave_insert();
    editor.command("Pillion! accept all");
    editor.wait_for("`all` takes no range and no `!`.");
    editor.command("Pillion accept all");
    editor.wait_for("Accepted 3 hunks. You typed in 1 hunk");
    editor.file_shows(&["! é one!  proposed, conflicts with your typing"]);
    editor.command("Pillion! accept");
    editor.file_shows(&["é ONE", "b", "added"]);
    editor.keys("u");
    editor.wait_for("é one!");
    editor.quit();
}

#[test]
fn hunks_stay_on_their_lines_when_a_formatter_replaces_them_all() {
    let scratch = Scratch::with(&[]);
    let editor = reviewing(&scratch, "suggest");
    editor.command("%!sed s/^d/D/");
    editor.file_shows(&["  added", "↑ c  proposed", "  D", "- gone  proposed"]);
    editor.command("edit!");
    editor.file_shows(&["  added", "↑ c  proposed", "  d", "- gone  proposed"]);
    editor.quit();
}

#[test]
fn motions_and_the_quickfix_list_cross_files() {
    let scratch = Scratch::with(&[("a.txt", "1\n2\n"), ("old.txt", "going\n"), ("z %.txt", "x\ny\n")]);
    let patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n 1\n-2\n+two\n*** Add File: new/b.txt\n+fresh\n\
                 *** Delete File: old.txt\n*** Update File: z %.txt\n@@\n x\n-y\n+why\n*** End Patch";
    let reads =
        read("a.txt").call("read", json!({ "path": "old.txt" })).call("read", json!({ "path": "z %.txt" }));
    scratch.model.script([reads.call("apply_patch", json!({ "input": patch })), Reply::say("Finished.")]);
    let keys = "vim.g.pillion = { reveal = false }
        vim.keymap.set('n', ']h', '<Plug>(PillionNextHunk)')
        vim.keymap.set('n', '[h', '<Plug>(PillionPreviousHunk)')";
    let editor = Plugin::configured(&scratch, keys, "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("4 hunks to review");
    editor.keys("[h");
    editor.file_shows(&["- y  proposed", "  why"]);
    editor.keys("2]h");
    editor.wait_for("Hunk 2 of 4: proposed new file");
    editor.wait_for("  fresh");
    editor.command("Pillion accept");
    editor.wait_for_file("new/b.txt", |text| text == "fresh\n");

    editor.command("Pillion review");
    editor.file_shows(&[
        "a.txt|2| proposed: + two",
        "old.txt|1| proposed deletion of the file",
        "z %.txt|2| proposed: + why",
    ]);
    editor.keys("j:Pillion accept\r");
    editor.file_shows(&["a.txt|2| proposed: + two", "z %.txt|2| proposed: + why"]);
    assert!(!scratch.path("old.txt").exists());
    editor.keys("gg\r");
    editor.file_shows(&["  1", "- 2  proposed", "  two"]);
    editor.quit();
}

#[test]
fn the_diff_has_both_sides_and_closes_with_the_last_decision() {
    let scratch = Scratch::with(&[]);
    let editor = reviewing(&scratch, "suggest");
    editor.command("Pillion diff");
    editor.wait_for_rows(0..12, &["  é one", "  b", "  ----------", "  c", "  d", "  gone", "  f", "  g"]);
    editor.wait_for_rows(55..67, &["  é ONE", "  b", "  added", "  c", "  d", "  ----------", "  f", "  g"]);
    editor.keys("\x17lgg:Pillion reject\r");
    editor.wait_for_rows(55..67, &["  é one", "  b", "  added"]);
    editor.command("Pillion accept file");
    editor.file_shows(&["é one", "b", "added", "c", "d", "f", "g", "last", "~"]);
    assert_eq!(editor.value("vim.fn.tabpagenr('$') .. tostring(vim.wo.diff)"), "1false");
    editor.quit();
}

#[test]
fn a_long_proposed_line_is_shown_whole() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script(rewrite("a.txt", &format!("x\n\t{}\x1b[8mend\n", "w".repeat(110))));
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.command("Pillion ask go");
    editor.file_shows(&["  wwwwwwwwww�[8mend"]);
    editor.quit();
}

#[test]
fn code_actions_open_the_plugins_own_views() {
    let scratch = Scratch::with(&[("a.txt", "one\ntwo\n\nthree\n")]);
    scratch.model.script([Reply::say("1\n2\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.command("Pillion mode suggest");
    editor.wait_for("Mode: suggest");
    let pick = |keys, title: &str| {
        editor.keys(keys);
        let menu = editor.wait_for("Type number and <Enter>");
        let row = menu.lines().find(|row| row.contains(title)).unwrap_or_else(|| panic!("{menu}"));
        editor.keys(&format!("{}\r", &row[..1]));
    };
    pick("Vjgra", "Edit the selection");
    editor.wait_for("Edit these lines:");
    editor.keys("As digits\r");
    editor.file_shows(&["- one  proposed", "- two", "  1", "  2"]);
    editor.wait_until_gone("-- VISUAL");
    editor.wait_for("Done.");
    pick("Ggra", "Show pending");
    editor.file_shows(&["a.txt|1| proposed: + 1"]);
    editor.quit();
}

#[test]
fn an_inline_edit_takes_an_operator_or_a_range_and_is_refined() {
    let scratch = Scratch::with(&[("a.txt", "one\ntwo\n\nthree\n")]);
    scratch.model.script(["ONE\nTWO\n", "One\nTwo\n", "3\n"].map(Reply::say));
    let editor = Plugin::configured(&scratch, "vim.keymap.set('n', 'ge', '<Plug>(PillionEdit)')", "a.txt");
    editor.keys("geip");
    editor.wait_for("Edit these lines:");
    editor.keys("Shout\r");
    editor.file_shows(&["- one  proposed", "- two", "  ONE", "  TWO"]);
    assert_has!(scratch.model.last().told(), "Shout");
    editor.command("Pillion refine Less");
    editor.file_shows(&["- one  proposed", "- two", "  One", "  Two"]);
    editor.wait_for("Done.");
    editor.command("4Pillion edit As a digit");
    editor.file_shows(&["- three  proposed", "  3"]);
    editor.command("Pillion accept all");
    editor.wait_for_file("a.txt", |text| text == "One\nTwo\n\n3\n");
    editor.quit();
}

#[test]
fn a_motion_into_a_file_with_a_swap_file_follows_the_users_answer() {
    let scratch = Scratch::with(&[("a.txt", "x\n"), ("b.txt", "top\nold\n"), (".b.txt.swp", "left over")]);
    scratch.model.script(rewrite("b.txt", "top\nnew\n"));
    let editor = Plugin::without_chat(&scratch, "a.txt");
    editor.command("set updatecount=200 directory=. nomore");
    editor.command("Pillion ask go");
    editor.wait_for("1 hunk to review");
    for (answer, outcome) in [("q", "The file was not opened."), ("e", "Hunk 1 of 1")] {
        editor.command("Pillion next");
        editor.wait_for("(Q)uit");
        editor.keys(answer);
        editor.wait_for(outcome);
    }
    assert_eq!(editor.value("vim.fn.getline('.')"), "old");
    editor.quit();
}
