//! Past each limit in docs/limits.md there is a clear refusal, and Pillion goes on.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Run, Scratch, assert_has};
use serde_json::json;

use crate::{done, results, results_in, shell};

const DEEP: usize = 30_000;

fn nested(open: &str, close: &str) -> String {
    open.repeat(DEEP) + &close.repeat(DEEP)
}

#[test]
fn a_message_that_is_too_large_or_too_deep_is_refused() {
    let scratch = Scratch::with(&[]);
    let mut client = AcpClient::start(&scratch, "suggest");
    for (body, cause) in
        [("x".repeat((64 << 20) + 1), "limit of 64 MiB"), (nested("[", "]"), "recursion limit")]
    {
        client.wire.send_body(&body);
        client.until(|client| client.wire.received.last().is_some_and(|last| last["error"].is_object()));
        assert_has!(client.wire.received.pop().unwrap()["error"]["message"], cause);
    }
    scratch.model.script([done()]);
    client.prompt("go");
}

#[test]
fn a_prompt_or_an_image_that_is_too_large_is_refused() {
    let scratch = Scratch::with(&[]);
    for (name, bytes) in [("prompt", 17 << 20), ("a.png", 65 << 20)] {
        std::fs::File::create(scratch.path(name)).unwrap().set_len(bytes).unwrap();
    }
    let prompt = std::fs::File::open(scratch.path("prompt")).unwrap();
    let run = Run::of(scratch.pillion(&["exec"]).stdin(prompt).spawn().unwrap());
    assert_has!(run.exits(2).stderr, "limit of 16 MiB");
    assert_has!(scratch.run(&["exec", "--image", "a.png", "go"]).exits(2).stderr, "larger than 64 MiB");
}

#[test]
fn a_stream_that_never_ends_is_cut_off() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::page(200, "x".repeat((128 << 20) + 1))]);
    assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, "it ran past 128 MiB");
}

#[test]
fn deep_nesting_from_the_model_fails_only_its_call() {
    let scratch = Scratch::with(&[]);
    let calls = [
        Reply::default().raw_call("read", &format!("{{\"path\": {}}}", nested("[", "]"))),
        Reply::tool("grep", json!({ "pattern": nested("(", ")") })),
        Reply::tool("list", json!({ "pattern": nested("{a,", "}") })),
    ];
    let [arguments, pattern, glob] = results(&scratch, calls).try_into().unwrap();
    assert_has!(arguments, "recursion limit");
    assert_has!(pattern, "nested");
    assert_has!(glob, "longer than");
}

#[test]
fn a_command_too_tangled_to_check_against_a_deny_rule_does_not_run() {
    let scratch = Scratch::with(&[]);
    scratch.configure("permissions.deny = ['shell(rm *)']");
    let commands = [nested("$(", ")"), "env eval ".repeat(10_000) + "true", nested("(", ")")];
    for result in results_in("full-auto", &scratch, commands.map(|command| shell(&command))) {
        assert_has!(result, "Denied");
    }
}

#[test]
fn deep_nesting_in_a_file_of_the_users_is_named() {
    let scratch = Scratch::with(&[]);
    let skill = scratch.home.join("skills/deep");
    std::fs::create_dir_all(&skill).unwrap();
    std::fs::write(skill.join("SKILL.md"), format!("---\nname: {}\n---\n", nested("[", "]"))).unwrap();
    scratch.model.script([done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "deep/SKILL.md");
    scratch.configure(&format!("mode = {}", nested("[", "]")));
    assert_has!(scratch.run(&["exec", "go"]).exits(2).stderr, "config.toml:3");
}
