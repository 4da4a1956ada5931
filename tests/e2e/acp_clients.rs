//! What ACP clients do beyond the usual: attach what cannot be used, work through links, set titles, and ask
//! whether the user must sign in.

use std::os::unix::fs::symlink;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};
use serde_json::{Value, json};

use crate::{done, edit, patch, read, shell};

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

#[test]
fn content_that_cannot_be_used_is_left_out_and_both_the_user_and_the_model_are_told() {
    let scratch = Scratch::with(&[]);
    let uri = format!("file://{}", scratch.path("report.pdf").display());
    let pdf = json!({ "uri": uri, "mimeType": "application/pdf", "blob": "JVBERi0xLjQK" });
    let mut client = AcpClient::start(&scratch, "suggest");
    for (block, name) in [
        (json!({ "type": "resource", "resource": pdf }), "`report.pdf`"),
        (json!({ "type": "image", "mimeType": "image/png", "data": "AAAA" }), "an image"),
        (json!({ "type": "audio", "mimeType": "audio/wav", "data": "AAAA" }), "audio"),
        (json!({ "type": "video", "data": "AAAA" }), "content of the type `video`"),
    ] {
        scratch.model.script([done()]);
        let prompt = json!([text("Read"), block, text("and sum it up")]);
        let response =
            client.call("session/prompt", json!({ "sessionId": client.session, "prompt": prompt }));
        assert_eq!(response["result"]["stopReason"], "end_turn", "{response}");
        assert_has!(client.said(), &format!("Cannot attach {name}: "));
        assert_has!(scratch.model.last().told(), "Read\nand sum it up");
        assert_has!(scratch.model.last().told(), &format!("The user attached {name}, which is left out"));

        // With nothing else, there is nothing to send.
        let alone = client.call("session/prompt", json!({ "sessionId": client.session, "prompt": [block] }));
        assert_has!(alone["error"]["message"], &format!("Cannot attach {name}: "));
    }
}

#[track_caller]
fn assert_names_only_links(received: &[Value], scratch: &Scratch) {
    let resolved = scratch.path("real-").display().to_string();
    // The approval of a command says where the command really runs.
    for message in received.iter().filter(|message| message["params"]["toolCall"]["kind"] != "execute") {
        assert!(!message.to_string().contains(&resolved), "{message}");
    }
}

#[test]
fn a_client_that_works_through_links_is_sent_only_its_own_paths() {
    let files = json!({ "readTextFile": true, "writeTextFile": true });
    for capabilities in [json!({}), json!({ "fs": files, "_meta": { "terminal_output": true } })] {
        let scratch =
            Scratch::with(&[("real-cwd/a", "one\n"), ("real-cwd/b", "two\n"), ("real-more/c", "three\n")]);
        let cwd = scratch.path("cwd");
        let more = scratch.path("more");
        symlink("real-cwd", &cwd).unwrap();
        symlink("real-more", &more).unwrap();
        scratch.model.script([
            read("a"),
            read(more.join("c").to_str().unwrap()),
            edit("a", "one", "1"),
            read("b"),
            patch("*** Delete File: b"),
            shell("echo new > made"),
            done(),
        ]);
        let mut client = AcpClient::connect(&scratch, &["--mode", "suggest"], json!({}));
        client.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": capabilities }));
        client.open(json!({ "cwd": cwd, "additionalDirectories": [more] }));
        let session = json!({ "sessionId": client.session });
        let turn = client.begin("go");
        for name in ["a", "b"] {
            let question = client.question();
            assert_eq!(question["params"]["toolCall"]["locations"][0]["path"], json!(cwd.join(name)));
            client.choose(&question, "allow_once");
        }
        let question = client.question();
        client.choose(&question, "allow_once");
        client.finish(turn);
        assert_eq!(client.updates("tool_call")[1]["locations"][0]["path"], json!(more.join("c")));

        assert_eq!(client.call("_pillion/task/list", json!({}))["result"]["tasks"][0]["cwd"], json!(cwd));
        let preview = client.call("_pillion/rewind/preview", json!({}));
        assert_eq!(preview["result"]["files"][0]["path"], json!(cwd.join("a")));
        assert_eq!(client.call("_pillion/session/fork", session.clone())["result"]["cwd"], json!(cwd));
        client.call("_pillion/session/search", json!({ "query": "go" }));
        client.call("session/close", session);
        assert_eq!(client.call("session/list", json!({}))["result"]["sessions"][1]["cwd"], json!(cwd));
        let load = json!({ "sessionId": client.session, "cwd": cwd, "additionalDirectories": [more], "mcpServers": [] });
        assert!(client.call("session/load", load)["result"].is_object());
        assert_names_only_links(&client.wire.received, &scratch);
    }
}

