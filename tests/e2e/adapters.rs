//! One suite of scenarios, through each of the five adapters. `tests/run sdk-types` checks all that they
//! exchange against the vendors' own types.

use pillion_scripted_model::{Api, Gate, Reply, Request};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::images::picture;
use crate::{done, edit, read, shell};

macro_rules! through_every_adapter {
    ($($scenario:ident,)*) => {$(
        mod $scenario {
            through_every_adapter!($scenario: chat Chat, responses Responses, anthropic Anthropic, gemini Gemini, ollama Ollama);
        }
    )*};
    ($scenario:ident: $($name:ident $api:ident),*) => {$(
        #[test]
        fn $name() {
            super::$scenario(super::Api::$api);
        }
    )*};
}

through_every_adapter! {
    reasoning_and_text_stream_as_they_come,
    parallel_calls_run_and_their_reasoning_is_replayed,
    each_request_extends_the_last,
    images_reach_the_model,
    effort_headers_and_the_key_are_sent,
    the_provider_searches_the_web,
    tokens_and_dollars_are_counted,
    a_cut_stream_is_retried_and_shows_once,
    an_empty_reply_is_asked_again,
    a_reply_cut_by_the_output_limit_goes_on,
    errors_are_retried_or_explained,
    a_cancelled_call_leaves_every_call_a_result,
    an_overflow_is_compacted,
}

fn project(api: Api, settings: &str) -> Scratch {
    let scratch = Scratch::with(&[("a", "alpha\n"), ("b", "béta 🚲\n")]);
    scratch.speak(api, settings);
    scratch
}

fn reasoning_and_text_stream_as_they_come(api: Api) {
    let (scratch, gates) = (project(api, ""), [Gate::default(), Gate::default()]);
    scratch.model.script([Reply::think("Let me see")
        .hold(&gates[0])
        .text("Één")
        .hold(&gates[1])
        .text(" 🚲")]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    client.until(|client| client.text("agent_thought_chunk") == "Let me see");
    gates[0].open();
    client.until(|client| client.said() == "Één");
    gates[1].open();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "end_turn");
    assert_eq!(client.said(), "Één 🚲");
    assert_eq!((scratch.model.last().api, scratch.model.last().model()), (Some(api), "one"));
}

/// The model refuses a signature that is not the one that it gave for this place in this conversation.
fn parallel_calls_run_and_their_reasoning_is_replayed(api: Api) {
    let scratch = project(api, "");
    let both = Reply::think("Both at once").text("Looking.");
    let both = both.call("read", json!({ "path": "a" })).call("read", json!({ "path": "b" }));
    scratch.model.script([both, edit("a", "alpha", "gamma"), Reply::think("That is all").text("Changed.")]);
    assert_eq!(scratch.run(&["exec", "go"]).exits(0).stdout, "Changed.\n");
    assert_eq!(scratch.read("a"), "gamma\n");

    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "more"]).exits(0);
    let last = scratch.model.last();
    assert_has!(last.contents("tool")[0], "alpha");
    assert_has!(last.contents("tool")[1], "béta 🚲");
    assert_eq!(last.reasoning(), ["Both at once", "That is all"]);
    let is_signed = last.messages().iter().any(|message| message["signature"].is_string());
    assert_eq!(is_signed, !matches!(api, Api::Chat | Api::Ollama));
}

