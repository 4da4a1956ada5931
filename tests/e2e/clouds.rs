//! The company clouds and the smaller hosts, and what is known of a model wherever it is served.
//! `tests/sdk_types/presets.py` holds the same requests against those of the vendors' SDKs.

use pillion_scripted_model::{Api, Model, Reply};
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks, eventually};
use serde_json::{Value, json};

use crate::{done, read};

const KEY: &str = "made-up-key-0123";

/// The provider with a preset's own name, at the scripted model.
fn at(preset: &str, path: &str, model: &str) -> Scratch {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    let url = scratch.model.origin() + path;
    let settings = format!(
        "model = '{preset}/{model}'\nproviders.{preset} = {{ preset = '{preset}', base_url = '{url}' }}"
    );
    std::fs::write(scratch.settings_file(), settings).unwrap();
    scratch
}

/// Runs a call that the model reasons about, and an answer. Returns the receipt.
fn turn(scratch: &Scratch, variables: &[(&str, &str)]) -> Value {
    scratch.model.script([Reply::think("Hm").call("read", json!({ "path": "a" })), done()]);
    scratch.run_with_variables(&["exec", "--output", "json", "go"], variables).exits(0).json()
}

#[test]
fn a_deployment_on_azure_keeps_its_reasoning_whatever_its_name() {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    std::fs::write(scratch.settings_file(), "model = 'azure/ours'").unwrap();
    assert_has!(scratch.run(&["exec", "go"]).exits(2).stderr, "https://RESOURCE.openai.azure.com");
    let pasted = scratch.model.origin() + "/openai/responses?api-version=2025-04-01-preview";
    turn(&scratch, &[("AZURE_OPENAI_ENDPOINT", &pasted), ("AZURE_OPENAI_API_KEY", KEY)]);
    let request = scratch.model.last();
    assert_eq!((&*request.path, request.header("api-key")), ("/openai/v1/responses", Some(KEY)));
    assert_eq!(request.body["include"], json!(["reasoning.encrypted_content"]));
    assert_eq!(request.reasoning(), ["Hm"]);
}

#[test]
fn claude_has_its_facts_and_its_cache_on_each_cloud() {
    let cases = [
        ("foundry", "claude-sonnet-5-5", "ANTHROPIC_FOUNDRY_API_KEY"),
        ("bedrock", "anthropic.claude-sonnet-5-5", "AWS_BEARER_TOKEN_BEDROCK"),
    ];
    for (preset, model, variable) in cases {
        let scratch = at(preset, "", model);
        assert_has!(scratch.run(&["exec", "go"]).exits(2).stderr, &format!("Set {variable}"));
        let receipt = turn(&scratch, &[(variable, KEY)]);
        assert!(receipt["cost_usd"].as_f64().unwrap() > 0.0);
        assert_eq!(receipt["context"]["window_tokens"], 1_000_000);
        let request = scratch.model.last();
        assert_eq!(request.path, "/anthropic/v1/messages");
        assert_eq!(
            (&request.body["max_tokens"], &request.body["thinking"]["type"]),
            (&json!(64_000), &json!("adaptive"))
        );
        assert_has!(request.body, "cache_control");
        assert_eq!(request.reasoning(), ["Hm"]);
    }
}

#[test]
fn vertex_takes_its_token_from_gcloud_and_serves_both_makers() {
    let cases = [
        ("claude-sonnet-5-5@default", "anthropic/models/claude-sonnet-5-5@default:streamRawPredict"),
        ("gemini-4-neon", "google/models/gemini-4-neon:streamGenerateContent?alt=sse"),
    ];
    for (model, path) in cases {
        let scratch = at("vertex", "/v1/projects/p/locations/global", model);
        scratch.write("../gcloud.sh", "#!/bin/sh\necho \"token-for-$2\"\n");
        // Written by another process, since a file that this one has had open may be busy in a sibling's child.
        scratch.command("install").args(["-D", "../gcloud.sh", "../bin/gcloud"]).status().unwrap();
        scratch.model.script([read("a"), done()]);
        let mut pillion = scratch.command("sh");
        pillion.args(["-c", "PATH=~/bin:$PATH pillion exec --output json go"]);
        assert!(Run::of(pillion.spawn().unwrap()).exits(0).json()["cost_usd"].is_number());
        let request = scratch.model.last();
        assert_eq!(request.path, format!("/v1/projects/p/locations/global/publishers/{path}"));
        assert_eq!(request.header("authorization"), Some("Bearer token-for-print-access-token"));
    }
}

#[test]
fn claude_behind_a_gateway_is_known_by_its_name_but_not_its_price() {
    for api in [Api::Anthropic, Api::Chat] {
        let scratch = Scratch::with(&[("a", "alpha\n")]);
        scratch.speak(api, "");
        scratch.model.script([read("a"), done()]);
        let run =
            scratch.run(&["exec", "--output", "json", "--model", "script/team/claude-sonnet-5.5", "go"]);
        let receipt = run.exits(0).json();
        assert_eq!(
            (&receipt["context"]["window_tokens"], &receipt["cost_usd"]),
            (&json!(1_000_000), &Value::Null)
        );
        assert_has!(scratch.model.last().body, "cache_control");
        assert_eq!(scratch.model.last().body["max_tokens"] == 64_000, api == Api::Anthropic);
    }
}

