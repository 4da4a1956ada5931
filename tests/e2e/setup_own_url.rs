//! `setup` with an address that the user gives: their own server's, or a company cloud's.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::first_run::{ollama_has, probe_call, settle, unconfigured};
use crate::results;

fn setup(scratch: &Scratch, answers: &[&str]) -> Run {
    scratch.run_with_input(&["setup"], format!("{}\n", answers.join("\n")).as_bytes())
}

fn saved(scratch: &Scratch) -> String {
    std::fs::read_to_string(scratch.settings_file()).unwrap()
}

#[test]
fn an_address_is_taken_as_people_paste_it() {
    for path in ["", "/", "/v1", "/v1/models", "/v1/chat/completions", "/#/chat"] {
        let scratch = unconfigured();
        scratch.model.page("/v1/models", 200, json!({ "data": [{ "id": "big" }] }));
        scratch.model.script([probe_call()]);
        let pasted = scratch.model.origin().replace("http://", "") + path;
        assert_has!(setup(&scratch, &["url", &pasted, "", "", ""]).exits(0).stderr, "lists 1 model");
        let base_url = scratch.model.base_url();
        assert_eq!(
            saved(&scratch),
            format!(
                "model = \"local/big\"\n\n[providers.local]\nbase_url = \"{base_url}\"\napi = \"chat\"\n"
            )
        );
        assert_eq!(scratch.model.last().header("authorization"), None);
    }
}

#[test]
fn the_rest_of_the_settings_is_kept_however_providers_are_written() {
    for before in [
        "# Mine.\n\n[providers.local] # Old.\nbase_url = 'OLD_URL'\n\n[sandbox]\nnetwork = true\n",
        "# Mine.\r\nproviders.local.base_url = 'OLD_URL' # Old.\r\nmode = 'plan'\r\n",
        "# Mine.\nproviders = { local = { base_url = 'OLD_URL' } } # Old.\n",
    ] {
        let scratch = unconfigured();
        let before = before.replace("OLD_URL", &format!("{}/old", scratch.model.origin()));
        settle(&scratch, before.clone());
        scratch.model.script([probe_call()]);
        let run = setup(&scratch, &["url", &scratch.model.origin(), "sesame-123", "", "big"]).exits(0);
        assert_has!(run.stdout, "Pillion now uses local2/big.");
        let after = saved(&scratch);
        let mut rest = after.chars();
        assert!(before.chars().all(|old| rest.any(|new| new == old)), "{after}");
        assert_lacks!(format!("{run:?}{after}"), "sesame");

        results(&scratch, []);
        let turn = scratch.model.last();
        assert_eq!((&*turn.path, turn.model()), ("/v1/chat/completions", "big"));
        assert_eq!(turn.header("authorization"), Some("Bearer sesame-123"));
    }
}

#[test]
fn a_server_without_a_list_is_tried_over_each_api() {
    let scratch = unconfigured();
    let unknown = || Reply::page(404, "Not Found".to_owned());
    scratch.model.script([unknown(), unknown(), probe_call()]);
    let run = setup(&scratch, &["url", &scratch.model.origin(), "", "work", "big"]).exits(0);
    assert_has!(run.stderr, "The model's name");
    assert_has!(run.stdout, "over the `anthropic` API");
    results(&scratch, []);
    assert_eq!(scratch.model.last().api, Some(Api::Anthropic));
}

#[test]
fn the_api_is_found_below_a_gateways_path() {
    let scratch = unconfigured();
    scratch.model.page("/team/v1/models", 200, json!({ "data": [{ "id": "big" }] }));
    scratch.model.script([probe_call()]);
    setup(&scratch, &["url", &format!("{}/team", scratch.model.origin()), "", "", ""]).exits(0);
    results(&scratch, []);
    assert_eq!(scratch.model.last().path, "/team/v1/chat/completions");
}

#[test]
fn ollama_is_spoken_to_over_its_own_api() {
    let scratch = unconfigured();
    scratch.model.page("/v1/models", 200, json!({ "data": [{ "id": "big:8b", "owned_by": "library" }] }));
    ollama_has(&scratch, &["big:8b"]);
    scratch.model.script([probe_call()]);
    setup(&scratch, &["url", &scratch.model.base_url(), "", "", ""]).exits(0);
    results(&scratch, []);
    assert_eq!(scratch.model.last().body["options"]["num_ctx"], 32_768);
}

