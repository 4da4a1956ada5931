//! Streamable HTTP: routes, sessions, the two lifecycles, and event streams.

use std::io::{self, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::http::{self, Request};
use crate::{Asked, Shared, State, methods, oauth};

const MODERN: &str = "2026-07-28";

pub(crate) fn serve(shared: &Shared, mut stream: &TcpStream) -> io::Result<()> {
    let request = Request::read(stream)?;
    let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let method =
        message["method"].as_str().map_or(format!("{} {}", request.verb, request.path), String::from);
    shared.record(Asked { method, params: message["params"].clone(), headers: request.headers.clone() });
    match (request.verb.as_str(), request.path.as_str()) {
        (_, "/mcp") => serve_mcp(shared, stream, &request, &message),
        (_, "/moved") => http::head(stream, 307, &[("Location", "/mcp")]),
        (_, "/away") => http::head(stream, 307, &[("Location", &request.query["to"])]),
        ("GET", "/sse") => {
            http::begin_events(stream)?;
            stream.write_all(b"event: endpoint\ndata: /messages\n\n")?;
            http::until_closed(stream)
        }
        _ => oauth::serve(shared, stream, &request),
    }
}

fn serve_mcp(shared: &Shared, stream: &TcpStream, request: &Request, message: &Value) -> io::Result<()> {
    let mut state = shared.state.lock();
    let options = state.options.clone();
    if options.header.as_ref().is_some_and(|(name, value)| request.header(name) != value) {
        return http::head(stream, 401, &[]);
    } else if options.oauth && !state.grants.admits(request) {
        return http::head(stream, 401, &[("WWW-Authenticate", &oauth::challenge(&shared.origin))]);
    }

    let (method, id, params) =
        (message["method"].as_str().unwrap_or_default(), &message["id"], &message["params"]);
    let answer = |outcome: Result<Value, Value>| match outcome {
        Ok(mut result) => {
            if options.modern {
                result["resultType"] = "complete".into();
            }
            json!({ "jsonrpc": "2.0", "id": id, "result": result })
        }
        Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
    };
    let session = request.header("mcp-session-id");
    if options.modern {
        let version = &params["_meta"]["io.modelcontextprotocol/protocolVersion"];
        if version != MODERN || request.header("mcp-method") != method {
            let error =
                json!({ "code": -32022, "message": "Unsupported", "data": { "supported": [MODERN] } });
            return http::json(stream, 400, &[], &answer(Err(error)));
        }
    } else if method == "initialize" {
        let session = state.fresh("session");
        state.sessions.push(session.clone());
        return http::json(
            stream,
            200,
            &[("Mcp-Session-Id", &session)],
            &answer(Ok(methods::greeting(false))),
        );
    } else if !state.sessions.iter().any(|known| known == session) {
        return http::head(stream, if session.is_empty() { 400 } else { 404 }, &[]);
    }

    if request.verb == "GET" || method == "subscriptions/listen" {
        listen(&mut state, stream, message)?;
        drop(state);
        return http::until_closed(stream);
    }
    drop(state);
    match method {
        _ if id.is_null() => http::head(stream, 202, &[]),
        "server/discover" if options.modern => {
            http::json(stream, 200, &[], &answer(Ok(methods::greeting(true))))
        }
        "tools/call" if params["name"] == "hang" => {
            let _ = http::begin_events(stream).and_then(|()| http::until_closed(stream));
            shared.record(Asked {
                method: "hung up".into(),
                params: params.clone(),
                headers: request.headers.clone(),
            });
            Ok(())
        }
        // Calls are answered in a stream and the rest as JSON, so that a client meets both.
        "tools/call" => {
            http::begin_events(stream)?;
            http::event(stream, &answer(methods::call(params, &options)))
        }
        _ => http::json(stream, 200, &[], &answer(methods::answer(method, params, &options))),
    }
}

fn listen(state: &mut State, stream: &TcpStream, message: &Value) -> io::Result<()> {
    http::begin_events(stream)?;
    let mut params = json!({});
    if state.options.modern {
        params["_meta"] = json!({ "io.modelcontextprotocol/subscriptionId": message["id"] });
        let mut accepted = params.clone();
        accepted["notifications"] = message["params"]["notifications"].clone();
        http::event(stream, &notification("subscriptions/acknowledged", &accepted))?;
    }
    state.listeners.push((stream.try_clone()?, params));
    if state.is_unannounced {
        announce(state);
    }
    Ok(())
}

pub(crate) fn announce(state: &mut State) {
    state
        .listeners
        .retain(|(stream, params)| http::event(stream, &notification("tools/list_changed", params)).is_ok());
    state.is_unannounced = state.listeners.is_empty();
}

fn notification(name: &str, params: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": format!("notifications/{name}"), "params": params })
}
