//! The renewal of the access token: before it expires, after a refusal, and among several processes.

use std::process::Child;

use pillion_chatgpt_issuer::{Behaviour, access_token, refresh_token};
use pillion_scripted_model::Reply;
use pillion_testkit::{Run, assert_has, assert_lacks, eventually};
use serde_json::Value;

use super::Scene;
use crate::{done, read};

/// As an hour after the sign-in.
fn with_a_token_that_is_due() -> Scene {
    let scene = Scene::signed_in();
    let file = scene.scratch.home.join("chatgpt.key");
    let mut logins: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let renew_at = &mut logins[scene.issuer.url()]["tokens"]["renew_at"];
    *renew_at = (renew_at.as_u64().unwrap() - 3600).into();
    std::fs::write(file, logins.to_string()).unwrap();
    scene
}

#[test]
fn a_token_is_renewed_before_it_expires_and_after_each_refusal() {
    let scene = with_a_token_that_is_due();
    scene.scratch.model.script([read("a"), Reply::error(401, "expired"), read("a"), done()]);
    scene.run(&["exec", "go"]).exits(0);
    assert_eq!(scene.tokens_sent(), [2, 2, 3, 3].map(access_token));
    assert_eq!(scene.files_with(&refresh_token(3)), ["chatgpt.key"]);
}

#[test]
fn a_second_401_and_a_403_end_the_turn() {
    let scene = Scene::signed_in();
    scene.scratch.model.script([Reply::error(403, "This token is not eligible.")]);
    assert_has!(scene.run(&["exec", "go"]).exits(1).stderr, "Check that your ChatGPT plan may be used");
    scene.scratch.model.script([Reply::error(401, "No."), Reply::error(401, "No.")]);
    assert_has!(scene.run(&["exec", "go"]).exits(1).stderr, "Run `pillion login chatgpt` to sign in again.");
    assert_eq!(scene.tokens_sent(), [1, 1, 2].map(access_token));
}

#[test]
fn a_dead_refresh_token_asks_for_a_sign_in_and_is_not_sent_again() {
    let scene = Scene::signed_in();
    scene.issuer.revoke_everything();
    scene.scratch.model.script([Reply::error(401, "expired")]);
    for _ in 0..2 {
        let said = scene.run(&["exec", "go"]).stderr;
        assert_has!(said, "Your ChatGPT sign-in has expired or was revoked. Run `pillion login chatgpt`.");
    }
    assert_eq!(scene.issuer.refreshes(), 1);
    scene.sign_in().exits(0);
    assert_eq!(scene.issuer.authorizations()[1]["client_id"], "oaiapp_1");
}

#[test]
fn an_issuer_that_is_down_costs_no_sign_in() {
    let scene = with_a_token_that_is_due();
    scene.issuer.behave(Behaviour { fails_with: Some(503), ..Behaviour::default() });
    scene.scratch.model.script([read("a"), Reply::error(401, "expired")]);
    let said = scene.run(&["exec", "go"]).stderr;
    assert_has!(said, "The ChatGPT sign-in could not be renewed.");
    assert_has!(said, "Out of order");
    assert_lacks!(said, "plan-");

    scene.issuer.behave(Behaviour::default());
    scene.scratch.model.script([done()]);
    scene.run(&["exec", "go"]).exits(0);
    assert_eq!(scene.tokens_sent(), [1, 1, 2].map(access_token));
}

fn has_the_lock_open(child: &Child) -> bool {
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten();
    descriptors.flat_map(|entry| entry.path().read_link()).any(|file| file.ends_with("chatgpt.key.renewing"))
}

#[test]
fn two_processes_share_one_renewal() {
    let scene = with_a_token_that_is_due();
    scene.issuer.behave(Behaviour { holds_refreshes: true, ..Behaviour::default() });
    scene.scratch.model.script([done(), done()]);
    let children = [(); 2].map(|()| scene.pillion(&["exec", "go"]).spawn().unwrap());
    eventually(|| match children.iter().all(has_the_lock_open) && scene.issuer.refreshes() > 0 {
        true => Ok(()),
        false => Err("they do not both renew yet".to_owned()),
    });
    scene.issuer.behave(Behaviour::default());
    for child in children {
        Run::of(child).exits(0);
    }
    assert_eq!(scene.issuer.refreshes(), 1);
    assert_eq!(scene.tokens_sent(), [2, 2].map(access_token));
}

#[test]
fn a_logout_during_a_renewal_stands() {
    let scene = with_a_token_that_is_due();
    scene.issuer.behave(Behaviour { holds_refreshes: true, ..Behaviour::default() });
    let child = scene.pillion(&["exec", "go"]).spawn().unwrap();
    eventually(|| if scene.issuer.refreshes() > 0 { Ok(()) } else { Err("no renewal".to_owned()) });
    // The revocation fails, so that the held refresh is granted.
    scene.issuer.behave(Behaviour { holds_refreshes: true, fails_with: Some(503), ..Behaviour::default() });
    scene.run(&["logout", "chatgpt"]).exits(0);
    scene.issuer.behave(Behaviour::default());
    assert_has!(Run::of(child).stderr, "You are not signed in to ChatGPT.");
    assert_eq!(scene.files_with("plan-"), [""; 0]);
}
