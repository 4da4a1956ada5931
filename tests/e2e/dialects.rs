//! Servers that speak an API in their own way: what they refuse, and how they word what they send.

use pillion_scripted_model::{Api, Reply, Request};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, edit, read};

through_every_adapter! {
    reasoning_in_tags_is_no_part_of_the_answer,
    a_server_that_wants_the_roles_to_alternate_gets_that,
    a_server_that_takes_one_call_in_a_reply_gets_that,
    a_history_that_is_refused_without_a_cause_is_retold,
    an_overflow_in_other_words_is_compacted,
    an_unexplained_refusal_of_a_nearly_full_window_is_compacted,
    a_limit_on_output_is_lowered_to_what_the_server_names,
}

fn project(api: Api, settings: &str) -> Scratch {
    let scratch = Scratch::with(&[("a", "alpha\n"), ("b", "beta\n")]);
    scratch.speak(api, settings);
    scratch
}

fn refuse(scratch: &Scratch, status: u16, words: &'static str, is_wrong: fn(&Request) -> bool) {
    scratch.model.object(move |request| is_wrong(request).then(|| Reply::error(status, words)));
}

fn calls_of(message: &Value) -> &[Value] {
    message["tool_calls"].as_array().map_or(&[], Vec::as_slice)
}

/// Runs a turn, and then another in a new process. The server must refuse one request in all.
#[track_caller]
fn assert_learnt_once(scratch: &Scratch, replies: impl Fn() -> Vec<Reply>) {
    let scripted = 2 * replies().len();
    for flags in [&[][..], &["--continue"]] {
        scratch.model.script(replies());
        let run = scratch.run(&[&["exec", "--mode", "full-auto", "go"], flags].concat()).exits(0);
        assert_eq!(run.stdout, "Finished.\n");
    }
    assert_eq!(scratch.model.requests().len(), scripted + 1);
}

fn reasoning_in_tags_is_no_part_of_the_answer(api: Api) {
    let scratch = project(api, "");
    scratch.model.script([Reply::say("<thi").text("nk>Two and two.</th").text("ink>\n\nFour.")]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.prompt("go");
    assert_eq!(client.text("agent_thought_chunk"), "Two and two.");
    assert_eq!(client.said(), "Four.");

    scratch.model.script([Reply::say("The template opened it.\n</think>\n\nFour.")]);
    let is_split = scratch.run(&["exec", "go"]).exits(0).stdout == "Four.\n";
    assert_eq!(is_split, matches!(api, Api::Chat | Api::Ollama));

    let call = r#"<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#;
    scratch.model.script([Reply::say(&format!("<think>\nI should read it.\n{call}")), read("a"), done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "it stands in the reasoning");
}

#[test]
fn content_that_comes_as_a_list_of_parts_is_read_whole() {
    let scratch = project(Api::Chat, "");
    let thought = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "Hm" }] });
    let parts = json!({ "content": [thought, { "type": "text", "text": "Do not" }] });
    scratch.model.script([Reply::default().delta(parts).text(" delete it.")]);
    assert_eq!(scratch.run(&["exec", "go"]).exits(0).stdout, "Do not delete it.\n");
    assert_eq!(scratch.entries("reply")[0]["reasoning"], "Hm");
}

/// As in Mistral's templates, calls and their results do not count.
fn a_server_that_wants_the_roles_to_alternate_gets_that(api: Api) {
    let scratch = project(api, "check.command = 'echo broken; false'");
    refuse(
        &scratch,
        500,
        "Jinja Exception: conversation roles must alternate user and assistant roles",
        |request| {
            let is_counted = |message: &&Value| message["role"] != "tool" && calls_of(message).is_empty();
            let mut turns = request.messages()[1..].iter().filter(is_counted).enumerate();
            turns.any(|(at, message)| (message["role"] == "user") != (at % 2 == 0))
        },
    );
    assert_learnt_once(&scratch, || vec![read("a"), edit("a", "alpha", "alpha!"), done()]);
    assert_has!(scratch.model.last().told(), "broken");
}

