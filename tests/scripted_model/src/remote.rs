//! The scripted model for tests in another language. It prints its base URL, and then answers each line of
//! JSON on stdin with one, until stdin ends.
//!
//! | Line | Does |
//! |---|---|
//! | `{"script": [REPLY]}` | Adds replies. Each is a list of `{"text"}`, `{"think"}`, `{"call", "input"}`, `{"hold": GATE}`, `{"tokens": INPUT}` and `{"error": STATUS, "message"}`. |
//! | `{"open": GATE}` | Lets the replies that it holds go on. |
//! | `{"encore": TEXT}` | Says this when the script has run out. |
//! | `{"page": PATH, "status", "body"}` | Serves what is no request for a reply. |
//! | `{"requests": true}` | Answers with each request's `model`, `key`, `told`, `results` and `images`. |
//!
//! It fails at the end if it was asked more or less than its script held.

use std::collections::HashMap;

use pillion_scripted_model::{Gate, Model, Reply, Request};
use serde_json::{Value, json};

fn main() {
    let (model, mut gates) = (Model::start(), HashMap::<String, Gate>::new());
    println!("{}", json!(model.base_url()));
    for line in std::io::stdin().lines() {
        let order: Value = serde_json::from_str(&line.unwrap()).unwrap();
        model.script(list(&order["script"]).map(|pieces| reply(pieces, &mut gates)));
        order["open"].as_str().inspect(|name| gates.entry((*name).to_owned()).or_default().open());
        order["encore"].as_str().inspect(|text| model.encore(text));
        if let Some(path) = order["page"].as_str() {
            model.page(path, status(&order["status"]), &order["body"]);
        }
        let requests = order.get("requests").map(|_| Value::from_iter(model.requests().iter().map(summary)));
        println!("{}", json!(requests));
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn status(value: &Value) -> u16 {
    value.as_u64().and_then(|status| status.try_into().ok()).expect("an HTTP status")
}

fn reply(pieces: &Value, gates: &mut HashMap<String, Gate>) -> Reply {
    list(pieces).fold(Reply::default(), |reply, piece| {
        let (kind, value) = piece.as_object().and_then(|fields| fields.iter().next()).expect("a piece");
        let text = value.as_str().unwrap_or_default();
        match piece.get("call").and_then(Value::as_str) {
            Some(tool) => reply.call(tool, piece["input"].clone()),
            None if kind == "text" => reply.text(text),
            None if kind == "think" => reply.thought(text),
            None if kind == "hold" => reply.hold(gates.entry(text.to_owned()).or_default()),
            None if kind == "tokens" => reply.using(value.as_u64().expect("a count"), 0, 0, 0),
            None => Reply::error(status(&piece["error"]), piece["message"].as_str().unwrap_or_default()),
        }
    })
}

fn summary(request: &Request) -> Value {
    json!({
        "model": request.model(),
        "key": request.header("authorization"),
        "told": request.contents("user"),
        "results": request.contents("tool"),
        "images": request.images().len(),
    })
}
