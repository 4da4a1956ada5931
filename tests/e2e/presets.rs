//! What each vendor wants beyond its API, and what Pillion learns from its list of models.

use pillion_scripted_model::{Api, Reply, Request};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, read};

fn project(preset: &str, more: &str) -> Scratch {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    scratch.configure(&format!("providers.script.preset = \"{preset}\"\n{more}"));
    scratch
}

/// Runs a call and an answer, and returns the receipt, the notices and the last request.
fn run(scratch: &Scratch, flags: &[&str], call: Reply) -> (Value, String, Request) {
    scratch.model.script([call, done()]);
    let run = scratch.run(&[&["exec", "--output", "json", "go"], flags].concat()).exits(0);
    let requests = scratch.model.requests();
    let [.., first, last] = &requests[..] else { panic!("too few requests") };
    assert!(last.extends(first), "{first:#?}{last:#?}");
    (run.json(), run.stderr, last.clone())
}

fn reading(delta: Value) -> Reply {
    Reply::default().delta(delta).call("read", json!({ "path": "a" }))
}

#[test]
fn anthropic_thinks_in_the_way_that_the_model_takes() {
    let scratch = project("anthropic", "effort = \"medium\"");
    let (receipt, _, request) = run(&scratch, &["--model", "script/claude-sonnet-5-6"], read("a"));
    assert_eq!(request.header("anthropic-version"), Some("2026-10-21"));
    assert_eq!(request.body["thinking"], json!({ "type": "adaptive", "display": "summarized" }));
    assert!(receipt["cost_usd"].as_f64().unwrap() > 0.0 && scratch.model.visits().is_empty());

    let (.., request) = run(&scratch, &["--model", "script/claude-haiku-4-5"], read("a"));
    assert_eq!(
        (&request.body["thinking"]["type"], request.body.get("output_config")),
        (&json!("enabled"), None)
    );

    let listed = json!({ "id": "claude-next", "max_input_tokens": 500_000, "max_tokens": 9000 });
    scratch.model.page("/v1/models", 200, json!({ "data": [listed] }));
    let (receipt, _, request) = run(&scratch, &["--model", "script/claude-next"], read("a"));
    assert_eq!(
        (&receipt["context"]["window_tokens"], &request.body["max_tokens"]),
        (&json!(500_000), &json!(9000))
    );
    assert_eq!(receipt["cost_usd"], Value::Null);
}

#[test]
fn a_search_that_anthropic_pauses_is_sent_back_as_it_is() {
    let scratch = project("anthropic", "providers.script.web_search = true");
    let (receipt, _, request) = run(&scratch, &[], Reply::search("news").finish("pause"));
    assert_eq!(request.body["messages"][1]["content"][0]["input"], json!({ "query": "news" }));
    assert_eq!((request.body["messages"].get(2), &receipt["answer"]), (None, &json!("Finished.")));
}

#[test]
fn a_paused_search_that_is_refused_leaves_no_reply_at_the_end() {
    let scratch = project("anthropic", "providers.script.web_search = true");
    scratch.model.script([
        Reply::search("news").text("So far").finish("pause"),
        Reply::error(400, "no"),
        done(),
    ]);
    scratch.run(&["exec", "go"]).exits(0);
    assert_has!(scratch.model.last().told(), "Go on.");
}

#[test]
fn openai_is_not_asked_again_for_summaries_that_it_refuses() {
    let scratch = project("openai", "");
    scratch
        .model
        .script([Reply::error(400, "Your organization must be verified to generate reasoning summaries.")]);
    assert_eq!(run(&scratch, &[], read("a")).2.body["reasoning"], json!({}));
}

#[test]
fn openai_is_spoken_to_through_responses() {
    let scratch = project("openai", "");
    let call = Reply::think("Hm").text("Looking.").call("read", json!({ "path": "a" }));
    let (.., request) = run(&scratch, &["--model", "script/gpt-6.2-sol", "--effort", "max"], call);
    assert_eq!(
        (request.api, &request.body["include"][0]),
        (Some(Api::Responses), &json!("reasoning.encrypted_content"))
    );
    let input = &request.body["input"];
    assert_eq!((&input[2]["phase"], &input[3]["status"]), (&json!("commentary"), &json!("completed")));
}

#[test]
fn openrouter_gets_its_reasoning_back_and_marks_claudes_cache() {
    let scratch = project("openrouter", "providers.script.web_search = true");
    let pricing = json!({ "prompt": "0.000002", "completion": "0.00001" });
    let listed = json!({ "id": "anthropic/claude", "context_length": 200_000, "pricing": pricing });
    scratch.model.page("/v1/models", 200, json!({ "data": [listed] }));
    let piece =
        |text| json!({ "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": text }] });
    let sealed = json!({ "type": "reasoning.encrypted", "index": 0, "data": "sealed" });
    let call = Reply::default()
        .delta(piece("One "))
        .delta(piece("two"))
        .delta(json!({ "reasoning_details": [sealed] }));
    let flags = ["--model", "script/anthropic/claude", "--effort", "low"];
    let (receipt, _, request) = run(&scratch, &flags, call.call("read", json!({ "path": "a" })));
    let (body, whole) = (&request.body, &piece("One two")["reasoning_details"][0]);
    assert_eq!(body["messages"][2]["reasoning_details"], json!([whole, sealed]));
    assert_eq!(body["messages"][3]["content"][0]["cache_control"]["type"], "ephemeral");
    assert_eq!(
        (&body["reasoning"], &body["plugins"]),
        (&json!({ "effort": "low" }), &json!([{ "id": "web" }]))
    );
    assert!((receipt["cost_usd"].as_f64().unwrap() - 0.0006).abs() < 1e-9, "{receipt}");

    // The list is kept for a day.
    run(&scratch, &flags, read("a"));
    assert_eq!(scratch.model.visits().len(), 1);
}

