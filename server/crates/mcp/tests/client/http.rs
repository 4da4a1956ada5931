//! Servers behind streamable HTTP.

use std::sync::Arc;
use std::time::Duration;

use pillion_mcp::{Argument, Config, Health, Logins, Server, Transport};
use pillion_mcp_server::{Asked, McpServer, Options, PNG};
use serde_json::{Value, json};

use crate::{PATIENCE, assert_has, blocking, cause, say, settled, until};

crate::tests![
    both_lifecycles_offer_and_answer,
    a_change_renews_the_lists,
    a_long_list_is_cut_and_says_so,
    dropping_a_call_cancels_it,
    a_timeout_keeps_a_server_that_answers_a_ping,
    a_call_in_flight_fails_once_and_the_server_comes_back,
    a_lost_session_is_begun_again,
    headers_are_sent_and_a_wrong_one_needs_a_login,
    headers_follow_a_redirect_only_within_the_origin,
    what_is_not_a_server_is_named_without_secrets,
];

fn serve(options: Options) -> Arc<McpServer> {
    Arc::new(McpServer::start(options))
}

fn connect_with(url: String, headers: &[(String, String)], timeout: Duration) -> Server {
    let transport = Transport::Http { url, headers: headers.to_vec() };
    let logins = Logins::at(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-logins.json"));
    Server::start("web".into(), Config { transport, timeout }, logins)
}

fn connect(url: String) -> Server {
    connect_with(url, &[], PATIENCE)
}

fn key() -> (String, String) {
    ("X-Key".into(), "swordfish".into())
}

async fn asked(remote: &Arc<McpServer>, method: &'static str) -> Asked {
    let remote = remote.clone();
    blocking(move || remote.wait_for(method, 1)).await
}

async fn both_lifecycles_offer_and_answer() {
    for modern in [false, true] {
        let remote = serve(Options { modern, fillers: 60, ..Options::default() });
        let server = connect(remote.url());
        assert_eq!(server.health(), Health::Starting);
        assert_eq!(say(&server, "echo", "hi").await.unwrap(), "hi");

        let offer = server.offer();
        assert_eq!(offer.instructions.as_deref(), Some("Use echo to repeat a text."));
        assert_eq!(
            (offer.tools.len(), offer.tools[0].read_only, offer.tools[1].read_only),
            (64, true, false)
        );
        assert_eq!(offer.tools[0].schema["required"], json!(["text"]));
        let name = Argument { name: "name".into(), description: "Whom to greet.".into(), required: true };
        assert_eq!(offer.prompts[0].arguments, [name]);
        let uris: Vec<_> = offer.resources.iter().map(|resource| &resource.uri).collect();
        assert_eq!(uris, ["note://first", "note://{name}"]);

        assert!(server.call("fail", Value::Null).await.unwrap().is_error);
        assert_eq!(server.call("image", json!({})).await.unwrap().images, [PNG]);
        assert_eq!(server.read("note://a").await.unwrap().text, "This is note://a.");
        let greeting = server.prompt("greet", vec![("name".into(), "Ada".into())]).await;
        assert_eq!(greeting.unwrap().text, "Say hello to Ada.");
        assert_has(&say(&server, "missing", "").await.unwrap_err(), "Unknown tool: missing");
        assert_has(&server.call("echo", json!([])).await.unwrap_err().to_string(), "JSON object");
        assert_eq!((server.health(), remote.asked_for("ping").len()), (Health::Ready, 0));
    }
}

async fn a_change_renews_the_lists() {
    for modern in [false, true] {
        let remote = serve(Options { modern, ..Options::default() });
        let server = connect(remote.url());
        server.settled().await;
        for fillers in [3, 1, 2] {
            remote.set_fillers(fillers);
            until(&server, |server| server.offer().tools.len() == 4 + fillers).await;
        }
    }
}

async fn a_long_list_is_cut_and_says_so() {
    let remote = serve(Options { fillers: 2000, ..Options::default() });
    let server = connect(remote.url());
    assert_eq!((settled(&server).await, server.offer().tools.len()), (Health::Ready, 2000));
    assert_eq!(server.offer().warnings, ["`tools/list` is too long, and was cut after 2000 entries."]);
}

async fn dropping_a_call_cancels_it() {
    for (modern, sign) in [(false, "notifications/cancelled"), (true, "hung up")] {
        let remote = serve(Options { modern, ..Options::default() });
        let server = connect(remote.url());
        tokio::select! {
            reply = say(&server, "hang", "") => panic!("{reply:?}"),
            _ = asked(&remote, "tools/call") => {}
        }
        asked(&remote, sign).await;
        assert_eq!(say(&server, "echo", "next").await.unwrap(), "next");
    }
}

async fn a_timeout_keeps_a_server_that_answers_a_ping() {
    let remote = serve(Options::default());
    let server = connect_with(remote.url(), &[], Duration::from_secs(3));
    until(&server, |server| server.health() == Health::Ready).await;
    assert_has(&say(&server, "hang", "").await.unwrap_err(), "did not answer within 3s");
    assert_eq!(say(&server, "echo", "next").await.unwrap(), "next");
    asked(&remote, "notifications/cancelled").await;
    let calls = remote.asked_for("tools/call");
    assert_eq!(calls[0].headers["mcp-session-id"], calls[1].headers["mcp-session-id"]);
    assert_eq!(remote.asked_for("ping").len(), 1);
}

async fn a_call_in_flight_fails_once_and_the_server_comes_back() {
    for modern in [false, true] {
        let remote = serve(Options { modern, ..Options::default() });
        let server = connect(remote.url());
        let stop = async {
            asked(&remote, "tools/call").await;
            remote.stop();
        };
        assert_has(&tokio::join!(say(&server, "hang", ""), stop).0.unwrap_err(), "was not sent again");
        assert_has(&cause(&server).await, "The connection failed");
        assert_eq!(server.offer().tools.len(), 4);
        remote.resume();
        until(&server, |server| server.health() == Health::Ready).await;
        assert_eq!(say(&server, "echo", "back").await.unwrap(), "back");
        assert_eq!(remote.asked_for("tools/call").len(), 2);
    }
}

async fn a_lost_session_is_begun_again() {
    let remote = serve(Options::default());
    let server = connect(remote.url());
    server.settled().await;
    asked(&remote, "GET /mcp").await;
    remote.stop();
    remote.set_fillers(1);
    remote.resume();
    assert_eq!(say(&server, "echo", "again").await.unwrap(), "again");
    until(&server, |server| server.offer().tools.len() == 5).await;
    drop(server);
    asked(&remote, "DELETE /mcp").await;
}

async fn headers_are_sent_and_a_wrong_one_needs_a_login() {
    let remote = serve(Options { header: Some(key()), ..Options::default() });
    assert_eq!(say(&connect_with(remote.url(), &[key()], PATIENCE), "echo", "in").await.unwrap(), "in");
    assert_eq!(settled(&connect(remote.url())).await, Health::NeedsLogin);
    let broken = connect_with(remote.url(), &[("X-Key".into(), "sword\nfish".into())], PATIENCE);
    assert_eq!(cause(&broken).await, "The value of the header `x-key` is not valid. Correct it.");
}

async fn headers_follow_a_redirect_only_within_the_origin() {
    let (remote, other) =
        (serve(Options { header: Some(key()), ..Options::default() }), serve(Options::default()));
    let near = connect_with(format!("{}/moved", remote.origin()), &[key()], PATIENCE);
    assert_eq!(settled(&near).await, Health::Ready);
    let far = connect_with(format!("{}/away?to={}", remote.origin(), other.url()), &[key()], PATIENCE);
    assert_has(&cause(&far).await, "redirects elsewhere");
    assert!(other.asked().is_empty());
}

async fn what_is_not_a_server_is_named_without_secrets() {
    let remote = serve(Options::default());
    assert_has(&cause(&connect(format!("{}/sse", remote.origin()))).await, "old HTTP+SSE");
    assert_eq!(cause(&connect(format!("{}/none", remote.origin()))).await, "It answered HTTP 404 Not Found.");
    assert_has(&cause(&connect("nowhere".into())).await, "URL is not valid");
    remote.stop();
    let server = connect(remote.url().replace("//", "//me:swordfish@") + "?key=swordfish");
    let shown = format!("{} {:?}", say(&server, "echo", "").await.unwrap_err(), server.config());
    assert!(shown.contains("The connection failed") && !shown.contains("swordfish"), "{shown}");
}