#[test]
fn a_wrong_answer_is_named_and_nothing_is_saved() {
    let scratch = unconfigured();
    let origin = scratch.model.origin();
    let refused = |answers: &[&str], cause: &str| {
        let run = setup(&scratch, &[&["url"], answers].concat()).exits(1);
        assert_has!(run.stderr, cause);
        assert_lacks!(run.stderr, "sesame");
        assert!(!scratch.settings_file().exists() && !scratch.home.join("providers.key").exists());
    };
    refused(&["sk-sesame-123"], "That is no address.");
    refused(&["ftp://127.0.0.1"], "must start with http://");
    refused(&[&origin.replace("//", "//me:sesame@")], "has a key or a password in it");
    refused(&[&format!("{origin}?key=sesame")], "has a key or a password in it");
    refused(&[&origin.replace("http", "https"), ""], "Cannot reach https://");
    refused(&[&origin, "open sesame"], "That is no key");
    refused(&[&origin, "", "a/b"], "only letters, digits");
    refused(&[&origin, "", "openai"], "is in use");

    scratch.model.script([Reply::error(401, "No such key")]);
    refused(&[&origin, "sesame-123", "", "big"], "No such key");
    scratch.model.script([Reply::say("Sure!")]);
    refused(&[&origin, "sesame-123", "", "big"], "only talked");

    scratch.model.page("/v1/models", 401, "No such key");
    refused(&[&origin, ""], "The server wants a key.");
    refused(&[&origin, "sesame-123"], "No such key");
}

#[test]
fn a_cloud_is_in_the_second_menu_and_is_asked_for_its_address_and_deployment() {
    let scratch = unconfigured();
    scratch.model.script([probe_call()]);
    let address = format!("{}/openai/v1/", scratch.model.origin());
    let run = setup(&scratch, &["more", "azure", &address, "sesame-123", "my-deployment"]).exits(0);
    let (first_menu, rest) = run.stderr.split_once("A number or a name").unwrap();
    assert!(first_menu.lines().count() <= 13, "{first_menu}");
    assert_has!(first_menu, "chatgpt");
    for name in ["azure", "foundry", "bedrock", "vertex", "mistral", "xai", "groq", "moonshot"] {
        assert_has!(rest, &format!(". {name} "));
    }
    assert_has!(rest, "Your deployment's name");
    assert_has!(run.stdout, "Pillion now uses azure/my-deployment.");
    results(&scratch, []);
    let turn = scratch.model.last();
    assert_eq!((&*turn.path, turn.model()), ("/openai/v1/responses", "my-deployment"));

    // The address that is saved is the usual answer.
    let before = saved(&scratch);
    scratch.model.script([probe_call()]);
    setup(&scratch, &["azure", "", "my-deployment"]).exits(0);
    assert_eq!(saved(&scratch), before);
}

#[test]
fn a_key_that_only_the_model_refuses_is_asked_for_again() {
    for (provider, name) in [("url", &["work"][..]), ("foundry", &[])] {
        let scratch = unconfigured();
        let origin = scratch.model.origin();
        scratch.model.script([Reply::error(401, "No such key"), probe_call()]);
        setup(&scratch, &[&[provider, &origin, "wrong-key"], name, &["big", "", "sesame-123"]].concat())
            .exits(0);
        results(&scratch, []);
        let turn = scratch.model.last();
        assert_has!(turn.header("x-api-key").or(turn.header("authorization")).unwrap(), "sesame-123");
    }
}

#[test]
fn bedrock_has_a_usual_model() {
    let scratch = unconfigured();
    scratch.model.script([probe_call()]);
    let run = setup(&scratch, &["bedrock", &scratch.model.origin(), "sesame-123", ""]).exits(0);
    assert_has!(run.stdout, "Pillion now uses bedrock/anthropic.claude-");
    assert_eq!(scratch.model.last().path, "/anthropic/v1/messages");
}

#[test]
fn vertex_is_asked_for_no_key_since_gcloud_prints_a_token() {
    let scratch = unconfigured();
    let gcloud = scratch.top.join("gcloud");
    std::fs::write(&gcloud, "#!/bin/sh\necho token-123\n").unwrap();
    std::fs::set_permissions(&gcloud, PermissionsExt::from_mode(0o755)).unwrap();
    scratch.model.script([probe_call()]);
    let mut command = scratch.command(std::env::var_os("CARGO_BIN_EXE_pillion").unwrap());
    let path = format!("{}:/usr/bin:/bin", scratch.top.display());
    let mut child = command.arg("setup").env("PATH", path).spawn().unwrap();
    let answers =
        format!("vertex\n{}/v1/projects/p/locations/global\ngemini-3.8-flash\n", scratch.model.origin());
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    assert_has!(Run::of(child).exits(0).stdout, "Pillion now uses vertex/gemini-3.8-flash.");
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer token-123"));
}