#[test]
fn vercel_is_asked_to_cache() {
    let (.., request) = run(&project("vercel", ""), &[], reading(json!({ "reasoning": "Hm" })));
    assert_eq!(request.body["providerOptions"]["gateway"]["caching"], "auto");
    assert_eq!(request.body["messages"][2]["reasoning"], "Hm");
}

#[test]
fn deepseek_gets_reasoning_on_every_reply() {
    let scratch = project("deepseek", "");
    run(&scratch, &[], reading(json!({ "reasoning_content": "Of another model" })));
    let flags = ["--continue", "--model", "script/deepseek-flash", "--effort", "medium"];
    let (.., request) = run(&scratch, &flags, reading(json!({ "reasoning_content": "Its own" })));
    let replies =
        request.body["messages"].as_array().unwrap().iter().filter(|said| said["role"] == "assistant");
    assert_eq!(replies.map(|reply| &reply["reasoning_content"]).collect::<Vec<_>>(), [" ", " ", "Its own"]);
    assert_eq!(request.body["reasoning_effort"], "high");
}

#[test]
fn gemini_over_chat_gets_its_signatures_back() {
    let scratch = project("gemini", "providers.script.api = \"chat\"");
    run(&scratch, &[], read("a"));
    let (function, extra) =
        (json!({ "name": "read", "arguments": "{}" }), json!({ "google": { "thought_signature": "s" } }));
    let call =
        json!({ "tool_calls": [{ "index": 0, "id": "x", "function": function, "extra_content": extra }] });
    let (.., request) = run(&scratch, &["--continue", "--model", "script/two"], Reply::default().delta(call));
    let messages = &request.body["messages"];
    assert_has!(messages[2]["tool_calls"][0]["extra_content"], "skip_thought_signature_validator");
    assert_eq!(messages[6]["tool_calls"][0]["extra_content"], extra);
}

/// Row 44.
#[test]
fn a_local_server_with_a_small_window_or_no_tools_is_named_with_its_fix() {
    let list = |row: Value| ("/v1/models", json!({ "data": [row] }));
    let props = json!({ "default_generation_settings": { "n_ctx": 4096 }, "chat_template_caps": { "supports_tools": false } });
    let loaded = json!({ "data": [{ "id": "one", "state": "loaded", "loaded_context_length": 4096 }] });
    let info = json!({ "general.architecture": "x", "x.context_length": 4096 });
    let shown = json!({ "model_info": info, "capabilities": ["completion"] });
    for (preset, pages, fixes) in [
        (
            "llamacpp",
            vec![list(json!({ "id": "x.gguf", "owned_by": "llamacpp" })), ("/props", props)],
            &["--ctx-size 32768", "pass --jinja"][..],
        ),
        (
            "lmstudio",
            vec![list(json!({ "id": "one" })), ("/api/v0/models", loaded)],
            &["Load it in LM Studio with"],
        ),
        ("vllm", vec![list(json!({ "id": "one", "max_model_len": 4096 }))], &["--max-model-len 32768"]),
        (
            "ollama",
            vec![("/api/tags", json!({ "models": [{ "name": "one:latest" }] })), ("/api/show", shown)],
            &["Set `context_window`", "`ollama show` lists with `tools`"],
        ),
    ] {
        let scratch = project(preset, "");
        pages.into_iter().for_each(|(path, body)| scratch.model.page(path, 200, body));
        scratch.model.script([done()]);
        let said = scratch.run(&["exec", "go"]).exits(0).stderr;
        assert_has!(said, "a context window of only 4096 tokens");
        fixes.iter().for_each(|fix| assert_has!(said, fix));
        let request = scratch.model.last();
        assert!(request.tokens() < 2048, "{}", request.tokens());
        assert_eq!(request.tools().is_empty(), fixes.len() == 2);
        assert_eq!(request.body["options"]["num_ctx"] == 4096, preset == "ollama");
    }
}

/// Row 44, where the server says nothing of itself.
#[test]
fn a_server_that_trims_the_prompt_or_parses_no_calls_gives_itself_away() {
    let scratch = Scratch::with(&[]);
    let long = "many words ".repeat(4000);
    scratch.model.script([done().using(4096, 0, 10, 0), done().using(12_000, 0, 10, 0)]);
    assert_has!(scratch.run(&["exec", &long]).exits(0).stderr, "OLLAMA_CONTEXT_LENGTH");
    assert_lacks!(scratch.run(&["exec", &long]).exits(0).stderr, "only a part of the prompt");

    scratch.model.script([Reply::say("<function=list></function>"), done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "its server is not parsing calls");
}
