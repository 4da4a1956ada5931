//! A real model behind a real `llama-server` and a real Ollama. SmolLM2-135M is far too small to code, so
//! this checks the wire and nothing else. Run it through `tests/run real-model`.

mod servers;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch, assert_has};
use serde_json::json;

use crate::servers::Server;

/// Returns all that the user was shown.
fn check_streaming(scratch: &Scratch, model: &str) -> String {
    let mut client = AcpClient::connect(scratch, &["--model", model], json!({}));
    client.new_session();
    let turn = client.begin("What is the capital of France?");
    let (response, pieces) = (client.finish(turn), client.updates("agent_message_chunk").len());
    println!("{model} streamed {pieces} pieces: {:?}", client.said());
    assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");
    // So it was given the question.
    assert_has!(client.said(), "Paris");
    assert!(pieces > 4);
    assert!(scratch.entries("reply")[0]["usage"]["input"].as_u64().unwrap() > 200);
    assert_eq!(client.updates("usage_update")[0]["size"], 8192);
    client.said()
}

/// It calls a tool only after examples, so the scripted model gives two.
fn check_a_call(scratch: &Scratch, model: &str) {
    for (name, flags) in [("README.md", &[][..]), ("Cargo.toml", &["--continue"])] {
        scratch.model.script([Reply::tool("read", json!({ "path": name })), Reply::say("Done.")]);
        scratch.run(&[&["exec", &format!("Read the file {name}")], flags].concat()).exits(0);
    }
    let run = scratch.run(&[
        "exec",
        "--continue",
        "--model",
        model,
        "--output",
        "json",
        "Read the file src/main.rs",
    ]);
    println!("{}{}", run.stderr, run.stdout);
    let receipt = run.exits(0).json();
    assert_eq!((&receipt["model"], &receipt["steps"]), (&json!(model), &json!(2)));
    assert_has!(scratch.entries("result").pop().unwrap()["content"], "fn main() {}");
}

#[test]
fn chat_messages_and_responses_on_llama_server() {
    let files = [("README.md", "# Demo\n"), ("Cargo.toml", "[package]\n"), ("src/main.rs", "fn main() {}\n")];
    let scratch = Scratch::with(&files);
    let server = Server::llama(&scratch, "template.jinja");
    let apis = ["chat", "anthropic", "responses"];
    let provider = |api| {
        format!(
            "providers.by-{api} = {{ preset = 'llamacpp', api = '{api}', base_url = 'http://{}' }}\n\
             models.'by-{api}/smol'.max_output = 48\n",
            server.address
        )
    };
    scratch.configure(&apis.map(provider).concat());
    for model in apis.map(|api| format!("by-{api}/smol")) {
        assert_has!(
            check_streaming(&scratch, &model),
            "only 8192 tokens, too small for most work. Start llama-server"
        );
        check_a_call(&scratch, &model);
    }
}

/// The scripted model makes the edit, since the small one cannot. The check's failure then follows a tool's result
/// as a message of the user's, which the template refuses, as it does the scripted model's ids.
#[test]
fn a_strict_template_takes_a_turn_with_a_failed_check() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let server = Server::llama(&scratch, "strict.jinja");
    scratch.configure(&format!(
        "providers.script.retries = 0\ncheck.command = 'echo The test has failed; false'\n\
         providers.llamacpp.base_url = 'http://{}'\nfallback_model = 'llamacpp/smol'\n\
         models.'llamacpp/smol'.max_output = 200",
        server.address
    ));
    scratch.model.script([
        Reply::tool("read", json!({ "path": "a" })),
        Reply::tool("edit", json!({ "path": "a", "old_string": "one", "new_string": "two" })),
        Reply::error(503, "The scripted model hands over."),
    ]);
    let run = scratch.run(&["exec", "--mode", "full-auto", "--output", "json", "Change one to two in a"]);
    println!("{}{}", run.stderr, run.stdout);
    let receipt = run.exits(0).json();
    assert_eq!((&receipt["status"], &receipt["model"]), (&json!("done"), &json!("llamacpp/smol")));
    assert_has!(scratch.model.last().told(), "The test has failed");
    let cached = scratch.home.join("cache").read_dir().unwrap().flatten();
    let learnt: String = cached.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect();
    assert_eq!(learnt, r#"["nine_character_ids","alternating_roles"]"#);
}

#[test]
fn text_through_ollama() {
    let scratch = Scratch::with(&[]);
    let server = Server::ollama(&scratch, "smol");
    let provider = format!("providers.ollama.base_url = 'http://{}'", server.address);
    std::fs::write(scratch.settings_file(), &provider).unwrap();
    assert_has!(scratch.run(&["doctor"]).exits(0).stdout, "ollama/smol:latest answered");
    assert_has!(check_streaming(&scratch, "ollama/smol"), "has no tool support");

    // Left to itself, Ollama would trim the prompt in silence.
    scratch.configure(&format!("{provider}\nmodels.'ollama/smol'.context_window = 256"));
    let said = scratch.run(&["exec", "--model", "ollama/smol", "Hello"]).exits(1).stderr;
    assert_has!(said, "does not fit the model's window");
}
