//! An editor that reports typing only once its user pauses, and takes edits meanwhile, as Emacs does.

use pillion_scripted_model::Gate;
use pillion_testkit::{Editor, Scratch, assert_has};

use crate::{done, edit, hunk_list, read, rewind_in, shell};

const TEXT: &str = "def f():\n    return old\n\ndef g():\n    pass\n";

/// Runs a turn until the editor has made its edit, after typing that it has not reported.
fn edit_after_typing(scratch: &Scratch, old: &str, typed: &str) -> Editor {
    let gate = Gate::default();
    scratch.model.script([read("a"), edit("a", "return old", "return new").held_by(&gate), done()]);
    let mut editor = Editor::start(scratch, "auto-edit");
    editor.open("a");
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 2);
    (editor.reports_late, editor.holds_edits) = (true, true);
    gate.open();
    editor.race_next_edit(|editor| editor.replace("a", old, typed));
    editor.holds_edits = false;
    editor
}

fn report(editor: &mut Editor) {
    editor.reports_late = false;
    editor.flush();
}

#[test]
fn an_edit_that_went_into_unreported_typing_is_moved_to_its_place() {
    for typed in ["# a comment\n# that is long enough\ndef f", "#\n#\ndef f", "\ndef f"] {
        let (scratch, mine) = (Scratch::with(&[("a", TEXT)]), TEXT.replace("def f", typed));
        let mut editor = edit_after_typing(&scratch, "def f", typed);
        assert_has!(editor.text("a"), "return old");
        report(&mut editor);
        editor.hear("Done.");
        assert_eq!(editor.text("a"), mine.replace("old", "new"));
        assert_eq!(editor.hunks("a").len(), 1);
        rewind_in(&mut editor);
        assert_eq!(editor.text("a"), mine);
    }
}

#[test]
fn an_edit_that_found_its_place_is_not_sent_again() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = edit_after_typing(&scratch, "pass", "pass  # mine");
    report(&mut editor);
    editor.hear("Done.");
    assert_eq!(editor.text("a"), TEXT.replace("old", "new").replace("pass", "pass  # mine"));
    assert_eq!(editor.wire.params("workspace/applyEdit").len(), 1);
    assert_eq!(hunk_list(&mut editor, "a"), ["applied 2     return old\n"]);
}

#[test]
fn an_edit_that_is_reported_only_after_the_turn_still_gets_its_hunk() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = edit_after_typing(&scratch, "pass", "pass  # mine");
    editor.hear("Done.");
    assert_has!(scratch.model.last().result(), "Do not make it again");
    report(&mut editor);
    assert_eq!(editor.hunks_at("a", &[1]), ["Changed from: return old"]);
    assert_eq!(editor.wire.params("workspace/applyEdit").len(), 1);
    rewind_in(&mut editor);
    assert_eq!(editor.text("a"), TEXT.replace("pass", "pass  # mine"));
}

/// The user types in the first line, just before the editor makes the next edit in pieces.
fn type_before_edit_in_pieces(editor: &mut Editor, gate: &Gate) {
    editor.reports_late = true;
    editor.holds_edits = true;
    editor.cuts_edits_up = true;
    gate.open();
    editor.race_next_edit(|editor| editor.replace("a", "#", "# mine"));
    editor.holds_edits = false;
    report(editor);
    editor.hear("Done.");
}

#[test]
fn the_pieces_of_an_edit_are_not_taken_for_typing() {
    let changes = [
        ("f('a')\n\ng('b')\n", "f(\"a\")\n\ng(\"b\")\n"),
        ("f('a')\n", "f(\"a\")\n"),
        ("f('a', 'b', 'c')\n", "f(\"a\", \"b\", \"c\")\n"),
        ("f('a')\n\ng() # old\n", "f(\"a\")\n\ng()\n"),
        ("f = first\n", "f = 2\n"),
    ];
    for (old, new) in changes {
        let scratch = Scratch::with(&[("a", &format!("#\n\n{old}"))]);
        let gate = Gate::default();
        scratch.model.script([read("a"), edit("a", old, new).held_by(&gate), done()]);
        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.open("a");
        editor.prompt("go");
        editor.until(|_| scratch.model.requests().len() == 2);
        type_before_edit_in_pieces(&mut editor, &gate);
        assert_eq!(editor.text("a"), format!("# mine\n\n{new}"));
        assert_eq!(editor.wire.params("workspace/applyEdit").len(), 1, "{old}");
        rewind_in(&mut editor);
        assert_eq!(editor.text("a"), format!("# mine\n\n{old}"));
    }
}

#[test]
fn a_commands_change_that_the_editor_makes_in_pieces_is_rewound_whole() {
    let old = "#\n\nf('a')\n\ng('b')\n";
    let scratch = Scratch::with(&[("a", old)]);
    let gate = Gate::default();
    scratch.model.script([shell("sed -i \"s/'/\\\"/g\" a").held_by(&gate), done()]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.open("a");
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 1);
    type_before_edit_in_pieces(&mut editor, &gate);
    assert_eq!(editor.text("a"), "# mine\n\nf(\"a\")\n\ng(\"b\")\n");
    rewind_in(&mut editor);
    assert_eq!(editor.text("a"), old.replace('#', "# mine"));
}
