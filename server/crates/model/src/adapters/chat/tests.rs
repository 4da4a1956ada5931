//! One case for each way that real servers bend the format.

use serde_json::{Value, json};

use crate::stream::testing;
use crate::{Api, Completion, Error, Stop, Usage};

fn delta(delta: Value) -> String {
    format!("data: {}\n\n", json!({ "choices": [{ "index": 0, "delta": delta }] }))
}

fn call(fragment: Value) -> String {
    delta(json!({ "tool_calls": [fragment] }))
}

fn end(reason: &str) -> String {
    format!("data: {}\n\ndata: [DONE]\n\n", json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }))
}

fn decode(events: &[String]) -> Result<Completion, Error> {
    testing::decode(Api::Chat, events)
}

fn check_calls(fragments: &[Value], expected: &[(&str, &str, &str)]) {
    let events: Vec<_> = fragments.iter().cloned().map(call).chain([end("stop")]).collect();
    let calls = decode(&events).unwrap().reply.calls;
    let calls: Vec<_> = calls.iter().map(|call| (&*call.id, &*call.name, &*call.arguments)).collect();
    assert_eq!(calls, expected);
}

#[test]
fn counts_and_costs_that_stand_elsewhere() {
    let read = |usage: Value| {
        decode(&[testing::event(json!({ "usage": usage })), "data: [DONE]\n\n".to_owned()]).unwrap().usage
    };
    let apart = json!({ "upstream_inference_cost": 2.0 });
    let usage = |is_byok| json!({ "prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 9, "cost": 0.5, "is_byok": is_byok, "cost_details": apart });
    assert_eq!([true, false].map(|is_byok| read(usage(is_byok)).unwrap().cost_usd), [Some(2.5), Some(0.5)]);
    assert_eq!(read(usage(false)).unwrap().output, 4);
    assert_eq!(read(json!({ "prompt_tokens": 0, "completion_tokens": 0 })), None);
}

#[test]
fn text_among_comments_empty_chunks_and_late_usage() {
    let usage = json!({ "choices": [], "usage": {
        "prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": { "cached_tokens": 4 }, "cost": 0.5,
    }});
    let completion = decode(&[
        ": OPENROUTER PROCESSING\n\n".into(),
        delta(json!({ "role": "assistant", "content": null })),
        delta(json!({ "content": "hé" })).replace('\n', "\r\n"),
        delta(json!({})),
        delta(json!({ "content": "😀" })),
        end("stop").replace("data: [DONE]\n\n", ""),
        format!("data:{usage}"),
    ])
    .unwrap();
    assert_eq!(completion.reply.text, "hé😀");
    assert_eq!(
        completion.usage,
        Some(Usage { input: 9, cached: 4, output: 2, cost_usd: Some(0.5), ..Usage::default() })
    );
}

#[test]
fn interleaved_calls_join_by_index() {
    check_calls(
        &[
            json!({ "index": 0, "id": "a", "function": { "name": "read", "arguments": "{" } }),
            json!({ "index": 1, "id": "b", "function": { "name": "list", "arguments": "" } }),
            json!({ "index": 0, "id": "a", "function": { "name": "read", "arguments": "}" } }),
            json!({ "index": 1, "function": { "arguments": "{}" } }),
        ],
        &[("a", "read", "{}"), ("b", "list", "{}")],
    );
}

#[test]
fn calls_without_a_useful_index_or_id() {
    let both = [("a", "read", "{}"), ("b", "list", "{}")];
    for index in [json!(null), json!(0)] {
        let fragment =
            |id, name| json!({ "index": index, "id": id, "function": { "name": name, "arguments": "{}" } });
        check_calls(&[fragment("a", "read"), fragment("b", "list")], &both);
        check_calls(&[fragment("", "read"), fragment("", "list")], &[("", "read", "{}"), ("", "list", "{}")]);
    }
}

#[test]
fn arguments_as_an_object() {
    check_calls(
        &[json!({ "index": 0, "id": "a", "function": { "name": "read", "arguments": { "path": "x" } } })],
        &[("a", "read", r#"{"path":"x"}"#)],
    );
}

#[test]
fn half_a_call_is_never_returned() {
    let half = call(json!({ "index": 0, "id": "a", "function": { "name": "read", "arguments": "{\"pa" } }));
    let limited = decode(&[half.clone(), end("length")]).unwrap();
    assert_eq!((limited.stop, limited.reply.calls), (Stop::OutputLimit, vec![]));
    assert!(matches!(decode(&[half, "data: {\"choi".into()]), Err(Error::Cut(_))));
}

#[test]
fn reasoning_goes_back_as_it_came() {
    let detail = |text| json!([{ "type": "reasoning.text", "index": 0, "text": text }]);
    let sealed = json!({ "type": "reasoning.encrypted", "index": 0, "data": "x" });
    let reply = decode(&[
        delta(json!({ "reasoning_content": "", "reasoning": "a", "reasoning_details": detail("a") })),
        delta(json!({ "reasoning": "b", "reasoning_details": detail("b") })),
        delta(json!({ "reasoning_details": [sealed] })),
        end("stop"),
    ])
    .unwrap()
    .reply;
    assert_eq!(reply.reasoning, "ab");
    assert_eq!(
        reply.replay,
        Some(json!({ "reasoning": "ab", "reasoning_details": [detail("ab")[0], sealed] }))
    );
}

#[test]
fn errors_inside_a_successful_response() {
    let error =
        |code| decode(&[format!("data: {}\n\n", json!({ "error": { "code": code, "message": "no" } }))]);
    assert_eq!(error(json!(402)), Err(Error::Quota("no".into())));
    assert!(matches!(error(json!("invalid_api_key")), Err(Error::Key { .. })));
    assert!(matches!(decode(&[end("error")]), Err(Error::Cut(_))));
    assert!(error(json!("server_error")).unwrap_err().is_temporary());
    assert_eq!(
        decode(&["<html>Sign in</html>".into()]),
        Err(Error::Malformed("<html>Sign in</html>".into()))
    );
}

#[test]
fn usage_where_deepseek_and_moonshot_put_it() {
    let usage = json!({ "prompt_tokens": 9, "prompt_cache_hit_tokens": 7, "completion_tokens": 1 });
    let last = json!({ "choices": [{ "delta": {}, "finish_reason": "stop", "usage": usage }] });
    let expected = Usage { input: 9, cached: 7, output: 1, ..Usage::default() };
    assert_eq!(decode(&[testing::event(last)]).unwrap().usage, Some(expected));
}

#[test]
fn a_source_cannot_write_markdown() {
    let cited = json!({ "url_citation": { "title": "[a](x)\n# b", "url": "https://example.com/> <i" } });
    let reply = decode(&[delta(json!({ "content": "So.", "annotations": [cited, cited] })), end("stop")])
        .unwrap()
        .reply;
    assert_eq!(reply.text, "So.\n\nSources:\n- a (x) # b <https://example.com/i>");
}
