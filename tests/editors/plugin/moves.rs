//! A file that the agent moves and edits in one call.

use pillion_scripted_model::Reply;
use pillion_testkit::Scratch;
use serde_json::json;

use super::{Plugin, read};

const TEXT: &str = "one\ntwo\nthree\n";

fn moving<'a>(scratch: &'a Scratch, mode: &str) -> Plugin<'a> {
    scratch.configure(&format!("mode = \"{mode}\""));
    let call = json!({ "path": "old.txt", "move_to": "new.txt", "old_string": "two", "new_string": "TWO" });
    scratch.model.script([read("old.txt").call("edit", call), Reply::say("Finished.")]);
    let editor = Plugin::without_chat(scratch, "old.txt");
    editor.command("2");
    editor.command("Pillion ask go");
    editor.wait_for("Done. 1 hunk to review.");
    editor
}

#[track_caller]
fn wait_for_place(editor: &Plugin, place: &str) {
    editor.wait_until(|| editor.value("vim.fn.expand('%:t') .. ':' .. vim.fn.line('.')") == place);
}

#[test]
fn a_proposed_move_shows_its_edit_and_the_window_follows_the_file() {
    let scratch = Scratch::with(&[("old.txt", TEXT)]);
    let editor = moving(&scratch, "suggest");
    editor.file_shows(&["→ one  proposed move to new.txt, with edits +1 -1", "- two", "  TWO", "  three"]);

    // The new name has no text yet, so its diff is that of the old one.
    editor.command("edit new.txt");
    editor.wait_for("proposed move from old.txt, with edits +1 -1");
    editor.command("Pillion diff");
    editor.wait_until(|| {
        editor.value("vim.fn.join(vim.fn.getbufline('pillion://after/old.txt', 1, '$'))") == "one TWO three"
    });
    editor.command("Pillion diff");

    editor.command("2");
    editor.command("Pillion accept");
    editor.wait_for("Accepted 1 hunk.");
    wait_for_place(&editor, "new.txt:2");
    editor.command("normal! A!");
    editor.command("write");
    editor.wait_until(|| scratch.read("new.txt") == "one\nTWO!\nthree\n");
    assert_eq!(editor.value("vim.fn.filereadable('old.txt') + vim.fn.buflisted('old.txt')"), "0");
    editor.quit();
}

#[test]
fn the_window_follows_an_applied_move_and_its_revert() {
    let scratch = Scratch::with(&[("old.txt", TEXT)]);
    let editor = moving(&scratch, "auto-edit");
    wait_for_place(&editor, "new.txt:2");
    editor.file_shows(&["→ one  applied move from old.txt, with edits +1 -1", "  two", "+ TWO", "  three"]);
    editor.command("Pillion reject");
    wait_for_place(&editor, "old.txt:2");
    editor.file_shows(&["one", "two", "three"]);
    assert_eq!(scratch.read("old.txt"), TEXT);
    editor.quit();
}

#[test]
fn accepting_a_move_in_its_diff_leaves_one_plain_window() {
    let scratch = Scratch::with(&[("old.txt", TEXT)]);
    let editor = moving(&scratch, "suggest");
    editor.command("Pillion diff");
    editor.wait_until(|| editor.value("vim.wo.diff") == "true");
    editor.command("Pillion accept");
    wait_for_place(&editor, "new.txt:2");
    editor.wait_until(|| editor.value("#vim.api.nvim_list_wins() == 1 and not vim.wo.diff") == "true");
    editor.quit();
}

#[test]
fn the_window_goes_back_when_a_kept_move_is_rewound() {
    let scratch = Scratch::with(&[("old.txt", TEXT)]);
    let editor = moving(&scratch, "auto-edit");
    wait_for_place(&editor, "new.txt:2");
    editor.command("Pillion accept all");
    editor.wait_for("Kept 1 hunk.");
    editor.rewind();
    editor.wait_until(|| {
        editor.value("vim.fn.bufwinnr('old.txt') > 0 and vim.fn.bufwinnr('new.txt') < 0") == "true"
    });
    editor.quit();
}

#[test]
fn typing_that_a_move_overtakes_stays_in_its_window() {
    let scratch = Scratch::with(&[("old.txt", TEXT)]);
    let editor = moving(&scratch, "suggest");
    // This types once the move is made, and before the plugin has heard of that.
    editor.command("lua require('pillion.server').client:request_sync('_pillion/review/decide', { decision = 'accept' }, 40000) vim.fn.setline(1, 'mine')");
    editor.wait_for("old.txt has moved to new.txt");
    assert_eq!(editor.value("vim.fn.expand('%:t') .. ' ' .. vim.fn.getline(1)"), "old.txt mine");
    editor.quit();
}
