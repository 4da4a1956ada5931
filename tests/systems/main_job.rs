//! The main job through each door: read, edit, run a command, cancel one, rewind and resume.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Run, assert_has, assert_lacks, system};
use serde_json::json;

use crate::{done, edit, probe, project, quit, read, reports, results, rewind, shell, turn};

const PRICE: &str = "src/price.py";
const BEFORE: &str = "def price(n):\r\n    return n * 2\r\n\r\n\r\ndef tax(n):\r\n    return 0\r\n";
const AFTER: &str =
    "def price(n):\r\n    n = abs(n)\r\n    return n * 3\r\n\r\n\r\ndef tax(n):\r\n    return 0\r\n";

fn the_edit() -> Reply {
    edit(PRICE, "    return n * 2\n", "    n = abs(n)\n    return n * 3\n")
}

#[test]
fn exec_reads_edits_runs_resumes_and_rewinds() {
    let scratch = project(&[(PRICE, BEFORE), ("notes.txt", "old\r\n")]);
    let before = scratch.snapshot();
    let told = results(&scratch, [read(PRICE), the_edit(), shell(&probe::line("write notes.txt new"))]);
    assert_has!(told[0], "return n * 2\n");
    assert_eq!(scratch.read(PRICE), AFTER);
    assert_eq!(scratch.read("notes.txt"), "new\r\n");

    scratch.model.script([Reply::say("It triples.")]);
    let receipt = scratch.run(&["exec", "--continue", "--output", "json", "and now?"]).exits(0).json();
    assert_eq!(receipt["answer"], "It triples.");
    assert_eq!(scratch.model.last().contents("tool").len(), 3);

    rewind(&scratch);
    assert_eq!(scratch.read(PRICE), AFTER, "the last turn changed nothing");
    rewind(&scratch);
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_command_gives_its_output_and_its_exit_code() {
    let [report] = &reports(&project(&[]), [shell(&probe::line("fail 7"))])[..] else { panic!() };
    assert_eq!(report["exit_code"], 7);
    assert_has!(report["output"].as_str().unwrap(), "to stdout: é\nto stderr");
}

#[test]
fn an_interrupt_cancels_exec_and_its_command_and_the_session_goes_on() {
    let scratch = project(&[]);
    scratch.model.script([shell(&probe::line("stay-with parent child"))]);
    let mut exec = scratch.pillion(&["exec", "--mode", "auto-edit", "first"]);
    let mut exec = system::apart(&mut exec).spawn().unwrap();
    drop(exec.stdin.take());
    probe::until_running(&scratch, "parent");
    let mut interrupter = scratch.command(probe::name());
    interrupter.args(probe::ARGUMENTS).args(["interrupt", &exec.id().to_string()]);
    Run::of(interrupter.spawn().unwrap());
    Run::of(exec).exits(130);
    probe::until_gone(&scratch, "parent");
    probe::until_gone(&scratch, "child");

    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "second"]).exits(0);
    assert_has!(scratch.model.last().told(), "first");
}

#[test]
fn an_acp_editor_approves_cancels_rewinds_and_resumes() {
    let scratch = project(&[(PRICE, BEFORE)]);
    scratch.configure("permissions.ask = ['shell(*)']");
    let mut client = AcpClient::start(&scratch, "suggest");
    scratch.model.script([read(PRICE), the_edit(), shell(&probe::line("fail 3")), done()]);
    let prompt = client.begin("triple it");
    for _ in ["the edit", "the command"] {
        let question = client.question();
        client.choose(&question, "allow_once");
    }
    assert_eq!(client.finish(prompt)["result"]["stopReason"], "end_turn");
    assert_eq!(scratch.read(PRICE), AFTER);
    assert_eq!(scratch.model.last().report()["exit_code"], 3);

    scratch.model.script([shell(&probe::line("stay-with parent child"))]);
    let prompt = client.begin("now wait");
    let question = client.question();
    client.choose(&question, "allow_once");
    probe::until_running(&scratch, "parent");
    client.cancel();
    assert_eq!(client.finish(prompt)["result"]["stopReason"], "cancelled");
    probe::until_gone(&scratch, "parent");
    probe::until_gone(&scratch, "child");

    let session = client.session.as_str().unwrap().to_owned();
    assert_eq!(client.wire.close(), Some(0));
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&session);
    assert_eq!(client.text("user_message_chunk"), "triple itnow wait");
    client.prompt("/rewind 2");
    client.prompt("/rewind confirm");
    assert_eq!(scratch.read(PRICE), BEFORE);
    scratch.model.script([done()]);
    client.prompt("start again");
    assert_lacks!(scratch.model.last().told(), "triple it");
}

#[test]
fn an_lsp_editor_reviews_while_typing_and_cancels_resumes_and_rewinds() {
    let scratch = project(&[(PRICE, BEFORE)]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open(PRICE);
    turn(&scratch, &mut editor, "triple it", [read(PRICE), the_edit()]);
    editor.hunks_at(PRICE, &[1]);
    editor.replace(PRICE, "return 0", "return 1");
    editor.pick(PRICE, 1, "Accept hunk");
    editor.until_text_has(PRICE, "n * 3");
    assert_eq!(editor.text(PRICE), AFTER.replace("return 0", "return 1"));
    editor.save(PRICE);

    turn(&scratch, &mut editor, "test it", [shell(&probe::line("fail 3"))]);
    assert_eq!(scratch.model.last().report()["exit_code"], 3);

    scratch.model.script([shell(&probe::line("stay-with parent child"))]);
    editor.prompt("now wait");
    probe::until_running(&scratch, "parent");
    editor.command("pillion.cancel", json!([]));
    probe::until_gone(&scratch, "parent");
    probe::until_gone(&scratch, "child");
    editor.hear("Cancelled");
    quit(editor);
    scratch.run(&["host", "stop"]).exits(0);

    let mut editor = Editor::start(&scratch, "suggest");
    editor.open(PRICE);
    editor.prompt("/resume");
    turn(&scratch, &mut editor, "still there?", []);
    assert_has!(scratch.model.last().told(), "triple it");
    let preview = editor.ask("_pillion/rewind/preview", json!({ "turn": 1 }));
    editor.ask("_pillion/rewind/confirm", json!({ "id": preview["id"] }));
    editor.until_text_has(PRICE, "n * 2");
    assert_eq!(editor.text(PRICE), BEFORE.replace("return 0", "return 1"));
}
