//! Tool calls that a model writes into its text, because its server does not parse them.

use pillion_scripted_model::{Api, Gate, Reply};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, read, shell};

const QWEN: &str = "<function=write>\n<parameter=path>\nnew\n</parameter>\n<parameter=content>\n12\n\n</parameter>\n</function>";
const BARE: &str = r#"{"name": "write", "arguments": {"path": "new", "content": "12\n"}}"#;
const BROKEN: &str =
    r#"<tool_call>{"name": "write", "arguments": {"path": "new", "content": "12}}</tool_call>"#;

through_every_adapter! {
    a_call_after_a_sentence_runs_and_is_stored_as_a_call,
    a_broken_call_is_asked_for_again,
    a_reply_that_the_output_limit_cut_runs_nothing,
}

fn project(api: Api) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.speak(api, "");
    scratch
}

fn a_call_after_a_sentence_runs_and_is_stored_as_a_call(api: Api) {
    let scratch = project(api);
    let (start, end) = QWEN.split_at(5);
    scratch.model.script([Reply::think("Easy").text("I'll write it.\n\n").text(start).text(end), done()]);
    let run = scratch.run(&["exec", "go"]).exits(0);
    assert_eq!(scratch.read("new"), "12\n");
    assert_eq!(run.stdout, "Finished.\n");
    assert_has!(run.stderr, "its server is not parsing calls");
    assert_lacks!(run.stderr, "<func");

    let last = scratch.model.last();
    let reply = last.messages().iter().find(|message| message["role"] == "assistant").unwrap();
    assert_eq!(reply["content"], "I'll write it.");
    assert_eq!(reply["tool_calls"][0]["function"]["name"], "write");
    assert_eq!(last.contents("tool").len(), 1);
    assert_lacks!(last.body, "<func");
    assert_lacks!(Value::from(scratch.entries("reply")), "<func");
}

fn a_broken_call_is_asked_for_again(api: Api) {
    let scratch = project(api);
    scratch.model.script([Reply::say(BROKEN), Reply::say(BARE), done()]);
    assert_eq!(scratch.run(&["exec", "go"]).exits(0).stdout, "Finished.\n");
    assert_has!(scratch.model.requests()[1].told(), "Nothing was run, since its JSON is not valid");
    assert_eq!(scratch.read("new"), "12\n");
}

fn a_reply_that_the_output_limit_cut_runs_nothing(api: Api) {
    let scratch = project(api);
    let cut = |text: &str| Reply::say(text).finish("length");
    scratch.model.script([cut(&format!("Writing.\n{QWEN}")), cut(&QWEN[..50]), done()]);
    assert_lacks!(scratch.run(&["exec", "go"]).exits(0).stdout, "<func");
    assert!(!scratch.path("new").exists());
}

#[test]
fn the_forms_of_local_models_all_run() {
    let arguments = r#"{"path": "new", "content": "12\n"}"#;
    for text in [
        format!("<tool_call>\n{QWEN}\n</tool_call>"),
        format!("Here goes.<tool_call>\n{BARE}\n</tool_call>"),
        format!("[TOOL_CALLS] [{BARE}]"),
        format!("Writing it now[TOOL_CALLS]write[ARGS]{arguments}"),
        format!("Sure, I'll write it.\n{BARE}"),
        format!(r#"<|python_tag|>{{"name": "write", "parameters": {arguments}}}"#),
        format!("```json\n{BARE}\n```"),
        "<tool_call>Write<arg_key>file_path</arg_key><arg_value>new</arg_value>\
         <arg_key>content</arg_key><arg_value>12\n</arg_value></tool_call>"
            .to_owned(),
    ] {
        let scratch = Scratch::with(&[]);
        scratch.model.script([Reply::say(&text), done()]);
        assert_eq!(scratch.run(&["exec", "go"]).exits(0).stdout, "Finished.\n", "{text}");
        assert_eq!(scratch.read("new"), "12\n", "{text}");
    }
}

#[test]
fn written_calls_run_in_order_with_their_values_read_by_the_schema_and_obey_the_rules() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    scratch.configure("permissions.deny = ['edit(new)']");
    let read = "<function=read><parameter=path>a</parameter><parameter=offset>2</parameter></function>";
    scratch.model.script([Reply::say(&format!("{read}\n{QWEN}")), done()]);
    scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    let last = scratch.model.last();
    assert_eq!(last.contents("tool").first(), Some(&"2\ttwo\n"));
    assert_has!(last.result(), "Forbidden");
    assert!(!scratch.path("new").exists());
}

