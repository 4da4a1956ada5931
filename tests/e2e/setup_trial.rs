//! `setup` and `doctor` pass only a model that calls a tool, in a request that is shaped like a turn's.

use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::first_run::{probe_call, settle, unconfigured};
use crate::{done, results};

fn saved(scratch: &Scratch) -> String {
    std::fs::read_to_string(scratch.settings_file()).unwrap()
}

fn models_asked(scratch: &Scratch) -> Vec<String> {
    scratch.model.requests().iter().map(|request| request.model().to_owned()).collect()
}

/// The first thing that `doctor` says of the model.
#[track_caller]
fn diagnosis(scratch: &Scratch, exit_code: i32) -> Value {
    let findings = scratch.run(&["doctor", "--json"]).exits(exit_code).json();
    findings.as_array().unwrap().iter().find(|finding| finding["check"] == "model").unwrap().clone()
}

/// A llama.cpp with two models, and no model chosen yet.
fn local_server() -> Scratch {
    let scratch = unconfigured();
    settle(&scratch, format!("providers.llamacpp.base_url = \"{}\"\n", scratch.model.base_url()));
    scratch.model.page("/v1/models", 200, json!({ "data": [{ "id": "talker" }, { "id": "worker" }] }));
    scratch
}

fn gemini_with(names: &[&str]) -> Scratch {
    let scratch = unconfigured();
    let table = format!("base_url = \"{}\", api_key_command = \"echo sesame-123\"", scratch.model.origin());
    settle(&scratch, format!("providers.gemini = {{ {table} }}\n"));
    let models: Vec<_> = names.iter().map(|name| json!({ "name": format!("models/{name}") })).collect();
    scratch.model.page("/v1beta/models", 200, json!({ "models": models }));
    scratch
}

/// What Google answers a key with no billing, for a model that has no free tier.
fn not_free() -> Reply {
    let message = "You exceeded your current quota, please check your plan and billing details.\n\
        * Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_requests, \
        limit: 0\nPlease retry in 41s.";
    let error = json!({ "code": 429, "message": message, "status": "RESOURCE_EXHAUSTED" });
    Reply::page(429, json!({ "error": error }).to_string())
}

#[test]
fn doctor_passes_a_call_that_follows_reasoning_over_every_api() {
    for api in Api::ALL {
        let scratch = Scratch::with(&[]);
        scratch.speak(api, "");
        scratch
            .model
            .script([Reply::think("The user wants a file.").call("read_file", json!({ "path": "a" }))]);
        let finding = diagnosis(&scratch, 0);
        assert_eq!(finding["status"], "ok");
        assert_has!(finding["message"], "It called a tool.");
    }
}

#[test]
fn doctor_passes_a_call_that_is_written_in_a_form_that_a_turn_reads() {
    let scratch = Scratch::with(&[]);
    let as_text = r#"<tool_call>{"name": "read_file", "arguments": {"path": "notes.txt"}}</tool_call>"#;
    scratch.model.script([Reply::say(as_text)]);
    assert_has!(scratch.run(&["doctor"]).exits(0).stdout, "writes its calls as text, which Pillion reads");
}

#[test]
fn doctor_fails_a_model_that_makes_no_call_and_names_the_cure() {
    let as_text = "<use tool=read_file path=notes.txt>";
    for (reply, cause, cure) in [
        (Reply::say("I would use read_file."), "only talked", "pass --jinja"),
        (Reply::think("Hm."), "its answer was empty", "pass --jinja"),
        (Reply::say(as_text), "wrote its tool call as text", "pass --jinja"),
        (Reply::think("Hm, so").finish("length"), "reached its limit on output", "Raise `max_output`"),
        (Reply::tool("browse", json!({})), "called `browse {}`", "more capable model"),
    ] {
        let scratch = Scratch::with(&[]);
        scratch.model.script([reply]);
        let finding = diagnosis(&scratch, 1);
        assert_eq!(finding["status"], "failed");
        assert_has!(finding["message"], cause);
        assert_has!(finding["message"], cure);
    }
}

#[test]
fn doctor_only_warns_of_a_model_that_is_known_to_have_no_tools_and_does_not_hear_it_out() {
    let scratch = Scratch::with(&[]);
    scratch.configure("models.'script/one'.tools = false");
    scratch.model.script([Reply::say("Once upon a time").stall()]);
    let shown = scratch.run(&["doctor"]).exits(0).stdout;
    assert_has!(shown, "! model: script/one has no tool support");
    assert_lacks!(shown, "called a tool");
    assert!(scratch.model.last().tools().is_empty());
}

#[test]
fn the_probe_has_the_options_of_a_turn() {
    let options = |mut body: Value| {
        let conversation = ["messages", "input", "contents", "system", "instructions", "systemInstruction"];
        let fields = body.as_object_mut().unwrap();
        fields.retain(|name, _| name != "tools" && !conversation.contains(&name.as_str()));
        fields.entry("prompt_cache_key").and_modify(|key| *key = Value::Null);
        body
    };
    for api in Api::ALL {
        for settings in
            ["", "models.'script/one' = { max_output = 9000, effort = 'high', reasoning = 'effort' }"]
        {
            let scratch = Scratch::with(&[]);
            scratch.speak(api, settings);
            scratch.model.script([probe_call()]);
            diagnosis(&scratch, 0);
            let probe = scratch.model.last().body;
            results(&scratch, []);
            assert_eq!(options(probe), options(scratch.model.last().body), "{api:?} {settings}");
        }
    }
}

