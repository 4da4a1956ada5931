//! What the ACP door does for a client that calls itself Zed. The real one is in `tests/editors`.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Run, Scratch, assert_has};
use serde_json::json;

use crate::{done, edit, numbered_lines, patch, read, shell};

fn connect(scratch: &Scratch, name: &str) -> AcpClient {
    let mut client = AcpClient::connect(scratch, &[], json!({}));
    client
        .call("initialize", json!({ "protocolVersion": 1, "clientInfo": { "name": name, "version": "1" } }));
    client.new_session();
    client
}

#[test]
fn only_zeds_history_keeps_to_its_project() {
    let scratch = Scratch::with(&[]);
    scratch.model.script(["One.", "Two."].map(Reply::say));
    Run::of(scratch.pillion(&["exec", "There"]).current_dir(&scratch.home).spawn().unwrap()).exits(0);
    scratch.run(&["exec", "Here"]).exits(0);
    for (name, asked, titles) in [
        ("zed", json!({}), &["Here"][..]),
        ("zed", json!({ "cwd": scratch.home }), &["There"]),
        ("another", json!({}), &["Here", "There"]),
    ] {
        let listed = connect(&scratch, name).call("session/list", asked);
        let listed = listed["result"]["sessions"].as_array().unwrap().iter().map(|session| &session["title"]);
        assert_eq!(listed.collect::<Vec<_>>(), titles);
    }
}

#[test]
fn the_commands_are_told_again_unasked() {
    let scratch = Scratch::with(&[]);
    let mut client = connect(&scratch, "zed");
    client.until(|client| client.updates("available_commands_update").len() > 1);
    let lists = client.updates("available_commands_update");
    assert_eq!(lists[0], lists[1]);
}

#[test]
fn an_approvals_facts_are_wrapped_and_its_command_is_not() {
    let (scratch, command) = (Scratch::with(&[]), format!("touch{}", " a-file".repeat(20)));
    let [plain, fitted] = ["another", "zed"].map(|name| {
        scratch.model.script([Reply::tool("shell", json!({ "command": command }))]);
        let mut client = connect(&scratch, name);
        client.begin("go");
        let content = client.question()["params"]["toolCall"]["content"].take();
        assert_has!(content[0]["content"]["text"], &command);
        content[1]["content"]["text"].as_str().unwrap().to_owned()
    });
    let widest = |text: &str| text.lines().map(|line| line.chars().count()).max().unwrap();
    assert!(widest(&plain) > 72 && widest(&fitted) <= 72, "{plain}\n{fitted}");
    assert_eq!(fitted.replace("\n  ", ""), plain);
}

/// A client that goes on serving its buffers whatever becomes of their files, and saves what it is written.
fn with_buffers(scratch: &Scratch) -> AcpClient {
    let files = json!({ "readTextFile": true, "writeTextFile": true });
    let mut client = AcpClient::connect(scratch, &["--mode", "full-auto"], files);
    client.formatter = Some(str::to_owned);
    client.new_session();
    client
}

#[test]
fn the_disk_says_whether_a_file_exists() {
    let scratch = Scratch::with(&[("deleted", "1\n"), ("moving", "2\n"), ("removed", "3\n")]);
    let (before, mut client) = (scratch.snapshot(), with_buffers(&scratch));
    let change = patch("*** Delete File: deleted\n*** Update File: moving\n*** Move to: moved");
    let reads = || ["deleted", "moving", "removed"].map(read);
    scratch
        .model
        .script(reads().into_iter().chain([change, shell("rm removed")]).chain(reads()).chain([done()]));
    client.prompt("go");
    scratch.model.last().contents("tool")[5..]
        .iter()
        .for_each(|result| assert_has!(result, "There is no file"));
    client.prompt("/rewind commands");
    client.prompt("/rewind confirm");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_commands_change_on_disk_is_merged_with_unsaved_typing_or_is_a_conflict() {
    let text = numbered_lines(9);
    for (typed_over, conflicts) in [("line 1", false), ("line 5", true)] {
        let scratch = Scratch::with(&[("a", &text)]);
        let mut client = with_buffers(&scratch);
        let typed = text.replace(typed_over, "typed");
        client.buffers.insert(scratch.path("a"), typed.clone());
        scratch.model.script([
            read("a"),
            shell("sed -i 's/line 5/five/' a"),
            edit("a", "line 9", "nine"),
            done(),
        ]);
        client.prompt("go");
        if conflicts {
            assert_has!(scratch.model.last().result(), "also changed on disk");
            assert_eq!(
                [&scratch.read("a"), &client.buffers[&scratch.path("a")]],
                [&text.replace("line 5", "five"), &typed]
            );
        } else {
            assert_eq!(scratch.read("a"), typed.replace("line 5", "five").replace("line 9", "nine"));
        }
    }
}

#[test]
fn typing_over_a_commands_change_that_the_client_has_loaded_is_the_users_own() {
    for typed in ["twenty-five", "line 5"] {
        let (scratch, gate) = (Scratch::with(&[("a", &numbered_lines(9))]), Gate::default());
        let mut client = with_buffers(&scratch);
        scratch.model.script([read("a"), shell("sed -i 's/line 5/five/' a"), done().held_by(&gate)]);
        let turn = client.begin("go");
        client.until(|_| scratch.model.requests().len() == 3);
        client.buffers.insert(scratch.path("a"), scratch.read("a"));
        gate.open();
        client.finish(turn);
        let text = numbered_lines(9).replace("line 5", typed);
        client.buffers.insert(scratch.path("a"), text.clone());
        scratch.model.script([read("a"), edit("a", "line 9", "nine"), done()]);
        client.prompt("go on");
        assert_eq!(scratch.read("a"), text.replace("line 9", "nine"));
    }
}

#[test]
fn a_commands_diffs_are_a_call_of_their_own_beside_its_terminal() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let mut client = AcpClient::connect(&scratch, &["--mode", "full-auto"], json!({}));
    let offered = json!({ "_meta": { "terminal_output": true } });
    client.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": offered }));
    client.new_session();
    scratch.model.script([shell("echo 2 > a"), done()]);
    client.prompt("go");
    let call = client.updates("tool_call")[1];
    assert_eq!([&call["title"], &call["kind"]], ["The command changed a", "edit"]);
    assert_eq!([&call["content"][0]["oldText"], &call["content"][0]["newText"]], ["1\n", "2\n"]);
}
