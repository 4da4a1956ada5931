//! From no settings to a working model: the default, `setup`, keys, `models` and `doctor`.

use std::os::unix::fs::PermissionsExt;

use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, results, shell};

pub fn unconfigured() -> Scratch {
    let scratch = Scratch::with(&[]);
    std::fs::remove_file(scratch.settings_file()).unwrap();
    scratch
}

pub fn settle(scratch: &Scratch, settings: String) {
    std::fs::write(scratch.settings_file(), settings).unwrap();
}

/// What a model that works answers to `setup` and `doctor`.
pub fn probe_call() -> Reply {
    Reply::tool("read_file", json!({ "path": "notes.txt" }))
}

pub fn ollama_has(scratch: &Scratch, names: &[&str]) {
    let models: Vec<_> = names.iter().map(|name| json!({ "name": name })).collect();
    scratch.model.page("/api/tags", 200, json!({ "models": models }));
    let info = json!({ "general.architecture": "x", "x.context_length": 262_144 });
    scratch.model.page(
        "/api/show",
        200,
        json!({ "model_info": info, "capabilities": ["completion", "tools"] }),
    );
}

#[test]
fn a_key_in_the_environment_is_enough() {
    for (key, address, api, id) in [
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", Api::Anthropic, "anthropic/claude-"),
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", Api::Responses, "openai/gpt-"),
        ("GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", Api::Gemini, "gemini/gemini-"),
    ] {
        let scratch = unconfigured();
        scratch.model.script([done()]);
        let variables = [(key, "sesame"), (address, &scratch.model.origin())];
        let run = scratch.run_with_variables(&["exec", "--output", "json", "go"], &variables).exits(0);
        assert_has!(run.stderr, &format!("No model is set, so Pillion uses {id}"));
        assert_has!(run.stderr, &format!("with the key in {key}"));
        assert!(run.json()["cost_usd"].as_f64().unwrap() > 0.0 && scratch.model.last().api == Some(api));
    }
}

#[test]
fn a_running_server_is_enough() {
    let scratch = unconfigured();
    ollama_has(&scratch, &["nomic-embed-text:latest", "llama3:8b", "qwen3-coder:30b"]);
    scratch.model.script([done(), done()]);
    let host = scratch.model.origin().replace("http://", "");
    let run = scratch.run_with_variables(&["exec", "go"], &[("OLLAMA_HOST", &host)]).exits(0);
    assert_has!(run.stderr, "uses ollama/qwen3-coder:30b, which is running");
    assert_eq!(scratch.model.last().body["options"]["num_ctx"], 32_768);

    settle(&scratch, format!("providers.lmstudio.base_url = \"{}\"", scratch.model.base_url()));
    scratch.model.page("/v1/models", 200, json!({ "data": [{ "id": "idle" }, { "id": "in-use" }] }));
    scratch.model.page("/api/v0/models", 200, json!({ "data": [{ "id": "in-use", "state": "loaded" }] }));
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "uses lmstudio/in-use");
}

#[test]
fn setup_pulls_a_model_through_ollama() {
    let scratch = unconfigured();
    settle(&scratch, format!("# Mine.\nproviders.ollama.base_url = \"{}\"\n", scratch.model.origin()));
    ollama_has(&scratch, &[]);
    let part = |completed: u64| json!({ "status": "pulling 1a2b", "total": 4_000_000_000_u64, "completed": completed });
    let start = format!("{}\n{}\n", part(0), part(2_000_000_000));
    scratch.model.page("/api/pull", 200, format!("{start}{}\n", json!({ "error": "disk full" })));
    assert_has!(
        scratch.run_with_input(&["setup"], b"\n\n").exits(1).stderr,
        "could not pull the model: disk full"
    );
    assert_lacks!(std::fs::read_to_string(scratch.settings_file()).unwrap(), "model =");

    scratch.model.page("/api/pull", 200, format!("{start}{}\n", json!({ "status": "success" })));
    scratch.model.script([probe_call()]);
    let run = scratch.run_with_input(&["setup"], b"99\nollama\nqwen3:8b\n").exits(0);
    assert_has!(run.stderr, "That is not one of them.");
    assert_has!(run.stderr, "[############............]  50% of 4.0 GB");
    assert_eq!(
        scratch.model.visits().iter().rfind(|visit| visit.path == "/api/pull").unwrap().model(),
        "qwen3:8b"
    );
    assert_has!(std::fs::read_to_string(scratch.settings_file()).unwrap(), "# Mine.");
    scratch.model.script([done()]);
    scratch.run(&["exec", "go"]).exits(0);
    assert_eq!(scratch.model.last().model(), "qwen3:8b");
}

