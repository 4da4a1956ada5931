//! A prompt runs with the flags, the environment and the keys of the editor that has sent it.

use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks, hosts};
use serde_json::json;

use super::{load, new_session, run};
use crate::{done, shell};

fn plugin_with(scratch: &Scratch, flags: &[&str], variables: &[(&str, &str)]) -> Editor {
    let mut command = scratch.pillion(&[&["lsp", "--mode", "full-auto"], flags].concat());
    command.envs(variables.iter().copied());
    Editor::spawn_command(scratch, command)
        .initialized(json!({ "capabilities": { "experimental": { "pillion": {} } } }))
}

#[test]
fn each_prompt_has_its_own_editors_variables_key_and_flags() {
    for sandbox in ["off", "workspace-write"] {
        let scratch = Scratch::with(&[]);
        scratch
            .configure(&format!("providers.script.api_key_env = 'SCRIPT_KEY'\nsandbox.level = '{sandbox}'"));
        let mut one = plugin_with(
            &scratch,
            &[],
            &[("WHO", "one"), ("ONLY_FIRST", "set"), ("SCRIPT_KEY", "key-of-the-first")],
        );
        let mut other = plugin_with(
            &scratch,
            &["--model", "script/two"],
            &[("WHO", "other"), ("SCRIPT_KEY", "key-of-the-second")],
        );
        let session = new_session(&scratch, &mut one);
        load(&scratch, &mut other, &session);
        let expected = [("<one,set,>", "key-of-the-first", "one"), ("<other,,>", "key-of-the-second", "two")];
        for index in [0, 1, 0] {
            let (printed, key, model) = expected[index];
            scratch.model.script([shell("echo \"<$WHO,$ONLY_FIRST,$SCRIPT_KEY>\""), done()]);
            run([&mut one, &mut other].into_iter().nth(index).unwrap(), &session, "go");
            let request = scratch.model.last();
            assert_has!(request.result(), printed);
            assert_eq!(
                (request.header("authorization"), request.model()),
                (Some(&*format!("Bearer {key}")), model)
            );
        }
        let variables = std::fs::read_to_string(format!("/proc/{}/environ", scratch.host())).unwrap();
        assert_lacks!(variables, "key-of");
    }
}

#[test]
fn a_key_that_one_editor_lends_is_not_the_others() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.api_key_env = 'UNSET'");
    let mut one = plugin_with(&scratch, &[], &[]);
    let mut other = plugin_with(&scratch, &[], &[]);
    one.ask("_pillion/key", json!({ "provider": "script", "key": "lent-by-the-first" }));
    let session = new_session(&scratch, &mut one);
    load(&scratch, &mut other, &session);
    scratch.model.script([done()]);
    assert_has!(run(&mut other, &session, "go")["error"]["message"], "UNSET");
    run(&mut one, &session, "go");
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer lent-by-the-first"));
}

#[test]
fn an_editor_with_another_proxy_gets_another_host_and_cannot_take_a_live_session() {
    let scratch = Scratch::with(&[]);
    let mut one = plugin_with(&scratch, &[], &[]);
    let mut other = plugin_with(&scratch, &[], &[("HTTPS_PROXY", &scratch.model.origin())]);
    assert_eq!(hosts::running(&scratch.home).len(), 2);
    scratch.model.script([done()]);
    let session = new_session(&scratch, &mut one);
    run(&mut one, &session, "go");
    let refused =
        other.call("session/load", json!({ "sessionId": session, "cwd": scratch.project, "mcpServers": [] }));
    assert_has!(refused["error"]["message"], "`pillion host stop`");
    let script = scratch
        .run_with_variables(&["exec", "--continue", "go"], &[("HTTPS_PROXY", &scratch.model.origin())]);
    assert_has!(script.exits(2).stderr, "its proxy settings differ");
    one.ask("session/close", json!({ "sessionId": session }));
    load(&scratch, &mut other, &session);
}
