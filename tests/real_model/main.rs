//! A real model behind a real `llama-server`. SmolLM2-135M is far too small to code, so this checks
//! the wire and nothing else. Run it through `tests/run real-model`.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch, assert_has};
use serde_json::{Value, json};

struct LlamaServer(Child);

impl LlamaServer {
    /// Adds itself to the settings as the provider `llamacpp`.
    fn start(scratch: &Scratch) -> Self {
        let model = std::env::var("PILLION_TEST_GGUF").expect("run this through tests/run");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        let template = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real_model/template.jinja");
        let mut command = scratch.command("llama-server");
        command.args(["--model", &model, "--host", "127.0.0.1", "--port", &port, "--offline"]);
        command.args(["--jinja", "--chat-template-file", template, "--ctx-size", "8192", "--parallel", "1"]);
        command.args(["--temp", "0", "--n-predict", "64"]).stdout(Stdio::null());
        let mut server = Self(command.spawn().unwrap());

        let mut log = BufReader::new(server.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut seen = Vec::new();
        let ready = log
            .by_ref()
            .inspect(|line| seen.push(line.clone()))
            .any(|line| line.contains("server is listening"));
        assert!(ready, "llama-server did not start:\n{}", seen.join("\n"));
        std::thread::spawn(move || log.count());
        scratch.configure(&format!(
            "providers.llamacpp.base_url = \"http://127.0.0.1:{port}/v1\"\nmodels.\"llamacpp/smol\".context_window = 8192"
        ));
        server
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_streamed_turn_and_a_real_tool_call() {
    let files = [("README.md", "# Demo\n"), ("Cargo.toml", "[package]\n"), ("src/main.rs", "fn main() {}\n")];
    let scratch = Scratch::with(&files);
    let _server = LlamaServer::start(&scratch);

    let mut client = AcpClient::connect(&scratch, &["--model", "llamacpp/smol"], json!({}));
    client.new_session();
    let turn = client.begin("What is the capital of France?");
    let response = client.finish(turn);
    println!("streamed in {} pieces: {:?}", client.updates("agent_message_chunk").len(), client.said());
    // So small a model may ramble until the output limit.
    assert!(
        matches!(response["result"]["stopReason"].as_str(), Some("end_turn" | "max_tokens")),
        "{response}"
    );
    assert!(client.updates("agent_message_chunk").len() > 1);
    assert!(client.updates("usage_update")[0]["used"].as_u64().unwrap() > 500);

    // It calls a tool only after examples, so the scripted model gives two.
    for (name, flags) in [("README.md", &[][..]), ("Cargo.toml", &["--continue"])] {
        scratch.model.script([Reply::tool("read", json!({ "path": name })), Reply::say("Done.")]);
        scratch.run(&[&["exec", &format!("Read the file {name}")], flags].concat()).exits(0);
    }
    let run = scratch.run(&[
        "exec",
        "--continue",
        "--model",
        "llamacpp/smol",
        "--output",
        "json",
        "Read the file src/main.rs",
    ]);
    println!("{}{}", run.stderr, run.stdout);
    let receipt = run.exits(0).json();
    assert_eq!((&receipt["model"], &receipt["steps"]), (&json!("llamacpp/smol"), &json!(2)));
    let log = scratch.run(&["sessions", "show", "--json", receipt["session_id"].as_str().unwrap()]).json();
    let result: &Value =
        log["entries"].as_array().unwrap().iter().rfind(|entry| entry["type"] == "result").unwrap();
    assert_has!(result["content"], "fn main() {}");
}