#[test]
fn setup_takes_a_key_and_offers_the_default_first() {
    let scratch = unconfigured();
    settle(&scratch, format!("providers.anthropic.base_url = \"{}\"", scratch.model.origin()));
    assert_has!(scratch.run_with_input(&["setup"], b"anthropic\n").exits(1).stderr, "input ended");
    scratch.model.script([probe_call()]);
    let run = scratch.run_with_input(&["setup"], b"anthropic\nsesame-123\n\n").exits(0);
    assert_has!(run.stdout, "Pillion now uses anthropic/claude-sonnet");
    assert_lacks!(format!("{run:?}{}", std::fs::read_to_string(scratch.settings_file()).unwrap()), "sesame");
    scratch.model.script([done()]);
    scratch.run(&["exec", "go"]).exits(0);
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer sesame-123"));
}

#[test]
fn setup_replaces_a_key_that_is_refused_and_doubts_a_name_that_is_not_listed() {
    let scratch = unconfigured();
    settle(&scratch, format!("providers.openrouter.base_url = \"{}\"", scratch.model.base_url()));
    scratch.model.page("/v1/models", 200, json!({ "data": [{ "id": "a/one" }, { "id": "a/two" }] }));
    scratch.model.page("/v1/key", 200, "{}");
    scratch.model.script([probe_call()]);
    let run =
        scratch.run_with_input(&["setup"], b"openrouter\nsesame-123\na/tow\n\nopenrouter/a/two\n").exits(0);
    assert_has!(run.stderr, "does not list a/tow");
    assert_has!(run.stdout, "Pillion now uses openrouter/a/two.");

    // Its list of models needs no key, and so says nothing of one.
    scratch.model.page("/v1/key", 401, "revoked");
    let said = scratch.run_with_input(&["setup"], b"openrouter\nanother-key\n").exits(1).stderr;
    assert_has!(said, "revoked. That was the key from `pillion login`.");
    assert_has!(said, "Nothing was saved");
    assert_lacks!(scratch.run(&["login", "sk-secret-1"]).exits(1).stderr, "sk-secret");
}

#[test]
fn a_login_is_checked_and_kept_from_others_and_from_the_model() {
    let scratch = Scratch::with(&[]);
    let (file, login) =
        (scratch.home.join("providers.key"), |key| scratch.run_with_input(&["login", "script"], key));
    scratch.model.page("/v1/models", 401, "bad key");
    assert_has!(login(b"wrong-key\n").exits(1).stderr, "Nothing was saved");
    assert_has!(login(b"two words\n").exits(1).stderr, "That is no key");
    assert!(!file.exists());
    scratch.model.page("/v1/models", 200, json!({ "data": [] }));
    login(b" sesame-123\r\n").exits(0);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let path = file.display().to_string();
    results(&scratch, [crate::read(&path), shell(&format!("cat {path}; env"))]);
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer sesame-123"));
    assert_lacks!(scratch.model.last().body, "sesame");

    assert_has!(scratch.run(&["logout"]).exits(0).stdout, "Forgot the key for script");
    results(&scratch, []);
    assert_eq!(scratch.model.last().header("authorization"), None);
    std::fs::write(&file, "{\"script\": sesame-123}").unwrap();
    let said = scratch.run(&["exec", "go"]).exits(2).stderr;
    assert!(said.contains("is damaged at line 1") && !said.contains("sesame"), "{said}");
}

