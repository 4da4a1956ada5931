//! What the ACP door does for a client that calls itself Zed. The real one is in `tests/editors`.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Run, Scratch, assert_has};
use serde_json::json;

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
