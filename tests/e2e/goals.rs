//! Goals, and the end of plan mode.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::{done, read, results_in, write};

const GOAL: &str = "/goal Make both until `test -e a && ls b` passes";

#[test]
fn a_goal_goes_on_until_its_check_passes() {
    let scratch = Scratch::with(&[]);
    // The check is longer than any wait for a command.
    scratch.configure("tasks = { wait_ms = 0, max_wait_ms = 0 }");
    scratch.model.script([write("a", ""), Reply::say("Too soon."), write("b", ""), done()]);
    let run = scratch.run(&["exec", GOAL]).exits(0);
    assert_eq!(run.stdout, "Finished.\n");
    assert_has!(run.stderr, "The goal is met");
    assert_has!(scratch.model.last().told(), "No such file");
}

#[test]
fn a_goal_stops_at_its_limits() {
    let work = || vec![read("a"), done()];
    for (prompt, replies, status, message) in [
        ("/goal --steps 2 Go until `false`", work(), "step_limit", "step limit of 2"),
        ("/goal --cost 2 Go until `false`", work(), "cost_limit", "the goal's limit of $2.00"),
        ("/goal Go until `false`", vec![done(), done(), done()], "paused", "has stopped working on it"),
        ("/goal Go until `rm a`", vec![done()], "paused", "could not run. Forbidden"),
        ("/goal Go until it works", vec![], "misconfigured", "A goal needs a check"),
        ("/goal Go Until the check\n`false` passes", vec![done(), done(), done()], "paused", "`false` fails"),
        ("/goal Go until `true` and `false` pass", vec![], "misconfigured", "one command in backticks"),
        ("/goal --steps many Go", vec![], "misconfigured", "`--steps` takes a count"),
    ] {
        let scratch = Scratch::with(&[("a", "")]);
        scratch.configure(
            "permissions.deny = ['shell(rm *)']\nmodels.'script/one'.price = { input = 10000, output = 0 }",
        );
        scratch.model.script(replies);
        let receipt = scratch.run(&["exec", "--output", "json", prompt]).json();
        assert_eq!(receipt["status"], status, "{prompt}");
        assert_has!(receipt["error"], message);
    }
}

#[test]
fn a_goal_outlasts_a_message_and_waits_for_the_review() {
    let (scratch, gate) = (Scratch::with(&[("a", "")]), Gate::default());
    scratch.configure(crate::NO_TRIALS);
    scratch.model.script([read("a").hold(&gate), write("b", "new\n"), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt(GOAL);
    eventually(|| scratch.model.requests().pop().ok_or("a request".to_owned()));
    editor.prompt("and be brief");
    editor.hear("next step");
    gate.open();
    editor.hear("Waiting, first review b");
    editor.pick("a", 0, "Accept all (");
    editor.hear("Done.");
    assert_has!(scratch.wait_for_history("test -e a && ls b`: exit code 0"), "and be brief");

    // It is over, so no check follows the next turn.
    crate::turn(&scratch, &mut editor, "thanks", []);
    assert_eq!(scratch.entries("command").len(), 1);
}

#[test]
fn plan_mode_ends_with_the_users_leave() {
    let scratch = Scratch::with(&[]);
    let plan = |text: &str| Reply::say(text).call("plan", json!({ "summary": "Make a" }));
    scratch.model.script([
        plan("First plan."),
        write("a", ""),
        plan("Second plan."),
        write("a", "made\n"),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "plan");
    let turn = client.begin("go");
    let question = client.question();
    let names = question["params"]["options"]
        .as_array()
        .unwrap()
        .iter()
        .map(|option| option["name"].as_str().unwrap());
    assert_eq!(
        Vec::from_iter(names),
        ["Begin in suggest", "Begin in auto-edit", "Begin in full-auto", "Keep planning"]
    );
    assert_eq!(question["params"]["toolCall"]["kind"], "switch_mode");
    client.choose(&question, "reject_once");
    let question = client.question();
    assert_has!(scratch.model.last().result(), "Forbidden: plan mode");
    client.wire.respond(&question, json!({ "outcome": { "outcome": "selected", "optionId": "option_1" } }));
    client.finish(turn);
    assert_eq!(client.updates("current_mode_update")[0]["currentModeId"], "auto-edit");
    assert_eq!(scratch.read("a"), "made\n");

    scratch.model.script([Reply::say("A summary."), done()]);
    client.prompt("/compact");
    client.prompt("next");
    assert_has!(scratch.model.last().told(), "Second plan.\n</plan>");

    assert_has!(results_in("plan", &scratch, [plan("Third.")])[0], "Nobody is there");
    assert_lacks!(scratch.model.last().tools().join(" "), "plan");
}