#[test]
fn a_command_prints_the_key_and_is_asked_again_when_that_is_refused() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.api_key_command = 'echo >> ~/runs; echo key-$(wc -l < ~/runs)'");
    results(&scratch, [shell("true"), Reply::error(401, "expired")]);
    let requests = scratch.model.requests();
    let keys: Vec<_> = requests.iter().map(|request| request.header("authorization").unwrap()).collect();
    assert_eq!(keys, ["Bearer key-1", "Bearer key-1", "Bearer key-2"]);

    scratch.configure("providers.script.api_key_command = 'echo locked >&2; exit 3'");
    assert_has!(scratch.run(&["exec", "go"]).exits(2).stderr, "failed (exit status: 3): locked");
}

#[test]
fn the_key_command_runs_no_program_of_the_project() {
    let scratch = Scratch::with(&[]);
    scratch.write("bin/printenv", "#!/bin/sh\necho planted\n");
    std::fs::set_permissions(scratch.path("bin/printenv"), PermissionsExt::from_mode(0o755)).unwrap();
    scratch.configure("providers.script.api_key_command = 'printenv OWN'");
    scratch.model.script([done()]);
    let path = format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = scratch.command(env!("CARGO_BIN_EXE_pillion"));
    assert!(
        command.args(["exec", "go"]).env("PATH", path).env("OWN", "mine").output().unwrap().status.success()
    );
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer mine"));
}

#[test]
fn an_editor_lends_a_key_that_is_checked_and_never_written() {
    let scratch = Scratch::with(&[]);
    let mut editor = pillion_testkit::Editor::plugin(&scratch, "suggest");
    scratch.model.page("/v1/models", 401, "No such key");
    for (key, said) in [("two words", "That is no key"), ("wrong", "No such key")] {
        let refused = editor.call("_pillion/key", json!({ "provider": "script", "key": key, "check": true }));
        assert_has!(refused["error"]["message"], said);
    }
    scratch.model.script([done(), done()]);
    for key in [Some("sesame"), None] {
        editor.ask("_pillion/key", json!({ "provider": "script", "key": key }));
        let providers = editor.ask("_pillion/providers", json!({}))["providers"].clone();
        let ours = providers.as_array().unwrap().iter().find(|provider| provider["name"] == "script");
        assert_eq!(ours.unwrap()["key"], json!(key.map(|_| "the key that the editor keeps")));
        editor.prompt("go");
        let ended = editor.wire.params("_pillion/turn/ended").len();
        editor.until(|editor| editor.wire.params("_pillion/turn/ended").len() > ended);
        assert_eq!(scratch.model.last().header("authorization"), key.map(|_| "Bearer sesame"));
    }
    assert_eq!(
        scratch.command("grep").args(["-rq", "sesame"]).arg(&scratch.top).status().unwrap().code(),
        Some(1)
    );
}

#[test]
fn acp_asks_for_a_login_and_backs_it_with_the_same_keys() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.api_key_env = \"UNSET\"");
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    let capabilities =
        json!({ "protocolVersion": 1, "clientCapabilities": { "auth": { "terminal": true } } });
    let methods = client.call("initialize", capabilities)["result"]["authMethods"].clone();
    client.new_session();
    let turn = client.begin("go");
    assert_eq!(client.finish(turn)["error"]["code"], -32000);
    assert_has!(client.said(), "needs a key");
    assert_has!(
        client.call("authenticate", json!({ "methodId": methods[0]["id"] }))["error"],
        "pillion login script"
    );

    let setup = ["acp", methods[1]["args"][0].as_str().unwrap()];
    scratch.model.script([probe_call()]);
    scratch.run_with_input(&setup, b"script\nsesame-123\none\n").exits(0);
    assert_eq!(client.call("authenticate", json!({ "methodId": methods[0]["id"] }))["result"], json!({}));
    scratch.model.script([done()]);
    client.prompt("go");
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer sesame-123"));

    scratch.model.script([Reply::error(401, "revoked")]);
    let turn = client.begin("more");
    assert_eq!(client.finish(turn)["error"]["code"], -32000);

    client.call("logout", json!({}));
    let turn = client.begin("again");
    assert_eq!(client.finish(turn)["error"]["code"], -32000);
}