fn each_request_extends_the_last(api: Api) {
    let scratch = project(api, "");
    scratch.model.script([Reply::think("Hm").call("read", json!({ "path": "a" })), done(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    ["one", "/mode plan", "two"].into_iter().for_each(|prompt| client.prompt(prompt));
    client.wire.close();
    scratch.write("AGENTS.md", "Use spaces.");
    scratch.write("a", "changed\n");
    scratch.model.script([read("b"), done()]);
    scratch.run(&["exec", "--continue", "three"]).exits(0);

    let requests = scratch.model.requests();
    for pair in requests.windows(2) {
        assert!(pair[1].extends(&pair[0]) && !pair[0].extends(&pair[1]), "{pair:#?}");
    }
    assert_has!(requests[2].told(), "Mode: plan.");
    let body = &requests[4].body;
    match api {
        Api::Anthropic => {
            let last = |list: &Value| list.as_array().unwrap().last().unwrap().clone();
            for block in
                [last(&body["tools"]), last(&body["system"]), last(&last(&body["messages"])["content"])]
            {
                assert_eq!(block["cache_control"]["type"], "ephemeral");
            }
        }
        Api::Responses => assert_eq!(body["prompt_cache_key"], scratch.session_id()),
        _ => assert_lacks!(body, "cache_"),
    }
}

fn images_reach_the_model(api: Api) {
    let (scratch, attached, opened) = (project(api, ""), picture(3, 2), picture(2, 3));
    scratch.write("one.png", &attached.bytes);
    scratch.write("two.png", &opened.bytes);
    scratch.model.script([read("two.png").call("read", json!({ "path": "a" })), done()]);
    scratch.run(&["exec", "--image", "one.png", "Compare"]).exits(0);
    assert_eq!(scratch.model.last().images(), [attached.base64, opened.base64]);
}

fn effort_headers_and_the_key_are_sent(api: Api) {
    let settings = r#"
        providers.script.api_key_env = "KEY"
        providers.script.headers = { x-team = "blue" }
        providers.script.headers_env = { x-token = "TOKEN" }
        models."script/one" = { reasoning = "effort", max_output = 2000 }"#;
    let scratch = project(api, settings);
    scratch.model.script([done()]);
    scratch.run_with_variables(&["exec", "--effort", "high", "go"], &[("KEY", "k"), ("TOKEN", "t")]).exits(0);
    let request = scratch.model.last();
    let (effort, high, limit) = match api {
        Api::Chat => ("/reasoning_effort", json!("high"), "/max_tokens"),
        Api::Responses => ("/reasoning/effort", json!("high"), "/max_output_tokens"),
        Api::Anthropic => ("/output_config/effort", json!("high"), "/max_tokens"),
        Api::Gemini => (
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("HIGH"),
            "/generationConfig/maxOutputTokens",
        ),
        Api::Ollama => ("/think", json!(true), "/options/num_predict"),
    };
    assert_eq!([effort, limit].map(|at| request.body.pointer(at)), [Some(&high), Some(&json!(2000))]);
    assert_eq!((request.header("x-team"), request.header("x-token")), (Some("blue"), Some("t")));
    let (header, key) =
        if api == Api::Gemini { ("x-goog-api-key", "k") } else { ("authorization", "Bearer k") };
    assert_eq!(request.header(header), Some(key));
}

fn the_provider_searches_the_web(api: Api) {
    let preset = if api == Api::Chat { "providers.script.preset = \"openai\"" } else { "" };
    let scratch = project(api, &format!("providers.script.web_search = true\n{preset}"));
    if api == Api::Ollama {
        scratch.model.script([done()]);
        return assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "`web_search` has no effect");
    }
    scratch.model.script([Reply::search("today's news").text("It rains."), done()]);
    let run = scratch.run(&["exec", "What is new?"]).exits(0);
    assert_has!(run.stdout, "https://example.com/news");
    // Chat Completions does not say what was searched for.
    assert_eq!(run.stderr.contains("Search the web for today's news"), api != Api::Chat, "{run:#?}");
    scratch.run(&["exec", "--continue", "Thanks"]).exits(0);
    let requests = scratch.model.requests();
    assert_has!(requests[0].body, if api == Api::Gemini { "googleSearch" } else { "web_search" });
    assert!(requests[1].extends(&requests[0]));
    assert_eq!(requests[1].body.to_string().contains("sealed page"), api == Api::Anthropic);
}

fn tokens_and_dollars_are_counted(api: Api) {
    let scratch = project(api, "models.\"script/one\".price = { input = 2, output = 10, cache_read = 0.5 }");
    scratch.model.script([read("a").using(3000, 0, 100, 0), done().using(5000, 2000, 400, 300)]);
    let receipt = scratch.run(&["exec", "--output", "json", "go"]).exits(0).json();
    // Ollama tells neither.
    let (cached, reasoning, cost) = if api == Api::Ollama { (0, 0, 0.021) } else { (2000, 300, 0.018) };
    let counts =
        ["input", "cached", "output", "reasoning"].map(|kind| &receipt["usage"][format!("{kind}_tokens")]);
    assert_eq!(counts, [8000, cached, 500, reasoning]);
    assert!((receipt["cost_usd"].as_f64().unwrap() - cost).abs() < 1e-9, "{receipt}");
    assert_eq!(receipt["context"]["used_tokens"], 5400);
}

/// Row 43.
fn a_cut_stream_is_retried_and_shows_once(api: Api) {
    let (scratch, gate) = (project(api, ""), Gate::default());
    let half = Reply::say("I will ").hold(&gate).call("shell", json!({ "command": "touch mark" })).cut();
    scratch.model.script([half, Reply::say("I wi").text("ll not.")]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|client| client.said() == "I will ");
    gate.open();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "end_turn");
    assert_eq!(client.said(), "I will not.");
    assert_has!(client.text("agent_thought_chunk"), "try 2 of 5");
    assert!(!scratch.path("mark").exists());
    assert_eq!(scratch.model.requests()[0].body, scratch.model.last().body);
}

fn an_empty_reply_is_asked_again(api: Api) {
    let scratch = project(api, "");
    scratch.model.script([Reply::default(), Reply::think("Only this"), done()]);
    let run = scratch.run(&["exec", "go"]).exits(0);
    assert_eq!((&*run.stdout, run.stderr.matches("asked again").count()), ("Finished.\n", 2));
    assert_eq!(scratch.model.last().contents("assistant"), [""; 0]);
}

fn a_reply_cut_by_the_output_limit_goes_on(api: Api) {
    let scratch = project(api, "");
    let half = Reply::say("two, ").raw_call("shell", r#"{"command": "touch mark""#).finish("length");
    scratch.model.script([Reply::think("Count").text("One, ").finish("length"), half, Reply::say("three.")]);
    assert_eq!(scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0).stdout, "One, two, three.\n");
    assert!(!scratch.path("mark").exists());
    let last = scratch.model.last();
    assert_eq!(last.contents("assistant"), ["One, ", "two, "]);
    assert_has!(last.told(), "Continue exactly where it stopped");
    assert_lacks!(last.body, "touch mark");
}

/// Row 43.
fn errors_are_retried_or_explained(api: Api) {
    let scratch = project(api, "");
    scratch.model.script([Reply::error(429, "slow down"), Reply::error(500, "oops"), done()]);
    assert_has!(
        scratch.run(&["exec", "go"]).exits(0).stderr,
        "(HTTP 500). Trying again in 0.0 s, try 3 of 10"
    );
    for (reply, told) in [
        (Reply::error(401, "who is this"), "refused the key (HTTP 401): who is this"),
        (Reply::error(429, "insufficient_quota"), "no credit or quota left"),
    ] {
        scratch.model.script([reply]);
        assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, told);
    }
    if api != Api::Ollama {
        scratch.model.script([Reply::say("Well").finish("content_filter")]);
        assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, "content filter stopped the reply");
    }
}