#[test]
fn mistral_and_moonshot_get_their_dialects_from_the_first_request() {
    let scratch = at("mistral", "/v1", "mistral-medium-latest");
    turn(&scratch, &[("MISTRAL_API_KEY", KEY)]);
    let body = scratch.model.last().body;
    assert_eq!(body["messages"][3]["tool_call_id"].as_str().unwrap().len(), 9);
    assert_lacks!(body, "stream_options");

    let scratch = at("moonshot", "/v1", "kimi-k3");
    scratch.model.script([read("a"), done()]);
    scratch.run_with_variables(&["exec", "go"], &[("MOONSHOT_API_KEY", KEY)]).exits(0);
    assert_eq!(scratch.model.last().body["messages"][2]["reasoning_content"], " ");
}

#[test]
fn a_users_own_table_keeps_its_meaning_under_a_presets_name() {
    let scratch = Scratch::with(&[]);
    let settings = format!("model = 'azure/one'\nproviders.azure.base_url = '{}'", scratch.model.base_url());
    std::fs::write(scratch.settings_file(), settings).unwrap();
    scratch.model.script([done()]);
    scratch.run_with_variables(&["exec", "go"], &[("AZURE_OPENAI_API_KEY", KEY)]).exits(0);
    let request = scratch.model.last();
    assert_eq!(request.path, "/v1/chat/completions");
    assert_eq!([request.header("api-key"), request.header("authorization")], [None, None]);
}

#[test]
fn a_key_in_the_environment_does_not_put_a_newer_preset_before_a_running_server() {
    let scratch = Scratch::with(&[]);
    std::fs::write(
        scratch.settings_file(),
        format!("providers.vllm.base_url = '{}'", scratch.model.base_url()),
    )
    .unwrap();
    scratch.model.page("/v1/models", 200, json!({ "data": [{ "id": "served" }] }));
    scratch.model.script([done()]);
    let variables = [("GROQ_API_KEY", KEY), ("AWS_BEARER_TOKEN_BEDROCK", KEY), ("AWS_REGION", "us-east-1")];
    assert_has!(scratch.run_with_variables(&["exec", "go"], &variables).exits(0).stderr, "uses vllm/served");
}

#[test]
fn the_conversation_is_compacted_below_the_step_in_price_unless_the_user_says_otherwise() {
    for (more, is_compacted) in [("", true), ("context.compact_at = 0.8", false)] {
        let scratch = Scratch::with(&[]);
        scratch.configure(&format!("providers.script.preset = 'openai'\n{more}"));
        scratch.model.script([Reply::say(&"many words ".repeat(30_000)).using(180_000, 0, 80_000, 0)]);
        scratch.model.encore("Short.");
        scratch.run(&["exec", "--model", "script/gpt-6.2-sol", "one"]).exits(0);
        let said = scratch.run(&["exec", "--continue", "two"]).exits(0).stderr;
        assert_eq!(said.contains("Compacted the conversation"), is_compacted, "{said}");
    }
}

#[test]
fn a_price_in_the_binary_is_renewed_from_the_catalog() {
    let catalog = Model::start();
    let dearer = json!({ "cost": { "input": 1_000_000, "output": 0 } });
    catalog.page("/api.json", 200, json!({ "openai": { "models": { "gpt-6.2-sol": dearer } } }));
    let scratch = Scratch::with(&[]);
    scratch.configure(&format!(
        "providers.script.preset = 'openai'\ncatalog.url = '{}/api.json'",
        catalog.origin()
    ));
    scratch.model.encore("Short.");
    let mut client = AcpClient::connect(&scratch, &["--model", "script/gpt-6.2-sol"], json!({}));
    client.new_session();
    client.prompt("one");
    eventually(|| scratch.home.join("cache/catalog.json").metadata().map_err(|error| error.to_string()));
    let receipt =
        scratch.run(&["exec", "--output", "json", "--model", "script/gpt-6.2-sol", "two"]).exits(0).json();
    assert_eq!(receipt["cost_usd"], 100.0);
}

#[test]
fn ollama_is_asked_for_the_larger_window_that_it_has_loaded() {
    let scratch = Scratch::with(&[]);
    scratch.speak(Api::Ollama, "");
    let about = json!({ "general.architecture": "q", "q.context_length": 262_144 });
    scratch.model.page("/api/tags", 200, json!({ "models": [{ "name": "one" }] }));
    scratch.model.page("/api/show", 200, json!({ "model_info": about }));
    for (loaded, asked) in [(131_072, 131_072), (4096, 32_768)] {
        scratch.model.page(
            "/api/ps",
            200,
            json!({ "models": [{ "name": "one", "context_length": loaded }] }),
        );
        scratch.model.script([done()]);
        scratch.run(&["exec", "go"]).exits(0);
        assert_eq!(scratch.model.last().body["options"]["num_ctx"], asked);
    }
}