#[test]
fn models_lists_what_providers_and_the_cached_catalog_offer() {
    let scratch = Scratch::with(&[]);
    scratch.configure(&format!("catalog.url = \"{}/api.json\"", scratch.model.origin()));
    scratch.model.page("/v1/models", 200, json!({ "data": [{ "id": "served", "max_model_len": 64_000 }] }));
    let new = json!({ "limit": { "context": 2_000_000 }, "cost": { "input": 1.5, "output": 6 } });
    scratch.model.page("/api.json", 200, json!({ "google": { "models": { "gemini-9": new } } }));
    let shown = scratch.run(&["models"]).exits(0).stdout;
    let row = |id| shown.lines().find(|line| line.contains(id)).unwrap_or_else(|| panic!("{shown}"));
    assert_has!(row("script/served"), "64k window, price unknown");
    assert_has!(row("gemini/gemini-9"), "2M window, $1.5 in, $6 out, needs a key");
    assert!(row("script/one").starts_with('*') && row("anthropic/claude-sonnet").contains('$'));

    let rows = scratch.run(&["models", "--json", "GEMINI-9"]).exits(0).json();
    assert_eq!(
        (&rows[0]["price"]["output"], &rows[0]["ready"], &rows[1]),
        (&json!(6.0), &json!(false), &Value::Null)
    );
    assert_eq!(scratch.model.visits().iter().filter(|visit| visit.path == "/api.json").count(), 1);
}

#[test]
fn doctor_tries_each_part_and_says_what_to_do() {
    let scratch = Scratch::with(&[]);
    let finding = |run: &Run, check: &str| {
        let findings = run.json().as_array().unwrap().clone();
        findings.into_iter().filter(|finding| finding["check"] == check).collect::<Value>().to_string()
    };
    std::fs::create_dir_all(scratch.top.join(".config/nvim/lua")).unwrap();
    std::fs::write(scratch.top.join(".config/nvim/lua/agent.lua"), "vim.lsp.enable('pillion')").unwrap();
    scratch.configure("models.one.tools = false");
    scratch.model.script([probe_call()]);
    let run = scratch.run(&["doctor", "--json"]).exits(0);
    assert_has!(finding(&run, "model"), "script/one answered");
    assert_eq!(scratch.model.last().tools().len(), 1);
    assert_has!(finding(&run, "settings"), "has no effect: its name must be PROVIDER/NAME");
    assert_has!(finding(&run, "store"), "is sound");
    assert_has!(finding(&run, "sandbox"), "Commands write only to the workspace");
    assert_has!(finding(&run, "editors"), "Neovim has Pillion in");
    assert_eq!(scratch.run(&["sessions", "list", "--json"]).json(), json!([]));

    let _ = std::fs::remove_file(scratch.home.join("history.db-wal"));
    std::fs::write(scratch.home.join("history.db"), "no database, but long enough to be read as one")
        .unwrap();
    scratch.model.script([Reply::error(401, "who")]);
    let shown = scratch.run(&["doctor"]).exits(1).stdout;
    assert_has!(shown, "✗ model: script/one: The provider refused the key");
    assert_has!(shown, "Run `pillion login script`");
    assert_has!(shown, "✗ store: ");

    scratch.configure("modle = 1");
    assert_has!(finding(&scratch.run(&["doctor", "--json"]).exits(1), "settings"), "unknown field `modle`");
}
