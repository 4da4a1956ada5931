//! `pillion login chatgpt` and `pillion logout`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use pillion_chatgpt_issuer::{Behaviour, VARIABLE, access_token};
use pillion_mcp_server::{browse, redirect_of};
use pillion_testkit::{Run, assert_has, assert_lacks, interrupt};
use serde_json::json;

use super::{Scene, Waiting};
use crate::done;
use crate::first_run::probe_call;

#[test]
fn a_sign_in_is_stored_used_and_revoked() {
    let scene = Scene::new();
    assert_has!(
        scene.run(&["exec", "go"]).stderr,
        "You are not signed in to ChatGPT. Run `pillion login chatgpt`."
    );

    let said = scene.sign_in().exits(0).stdout;
    assert_has!(said, "You are signed in to ChatGPT as ada@example.invalid. chatgpt/one runs on your plan.");
    let file = scene.scratch.home.join("chatgpt.key").metadata().unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
    scene.scratch.model.script([done()]);
    scene.run(&["exec", "go"]).exits(0);
    assert_eq!(scene.tokens_sent(), [access_token(1)]);
    assert_eq!(scene.issuer.refreshes(), 0);

    assert_eq!(scene.run(&["logout", "chatgpt"]).exits(0).stdout, "You are signed out of ChatGPT.\n");
    assert!(!scene.issuer.is_anyone_signed_in());
    assert_eq!(scene.files_with("plan-"), [""; 0]);
    assert_eq!(scene.files_with("ada@"), [""; 0]);
    assert_has!(scene.run(&["exec", "go"]).stderr, "You are not signed in");
}

#[test]
fn the_client_id_lasts_until_a_logout_and_the_host_id_beyond() {
    let scene = Scene::signed_in();
    assert_has!(scene.sign_in().exits(0).stderr, "This signs in ada@example.invalid again.");

    let other_account = || Behaviour { claims: json!({ "sub": "user-2" }), ..Behaviour::default() };
    scene.issuer.behave(other_account());
    assert_has!(scene.sign_in().exits(1).stderr, "another ChatGPT account");
    assert_eq!(scene.files_with(&access_token(2)), ["chatgpt.key"]);
    scene.run(&["logout"]).exits(0);
    scene.sign_in().exits(0);

    let visits = scene.issuer.authorizations();
    let all = |name: &str| Vec::from_iter(visits.iter().map(|query| query[name].as_str()));
    assert_eq!(all("client_id"), ["dynamic_agent_client", "oaiapp_1", "oaiapp_1", "dynamic_agent_client"]);
    assert_eq!(all("ext_agent_host_id"), [all("ext_agent_host_id")[0]; 4]);
    for fresh in ["state", "nonce", "code_challenge"] {
        assert_ne!(all(fresh)[0], all(fresh)[1]);
    }
}

#[test]
fn a_sign_in_that_fails_a_check_stores_no_token() {
    let claims = |claims| Behaviour { claims, ..Behaviour::default() };
    let cases = [
        (Behaviour { user_denies: true, ..Behaviour::default() }, "refused: access_denied"),
        (Behaviour { omits_client_id: true, ..Behaviour::default() }, "did not register Pillion"),
        (Behaviour { fails_with: Some(400), ..Behaviour::default() }, "may not be eligible"),
        (Behaviour { forges_signature: true, ..Behaviour::default() }, "has a wrong signature"),
        (claims(json!({ "iss": "http://127.0.0.1:1" })), "is from another issuer"),
        (claims(json!({ "aud": "oaiapp_other" })), "is for another client"),
        (claims(json!({ "azp": "oaiapp_other" })), "is for another client"),
        (claims(json!({ "exp": 1 })), "has expired"),
        (claims(json!({ "nonce": "older" })), "is from another login"),
        (claims(json!({ "nonce": null })), "is from another login"),
    ];
    let scene = Scene::new();
    for (behaviour, cause) in cases {
        scene.issuer.behave(behaviour);
        let said = scene.sign_in().exits(1).stderr;
        assert_has!(said, cause);
        assert_lacks!(said, "code-");
        assert_eq!(scene.files_with("plan-"), [""; 0]);
    }
}

