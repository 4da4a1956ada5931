//! The ACP door. The protocol's own rules are in `acp_rules`.

use pillion_mcp_server::{McpServer, Options, browse};
use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks, schema};
use serde_json::{Value, json};

use crate::{done, edit, read, write};

#[test]
fn text_streams_as_it_comes_and_before_the_response() {
    let (scratch, gate) = (Scratch::with(&[]), Gate::default());
    scratch.configure("models.\"script/one\".context_window = 100_000");
    scratch.model.script([Reply::say("one").hold(&gate).text(" two").using(5000, 0, 10, 0)]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    client.until(|client| client.said() == "one");
    gate.open();
    client.finish(turn);
    assert_eq!(client.said(), "one two");
    assert_eq!(
        (&client.updates("usage_update")[0]["used"], &client.updates("session_info_update")[0]["title"]),
        (&json!(5010), &json!("go"))
    );
}

#[test]
fn each_edit_asks_with_its_diff() {
    let scratch = Scratch::with(&[("a", "1\n2\n")]);
    scratch.model.script([read("a"), edit("a", "1", "one"), write("b", "new"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let question = client.question();
    let diff =
        json!({ "type": "diff", "path": scratch.path("a"), "oldText": "1\n2\n", "newText": "one\n2\n" });
    assert_eq!(question["params"]["toolCall"]["content"], json!([diff]));
    assert_eq!(scratch.read("a"), "1\n2\n");
    scratch.write("a", "1\n2\ntyped meanwhile\n");
    client.choose(&question, "allow_once");
    let question = client.question();
    client.choose(&question, "reject_once");
    client.finish(turn);
    assert_eq!(scratch.read("a"), "one\n2\ntyped meanwhile\n");
    assert!(!scratch.path("b").exists());
    assert_eq!(scratch.model.last().result(), "Denied by the user.");
    assert!(
        client.wire.params("fs/read_text_file").is_empty()
            && client.wire.params("$/cancel_request").is_empty()
    );
}

#[test]
fn the_clients_files_are_used_once_and_only_as_offered() {
    for writes in [true, false] {
        let scratch = Scratch::with(&[("a", "1\n2\n")]);
        scratch.write("latin", b"1 gr\xfcn\n");
        scratch.model.script([
            read("latin"),
            edit("latin", "1", "2"),
            read("a"),
            edit("a", "1", "one"),
            done(),
        ]);
        let mut client = AcpClient::connect(
            &scratch,
            &["--mode", "auto-edit"],
            json!({ "readTextFile": true, "writeTextFile": writes }),
        );
        client.buffers.insert(scratch.path("a"), "1\n2\nunsaved\n".into());
        client.new_session();
        client.prompt("go");
        assert_has!(scratch.model.last().contents("tool")[2], "unsaved");
        assert_eq!(client.wire.params("fs/write_text_file").len(), usize::from(writes));
        let expected = if writes { ("one\n2\nunsaved\n", "1\n2\n") } else { ("1\n2\nunsaved\n", "one\n2\n") };
        assert_eq!((&*client.buffers[&scratch.path("a")], &*scratch.read("a")), expected);
        assert_eq!(std::fs::read(scratch.path("latin")).unwrap(), b"2 gr\xfcn\n");
    }
}

#[test]
fn a_long_list_comes_in_pages() {
    let scratch = Scratch::with(&[]);
    scratch.run(&["sessions", "list"]).exits(0);
    let sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 150)
               INSERT INTO sessions (id, workspace, title, created_at, updated_at) SELECT i, '/a', 'title', 0, i / 40 FROM n";
    rusqlite::Connection::open(scratch.home.join("history.db")).unwrap().execute_batch(sql).unwrap();
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    let first = client.call("session/list", json!({}))["result"].clone();
    let second = client.call("session/list", json!({ "cursor": first["nextCursor"] }))["result"].clone();
    let rows = [&first, &second].into_iter().flat_map(|page| page["sessions"].as_array().unwrap());
    assert_eq!(
        rows.map(|row| row["sessionId"].as_str().unwrap()).collect::<std::collections::HashSet<_>>().len(),
        150
    );
    assert!(second["nextCursor"].is_null());
}

#[test]
fn a_mentioned_file_goes_with_the_prompt_and_counts_as_read() {
    let scratch = Scratch::with(&[("a", "linked\n"), ("b", "saved\n"), (".env", "marker")]);
    scratch.model.script([edit("a", "linked", "edited"), done()]);
    let uri = |name| format!("file://{}", scratch.path(name).display());
    let prompt = json!([
        { "type": "text", "text": "See " },
        { "type": "resource_link", "name": "a", "uri": uri("a") },
        { "type": "resource", "resource": { "uri": uri("b"), "text": "embedded" } },
        { "type": "resource_link", "name": ".env", "uri": uri(".env") },
    ]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.call("session/prompt", json!({ "sessionId": client.session, "prompt": prompt }));
    let told = scratch.model.last().told();
    ["See @a @b @.env", "linked", "embedded"].into_iter().for_each(|part| assert_has!(told, part));
    assert_lacks!(told, "marker");
    assert_eq!(scratch.read("a"), "edited\n");
}

#[test]
fn bad_messages_get_errors_and_the_server_lives_on() {
    let scratch = Scratch::with(&[]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let oversized = "x".repeat(65 << 20);
    for (line, code) in [
        ("{nope", -32700),
        ("[]", -32600),
        (r#"{"id":"x"}"#, -32600),
        (&*"[".repeat(9999), -32700),
        (&oversized, -32700),
    ] {
        client.wire.received.clear();
        client.wire.send_body(line);
        client.until(|client| client.wire.received.iter().any(|message| message["error"]["code"] == code));
    }
    assert_has!(client.call("session/prompt", json!({}))["error"]["message"], "missing field `sessionId`");
    assert_has!(
        client.call("session/new", json!({ "cwd": "relative", "mcpServers": [] }))["error"]["message"],
        "absolute path"
    );
    assert_eq!(
        client.call("session/load", json!({ "sessionId": "zz", "cwd": scratch.project, "mcpServers": [] }))["error"]
            ["code"],
        -32002
    );
    scratch.model.script([done()]);
    client.prompt("go");
}

#[test]
fn the_schema_check_can_fail() {
    let update = |update| json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": "s", "update": update } });
    let broken = update(
        json!({ "sessionUpdate": "tool_call", "toolCallId": "t", "title": "t", "status": "cancelled" }),
    );
    assert_eq!(schema::check(&broken, None).is_err(), schema::is_loaded());
    let response = json!({ "jsonrpc": "2.0", "id": 1, "result": { "stopReason": 3 } });
    assert_eq!(schema::check(&response, Some("session/prompt")).is_err(), schema::is_loaded());
}

#[test]
fn half_an_emoji_does_not_lose_the_prompt() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let prompt = r#"[{"type":"text","text":"\ud83d\ude00 \\ud83d \ud83d"}]"#;
    client.wire.send_body(&format!(
        r#"{{"method":"session/prompt","params":{{"sessionId":{},"prompt":{prompt}}}}}"#,
        client.session
    ));
    client.until(|client| client.said() == "Finished.");
    assert_eq!(scratch.model.last().told(), "😀 \\ud83d \u{fffd}");
}

#[test]
fn a_write_that_the_client_never_answers_does_not_block_the_next_turn() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([write("a", "1"), write("b", "2"), done()]);
    let mut client = AcpClient::connect(&scratch, &["--mode", "auto-edit"], json!({ "writeTextFile": true }));
    client.new_session();
    let turn = client.begin("one");
    pillion_testkit::eventually(|| {
        client
            .wire
            .receive()
            .filter(|message| message["method"] == "fs/write_text_file")
            .ok_or("no write".into())
    });
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    client.prompt("two");
    assert_eq!(client.buffers[&scratch.path("b")], "2");
}

#[test]
fn the_clients_http_server_gets_its_headers() {
    let header = Some(("x-team".to_owned(), "blue".to_owned()));
    let (scratch, server) = (Scratch::with(&[]), McpServer::start(Options { header, ..Options::default() }));
    scratch.model.script([Reply::tool("mcp__web__echo", json!({ "text": "over HTTP" })), done()]);
    let mut client = AcpClient::connect(&scratch, &["--mode", "full-auto"], json!({}));
    let headers = json!([{ "name": "X-Team", "value": "blue" }]);
    client.open(
        json!({ "mcpServers": [{ "type": "http", "name": "web", "url": server.url(), "headers": headers }] }),
    );
    client.prompt("go");
    assert_eq!(scratch.model.last().result(), "over HTTP");
}

#[test]
fn a_client_that_opens_pages_is_given_an_mcp_servers_login() {
    let (scratch, server) =
        (Scratch::with(&[]), McpServer::start(Options { oauth: true, ..Options::default() }));
    let mut client = AcpClient::connect(&scratch, &["--mode", "full-auto"], json!({}));
    client.call(
        "initialize",
        json!({ "protocolVersion": 1, "clientCapabilities": { "elicitation": { "url": {} } } }),
    );
    client.open(
        json!({ "mcpServers": [{ "type": "http", "name": "web", "url": server.url(), "headers": [] }] }),
    );
    let log_in = |client: &mut AcpClient| (client.begin("/mcp login web"), client.question());
    let page = |asked: &Value| asked["params"]["url"].as_str().unwrap().to_owned();

    let (turn, asked) = log_in(&mut client);
    client.wire.respond(&asked, json!({ "action": "decline" }));
    client.finish(turn);
    assert_has!(client.said(), "was declined");

    let (turn, asked) = log_in(&mut client);
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    assert_eq!(client.wire.params("$/cancel_request")[0]["requestId"], asked["id"]);

    let (_, asked) = log_in(&mut client);
    client.wire.refuse(&asked, "no browser");
    client.until(|client| client.said().contains(&page(&asked)));

    let (turn, asked) = log_in(&mut client);
    client.wire.respond(&asked, json!({ "action": "accept" }));
    assert_eq!(browse(&page(&asked)), 200);
    client.finish(turn);
    assert_has!(client.said(), "You are logged in");
    let completed = client.wire.params("elicitation/complete").pop().unwrap();
    assert_eq!(completed["elicitationId"], asked["params"]["elicitationId"]);
    scratch.model.script([Reply::tool("mcp__web__echo", json!({ "text": "let in" })), done()]);
    client.prompt("go");
    assert_eq!(scratch.model.last().result(), "let in");
}