#[test]
fn a_plugins_patches_have_its_own_paths() {
    let scratch = Scratch::with(&[("real-cwd/a", "one\n")]);
    let cwd = scratch.path("cwd");
    symlink("real-cwd", &cwd).unwrap();
    scratch.model.script([read("a"), edit("a", "one", "1"), done()]);
    let mut editor = Editor::plugin(&scratch, "auto-edit");
    let session = editor.ask("session/new", json!({ "cwd": cwd, "mcpServers": [] }));
    editor.ask("session/prompt", json!({ "sessionId": session["sessionId"], "prompt": [text("go")] }));
    let updates = editor.wire.params("session/update");
    let patch = updates.iter().find_map(|params| params["update"]["_meta"]["pillion"]["patches"].get(0));
    assert_eq!(patch.unwrap()["path"], json!(cwd.join("a")));
}

#[test]
fn a_title_can_be_set_before_the_first_prompt_and_after_a_close() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    assert_eq!(
        client.wire.response(1).unwrap()["result"]["agentCapabilities"]["sessionCapabilities"]["title"],
        json!({})
    );
    let id = client.session.as_str().unwrap().to_owned();
    let set = |client: &mut AcpClient, id: &str, title: &str| {
        client.call("session/set_title", json!({ "sessionId": id, "title": title }))
    };
    let listed = |client: &mut AcpClient| client.call("session/list", json!({}))["result"]["sessions"].take();

    assert_eq!(set(&mut client, &id, " \n")["error"]["code"], -32602);
    assert_eq!(listed(&mut client), json!([]));
    assert_eq!(set(&mut client, &id, "  My work ")["result"]["title"], "My work");
    client.prompt("go");
    assert_eq!(listed(&mut client)[0]["title"], "My work");
    assert!(client.updates("session_info_update").iter().all(|update| update["title"] == "My work"));
    assert!(!client.updates("session_info_update").is_empty());

    client.call("session/close", json!({ "sessionId": id }));
    assert_eq!(set(&mut client, &id, "Later")["result"]["title"], "Later");
    assert_eq!(listed(&mut client)[0]["title"], "Later");
    for unknown in ["nobody", "", &id[..4]] {
        assert_eq!(set(&mut client, unknown, "Mine")["error"]["code"], -32002);
    }

    // A session that has only a title can be loaded.
    client.new_session();
    let id = client.session.as_str().unwrap().to_owned();
    set(&mut client, &id, "Not begun");
    client.call("session/close", json!({ "sessionId": id }));
    assert!(client.load(&id)["result"].is_object());
    scratch.model.script([done()]);
    client.prompt("go");
    assert_eq!(listed(&mut client)[0]["title"], "Not begun");
}

#[test]
fn the_auth_status_says_whether_the_user_must_sign_in() {
    let scratch = Scratch::with(&[]);
    let mut client = AcpClient::start(&scratch, "suggest");
    assert_eq!(client.wire.response(1).unwrap()["result"]["agentCapabilities"]["auth"]["status"], json!({}));
    let status = |client: &mut AcpClient| client.call("auth/status", json!({}))["result"].take();
    assert_eq!(status(&mut client), json!({ "state": "not_required" }));

    scratch.configure("providers.script.api_key_env = \"SCRIPT_KEY\"");
    assert_eq!(status(&mut client), json!({ "state": "unauthenticated" }));

    client.call("_pillion/key", json!({ "provider": "script", "key": "sesame" }));
    let account =
        json!({ "label": "script", "description": "the key that the editor keeps", "active": true });
    assert_eq!(status(&mut client), json!({ "state": "authenticated", "accounts": [account] }));

    scratch.model.script([Reply::error(401, "No such key")]);
    let turn = client.begin("go");
    assert_eq!(client.finish(turn)["error"]["code"], -32000);
    assert_eq!(status(&mut client)["state"], "unauthenticated");
    client.call("authenticate", json!({ "methodId": "found" }));
    assert_eq!(status(&mut client)["state"], "authenticated");

    scratch.configure("this is no TOML");
    assert_eq!(status(&mut client), json!({ "state": "unknown" }));
}
