use serde_json::{Value, json};

use super::{Finding, Holdback, find};

const HERMES: &str = r#"<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>"#;
const BARE: &str = r#"{"name": "read", "arguments": {"path": "a"}}"#;
/// Each is a call of `read` with the path `a`.
const FORMS: [&str; 21] = [
    HERMES,
    BARE,
    "<function=read>\n<parameter=path>\na\n</parameter>\n</function>",
    "<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
    "<tool_call>\n<function=read>\n<parameter=path>a\n</parameter>\n</function>\n</tool_call>\n",
    r#"<function=read>{"path": "a"}</function>"#,
    "<tool_call>\n{\"arguments\": {\"path\": \"a\"}, \"name\": \"read\"}",
    r#"<tools>{"name": "read", "arguments": {"path": "a"}}</tools>"#,
    r#"[TOOL_CALLS] [{"name": "read", "arguments": {"path": "a"}, "id": "a1b2c3d4e"}]"#,
    r#"[TOOL_CALLS]read[ARGS]{"path": "a"}"#,
    r#"[TOOL_CALLS]read[CALL_ID]a1b2c3d4e[ARGS]{"path": "a"}</s>"#,
    r#"[TOOL_CALLS]read{"path": "a"}"#,
    r#"<|python_tag|>{"type": "function", "name": "read", "parameters": {"path": "a"}}<|eom_id|>"#,
    r#"{"tool_calls": [{"type": "function", "function": {"name": "read", "arguments": {"path": "a"}}}]}"#,
    "[read(path='a')]",
    "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
    "<minimax:tool_call>\n<invoke name=\"read\">\n<parameter name=\"path\">a</parameter>\n</invoke>\n</minimax:tool_call>",
    r#"<|tool_calls_section_begin|><|tool_call_begin|>read:0<|tool_call_argument_begin|>{"path": "a"}<|tool_call_end|><|tool_calls_section_end|>"#,
    r#"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{"path": "a"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"#,
    "<｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\n{\"path\": \"a\"}\n```<｜tool▁call▁end｜>",
    r#"<|start|>assistant<|channel|>commentary to=read <|constrain|>json<|message|>{"path": "a"}<|call|>"#,
];

fn found(text: &str) -> Finding<'_> {
    find("", text, &|name| ["read", "list", "write"].contains(&name))
}

/// Each call as its name and its arguments.
#[track_caller]
fn calls(text: &str) -> Value {
    match found(text) {
        Finding::Calls { calls, .. } => calls.iter().map(|call| json!([call.name, call.arguments])).collect(),
        other => panic!("{other:?} in {text:?}"),
    }
}

/// What is shown before the end of a reply that comes one character at a time.
fn streamed(text: &str) -> String {
    let mut holdback = Holdback::after("");
    text.chars().map(|character| holdback.push(&character.to_string()).to_owned()).collect()
}

#[test]
fn every_form_is_read_alone_after_a_sentence_and_twice_and_is_never_streamed() {
    let read = json!(["read", { "path": "a" }]);
    for form in FORMS {
        for lead in ["", "\n", "I'll look at example.txt.\n\n", "Let me fix the syntax: "] {
            let text = format!("{lead}{form}");
            assert_eq!(calls(&text), json!([read]), "{text}");
            assert_eq!(streamed(&text), lead);
        }
        assert_eq!(calls(&format!("{form}\n{form}")), json!([read, read]), "{form}");
    }
}

#[test]
fn without_a_cue_only_a_tagged_call_after_a_plain_sentence_runs() {
    assert_eq!(calls(&format!("看一下。{HERMES}")), json!([["read", { "path": "a" }]]));
    assert!(matches!(found(&format!("It is simple.\n{BARE}")), Finding::Unclear { .. }));
    let leads = [
        "To read it, a client sends this:",
        "**Example:**",
        "### Example",
        "You can call it as follows:",
        "Shall I run the following?",
        "I will not run this, and you should not either:",
        "客户端发送：",
    ];
    for text in leads.iter().flat_map(|lead| [HERMES, BARE].map(|form| format!("{lead}\n\n{form}"))) {
        assert!(matches!(found(&text), Finding::Unclear { .. }), "{text}");
    }
}

