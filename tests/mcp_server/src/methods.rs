//! What the HTTP server offers: its tools, the prompt `greet`, and the resources under `note://`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::Options;

/// What the tool `image` gives: one red pixel.
pub const PNG: &[u8] = b"\
    \x89\x50\x4e\x47\x0d\x0a\x1a\x0a\x00\x00\x00\x0d\x49\x48\x44\x52\x00\x00\x00\x01\x00\x00\x00\x01\
    \x08\x02\x00\x00\x00\x90\x77\x53\xde\x00\x00\x00\x0c\x49\x44\x41\x54\x78\x9c\x63\xf8\xcf\xc0\x00\
    \x00\x03\x01\x01\x00\xc9\xfe\x92\xef\x00\x00\x00\x00\x49\x45\x4e\x44\xae\x42\x60\x82";
const PAGE: usize = 25;

pub(crate) fn greeting(is_modern: bool) -> Value {
    let mut greeting = match is_modern {
        true => json!({ "supportedVersions": ["2026-07-28"], "ttlMs": 0, "cacheScope": "private" }),
        false => json!({ "protocolVersion": "2025-11-25", "serverInfo": { "name": "test", "version": "1" } }),
    };
    greeting["capabilities"] = json!({ "tools": { "listChanged": true }, "prompts": {}, "resources": {} });
    greeting["instructions"] = "Use echo to repeat a text.".into();
    greeting
}

fn tools(options: &Options) -> Vec<Value> {
    let tool = |name: &str, description: &str| json!({ "name": name, "description": description, "inputSchema": { "type": "object" } });
    let mut echo = tool("echo", "Repeats a text.");
    echo["inputSchema"]["properties"] = json!({ "text": { "type": "string" } });
    echo["inputSchema"]["required"] = json!(["text"]);
    echo["annotations"] = json!({ "readOnlyHint": true });
    let fixed =
        [echo, tool("fail", "Fails."), tool("hang", "Never answers."), tool("image", "Gives a pixel.")];
    let fillers = (0..options.fillers).map(|number| tool(&format!("filler_{number}"), "Gives its own name."));
    fixed.into_iter().chain(fillers).chain(options.more_tools.clone()).collect()
}

pub(crate) fn call(params: &Value, options: &Options) -> Result<Value, Value> {
    let text = |text: &Value| json!([{ "type": "text", "text": text }]);
    Ok(match params["name"].as_str().unwrap_or_default() {
        "echo" => json!({ "content": text(&params["arguments"]["text"]) }),
        "fail" => json!({ "content": text(&"It broke.".into()), "isError": true }),
        "image" => {
            json!({ "content": [{ "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(PNG) }] })
        }
        name if tools(options).iter().any(|tool| tool["name"] == name) => {
            json!({ "content": text(&name.into()) })
        }
        name => return Err(json!({ "code": -32602, "message": format!("Unknown tool: {name}") })),
    })
}

pub(crate) fn answer(method: &str, params: &Value, options: &Options) -> Result<Value, Value> {
    let uri = params["uri"].as_str().unwrap_or_default();
    Ok(match method {
        "ping" if !options.modern => json!({}),
        "tools/list" => {
            let (all, start) =
                (tools(options), params["cursor"].as_str().map_or(0, |at| at.parse().unwrap()));
            let mut page = json!({ "tools": all.iter().skip(start).take(PAGE).collect::<Vec<_>>() });
            if start + PAGE < all.len() {
                page["nextCursor"] = (start + PAGE).to_string().into();
            }
            page
        }
        "prompts/list" => {
            let arguments = json!([{ "name": "name", "description": "Whom to greet.", "required": true }]);
            json!({ "prompts": [{ "name": "greet", "description": "Greets someone.", "arguments": arguments }] })
        }
        "prompts/get" if params["name"] == "greet" && params["arguments"]["name"].is_string() => {
            let text = format!("Say hello to {}.", params["arguments"]["name"].as_str().unwrap());
            json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }] })
        }
        "resources/list" => {
            json!({ "resources": [{ "uri": "note://first", "name": "first", "description": "The first note." }] })
        }
        "resources/templates/list" => {
            json!({ "resourceTemplates": [{ "uriTemplate": "note://{name}", "name": "any" }] })
        }
        "resources/read" if uri.starts_with("note://") => {
            json!({ "contents": [{ "uri": uri, "text": format!("This is {uri}.") }] })
        }
        "prompts/get" | "resources/read" => {
            return Err(json!({ "code": -32602, "message": "Invalid params" }));
        }
        _ => return Err(json!({ "code": -32601, "message": "Method not found" })),
    })
}
