//! ACP's auth method `chatgpt`.

use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use pillion_chatgpt_issuer::{Behaviour, access_token};
use pillion_mcp_server::{browse, redirect_of};
use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, assert_has, eventually};
use serde_json::{Value, json};

use super::Scene;
use crate::done;

fn connect(scene: &Scene, command: Command, capabilities: Value) -> AcpClient {
    let mut client = AcpClient::over(command, &scene.scratch, json!({}));
    let response =
        client.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": capabilities }));
    assert_eq!(response["result"]["authMethods"][1]["id"], "chatgpt");
    client.new_session();
    client
}

fn opening_pages(scene: &Scene) -> AcpClient {
    connect(scene, scene.pillion(&["acp"]), json!({ "elicitation": { "url": {} } }))
}

fn authenticate(client: &mut AcpClient) -> u64 {
    client.wire.request("authenticate", json!({ "methodId": "chatgpt" }))
}

/// Signs in as a user who opens the page, and returns the response to `authenticate`.
fn sign_in(client: &mut AcpClient) -> Value {
    let request = authenticate(client);
    let question = client.question();
    assert_eq!(question["params"]["requestId"], request);
    client.wire.respond(&question, json!({ "action": "accept" }));
    browse(question["params"]["url"].as_str().unwrap());
    client.finish(request)
}

fn error_of_a_prompt(client: &mut AcpClient) -> Value {
    let turn = client.begin("go");
    client.finish(turn)["error"].clone()
}

#[test]
fn the_client_opens_the_page_and_a_dead_sign_in_asks_again() {
    let scene = Scene::new();
    let mut client = opening_pages(&scene);
    assert_eq!(error_of_a_prompt(&mut client)["code"], -32000);
    scene.scratch.model.page(
        "/v1/models",
        200,
        json!({ "models": [{ "slug": "listed", "visibility": "list" }] }),
    );
    assert_eq!(sign_in(&mut client)["result"], json!({}));
    assert_has!(client.new_session()["result"]["configOptions"], "chatgpt/listed");
    assert_eq!(client.wire.params("elicitation/complete").len(), 1);
    let again = authenticate(&mut client);
    assert_eq!(client.finish(again)["result"], json!({}));
    assert_eq!(scene.issuer.authorizations().len(), 1);

    scene.issuer.revoke_everything();
    scene.scratch.model.script([Reply::error(401, "expired"), done()]);
    let error = error_of_a_prompt(&mut client);
    assert_eq!(error["code"], -32000);
    assert_has!(error["message"], "has expired or was revoked");
    assert_eq!(sign_in(&mut client)["result"], json!({}));
    client.prompt("go");
    assert_eq!(scene.tokens_sent(), [1, 2].map(access_token));

    assert_eq!(client.call("logout", json!({}))["result"], json!({}));
    assert!(!scene.issuer.is_anyone_signed_in());
    assert_eq!(error_of_a_prompt(&mut client)["code"], -32000);
}

#[test]
fn a_sign_in_that_is_denied_declined_or_cancelled_stops_listening() {
    let scene = Scene::new();
    let mut client = opening_pages(&scene);
    scene.issuer.behave(Behaviour { user_denies: true, ..Behaviour::default() });
    assert_has!(sign_in(&mut client)["error"]["message"], "access_denied");

    for (is_declined, code) in [(true, -32000), (false, -32800)] {
        let request = authenticate(&mut client);
        let question = client.question();
        let address = redirect_of(question["params"]["url"].as_str().unwrap());
        match is_declined {
            true => client.wire.respond(&question, json!({ "action": "decline" })),
            false => client.wire.notify("$/cancel_request", json!({ "requestId": request })),
        }
        assert_eq!(client.finish(request)["error"]["code"], code);
        let listener = address.split('/').nth(2).unwrap();
        eventually(|| TcpStream::connect(listener).map_or(Ok(()), |_| Err("it still listens".to_owned())));
    }
}

#[test]
fn for_a_client_that_opens_no_pages_the_desktop_does() {
    let scene = Scene::new();
    let mut client = connect(&scene, scene.pillion(&["acp"]), json!({}));
    let request = authenticate(&mut client);
    assert_has!(client.finish(request)["error"]["message"], "Run `pillion login chatgpt` in a terminal.");

    let opener = scene.scratch.top.join("xdg-open");
    std::fs::write(&opener, "#!/bin/sh\necho \"$1\" > \"$HOME/page\"\n").unwrap();
    std::fs::set_permissions(&opener, PermissionsExt::from_mode(0o755)).unwrap();
    let mut on_a_desktop = scene.scratch.command(env!("CARGO_BIN_EXE_pillion"));
    on_a_desktop.arg("acp").env(pillion_chatgpt_issuer::VARIABLE, scene.issuer.url());
    on_a_desktop.env("DISPLAY", "none").env("PATH", &scene.scratch.top);
    let mut client = connect(&scene, on_a_desktop, json!({}));
    let request = authenticate(&mut client);
    let page = eventually(|| {
        let page = std::fs::read_to_string(scene.scratch.top.join("page")).unwrap_or_default();
        page.strip_suffix('\n').map(str::to_owned).ok_or("no page was opened".to_owned())
    });
    assert_eq!(browse(&page), 200);
    assert_eq!(client.finish(request)["result"], json!({}));
}
