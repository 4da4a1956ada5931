//! Typing that races an edit in real Neovim, whose `applied: true` cannot be trusted.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has};
use serde_json::json;

use crate::REPOSITORY;
use crate::neovim::Neovim;
use crate::story::StockEditor;
use crate::terminal::Cleanup;

const TEXT: &str = "a='😀 one'\nb=2\nc=3\nd='😀 four'\ne=5\n";
const WANTED: &str = "a='😀 ONE'\nb=2\nc=3\nd='😀 FOUR'\nadded=1\ne=5\n";

/// With the agent's change of `TEXT` to `WANTED` in the script.
fn start<'a>(scratch: &'a Scratch, mode: &str) -> Neovim<'a> {
    scratch.write("a.sh", TEXT);
    scratch.configure(&format!("mode = \"{mode}\""));
    let change = Reply::tool("read", json!({ "path": "a.sh" }))
        .call("write", json!({ "path": "a.sh", "content": WANTED }));
    scratch.model.script([change, Reply::say("Finished.")]);
    let editor = Neovim::start(scratch, "a.sh");
    editor.command(&format!("luafile {REPOSITORY}/tests/editors/race.lua"));
    editor
}

/// Each of `before` is typed just before an edit is taken, and `after` just after one is.
fn arrange(editor: &Neovim, before: &[&str], after: &str) {
    let normal = |keys: &&str| format!("[[normal! {keys}]],");
    let [before, after] = [before, &[after]]
        .map(|keys| keys.iter().filter(|keys| !keys.is_empty()).map(normal).collect::<String>());
    editor.command(&format!("lua Race.before={{{before}}} Race.after={{{after}}}"));
}

/// Saves and quits, once the screen has this. Returns how many edits Neovim skipped and called applied.
fn finish(editor: &Neovim, scratch: &Scratch, shown: &str) -> String {
    editor.0.wait_for(shown);
    editor.command("call writefile([v:lua.tostring(luaeval('Race.skipped'))], 'skipped') | wqa");
    editor.0.wait_for_exit();
    scratch.read("skipped").trim().to_owned()
}

#[test]
fn an_edit_is_sent_again_until_it_is_really_in() {
    // The first races the very first version of a fresh buffer, which Neovim does not check by itself.
    for (before, after, expected) in [
        (&["ggOtop=𝄞"][..], "", format!("top=𝄞\n{WANTED}")),
        (&["2GA§", "2GA§", "Gox=1"], "3GA¶", WANTED.replace("b=2", "b=2§§").replace("c=3", "c=3¶") + "x=1\n"),
        (&["2Gdd"], "", WANTED.replace("b=2\n", "")),
        (&[], "ggA§", WANTED.replace("ONE'", "ONE'§")),
    ] {
        let scratch = Scratch::with(&[]);
        let _cleanup = Cleanup(&scratch);
        let editor = start(&scratch, "auto-edit");
        arrange(&editor, before, after);
        editor.prompt("go");
        let skipped = finish(&editor, &scratch, "Done. 1 file changed. Finished.");
        assert_eq!((scratch.read("a.sh"), skipped), (expected, before.len().to_string()));
        assert_eq!(scratch.model.last().result(), "Changed a.sh.");
    }
}

#[test]
fn typing_on_the_very_line_wins_and_the_model_is_told() {
    let scratch = Scratch::with(&[]);
    let _cleanup = Cleanup(&scratch);
    let editor = start(&scratch, "auto-edit");
    arrange(&editor, &["4GA§"], "");
    editor.prompt("go");
    finish(&editor, &scratch, "Done. Finished.");
    assert_eq!(scratch.read("a.sh"), TEXT.replace("four'", "four'§"));
    assert_has!(scratch.model.last().result(), "line 4 was changed meanwhile");
}

#[test]
fn accepting_passes_over_the_hunk_that_typing_reached_first() {
    let scratch = Scratch::with(&[]);
    let _cleanup = Cleanup(&scratch);
    let editor = start(&scratch, "suggest");
    editor.prompt("go");
    editor.0.wait_for("2 hunks to review");
    arrange(&editor, &["ggA§"], "2GA¶");
    editor.pick("Accept all");
    finish(&editor, &scratch, "Left 1 hunk");
    assert_eq!(scratch.read("a.sh"), WANTED.replace("ONE'", "one'§").replace("b=2", "b=2¶"));
}

#[test]
fn reverting_and_rewinding_keep_the_typing_that_races_them() {
    for way in ["Revert all", "/rewind"] {
        let scratch = Scratch::with(&[]);
        let _cleanup = Cleanup(&scratch);
        let editor = start(&scratch, "auto-edit");
        editor.prompt("go");
        editor.0.wait_for("Done. 1 file changed. Finished.");
        if way == "/rewind" {
            editor.prompt(way);
            editor.0.wait_for("-added=1");
            editor.command("bdelete");
            editor.0.wait_until_gone("# Pending");
        }
        arrange(&editor, &["2GA§", "Gox=1"], "3GA¶");
        editor.pick(if way == "/rewind" { "Confirm rewind" } else { way });
        editor.0.wait_until_gone("added=1");
        assert_eq!(finish(&editor, &scratch, "c=3¶"), "2");
        assert_eq!(
            scratch.read("a.sh"),
            TEXT.replace("b=2", "b=2§").replace("c=3", "c=3¶") + "x=1\n",
            "{way}"
        );
    }
}

#[test]
fn an_edit_is_one_undo_step_and_leaves_the_cursor_where_it_was() {
    let scratch = Scratch::with(&[]);
    let _cleanup = Cleanup(&scratch);
    let editor = start(&scratch, "auto-edit");
    editor.0.keys("G$");
    editor.prompt("go");
    editor.0.wait_for("Changed from");
    editor.0.wait_for("Done. 1 file changed. Finished.");
    editor.command("echo 'at' getline('.') col('.')");
    editor.0.wait_for("at e=5 3");
    editor.0.keys("u");
    editor.0.wait_until_gone("Changed from");
    finish(&editor, &scratch, "four");
    assert_eq!(scratch.read("a.sh"), TEXT);
}

#[test]
fn a_reload_brings_a_conflicted_proposal_back() {
    let scratch = Scratch::with(&[]);
    let _cleanup = Cleanup(&scratch);
    let editor = start(&scratch, "suggest");
    editor.prompt("go");
    editor.0.wait_for("2 hunks to review");
    editor.command("normal! ggA§");
    editor.0.wait_for("Conflicts with your typing");
    scratch.write("a.sh", format!("top=1\n{TEXT}"));
    editor.command("edit!");
    editor.0.wait_for("top=1");
    editor.0.wait_for("─ Proposed: a=");
    editor.pick("Accept all (2 hunks");
    editor.0.wait_until_gone("Proposed");
    editor.0.wait_for("FOUR");
    finish(&editor, &scratch, "ONE");
    assert_eq!(scratch.read("a.sh"), format!("top=1\n{WANTED}"));
}
