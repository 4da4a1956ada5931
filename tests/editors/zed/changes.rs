//! What commands and Zed's format-on-save do to files is the agent's change, and a rewind takes it back.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::NOTES;
use super::editor::Zed;
use crate::project::{self, EDITED_PRICE, GENERATED, PRICE, SHOP};

fn in_full_auto(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::with(files);
    scratch.configure("mode = \"full-auto\"");
    scratch
}

fn read(path: &str) -> Reply {
    Reply::tool("read", json!({ "path": path }))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::tool("edit", json!({ "path": path, "old_string": old, "new_string": new }))
}

fn shell(command: &str) -> Reply {
    Reply::tool("shell", json!({ "command": command }))
}

fn done() -> Reply {
    Reply::say("That is all from me.")
}

/// The diffs of this file that Zed has been given to draw in its cards.
fn diffs_of(zed: &Zed, name: &str) -> Vec<Value> {
    let contents = zed.received("session/update").into_iter();
    let blocks = contents.filter_map(|params| params["update"]["content"].as_array().cloned()).flatten();
    let is_of_file = |block: &Value| block["path"].as_str().is_some_and(|path| path.ends_with(name));
    blocks.filter(|block| block["type"] == "diff" && is_of_file(block)).collect()
}

#[track_caller]
fn assert_diff_ends_in(zed: &Zed, name: &str, part: &str) {
    let diffs = diffs_of(zed, name);
    let shows_part = |diff: &Value| {
        let has_part = |side: &str| diff[side].as_str().is_some_and(|text| text.contains(part));
        has_part("newText") && !has_part("oldText")
    };
    assert!(diffs.iter().any(shows_part), "no diff of {name} brings {part:?}: {diffs:#?}");
}

#[test]
fn the_main_job_is_all_diffs_and_one_rewind_leaves_the_users_text() {
    let scratch = project::scratch();
    scratch.model.script(project::main_job());
    let formatter = json!({ "external": { "command": "sh", "arguments": [scratch.path("indent.sh")] } });
    let settings = json!({ "languages": { "JavaScript": { "formatter": formatter } } });
    let zed = Zed::configured(&scratch, settings, "price.js", "label");
    let display = &zed.display;
    zed.prompt("Multiply");
    display.wait_until(|| scratch.path("signals/started").exists());
    assert_eq!(scratch.read("price.js"), EDITED_PRICE);
    assert_eq!(zed.received("fs/write_text_file").len(), 1);
    // The click goes to the last place that shows the word. For `label`, that can be a diff in the panel.
    zed.type_at_end("Total", "let typed = meanwhile;");
    scratch.write("signals/go", "");
    display.wait_for("That is all from me");
    display.wait_for("Changed:");
    display.wait_for("command changed version");
    // Only the diff of the generated file has these words.
    display.wait_for("const version");

    assert_diff_ends_in(&zed, "price.js", "try {");
    assert_diff_ends_in(&zed, "price.js", "    return count * price;");
    assert_diff_ends_in(&zed, "price.js", "\"Total\"");
    assert_diff_ends_in(&zed, "shop.js", "\"bakery\"");
    assert_diff_ends_in(&zed, "version.js", GENERATED);

    zed.rewind();
    assert_eq!(scratch.read("price.js"), format!("{PRICE}let typed = meanwhile;\n"));
    assert_eq!(scratch.read("shop.js"), SHOP);
    assert_eq!(scratch.git("status --short"), " M price.js\n");
}

#[test]
fn a_rewind_brings_back_deleted_and_moved_files_that_zed_still_serves() {
    let scratch = in_full_auto(&[("notes.txt", NOTES), ("old.txt", "moving\n"), ("spare.txt", "spare\n")]);
    let patch = "*** Begin Patch\n*** Delete File: notes.txt\n\
                 *** Update File: old.txt\n*** Move to: new.txt\n@@\n-moving\n+moved\n*** End Patch";
    scratch.model.script([
        read("notes.txt")
            .call("read", json!({ "path": "old.txt" }))
            .call("read", json!({ "path": "spare.txt" })),
        Reply::tool("apply_patch", json!({ "input": patch })),
        shell("rm spare.txt"),
        read("spare.txt"),
        done(),
    ]);
    let zed = Zed::start(&scratch, "notes.txt", "weekend");
    zed.prompt("Tidy up");
    zed.display.wait_for("That is all from me");
    assert_has!(scratch.model.last().result(), "There is no file spare.txt");
    let exist = || ["notes.txt", "old.txt", "spare.txt", "new.txt"].map(|name| scratch.path(name).exists());
    assert_eq!(exist(), [false, false, false, true]);

    zed.rewind();
    assert_eq!(exist(), [true, true, true, false]);
    assert_eq!(
        ["notes.txt", "old.txt", "spare.txt"].map(|name| scratch.read(name)),
        [NOTES, "moving\n", "spare\n"]
    );
}

#[test]
fn a_commands_change_is_merged_with_unsaved_typing_and_a_later_edit() {
    let (scratch, gate) = (in_full_auto(&[("notes.txt", NOTES)]), Gate::default());
    scratch.model.script([
        read("notes.txt").hold(&gate),
        shell("sed -i s/Shopping/Grocery/ notes.txt"),
        edit("notes.txt", "apples", "oranges"),
        done(),
    ]);
    let zed = Zed::start(&scratch, "notes.txt", "weekend");
    zed.prompt("Change the fruit");
    zed.type_at_end("weekend", "unsaved butter");
    gate.open();
    zed.display.wait_for("That is all from me");
    let changed = NOTES.replace("Shopping", "Grocery").replace("apples", "oranges");
    assert_eq!(scratch.read("notes.txt"), changed + "unsaved butter\n");

    zed.rewind();
    assert_eq!(scratch.read("notes.txt"), format!("{NOTES}unsaved butter\n"));
}

/// By default, Zed trims each line, ends the last one and gives all the same ending.
#[test]
fn what_zed_tidies_in_a_closed_file_is_a_diff_and_a_rewind_restores_the_bytes() {
    let files = [("spaces.txt", "one  \ntwo\nthree\t\nlast"), ("mixed.txt", "one\r\ntwo\r\nthree\nlast\r\n")];
    let scratch = in_full_auto(&[("notes.txt", NOTES), files[0], files[1]]);
    scratch.model.script([
        read("spaces.txt").call("read", json!({ "path": "mixed.txt" })),
        edit("spaces.txt", "two", "second "),
        edit("spaces.txt", "second\nthree", "second\nthird"),
        edit("mixed.txt", "two", "second"),
        done(),
    ]);
    let zed = Zed::start(&scratch, "notes.txt", "weekend");
    zed.prompt("Count in words");
    zed.display.wait_for("That is all from me");
    assert_eq!(scratch.read("spaces.txt"), "one\nsecond\nthird\nlast\n");
    assert_eq!(scratch.read("mixed.txt"), "one\r\nsecond\r\nthree\r\nlast\r\n");
    assert_diff_ends_in(&zed, "spaces.txt", "one\n");

    zed.rewind();
    for (name, before) in files {
        assert_eq!(scratch.read(name), before);
    }
    assert_lacks!(zed.display.text(), "Not taken back");
}