#[test]
fn a_user_who_withheld_the_plan_is_asked_again_for_the_same_client() {
    let scene = Scene::new();
    scene.issuer.behave(Behaviour { user_withholds_plan: true, ..Behaviour::default() });
    assert_has!(scene.sign_in().exits(1).stderr, "did not let Pillion use your plan");
    assert_eq!(scene.files_with("plan-"), [""; 0]);

    scene.issuer.behave(Behaviour::default());
    scene.sign_in().exits(0);
    scene.sign_in().exits(0);
    let visits = scene.issuer.authorizations();
    assert_eq!(visits[1]["client_id"], "oaiapp_1");
    assert_eq!(Vec::from_iter(visits.iter().map(|query| query.contains_key("prompt"))), [false, true, false]);
}

#[test]
fn a_pasted_address_ends_the_sign_in_and_a_wrong_one_does_not() {
    let scene = Scene::new();
    let mut waiting = scene.begin();
    let address = redirect_of(&waiting.page);
    let foreign = address.replace("state=", "state=x");
    assert_eq!(browse(&foreign), 400);
    let typed =
        format!("hello\n{}\n\n{foreign}\n {} \n", waiting.page, address.trim_start_matches("http://"));
    waiting.child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();

    let run = Run::of(waiting.child).exits(0);
    assert_eq!(run.stderr.matches("which starts with http://127.0.0.1:").count(), 2, "{run:#?}");
    assert_has!(run.stderr, "is from another login");
    assert_lacks!(run.stderr, "code-");
    assert_has!(run.stdout, "You are signed in");
}

#[test]
fn setup_signs_in_and_leaves_the_later_answers_for_their_questions() {
    let scene = Scene::new();
    scene.scratch.model.page(
        "/v1/models",
        200,
        json!({ "models": [{ "slug": "two", "visibility": "list" }] }),
    );
    scene.scratch.model.script([probe_call()]);
    let mut child = scene.pillion(&["setup"]).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"chatgpt\ntwo\n").unwrap();
    let waiting = Waiting::for_page(child);
    assert_eq!(browse(&waiting.page), 200);
    assert_has!(Run::of(waiting.child).exits(0).stdout, "Pillion now uses chatgpt/two.");
    assert_eq!(scene.tokens_sent(), [access_token(1)]);
}

#[test]
fn ctrl_c_leaves_the_earlier_sign_in() {
    let scene = Scene::signed_in();
    let waiting = scene.begin();
    interrupt(&waiting.child);
    Run::of(waiting.child).exits(130);
    assert_eq!(scene.files_with(&access_token(1)), ["chatgpt.key"]);
}

#[test]
fn logging_out_of_all_deletes_the_tokens_even_if_they_cannot_be_revoked() {
    let scene = Scene::signed_in();
    scene.scratch.use_chatgpt(&format!("providers.script.base_url = \"{}\"", scene.scratch.model.base_url()));
    scene.scratch.run_with_input(&["login", "script"], b"sesame-123\n").exits(0);
    assert_has!(scene.run(&["logout"]).exits(1).stderr, "script, chatgpt. Name one");

    scene.issuer.behave(Behaviour { fails_with: Some(503), ..Behaviour::default() });
    let said = scene.run(&["logout", "--all"]).exits(0).stdout;
    assert_has!(said, "Forgot the key for script");
    assert_has!(said, "deleted from this machine, but was not revoked");
    assert_lacks!(said, "plan-");
    assert_eq!(scene.files_with("plan-"), [""; 0]);
}

#[test]
fn an_issuer_that_cannot_be_used_is_named() {
    let scene = Scene::new();
    let model = &scene.scratch.model;
    let elsewhere = scene.issuer.url();
    let configuration = json!({
        "issuer": format!("{}/moved", model.origin()),
        "authorization_endpoint": format!("{}/authorize", model.origin()),
        "token_endpoint": format!("{elsewhere}/token"),
        "jwks_uri": format!("{}/keys", model.origin()),
    });
    model.page("/moved/.well-known/openid-configuration", 200, configuration);
    let cases = [
        ("no address".to_owned(), "PILLION_CHATGPT_ISSUER must be an https:// address"),
        (model.origin(), "gave no OpenID configuration (HTTP 404"),
        (format!("{}/moved", model.origin()), "names another server"),
    ];
    for (issuer, cause) in cases {
        assert_has!(
            scene.scratch.run_with_variables(&["login", "chatgpt"], &[(VARIABLE, &issuer)]).exits(1).stderr,
            cause
        );
    }
}