fn a_server_that_takes_one_call_in_a_reply_gets_that(api: Api) {
    let scratch = project(api, "");
    refuse(&scratch, 400, "This model only supports single tool-calls at once!", |request| {
        request.messages().iter().any(|message| calls_of(message).len() > 1)
    });
    assert_learnt_once(&scratch, || vec![read("a").call("read", json!({ "path": "b" })), done()]);
    assert_has!(scratch.model.last().contents("tool")[1], "beta");
}

#[test]
fn each_quirk_of_a_chat_server_is_learnt_from_one_refusal() {
    fn replies(request: &Request) -> impl Iterator<Item = &Value> {
        request.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant")
    }
    type Case = (&'static str, fn(&Request) -> bool);
    let cases: [Case; 7] = [
        ("Unknown field: stream_options", |request| request.body["stream_options"].is_object()),
        ("Tool call id must be a-z, A-Z, 0-9, with a length of 9.", |request| {
            let mut ids = replies(request).flat_map(calls_of).map(|call| call["id"].as_str().unwrap());
            ids.any(|id| id.len() != 9 || id.contains('_'))
        }),
        ("thinking is enabled but reasoning_content is missing in assistant tool call message", |request| {
            replies(request).any(|reply| reply["reasoning_content"].as_str().is_none_or(str::is_empty))
        }),
        ("property 'reasoning_content' is unsupported", |request| {
            replies(request).any(|reply| reply["reasoning_content"].is_string())
        }),
        ("text content blocks must be non-empty", |request| {
            replies(request).any(|reply| reply["content"] == "")
        }),
        ("System role not supported", |request| !request.contents("system").is_empty()),
        ("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", |request| {
            request.body["max_completion_tokens"] != 900
        }),
    ];
    for (words, is_wrong) in cases {
        let scratch = project(Api::Chat, "models.'script/one'.max_output = 900");
        refuse(&scratch, 400, words, is_wrong);
        assert_learnt_once(&scratch, || vec![read("a"), Reply::think("Hm").call("list", json!({})), done()]);
        assert_has!(scratch.model.last().body, "You are Pillion");
    }
}

#[test]
fn several_quirks_are_learnt_in_one_step_and_a_lost_effort_is_told() {
    let scratch = project(Api::Chat, "effort = 'high'");
    scratch.model.object(|request| {
        let extra =
            ["stream_options", "reasoning_effort"].into_iter().find(|name| !request.body[name].is_null())?;
        let detail = json!([{ "loc": ["body", extra], "msg": "Extra inputs are not permitted" }]);
        Some(Reply::page(422, json!({ "message": { "detail": detail } }).to_string()))
    });
    scratch.model.script([done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "so the provider's default holds");
}

#[test]
fn a_guess_that_did_not_help_is_not_kept() {
    let scratch = project(Api::Chat, "");
    scratch.model.script([
        Reply::error(400, "Unknown field: stream_options"),
        Reply::error(400, "No"),
        done(),
    ]);
    scratch.run(&["exec", "go"]).exits(1);
    scratch.run(&["exec", "go"]).exits(0);
    assert!(scratch.model.last().body["stream_options"].is_object());
}

fn a_history_that_is_refused_without_a_cause_is_retold(api: Api) {
    let scratch = project(api, "");
    refuse(&scratch, 400, "Bad request", |request| {
        request.contents("tool").iter().any(|result| result.contains("alpha"))
    });
    scratch.model.script([read("a"), read("b"), done(), done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "is sent them as plain text");
    assert_has!(scratch.model.last().told(), "alpha");
    assert_has!(scratch.model.last().result(), "beta");
    scratch.run(&["exec", "--continue", "again"]).exits(0);
}

/// The second turn's request is refused in these words, for as long as it has the first turn's long answer.
#[track_caller]
fn assert_compacts(api: Api, settings: &str, words: &'static str) {
    let scratch = project(api, settings);
    scratch.model.script([Reply::say(&"many words ".repeat(6000))]);
    scratch.run(&["exec", "one"]).exits(0);
    refuse(&scratch, 400, words, |request| request.contents("assistant").concat().len() > 60_000);
    scratch.model.encore("Short.");
    assert_has!(scratch.run(&["exec", "--continue", "two"]).exits(0).stderr, "Compacted the conversation");
}

fn an_overflow_in_other_words_is_compacted(api: Api) {
    let wordings = [
        "This model's maximum prompt length is 16000 but the request contains 18000 tokens.",
        "Input is too long for requested model.",
        "Your request exceeded model token limit: 16000",
        "Please reduce the length of the messages or completion.",
        "The input (18000 tokens) is longer than the model's context length (16000 tokens).",
        "invalid params, context window exceeds limit",
        "Range of input length should be [1, 16000]",
        "prompt token count of 18000 exceeds the limit of 16000",
        "Prompt exceeds max length",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 16000",
        "The decoder prompt (length 18000) is longer than the maximum model length of 16000.",
    ];
    // Each adapter gets some of them, since the wording is read in one place.
    for words in wordings.into_iter().skip(api as usize).step_by(Api::ALL.len()) {
        assert_compacts(api, "models.'script/one'.context_window = 100_000", words);
    }
}

fn an_unexplained_refusal_of_a_nearly_full_window_is_compacted(api: Api) {
    assert_compacts(api, "models.'script/one'.context_window = 22_000", "Bad request");
}

#[test]
fn a_refusal_that_a_small_request_gets_too_leaves_the_conversation_whole() {
    for window in [22_000, 16_500] {
        let scratch = project(Api::Chat, &format!("models.'script/one'.context_window = {window}"));
        let long = "many words ".repeat(6000);
        scratch.model.script([Reply::say(&long)]);
        scratch.run(&["exec", "one"]).exits(0);
        refuse(&scratch, 400, "Unsupported value: 'max'", |_| true);
        assert_has!(scratch.run(&["exec", "--continue", "two"]).exits(1).stderr, "Unsupported value");
        assert_eq!(scratch.entries("compaction"), [Value::Null; 0]);
    }
}

#[test]
fn the_models_words_in_an_error_are_not_taken_for_the_servers() {
    let scratch = project(Api::Chat, "effort = 'high'");
    let unparsed = "error parsing tool call: raw='more reasoning effort', err=unexpected end of JSON input";
    let groqs = json!({ "error": { "code": "tool_use_failed", "failed_generation": "Input is too long" } });
    scratch.model.script([Reply::error(500, unparsed), Reply::page(400, groqs.to_string()), done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "could not parse its tool call");
    assert_eq!(scratch.model.last().body["reasoning_effort"], "high");
}

#[test]
fn json_that_only_looks_like_a_call_is_an_answer_when_the_model_insists() {
    let scratch = project(Api::Chat, "");
    let answer = r#"{"name": "resize", "input": {"w": 1}}"#;
    scratch.model.script([answer; 3].map(Reply::say));
    assert_eq!(scratch.run(&["exec", "go"]).exits(0).stdout.trim(), answer);
    assert_eq!(scratch.run(&["exec", "--no-tools", "go"]).exits(0).stdout.trim(), answer);
}

fn a_limit_on_output_is_lowered_to_what_the_server_names(api: Api) {
    let scratch = project(api, "models.'script/one'.max_output = 9000");
    refuse(&scratch, 400, "max_tokens must be less than or equal to 4096", |request| {
        !request.body.to_string().contains(":4096")
    });
    assert_learnt_once(&scratch, || vec![done()]);
}

#[test]
fn a_small_balance_limits_the_output_for_this_turn_only() {
    let scratch = project(Api::Chat, "providers.script.preset = 'openrouter'");
    refuse(&scratch, 402, "You requested up to 65536 tokens, but can only afford 4000.", |request| {
        request.body["max_tokens"].as_u64().is_none_or(|most| most > 4000)
    });
    scratch.model.script([read("a"), done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "may write only 3600 tokens at a time");
    assert_eq!(scratch.model.requests().len(), 3);

    scratch.model.object(|_| None);
    scratch.model.script([done()]);
    scratch.run(&["exec", "go"]).exits(0);
    assert_lacks!(scratch.model.last().body, "max_tokens");
}
