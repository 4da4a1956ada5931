//! A provider that asks for time, has nothing left, or stays away until the fallback model takes over.

use pillion_scripted_model::{Api, Model, Reply};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, read};

through_every_adapter! {
    a_wait_that_is_named_only_in_the_stream_is_kept,
    the_fallback_model_finishes_the_turn_and_the_next_starts_with_the_first,
}

fn a_wait_that_is_named_only_in_the_stream_is_kept(api: Api) {
    let scratch = Scratch::with(&[]);
    scratch.speak(api, "");
    let error =
        json!({ "code": "rate_limit_exceeded", "message": "Rate limit reached. Please try again in 11s." });
    let event = json!({ "type": "error", "error": error });
    scratch.model.script([Reply::page(
        200,
        if api == Api::Ollama { format!("{event}\n") } else { format!("data: {event}\n\n") },
    )]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    client.until(|client| client.said().contains("Trying again"));
    assert_has!(client.said(), "Trying again in 11.0 s");
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
}

fn with_fallback(api: Api) -> (Scratch, Model) {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    let spare = Model::start();
    let url = spare.base_url();
    scratch.speak(
        api,
        &format!(
            "providers.script.retries = 1\nproviders.spare.base_url = '{url}'\nfallback_model = 'spare/two'"
        ),
    );
    (scratch, spare)
}

fn the_fallback_model_finishes_the_turn_and_the_next_starts_with_the_first(api: Api) {
    let (scratch, spare) = with_fallback(api);
    let reading = Reply::think("Hm").call("read", json!({ "path": "a" }));
    scratch.model.script([reading, Reply::error(529, "overloaded"), Reply::error(529, "overloaded")]);
    spare.script([read("a"), done()]);
    let run = scratch.run(&["exec", "--output", "json", "go"]).exits(0);
    assert_has!(run.stderr, "overloaded. The fallback model spare/two takes over from script/one");
    assert_eq!(run.json()["model"], "spare/two");
    assert_has!(spare.requests()[0].result(), "alpha");

    scratch.model.script([done()]);
    assert_eq!(
        scratch.run(&["exec", "--continue", "--output", "json", "more"]).exits(0).json()["model"],
        "script/one"
    );
}

#[test]
fn the_fallback_is_for_a_model_that_is_away_and_is_tried_once() {
    let (scratch, spare) = with_fallback(Api::Chat);
    scratch.model.script([Reply::error(401, "who is this")]);
    assert_lacks!(scratch.run(&["exec", "go"]).exits(1).stderr, "fallback");

    scratch.model.script([Reply::error(429, "insufficient_quota")]);
    spare.script([Reply::error(402, "none here either")]);
    assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, "none here either");

    scratch.model.script([Reply::say("So far").cut(), Reply::say("So far").cut()]);
    spare.script([done()]);
    scratch.run(&["exec", "go"]).exits(0);
    assert_eq!(spare.last().contents("assistant"), ["So far"]);

    scratch.configure("providers.script.retries = 0\nfallback_model = 'nowhere/two'");
    scratch.model.script([Reply::error(529, "overloaded")]);
    assert_has!(
        scratch.run(&["exec", "go"]).exits(75).stderr,
        "`fallback_model` cannot be used. The provider `nowhere`"
    );
}

#[test]
fn the_fallback_also_takes_over_when_a_compaction_is_due() {
    let (scratch, spare) = with_fallback(Api::Chat);
    scratch.model.script([Reply::say(&"many words ".repeat(50_000)).using(100, 0, 120_000, 0)]);
    scratch.run(&["exec", "one"]).exits(0);
    scratch.model.script([Reply::error(529, "overloaded"), Reply::error(529, "overloaded")]);
    spare.encore("Short.");
    assert_has!(scratch.run(&["exec", "--continue", "two"]).exits(0).stderr, "spare/two takes over");
}

#[test]
fn a_key_that_cannot_work_is_not_retried_and_its_cure_is_named() {
    let gemini = |message: &str, quota: &str| {
        let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "20s" }]);
        Reply::page(
            429,
            json!({ "error": { "code": 429, "message": message, "details": details } }).to_string(),
        )
    };
    let cases = [
        (
            gemini("Quota exceeded for metric: free_tier_requests, limit: 0", "PerMinute-FreeTier"),
            "The Flash models",
        ),
        (gemini("Quota exceeded, limit: 20", "RequestsPerDayPerProject-FreeTier"), "today's quota"),
        (Reply::error(429, "subscription_sharing_usage_limit_exceeded"), "no credit or quota left"),
        (Reply::error(403, "Your team doesn't have any credits yet"), "no credit or quota left"),
        (Reply::error(400, "You have reached your specified API usage limits"), "no credit or quota left"),
        (
            Reply::error(413, "Request too large on tokens per minute (TPM): Limit 8000"),
            "may send in a minute",
        ),
        (Reply::error(400, "This key needs the anthropic-workspace-id header"), "under [providers.script]"),
        (Reply::error(402, "You requested up to 65536 tokens, but can only afford 40."), "Add credit there"),
    ];
    let scratch = Scratch::with(&[]);
    for (reply, cure) in cases {
        scratch.model.script([reply]);
        assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, cure);
    }
}