#[test]
fn setup_saves_no_model_that_only_talks_and_offers_another() {
    let scratch = local_server();
    scratch.model.script([Reply::say("Sure!")]);
    let said = scratch.run_with_input(&["setup"], b"llamacpp\ntalker\n").exits(1).stderr;
    assert_has!(said, "llamacpp/talker was asked to call a tool, and only talked (\"Sure!\")");
    assert_has!(said, "pass --jinja");
    assert_lacks!(saved(&scratch), "model =");

    // The usual answers lead to the model that has not been tried.
    scratch.model.script([Reply::say("Sure!"), probe_call()]);
    scratch.run_with_input(&["setup"], b"llamacpp\ntalker\n\n\n").exits(0);
    assert_has!(saved(&scratch), "model = \"llamacpp/worker\"");
}

#[test]
fn setup_keeps_a_model_that_only_talks_if_told_to() {
    let scratch = local_server();
    scratch.model.script([Reply::say("Sure!")]);
    let run = scratch.run_with_input(&["setup"], b"llamacpp\ntalker\nkeep\n").exits(0);
    assert_has!(run.stdout, "It has not called a tool yet.");
    assert_has!(saved(&scratch), "model = \"llamacpp/talker\"");
}

#[test]
fn setup_offers_to_try_a_busy_server_again() {
    let scratch = local_server();
    scratch.model.script([Reply::error(503, "Loading model"), probe_call()]);
    let run = scratch.run_with_input(&["setup"], b"llamacpp\nworker\n\n").exits(0);
    assert_has!(run.stderr, "Loading model. Try again shortly.");
    assert_eq!(models_asked(&scratch), ["worker", "worker"]);
}

#[test]
fn a_gemini_key_with_no_billing_gets_the_newest_flash_that_works() {
    let scratch = gemini_with(&[
        "gemini-3.9-flash",
        "gemini-3.10-flash",
        "gemini-3.11-flash-preview",
        "gemini-3.12-flash-image",
        "gemini-3.12-flash-lite",
        "gemini-flash-latest",
        "gemini-4-neon",
    ]);
    scratch.model.script([not_free()]);
    let finding = diagnosis(&scratch, 1);
    assert_has!(finding["message"], "gemini/gemini-4-neon is not in the free tier");
    assert_has!(finding["message"], "Run `pillion setup`");

    scratch.model.script([not_free(), not_free(), probe_call(), done()]);
    let run = scratch.run_with_input(&["setup"], b"gemini\n\n").exits(0);
    assert_has!(run.stderr, "gemini/gemini-4-neon is not in the free tier");
    assert_has!(run.stdout, "Pillion now uses gemini/gemini-3.10-flash.");
    scratch.run(&["exec", "go"]).exits(0);
    assert_eq!(
        models_asked(&scratch)[1..],
        ["gemini-4-neon", "gemini-3.11-flash-preview", "gemini-3.10-flash", "gemini-3.10-flash"]
    );
}

#[test]
fn a_gemini_key_that_no_model_is_free_for_is_told_to_turn_on_billing() {
    let scratch = gemini_with(&["gemini-3.8-flash", "gemini-4-neon"]);
    scratch.model.script([not_free(), not_free()]);
    assert_has!(scratch.run_with_input(&["setup"], b"gemini\n\n").exits(1).stderr, "Turn on billing");
    assert_lacks!(saved(&scratch), "model =");
}

#[test]
fn an_anthropic_key_with_no_workspace_fails_with_the_cure() {
    let scratch = unconfigured();
    settle(&scratch, format!("providers.anthropic.base_url = \"{}\"", scratch.model.origin()));
    let unscoped = || Reply::error(400, "This key needs the anthropic-workspace-id header");
    scratch.model.script([unscoped(), unscoped()]);
    let said = scratch.run_with_input(&["setup"], b"anthropic\nsesame-123\n\n").exits(1).stderr;
    assert_has!(said, "under [providers.anthropic]");
    assert_lacks!(saved(&scratch), "model =");
    assert_has!(diagnosis(&scratch, 1)["message"], "under [providers.anthropic]");
}

#[test]
fn a_small_openrouter_balance_is_told_of_and_one_too_small_fails() {
    for (affordable, exit_code, said) in
        [(9000, 0, "! model: script/one may write only"), (20, 1, "Add credit there")]
    {
        let scratch = Scratch::with(&[]);
        scratch.configure("providers.script.preset = 'openrouter'");
        scratch.model.improvise(move |request| match request.body["max_tokens"].as_u64().unwrap_or(65_536) {
            asked if asked > affordable => Reply::error(
                402,
                &format!(
                    "This request requires more credits, or fewer max_tokens. You requested up to {asked} tokens, \
                     but can only afford {affordable}."
                ),
            ),
            _ => probe_call(),
        });
        assert_has!(scratch.run(&["doctor"]).exits(exit_code).stdout, said);
    }
}
