//! The settings file.

use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has};

use crate::done;

#[test]
fn a_bad_setting_names_its_line_and_its_cause() {
    let scratch = Scratch::with(&[]);
    for (settings, message) in [
        ("\nmodle = \"a/b\"", "config.toml:2: unknown field `modle`"),
        ("[providers.a]\nbase_ur = \"x\"", "Did you mean `base_url`?"),
        ("mode = \"auto\"", "config.toml:1: `auto` is not a mode"),
        ("\n\nmodel = a/b", "config.toml:3: "),
        (
            "[providers.a]\nbase_url = \"localhost:8080\"",
            "config.toml:2: `localhost:8080` must start with http://",
        ),
        ("[permissions]\ndeny = [\"rm -rf\"]", "config.toml:2: `rm -rf` is not a rule"),
        ("", "No model is set"),
        ("model = \"qwen\"", "must be written PROVIDER/NAME"),
        ("model = \"olama/qwen\"", "Did you mean `ollama`?"),
        ("providers.a.api = \"gemeni\"", "config.toml:1: unknown variant `gemeni`"),
        ("providers.a.preset = \"grok\"", "unknown preset `grok`"),
        ("effort = \"lots\"", "config.toml:1: "),
        ("[context]\nmax_cost = 1", "It belongs above the first table."),
        ("[models.a/b]", "Put it in quotes"),
        ("max_cost = 0", "US dollars above 0"),
        ("context.compact_at = 80", "from 0.1 to 1"),
        ("models.\"a/b\".price = { input = -1, output = 1 }", "not below 0"),
    ] {
        std::fs::write(scratch.settings_file(), settings).unwrap();
        let run = scratch.run(&["exec", "--output", "json", "go"]).exits(2);
        assert_has!(run.stderr, message);
        assert_eq!(run.json()["status"], "misconfigured");
    }
}

#[test]
fn settings_as_people_save_them() {
    let scratch = Scratch::with(&[]);
    let clean = std::fs::read_to_string(scratch.settings_file()).unwrap();
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let as_text = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace("/v1", "/v1/ "),
        clean.replace("/v1", ""),
    ];
    for bytes in as_text.map(String::into_bytes).into_iter().chain([utf16]) {
        std::fs::write(scratch.settings_file(), bytes).unwrap();
        scratch.model.script([done()]);
        scratch.run(&["exec", "go"]).exits(0);
        assert_eq!(scratch.model.last().path, "/v1/chat/completions");
    }
}

#[test]
fn a_flag_beats_the_variable_which_beats_the_file() {
    let scratch = Scratch::with(&[]);
    for (arguments, model) in
        [(&["exec", "go"][..], "variable"), (&["exec", "--model", "script/flag", "go"], "flag")]
    {
        scratch.model.script([done()]);
        Run::of(scratch.pillion(arguments).env("PILLION_MODEL", "script/variable").spawn().unwrap()).exits(0);
        assert_eq!(scratch.model.last().body["model"], model);
    }
}

#[test]
fn the_servers_outlive_bad_settings_and_take_the_correction() {
    let scratch = Scratch::with(&[]);
    scratch.configure("mdoe = 1");
    let mut editor = Editor::start(&scratch, "suggest");
    editor.hear("config.toml:3");
    editor.prompt("go");
    editor.hear("Did you mean `mode`?");
    let mut client = AcpClient::connect(&scratch, &[], serde_json::json!({}));
    assert_has!(client.new_session()["error"]["message"], "config.toml:3");

    std::fs::write(scratch.settings_file(), crate::faults::dead_provider()).unwrap();
    editor.prompt("one");
    editor.hear("Cannot reach the model");

    scratch.configure("");
    scratch.model.script([done(), done()]);
    editor.prompt("two");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().told(), "one\n\ntwo");
    client.new_session();
    client.prompt("go");
}

#[test]
fn instructions_that_cannot_be_read_are_not_dropped_in_silence() {
    let scratch = Scratch::with(&[("AGENTS.md", "Use tabs.\0")]);
    scratch.model.script([done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "AGENTS.md is not used: it is a binary file.");
}

#[test]
fn the_schema_takes_the_docs_examples_and_refuses_mistakes() {
    let docs = concat!(env!("CARGO_MANIFEST_DIR"), "/docs");
    let read = |name: &str| std::fs::read_to_string(format!("{docs}/{name}")).unwrap();
    let schema = serde_json::from_str(&read("schemas/settings.schema.json")).unwrap();
    let schema = jsonschema::validator_for(&schema).unwrap();
    let faults = |text: &str| {
        let settings = toml_edit::de::from_str(text).unwrap();
        Vec::from_iter(schema.iter_errors(&settings).map(|error| error.to_string()))
    };
    for page in ["agents", "context", "hooks", "mcp", "models", "security", "settings", "tasks"] {
        let text = read(&format!("{page}.md"));
        assert_has!(text, "```toml\n");
        for example in text.split("```toml\n").skip(1) {
            assert_eq!(faults(example.split("```").next().unwrap()), [""; 0], "{page}");
        }
    }
    for mistake in
        ["modle = 'a/b'", "mode = 'auto'", "max_steps = 0", "mcp.a.comand = 'x'", "hooks.turn_end = [{}]"]
    {
        assert_eq!(faults(mistake).len(), 1, "{mistake}");
    }
}