#[test]
fn a_model_that_never_makes_a_clear_call_fails_the_turn() {
    let scratch = Scratch::with(&[]);
    let replies =
        [BROKEN, &format!("{QWEN}\nI have written it."), &format!("I'll write it:\n```\n{BARE}\n```")];
    scratch.model.script(replies.map(Reply::say));
    let run = scratch.run(&["exec", "go"]).exits(1);
    assert_has!(run.stderr, "wrote a tool call as text three times");
    assert_eq!(run.stdout, "");
    assert!(!scratch.path("new").exists());
}

#[test]
fn a_tool_that_is_not_offered_does_not_run() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say(QWEN), done()]);
    scratch.run(&["exec", "--allow-tools", "read", "go"]).exits(0);
    assert_has!(scratch.model.last().told(), "there is no tool `write` here");
    assert!(!scratch.path("new").exists());
}

#[test]
fn an_example_is_shown_whole_and_never_runs() {
    let scratch = Scratch::with(&[]);
    for text in [
        format!("Qwen writes calls in XML.\n\n```xml\n{QWEN}\n```"),
        format!("A call is `{BARE}`"),
        format!("Qwen writes this:\n{QWEN}\nIts server then parses that."),
        r#"{"name": "write", "version": "1.0.0"}"#.to_owned(),
    ] {
        scratch.model.script([Reply::say(&text)]);
        let mut client = AcpClient::start(&scratch, "full-auto");
        client.prompt("explain");
        assert_eq!(client.said(), text);
        assert!(client.updates("tool_call").is_empty());
    }
}

#[test]
fn a_call_that_is_only_put_on_show_does_not_run() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say(&format!("To make the file, a client sends this:\n\n{BARE}")), done()]);
    assert_has!(scratch.run(&["exec", "--mode", "full-auto", "explain"]).exits(0).stderr, "was not run");
    assert!(!scratch.path("new").exists());
}

#[test]
fn an_example_that_the_output_limit_split_never_runs() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("Qwen writes this.\n```\n").finish("length"), Reply::say(QWEN)]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stdout, QWEN);
    assert!(!scratch.path("new").exists());
}

#[test]
fn a_call_that_is_quoted_from_a_file_never_runs() {
    for look in [read("notes"), shell("cat notes")] {
        let scratch = Scratch::with(&[("notes", QWEN)]);
        let fenced = format!("```\n{QWEN}\n```\n");
        scratch.model.script([look, Reply::say(&format!("The file says:\n{QWEN}")), Reply::say(&fenced)]);
        assert_eq!(scratch.run(&["exec", "--mode", "full-auto", "Show the notes"]).exits(0).stdout, fenced);
        assert!(!scratch.path("new").exists());
    }
}

#[test]
fn a_short_call_is_not_taken_for_a_quotation_of_the_prompt() {
    let scratch = Scratch::with(&[("a", "")]);
    scratch.model.script([Reply::say("<tool_call>list</tool_call>"), done()]);
    scratch.run(&["exec", "list the files"]).exits(0);
    assert_eq!(scratch.model.last().result().trim(), "a");
}

#[test]
fn the_sentence_streams_at_once_and_the_call_becomes_a_card() {
    let (scratch, gate) = (Scratch::with(&[]), Gate::default());
    scratch.model.script([Reply::say("I'll write it.\n<fun").hold(&gate).text(&QWEN[4..]), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|client| !client.said().is_empty());
    assert_eq!(client.said(), "I'll write it.\n");
    gate.open();
    client.finish(turn);
    assert_lacks!(client.said(), "<fun");
    assert_eq!(client.updates("tool_call")[0]["rawInput"], json!({ "path": "new", "content": "12\n" }));
}
