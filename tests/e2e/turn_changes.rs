//! A turn ends with what it changed, in every door, and `/diff` shows it again.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, numbered_lines, patch, plugin_turn, read, shell, turn, write};

const SUMMARY: &str = "Changed: `a` (+2 -1), `gone` (deleted), `new` (new, +1).";

fn project() -> Scratch {
    Scratch::with(&[("a", &numbered_lines(9)), ("gone", "1\n")])
}

fn changes() -> [Reply; 4] {
    [read("a"), edit("a", "line 1", "one\nmore"), write("new", "x\n"), patch("*** Delete File: gone")]
}

#[test]
fn exec_names_the_files_and_sessions_diff_gives_a_patch_that_applies() {
    let scratch = project().in_git();
    scratch.model.script(changes().into_iter().chain([done()]));
    let run = scratch.run(&["exec", "--output", "json", "go"]).exits(0);
    let first = json!({ "name": "a", "from": null, "change": "changed", "standing": "applied", "added": 2, "removed": 1 });
    assert_eq!((&run.json()["changes"][0], run.json()["changes"].as_array().unwrap().len()), (&first, 3));

    let id = scratch.session_id();
    let listed = scratch.run(&["sessions", "diff", &id, "--json"]).exits(0).json();
    assert_has!(listed[0]["diff"].as_str().unwrap(), "-line 1\n+one\n+more\n");
    let shown = scratch.run(&["sessions", "diff", &id]).exits(0);
    assert_has!(shown.stderr, SUMMARY);
    std::fs::write(scratch.top.join("patch"), shown.stdout).unwrap();
    Run::of(scratch.command("git").args(["apply", "--reverse", "../patch"]).spawn().unwrap()).exits(0);
    assert_eq!(scratch.git("status --short"), "");

    scratch.model.script(changes().into_iter().chain([done()]));
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, SUMMARY);
}

#[test]
fn an_acp_client_hears_it_live_and_in_a_replay_and_nothing_of_a_turn_that_changed_nothing() {
    let scratch = project();
    scratch.model.script(changes().into_iter().chain([done(), done()]));
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.prompt("go");
    client.prompt("thanks");
    assert_eq!(client.said(), format!("Finished.\n\n> {SUMMARY}\n\nFinished."));
    client.prompt("/diff");
    assert!(client.said().ends_with("There is no change to show."), "{}", client.said());
    client.prompt("/diff 2");
    assert_has!(client.said(), "-line 1\n+one\n+more\n");

    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&scratch.session_id());
    assert_has!(client.said(), SUMMARY);
}

#[test]
fn the_receipts_files_changed_has_what_commands_changed() {
    let scratch = project();
    scratch.model.script([write("new", "x\n"), shell("rm gone; echo more >> a"), done()]);
    let receipt = scratch.run(&["exec", "--mode", "full-auto", "--output", "json", "go"]).exits(0).json();
    assert_eq!(receipt["files_changed"], json!(["a", "gone", "new"]));
}

#[test]
fn a_plugin_gets_the_list_and_a_commands_patches() {
    let scratch = project();
    let mut editor = Editor::plugin(&scratch, "full-auto");
    plugin_turn(&scratch, &mut editor, [shell("rm gone; for n in $(seq 101); do echo $n > made$n; done")]);
    let ended = editor.wire.params("_pillion/turn/ended")[0];
    assert_has!(ended["summary"], "Changed: `gone` (deleted), `made1` (new, +1),");
    assert_has!(ended["summary"], " and 90 more.");
    assert_eq!(ended["changes"].as_array().unwrap().len(), 102);
    let updates = editor.wire.params("session/update");
    let mut ends = updates.iter().map(|params| &params["update"]["_meta"]["pillion"]);
    let end = ends.find(|ours| ours["patches"].is_array()).unwrap();
    assert_eq!((end["patches"].as_array().unwrap().len(), &end["patchesLeftOut"]), (100, &json!(2)));
}

#[test]
fn a_stock_editors_diff_leaves_out_the_users_work_and_tells_proposals_apart() {
    let scratch = project();
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    scratch.model.script(changes().into_iter().chain([done()]));
    editor.prompt("go");
    editor.hear("Done. 3 files changed.");
    editor.replace("a", "line 9", "typed by the user");
    editor.prompt("/mode suggest");
    turn(&scratch, &mut editor, "again", [read("a"), edit("a", "line 5", "five")]);
    editor.prompt("/diff 2");
    let page = editor.next_shown();
    let (applied, proposed) = editor.text(&page).split_once("Proposed:").unwrap();
    assert_has!(applied, "+one\n");
    assert_has!(proposed, "+five\n");
    assert_lacks!(editor.text(&page), "+typed by the user");
    editor.prompt("/diff all");
    editor.hear("/diff takes a number of turns");
}