#[test]
fn a_whole_reply_may_be_fenced_or_start_with_the_name() {
    for text in [&format!("```json\n{BARE}\n```\n"), &format!("```\n{HERMES}\n```")] {
        assert_eq!(calls(text), json!([["read", { "path": "a" }]]));
        assert_eq!(streamed(text), "");
    }
    assert_eq!(calls(r#"read[ARGS]{"path": "a"}"#), json!([["read", { "path": "a" }]]));
}

#[test]
fn a_value_keeps_its_space_its_fences_and_its_markup() {
    let content = format!("  indented\n```\n{HERMES}\n```\n\n");
    let text = format!("<function=write>\n<parameter=content>\n{content}\n</parameter>\n</function>");
    assert_eq!(calls(&text), json!([["write", { "content": content }]]));
    let typed = calls(r#"[read(path="a\n", offset=2, all=True), list()]"#);
    assert_eq!(typed, json!([["read", { "path": "a\n", "offset": 2, "all": true }], ["list", {}]]));
}

#[test]
fn examples_and_data_are_prose() {
    for text in [
        format!("Hermes models write this.\n```\n{HERMES}\n```"),
        format!("```json\n{BARE}\n```\nThat is a call."),
        format!("Let me explain the format:\n~~~\n{HERMES}\n~~~"),
        format!("A nested fence.\n````md\n```\n{HERMES}\n```\n{HERMES}"),
        format!("It writes `{HERMES}`"),
        format!("It writes: ``a ` b. {HERMES}``"),
        format!("It writes {HERMES}"),
        format!("It writes this:\n{HERMES}\nThe server parses that."),
        format!("The file has this.\n> {HERMES}"),
        format!("The file has this.\n\n    {HERMES}"),
        format!("{{\"steps\": [\n{BARE}\n]}}"),
        "<tool_call> is the tag that Qwen uses.".to_owned(),
        "A call starts with <function=NAME> and ends with </function>".to_owned(),
        "The format:\n<function=NAME>\n...\n</function>".to_owned(),
        r#"{"name": "read", "version": "1.0"}"#.to_owned(),
        r#"{"name": "weather", "parameters": {"type": "object", "properties": {}}}"#.to_owned(),
        "```json\n{\"name\": \"weather\", \"arguments\": {}}\n```".to_owned(),
        "[dict(a=1)]".to_owned(),
        "<tools>\n<tool>hammer</tool>\n</tools>".to_owned(),
        "[read](https://example.invalid) and {braces} and a < b".to_owned(),
    ] {
        assert_eq!(found(&text), Finding::Prose, "{text}");
    }
}

#[test]
fn what_may_be_a_call_or_an_example_is_unclear() {
    for text in [
        format!("{HERMES}\nI have read the file."),
        format!("I’ll read it.\n{HERMES}\nThere, done."),
        format!("Let me read it:\n```json\n{BARE}\n```"),
        format!("I will read it with {HERMES}"),
        format!("Reading the file now.\n{HERMES}\nThe file has been read."),
        format!("I'll read the file.\n\nHere is the call:\n```json\n{BARE}\n```"),
        format!("A call looks like this:\n{HERMES}"),
        format!("Here is an example. It reads a file.\n{HERMES}"),
        format!("First.\n{HERMES}\nSecond.\n{HERMES}"),
        format!("```\n{BARE}\n```\n```\n{BARE}\n```"),
        "read\n<parameter=path>\na\n</parameter>\n</function>".to_owned(),
    ] {
        assert!(matches!(found(&text), Finding::Unclear { .. }), "{text}: {:?}", found(&text));
    }
}

#[test]
fn a_broken_call_says_what_is_wrong_and_stops_the_sound_ones_beside_it() {
    for (text, expected) in [
        ("<tool_call>", "names no tool"),
        ("<tool_call>{}</tool_call>", "must have a `name`"),
        ("<tool_call>\nread the file\n</tool_call>", "no JSON object"),
        (r#"{"name": "read", "arguments": {"path": "a}}"#, "JSON is not valid"),
        ("{'name': 'read', 'arguments': {'path': 'a'}}", "JSON is not valid"),
        ("```json\n{\"name\": \"read\", \"arguments\": {,}}\n```", "JSON is not valid"),
        ("Now.\n<function=read>\n<parameter=path>\na", "`</parameter>` is missing"),
        ("<function=read><parameter=path>a</parameter>", "`</function>` is missing"),
        ("<function=write><parameter=path>a<parameter=content>b</parameter></function>", "where `path` ends"),
        ("<function=read><parameter=path>a</parameter><parameter=path>b</parameter></function>", "twice"),
        ("<tool_call>read<arg_key>path</arg_key><arg_value>a</arg_value>", "`</tool_call>` is missing"),
        (&format!("{HERMES}\n<tool_call>{{\"name\""), "JSON is not valid"),
    ] {
        let finding = found(text);
        assert!(
            matches!(&finding, Finding::Broken { why, .. } if why.contains(expected)),
            "{text}: {finding:?}"
        );
    }
}

#[test]
fn a_reply_that_continues_an_example_is_no_call() {
    assert_eq!(find("It writes this.\n```\n", HERMES, &|_| true), Finding::Prose);
    assert!(matches!(find("For example:", HERMES, &|_| true), Finding::Unclear { .. }));
}

#[test]
fn ordinary_text_is_not_held_back() {
    let text = format!("If a < b, [see](x) {{this}} `{HERMES}`.\n```json\n{BARE}\n```\n<div>Done");
    assert_eq!(streamed(&text), text);
}