/// Row 36, by a cancel and then by a kill.
fn a_cancelled_call_leaves_every_call_a_result(api: Api) {
    for is_killed in [false, true] {
        let scratch = project(api, "");
        let three = shell("echo >> ran").call("shell", json!({ "command": "echo $$ > pid; exec sleep 600" }));
        scratch.model.script([three.call("shell", json!({ "command": "touch mark" })), done()]);
        let mut client = AcpClient::start(&scratch, "full-auto");
        let turn = client.begin("go");
        scratch.pid("pid");
        if is_killed {
            client.wire.kill();
        } else {
            client.cancel();
            client.finish(turn);
        }
        scratch.run(&["exec", "--continue", "--mode", "full-auto", "And now?"]).exits(0);
        assert_eq!(scratch.model.last().contents("tool").len(), 3);
        assert!(scratch.read("ran") == "\n" && !scratch.path("mark").exists());
    }
}

/// Pillion is not told the window, so it first hears of it in the provider's own words.
fn an_overflow_is_compacted(api: Api) {
    let scratch = project(api, "");
    (0..8).for_each(|at| scratch.write(&format!("f{at}"), "some words on a line\n".repeat(200)));
    scratch.model.limit_window(8000);
    let mut next = 0..8;
    scratch.model.improvise(move |request: &Request| {
        match request.told().contains("replaced by a summary") {
            true => Reply::say("I read some files."),
            false => next
                .next()
                .map_or(done(), |at| Reply::think("Next").call("read", json!({ "path": format!("f{at}") }))),
        }
    });
    let run = scratch.run(&["exec", "Read them all, and never use tabs"]).exits(0);
    assert_has!(run.stderr, "Compacted the conversation");
    assert!(scratch.model.requests().iter().any(|request| request.tokens() > 8000));
    assert_has!(scratch.model.last().told(), "Read them all, and never use tabs");
    assert_has!(scratch.model.last().told(), "I read some files.");
    assert_eq!(scratch.entries("result").len(), 8);
}
