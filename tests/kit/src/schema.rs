//! Checks ACP messages against the protocol's official JSON schema.
//!
//! The schema comes from npm, so `tests/run` names it in `PILLION_ACP_SCHEMA`. A plain `cargo test`
//! has none, and checks nothing here.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Value, json};

static SCHEMA: LazyLock<Option<Value>> = LazyLock::new(|| {
    let path = std::env::var_os("PILLION_ACP_SCHEMA")?;
    Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
});
static VALIDATORS: LazyLock<Mutex<HashMap<String, Validator>>> = LazyLock::new(Mutex::default);

pub fn is_loaded() -> bool {
    SCHEMA.is_some()
}

/// `answers` is the method of the request that the message is a response to, if it is one.
pub fn check(message: &Value, answers: Option<&str>) -> Result<(), String> {
    let Some(schema) = &*SCHEMA else { return Ok(()) };
    let definitions = schema["$defs"].as_object().unwrap();
    let named = |method: &str, suffix: &str| {
        let found = definitions
            .iter()
            .find(|(name, definition)| definition["x-method"] == method && name.ends_with(suffix));
        found.map(|(name, _)| name.as_str()).ok_or(format!("ACP has no {suffix} for `{method}`: {message}"))
    };
    let (name, payload) = match (message["method"].as_str(), message.get("id"), message.get("error")) {
        _ if message["jsonrpc"] != "2.0" => return Err(format!("not JSON-RPC 2.0: {message}")),
        (Some(method), ..) if method.starts_with("_pillion/") => return Ok(()),
        (Some(method), Some(_), _) => (named(method, "Request")?, &message["params"]),
        (Some(method), None, _) => (named(method, "Notification")?, &message["params"]),
        (None, Some(_), Some(error)) => ("Error", error),
        (None, ..) if answers.is_some_and(|method| method.starts_with("_pillion/")) => return Ok(()),
        (None, ..) => (
            named(answers.ok_or(format!("this answers nothing: {message}"))?, "Response")?,
            &message["result"],
        ),
    };
    let mut validators = VALIDATORS.lock().unwrap();
    let validator = validators.entry(name.to_owned()).or_insert_with(|| {
        let one =
            json!({ "$schema": schema["$schema"], "$defs": definitions, "$ref": format!("#/$defs/{name}") });
        jsonschema::validator_for(&one).unwrap()
    });
    validator.validate(payload).map_err(|error| format!("not a valid {name}: {error}\n{message}"))
}
