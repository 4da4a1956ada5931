//! A loaded session shows its subagents' calls as they were shown live.

use pillion_scripted_model::{Gate, Model, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{agent, until_asked, with_helpers};
use crate::{done, read, rewind, shell};

fn with_files() -> (Scratch, Model, Model) {
    with_helpers(&["1", "2", "3", "4", "5"].map(|name| (name, "text\n")), "")
}

/// Each card as it begins, with its id, and as it ends.
fn cards(client: &AcpClient) -> Vec<String> {
    let line = |update: &Value| match (update["sessionUpdate"].as_str()?, update["status"].as_str()) {
        ("tool_call", _) => Some(format!("{} {}", update["toolCallId"], update["title"])),
        ("tool_call_update", Some(end @ ("completed" | "failed"))) => {
            Some(format!("{} {end}", update["toolCallId"]))
        }
        _ => None,
    };
    client.wire.received.iter().filter_map(|message| line(&message["params"]["update"])).collect()
}

fn loaded(scratch: &Scratch, id: &str) -> AcpClient {
    let mut client = AcpClient::connect(scratch, &[], json!({}));
    client.load(id);
    client
}

/// The prompts and the reads in a session's Markdown.
fn outline(markdown: &str) -> Vec<&str> {
    let lines = markdown.lines().filter(|line| line.starts_with("Turn") || line.contains("Read "));
    lines.map(|line| line.trim_start_matches("- ✓ ")).collect()
}

fn shown(scratch: &Scratch, id: &str) -> String {
    scratch.run(&["sessions", "show", id]).exits(0).stdout
}

/// In the first turn `a` reads and starts `b`. In the second it is continued. Returns the client that saw it live.
fn two_turns(scratch: &Scratch, a: &Model, b: &Model) -> AcpClient {
    let todo =
        Reply::tool("todo", json!({ "todos": [{ "content": "A private plan", "status": "pending" }] }));
    a.script([
        read("1"),
        todo,
        agent("b", json!({})),
        shell("false"),
        Reply::say("Private words."),
        read("4"),
        done(),
    ]);
    b.script([read("2"), done()]);
    scratch.model.script([agent("a", json!({})), read("3"), done(), agent("a", json!({})), done()]);
    let mut client = AcpClient::start(scratch, "full-auto");
    client.prompt("Turn 1");
    client.prompt("Turn 2");
    client
}

const TWO_TURNS: [&str; 6] = ["Turn 1", "[a] Read 1", "[a/b] Read 2", "Read 3", "Turn 2", "[a] Read 4"];

#[test]
fn nested_and_continued_ones_come_back_in_every_door() {
    let (scratch, a, b) = with_files();
    let live = cards(&two_turns(&scratch, &a, &b));
    assert_eq!(live.len(), 16, "{live:#?}");
    let id = scratch.session_id();
    let client = loaded(&scratch, &id);
    assert_eq!(cards(&client), live);
    assert_lacks!(client.said(), "Private words.");
    assert!(client.updates("plan").is_empty());
    drop(client);

    assert_eq!(outline(&shown(&scratch, &id)), TWO_TURNS);
    scratch.run(&["sessions", "export", &id, "--output", "out.md"]).exits(0);
    assert_eq!(outline(&scratch.read("out.md")), TWO_TURNS);
    let own = scratch.run(&["sessions", "show", &id, "--json"]).json()["subagents"][0]["id"].clone();
    assert_eq!(outline(&shown(&scratch, own.as_str().unwrap())), ["Read 1", "[b] Read 2", "Read 4"]);

    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.prompt("/resume");
    editor.until_text_has(&chat, "[a] Read 4");
    assert_eq!(outline(editor.text(&chat)), TWO_TURNS);
}

#[test]
fn a_fork_and_a_rewind_show_only_the_turns_that_they_keep() {
    let (scratch, a, b) = with_files();
    drop(two_turns(&scratch, &a, &b));
    let id = scratch.session_id();
    let fork = |more: &[&str]| {
        scratch.run(&[&["sessions", "fork", &id], more].concat()).exits(0);
        scratch.session_id()
    };
    let go_on = |id: &str| {
        a.script([read("5"), done()]);
        scratch.model.script([agent("a", json!({})), done()]);
        scratch.run(&["exec", "--resume", id, "Turn 3"]).exits(0);
    };
    let without_the_second = [&TWO_TURNS[..4], &["Turn 3", "[a] Read 5"]].concat();
    let cut = fork(&["--turn", "1"]);
    assert_eq!(outline(&shown(&scratch, &cut)), TWO_TURNS[..4]);
    go_on(&cut);
    assert_eq!(outline(&shown(&scratch, &cut)), without_the_second);

    let whole = fork(&[]);
    assert_eq!(outline(&shown(&scratch, &whole)), TWO_TURNS);
    rewind(&scratch, &["--yes"]);
    assert_eq!(outline(&shown(&scratch, &whole)), TWO_TURNS[..4]);
    go_on(&whole);
    assert_eq!(outline(&shown(&scratch, &whole)), without_the_second);
    rewind(&scratch, &["--yes"]);
    rewind(&scratch, &["--yes"]);
    assert_eq!(outline(&shown(&scratch, &id)), TWO_TURNS);
}

#[test]
fn one_in_the_background_stands_among_the_main_calls_also_past_a_message_that_steers() {
    let (scratch, a, _) = with_files();
    let gates = <[Gate; 3]>::default();
    a.script([read("2").held_by(&gates[0]), read("4").held_by(&gates[2]), done()]);
    scratch.model.script([
        agent("a", json!({ "background": true })),
        read("1"),
        read("3").held_by(&gates[1]),
        Reply::say("Soon."),
        Reply::say("Steered."),
        Reply::say("At last."),
    ]);
    let mut editor = Editor::start(&scratch, "full-auto");
    let chat = editor.open_chat();
    editor.prompt("Turn 1");
    for (sign, gate) in ["Read 1", "[a] Read 2"].into_iter().zip(&gates) {
        editor.until_text_has(&chat, sign);
        gate.open();
    }
    editor.until_text_has(&chat, "Waiting for the subagent a");
    editor.prompt("Turn 2");
    editor.until_text_has(&chat, "Steered.");
    let expected = ["Turn 1", "Read 1", "[a] Read 2", "Read 3", "Turn 2", "[a] Read 4"];

    // A client that joins now has the first turn from the history, and the second as it happens.
    let id = scratch.session_id();
    let mut guest = loaded(&scratch, &id);
    gates[2].open();
    guest.until(|guest| guest.said().contains("At last."));
    assert_eq!(Vec::from_iter(cards(&guest).iter().filter(|card| card.contains("[a]"))).len(), 2);
    editor.until_text_has(&chat, "At last.");
    assert_eq!(outline(editor.text(&chat)), expected);
    assert_eq!(outline(&shown(&scratch, &id)), expected);
    assert_has!(
        shown(&scratch, &id),
        "Steered.\n\n- … Waiting for the subagent a\n- ✓ [a] Read 4\n\nAt last."
    );
}

#[test]
fn a_call_that_a_crash_cut_off_ends_in_its_own_turn() {
    let (scratch, a, _) = with_files();
    a.script([read("1"), shell("touch asked")]);
    scratch.model.script([agent("a", json!({}))]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.begin("Turn 1");
    until_asked(&a, 2);
    client.question();
    client.wire.kill();

    a.script([read("2"), done()]);
    scratch.model.script([agent("a", json!({})), done()]);
    scratch.run(&["exec", "--continue", "Turn 2"]).exits(0);
    let markdown = shown(&scratch, &scratch.session_id());
    let (first, second) = markdown.split_once("Turn 2").unwrap();
    assert_has!(first.lines().find(|line| line.contains("[a] Run `touch asked`")).unwrap(), "Interrupted");
    assert_lacks!(second, "touch asked");
    assert_eq!(outline(&markdown), ["Turn 1", "[a] Read 1", "Turn 2", "[a] Read 2"]);
}
