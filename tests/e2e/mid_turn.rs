//! Rules, trust and settings that change while a turn runs, and a session that closes in one.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Scratch, assert_has, eventually};
use serde_json::json;

use crate::{done, read, results, shell};

const PROJECT_SETTINGS: &str = ".pillion/config.toml";

/// Begins a turn in a project that the user declines to trust, and waits until the model is asked.
fn begin_untrusted(scratch: &Scratch) -> (AcpClient, u64) {
    let mut client = AcpClient::start(scratch, "full-auto");
    let turn = client.begin("go");
    let question = client.question();
    client.choose(&question, "reject_once");
    client.until(|_| scratch.model.requests().len() == 1);
    (client, turn)
}

#[test]
fn a_revoked_rule_stays_revoked_when_the_settings_break() {
    let (scratch, gate) = (Scratch::with(&[]), Gate::default());
    scratch.model.script([shell("touch ran").held_by(&gate)]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.prompt("/allow shell(touch *)");
    let turn = client.begin("go");
    client.until(|_| scratch.model.requests().len() == 1);
    client.prompt("/revoke shell(touch *)");
    std::fs::write(scratch.settings_file(), "broken [").unwrap();
    gate.open();
    client.until(|client| {
        client.wire.response(turn).is_some() || !client.wire.params("session/request_permission").is_empty()
    });
    assert!(!scratch.path("ran").exists(), "the command ran unasked");
    assert_eq!(client.wire.params("session/request_permission").len(), 1);
}

#[test]
fn settings_that_were_trusted_in_the_turn_cannot_vanish_unnoticed() {
    let settings = "hooks.before_tool = [{ command = 'exit 1' }]\n";
    let (scratch, gate) = (Scratch::with(&[(PROJECT_SETTINGS, settings), ("a", "1\n")]), Gate::default());
    scratch.model.script([read("a").held_by(&gate)]);
    let (mut client, turn) = begin_untrusted(&scratch);
    client.prompt("/trust");
    std::fs::remove_file(scratch.path(PROJECT_SETTINGS)).unwrap();
    gate.open();
    client.finish(turn);
    assert_eq!(scratch.entries("end")[0]["status"], "paused");
}

#[test]
fn an_end_hook_that_was_trusted_in_the_turn_runs() {
    let settings = "hooks.turn_end = [{ command = 'touch ../ended' }]\n";
    let (scratch, gate) = (Scratch::with(&[(PROJECT_SETTINGS, settings)]), Gate::default());
    scratch.model.script([done().held_by(&gate)]);
    let (mut client, turn) = begin_untrusted(&scratch);
    client.prompt("/trust");
    gate.open();
    client.finish(turn);
    assert!(scratch.top.join("ended").exists());
}

#[test]
fn a_start_hook_can_change_the_model_of_its_own_turn() {
    let scratch = Scratch::with(&[]);
    let file = scratch.settings_file();
    let command = format!("sed -i '/^model/s,script/one,script/two,' {}", file.display());
    scratch.configure(&format!("hooks.turn_start = [{{ command = \"{command}\" }}]"));
    results(&scratch, []);
    assert_eq!(scratch.model.last().body["model"], "two");
}

#[test]
fn a_subagent_with_skills_is_there_for_the_next_call_of_the_same_reply() {
    let scratch = Scratch::with(&[]);
    let folder = scratch.home.join("skills/tidy");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("SKILL.md"), "---\nname: tidy\ndescription: Tidies.\n---\nBe tidy.\n")
        .unwrap();
    let start = json!({ "name": "a", "task": "Tidy.", "skills": ["tidy"], "background": true });
    let calls = Reply::tool("agent", start).call("agent", json!({ "action": "wait", "name": "a" }));
    assert_has!(results(&scratch, [calls, Reply::say("All tidy.")])[1], "reports:\nAll tidy.");
}

#[test]
fn a_session_that_is_closing_as_the_editor_leaves_stores_its_turns_end() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("touch started; sleep 60")]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.begin("go");
    eventually(|| scratch.path("started").exists().then_some(()).ok_or("no command runs".to_owned()));
    client.wire.request("session/close", json!({ "sessionId": scratch.session_id() }));
    client.wire.close();
    assert_eq!(scratch.entries("end").len(), 1);
}
