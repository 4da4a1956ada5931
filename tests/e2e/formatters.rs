//! A formatter that runs as the editor saves is no conflict.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{decide_all, done, edit, hunk_list, plugin_turn, read, rewind_in};

/// A program whose last line is not as the formatter would have it.
const TEXT: &str = "function f() {\n  first();\n  second();\n  return 1;\n}\n\n// the end  \n";
const TRIED: &str =
    "function f() {\n  try {\n    first();\n    second();\n  } catch {}\n  return 1;\n}\n\n// the end\n";

/// Indents by the open braces, puts spaces around `*`, and trims the lines' ends.
fn format(text: &str) -> String {
    let mut depth = 0;
    let line = |line: &str| {
        let line = line.trim().replace(" * ", "*").replace('*', " * ");
        let indent = "  ".repeat(depth - usize::from(line.starts_with('}')));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        format!("{}\n", (indent + &line).trim_end())
    };
    text.lines().map(line).collect()
}

/// One reply with two edits, of which the first leaves a brace open.
fn try_and_catch() -> Reply {
    let catch = json!({ "path": "a", "old_string": "  second();\n  return", "new_string": "  second();\n  } catch {}\n  return" });
    edit("a", "  first();", "  try {\n  first();").call("edit", catch)
}

fn formatting_editor(scratch: &Scratch, mode: &str) -> Editor {
    let mut editor = Editor::plugin(scratch, mode);
    editor.formatter = Some(format);
    editor.open("a");
    editor
}

fn formatting_client(scratch: &Scratch) -> AcpClient {
    let files = json!({ "readTextFile": true, "writeTextFile": true });
    let mut client = AcpClient::connect(scratch, &["--mode", "full-auto"], files);
    client.formatter = Some(format);
    client.new_session();
    client
}

#[test]
fn what_it_does_in_pillions_save_is_the_agents_and_goes_back_unformatted() {
    let take_back: [fn(&mut Editor); 2] =
        [|editor| drop(rewind_in(editor)), |editor| decide_all(editor, "revert")];
    for take_back in take_back {
        let scratch = Scratch::with(&[("a", TEXT)]);
        let mut editor = formatting_editor(&scratch, "auto-edit");
        plugin_turn(&scratch, &mut editor, [read("a"), edit("a", "return 1;", "return b*2;")]);
        assert_has!(scratch.read("a"), "  return b * 2;\n");
        assert_has!(scratch.model.last().told(), "The user's formatter changed a");
        assert_eq!(hunk_list(&mut editor, "a"), ["applied 4   return 1;\n", "applied 7 // the end  \n"]);
        take_back(&mut editor);
        assert_eq!((editor.text("a"), &*scratch.read("a")), (TEXT, TEXT));
        assert_eq!(hunk_list(&mut editor, "a"), [""; 0]);
    }
}

#[test]
fn the_model_hears_no_diagnostics_of_the_text_from_before_the_formatter() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    scratch.configure("check.wait_ms = 100");
    let mut editor = formatting_editor(&scratch, "auto-edit");
    scratch.model.script([read("a"), edit("a", "return 1;", "return b*2;"), done()]);
    editor.holds_edits = true;
    editor.prompt("go");
    editor.race_next_edit(|_| {});
    let place = json!({ "line": 3, "character": 0 });
    let found = json!([{ "range": { "start": place, "end": place }, "message": "Spaces are missing", "severity": 1 }]);
    let report = json!({ "uri": editor.uri("a"), "version": editor.version("a"), "diagnostics": found });
    editor.wire.notify("_pillion/diagnostics", report);
    editor.until(|editor| !editor.wire.params("_pillion/turn/ended").is_empty());
    assert_has!(scratch.model.last().told(), "Diagnostics after your edit are not yet known for a.");
}

#[test]
fn the_model_can_edit_again_what_it_wrote_before_the_formatter_ran() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = formatting_editor(&scratch, "auto-edit");
    let replies = [read("a"), edit("a", "return 1;", "return b*2;"), edit("a", "return b*2;", "return b*3;")];
    plugin_turn(&scratch, &mut editor, replies);
    assert_has!(scratch.read("a"), "  return b * 3;\n");
}

#[test]
fn there_is_one_save_after_a_replys_edits_and_one_after_a_batch_of_decisions() {
    for mode in ["auto-edit", "suggest"] {
        let scratch = Scratch::with(&[("a", TEXT)]);
        let mut editor = formatting_editor(&scratch, mode);
        plugin_turn(&scratch, &mut editor, [read("a"), try_and_catch()]);
        decide_all(&mut editor, "accept");
        assert_eq!((&*scratch.read("a"), editor.wire.params("_pillion/save").len()), (TRIED, 1), "{mode}");
        assert_lacks!(hunk_list(&mut editor, "a").concat(), "conflict");
        rewind_in(&mut editor);
        assert_eq!(scratch.read("a"), TEXT, "{mode}");
    }
}

#[test]
fn in_the_users_own_save_only_what_it_does_to_the_agents_lines_is_the_agents() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = formatting_editor(&scratch, "auto-edit");
    editor.replace("a", "first()", "mine(1*2)");
    plugin_turn(&scratch, &mut editor, [read("a"), edit("a", "return 1;", "return b*2;")]);
    assert_eq!(scratch.read("a"), TEXT, "the user's typing is not saved for them");
    let from = editor.version("a");
    editor.format("a");
    editor.wire.notify("_pillion/formatted", json!({ "uri": editor.uri("a"), "from": from, "to": from + 1 }));
    editor.save("a");
    pillion_testkit::eventually(|| {
        let hunks = hunk_list(&mut editor, "a");
        (hunks == ["applied 4   return 1;\n"]).then_some(()).ok_or(hunks.concat())
    });
    rewind_in(&mut editor);
    assert_eq!(editor.text("a"), format(&TEXT.replace("first()", "mine(1*2)")));
}

#[test]
fn an_acp_client_that_formats_gets_a_replys_edits_in_one_write_and_the_diff_shows_its_work() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut client = formatting_client(&scratch);
    scratch.model.script([read("a"), try_and_catch(), edit("a", "  second();", "  other();"), done()]);
    client.prompt("go");
    assert_eq!(scratch.read("a"), TRIED.replace("second", "other"));
    assert_eq!(client.wire.params("fs/write_text_file").len(), 2);
    let ends = client.updates("tool_call_update");
    assert!(ends.iter().any(|end| end["content"][0]["newText"] == TRIED));
    client.prompt("/rewind");
    client.prompt("/rewind confirm");
    assert_eq!(scratch.read("a"), TEXT);
}

#[test]
fn a_rewind_restores_the_line_endings_that_an_acp_client_changed() {
    let text = "one\r\ntwo\r\nno newline";
    let scratch = Scratch::with(&[("a", text)]);
    let mut client = formatting_client(&scratch);
    scratch.model.script([read("a"), edit("a", "one", "1"), done()]);
    client.prompt("go");
    assert_eq!(scratch.read("a"), "1\ntwo\nno newline\n");
    client.prompt("/rewind");
    client.prompt("/rewind confirm");
    assert_eq!(scratch.read("a"), text);
}
