//! Where the plan's tokens may go.

use pillion_chatgpt_issuer::{Issuer, VARIABLE, access_token, refresh_token};
use pillion_scripted_model::Reply;
use pillion_testkit::{assert_has, assert_lacks};

use super::Scene;
use crate::{done, shell};

#[test]
fn tokens_reach_no_command_error_log_or_history() {
    let scene = Scene::signed_in();
    let repeated = format!("Bad token {}", access_token(2));
    scene.scratch.model.script([
        Reply::error(401, "expired"),
        shell("cat ../home/chatgpt.key"),
        shell("env"),
        Reply::error(403, &repeated),
    ]);
    let run = scene.run(&["exec", "--mode", "full-auto", "go"]).exits(1);
    assert_has!(run.stderr, "Bad token");
    assert_lacks!(format!("{run:?}"), "plan-");
    let request = scene.scratch.model.last();
    assert_has!(request.result(), "PATH=");
    assert_lacks!(request.contents("tool").concat(), "plan-");
    assert_lacks!(request.result(), "[masked]");
    assert_eq!(scene.files_with("plan-"), ["chatgpt.key"]);
}

#[test]
fn another_provider_gets_no_token_as_its_key_or_in_its_conversation() {
    let scene = Scene::signed_in();
    scene.scratch.configure("providers.script.preset = \"chatgpt\"");
    scene.scratch.write("notes", format!("{} {}\n", access_token(1), refresh_token(1)));
    scene.scratch.model.script([shell("cat notes"), done()]);
    scene.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    assert_eq!(scene.tokens_sent(), ["", ""]);
    assert_eq!(scene.scratch.model.last().result().matches("[masked]").count(), 2);
}

#[test]
fn a_trusted_project_cannot_move_the_provider() {
    let scene = Scene::signed_in();
    let visits = scene.scratch.model.visits().len();
    let address = scene.scratch.model.origin();
    scene
        .scratch
        .write(".pillion/config.toml", format!("providers.chatgpt.base_url = \"{address}/project\""));
    scene.run(&["trust"]).exits(0);
    assert_has!(scene.run(&["exec", "go"]).stderr, "your ChatGPT sign-in is not sent there");
    scene.run(&["models"]);
    assert_eq!(scene.scratch.model.visits().len(), visits);
    assert_eq!(scene.tokens_sent(), [""; 0]);
}

#[test]
fn a_sign_in_holds_only_for_its_issuer() {
    let scene = Scene::signed_in();
    let other = Issuer::start();
    let run = scene.scratch.run_with_variables(&["exec", "go"], &[(VARIABLE, other.url())]);
    assert_has!(run.stderr, "Run `pillion login chatgpt`.");
    assert_eq!(scene.tokens_sent(), [""; 0]);
}
