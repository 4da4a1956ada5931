//! MCP tools' schemas: what providers are sent of them, and how they guide the reading of a call.

use pillion_mcp_server::{McpServer, Options};
use pillion_scripted_model::{Api, Reply, Request};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, results};

through_every_adapter! {
    schemas_are_mended_before_they_are_offered,
    a_tool_whose_schema_is_refused_is_left_to_the_mcp_tool,
}

/// A project whose server `web` has a tool for each of these schemas, by its name.
fn serving(api: Api, schemas: Value) -> (Scratch, McpServer) {
    let tool = |(name, schema)| json!({ "name": name, "inputSchema": schema });
    let more_tools = schemas.as_object().unwrap().iter().map(tool).collect();
    let server = McpServer::start(Options { more_tools, ..Options::default() });
    let scratch = Scratch::with(&[]);
    scratch.speak(api, &format!("mcp.web = {{ url = '{}', listed = true }}", server.url()));
    (scratch, server)
}

fn through_mcp(tool: &str, arguments: Value) -> Reply {
    Reply::tool("mcp", json!({ "action": "call", "server": "web", "tool": tool, "arguments": arguments }))
}

fn arguments_received(server: &McpServer) -> Vec<Value> {
    server.asked_for("tools/call").iter().map(|asked| asked.params["arguments"].clone()).collect()
}

fn schemas_are_mended_before_they_are_offered(api: Api) {
    let pair = json!({ "type": "array", "items": [{ "type": "number" }, { "type": "number" }] });
    let properties =
        json!({ "tags": { "type": "array" }, "at": { "$ref": "#/definitions/pair" }, "any": true });
    let (scratch, _server) = serving(
        api,
        json!({
            "plot": { "type": "object", "properties": properties, "definitions": { "pair": pair } },
            "either": { "anyOf": [{ "required": ["a"] }, { "required": ["b"] }] },
        }),
    );
    assert_eq!(results(&scratch, [through_mcp("either", json!({ "a": 1 }))]), ["either"]);
    let request = scratch.model.last();
    assert_lacks!(request.tools().join(" "), "either");
    let mended = json!({
        "tags": { "type": "array", "items": {} },
        "at": { "type": "array", "description": "In this order: number, number.", "items": { "type": "number" } },
        "any": {},
    });
    assert_has!(request.body["tools"], &mended.to_string());
    assert_lacks!(request.body["tools"], "definitions");
}

/// Refuses a request that lists the tool, in the words of the API's own provider.
fn refusing(tool: &'static str) -> Reply {
    Reply::given(move |request: &Request| {
        let index = request.tools().iter().position(|name| *name == tool).unwrap();
        let message = match request.api.unwrap() {
            Api::Anthropic => format!("tools.{index}.custom.input_schema: JSON schema is invalid."),
            Api::Gemini => {
                format!("GenerateContentRequest.tools[0].function_declarations[{index}].parameters: bad")
            }
            _ => format!("Invalid schema for function '{tool}': 'x' is not a 'regex'."),
        };
        Reply::error(400, &message)
    })
}

fn a_tool_whose_schema_is_refused_is_left_to_the_mcp_tool(api: Api) {
    let (scratch, _server) = serving(api, json!({ "odd": {}, "get_signature": {} }));
    let refusals = [refusing("mcp__web__odd"), refusing("mcp__web__get_signature")];
    scratch.model.script(refusals.into_iter().chain([through_mcp("odd", json!({})), done()]));
    let run = scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    assert_has!(run.stderr, "reaches `mcp__web__odd` through the `mcp` tool");
    assert_eq!(scratch.model.last().result(), "odd");

    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "more"]).exits(0);
    let tools = scratch.model.last().tools().join(" ");
    assert_has!(tools, "mcp__web__echo");
    assert_lacks!(tools, "odd");
    assert_lacks!(tools, "get_signature");
}

#[test]
fn a_refusal_that_names_no_tool_unlists_them_all_once() {
    let (scratch, _server) = serving(Api::Chat, json!({}));
    let refusal = || Reply::error(400, "JSON schema conversion failed");
    scratch.model.script([refusal(), refusal()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, "JSON schema conversion failed");
    assert_lacks!(scratch.model.last().tools().join(" "), "mcp__");
}

fn with_a_typed_tool() -> (Scratch, McpServer) {
    let properties = json!({
        "count": { "type": "integer" },
        "dryRun": { "type": "boolean" },
        "id": { "type": "string" },
        "note": { "type": "string" },
        "filter": { "$ref": "#/$defs/filter" },
    });
    let filter = json!({ "type": "object", "properties": { "ids": { "type": "array", "items": { "type": "number" } } } });
    serving(Api::Chat, json!({ "find": { "properties": properties, "$defs": { "filter": filter } } }))
}

#[test]
fn arguments_are_read_by_the_servers_schema_however_the_tool_is_called() {
    let (scratch, server) = with_a_typed_tool();
    let loose =
        json!({ "count": "2", "dry_run": "true", "id": "007", "note": null, "filter": r#"{"ids": ["1"]}"# });
    let replies = [
        Reply::tool("mcp__web__find", loose.clone()),
        Reply::tool("find", loose.clone()),
        through_mcp("find", loose.clone()),
        through_mcp("find", loose.to_string().into()),
        Reply::say(&format!("[TOOL_CALLS]mcp__web__find[ARGS]{loose}")),
    ];
    results(&scratch, replies);
    let real = json!({ "count": 2, "dryRun": true, "id": "007", "filter": { "ids": [1] } });
    assert_eq!(arguments_received(&server), vec![real; 5]);
}

#[test]
fn an_argument_that_cannot_be_read_is_named_and_not_sent() {
    let (scratch, server) = with_a_typed_tool();
    let said = results(&scratch, [through_mcp("find", json!({ "filter": { "ids": [1, "many"] } }))]);
    assert_eq!(said, ["Bad arguments for `find`: `filter.ids[1]` must be a number, not \"many\"."]);
    assert!(arguments_received(&server).is_empty());
}
