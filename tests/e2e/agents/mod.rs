//! Subagents. Each has a scripted model of its own, so that no order between them is assumed.

mod loading;
mod roles;

use pillion_scripted_model::{Gate, Model, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks, eventually};
use serde_json::{Value, json};

use crate::{done, edit, read, results, results_in, shell, shell_with, write};

/// The models `a/one` and `b/one`, at a dollar a request.
fn with_helpers(files: &[(&str, &str)], more: &str) -> (Scratch, Model, Model) {
    let (scratch, a, b) = (Scratch::with(files), Model::start(), Model::start());
    let price = "price = { input = 10000, output = 0 }";
    let named = [("a", &a), ("b", &b)].map(|(name, model)| {
        format!("providers.{name}.base_url = \"{}\"\nmodels.\"{name}/one\".{price}\n", model.base_url())
    });
    scratch.configure(&format!("models.\"script/one\".{price}\n{}{more}", named.concat()));
    (scratch, a, b)
}

/// It is named after its model's provider.
fn task(name: &str, mut more: Value) -> Value {
    (more["name"], more["model"]) = (name.into(), format!("{name}/one").into());
    more["task"] = format!("The task of {name}").into();
    more
}

fn agent(name: &str, more: Value) -> Reply {
    Reply::tool("agent", task(name, more))
}

fn both(a: Value, b: Value) -> Reply {
    agent("a", a).call("agent", task("b", b))
}

#[track_caller]
fn until_asked(model: &Model, count: usize) {
    eventually(|| (model.requests().len() >= count).then_some(()).ok_or(format!("request {count}")));
}

#[test]
fn under_a_cap_at_most_one_request_passes_it_however_many_run() {
    let (scratch, a, _) = with_helpers(&[], "");
    a.encore("Reported.");
    let one_of_eight = |serial| json!({ "name": format!("n{serial}"), "model": "a/one", "task": "Report." });
    let eight = (1..8).fold(Reply::tool("agent", one_of_eight(0)), |reply, serial| {
        reply.call("agent", one_of_eight(serial))
    });
    scratch.model.script([eight]);
    let receipt = scratch.run(&["exec", "--max-cost", "2.50", "--output", "json", "go"]).json();
    assert_eq!((&receipt["status"], &receipt["cost_usd"]), (&json!("cost_limit"), &json!(3.0)));
    assert_eq!(a.requests().len(), 2);
}

#[test]
fn two_run_together_with_their_own_context_on_one_bill() {
    let (scratch, a, b) = with_helpers(&[("x", "1\n")], "");
    let gate = Gate::default();
    let opener = gate.clone();
    // The first cannot end before the second has been asked.
    a.script([read("x").hold(&gate), edit("x", "1", "2"), Reply::say("Changed x.")]);
    b.script([Reply::given(move |_| (opener.open(), Reply::say("Nothing to do.")).1)]);
    scratch.model.script([read("x"), both(json!({}), json!({})), done()]);
    let run = scratch.run(&["exec", "--output", "json", "the user's words"]).exits(0);

    let last = scratch.model.last();
    assert_eq!(
        last.contents("tool")[1..],
        ["The subagent a reports:\nChanged x.", "The subagent b reports:\nNothing to do."]
    );
    assert_has!(last.told(), "The subagent a changed x:");
    assert_eq!(a.requests()[0].told(), "The task of a");
    assert_has!(a.last().contents("system")[0], "You are the subagent a.");
    assert_has!(run.stderr, "✓ [a] Edit x");
    let receipt = run.json();
    assert_eq!((&receipt["cost_usd"], &receipt["files_changed"]), (&json!(7.0), &json!(["x"])));
    assert_eq!(scratch.run(&["sessions", "list", "--json"]).json().as_array().unwrap().len(), 1);
    scratch.run(&["sessions", "rewind", &scratch.session_id(), "--yes"]).exits(0);
    assert_eq!(scratch.read("x"), "1\n");
}

#[test]
fn a_run_waits_for_one_in_the_background() {
    let (scratch, a, _) = with_helpers(&[], "");
    let gate = Gate::default();
    a.script([write("x", "late\n").hold(&gate), Reply::say("Wrote x.")]);
    scratch.model.script([agent("a", json!({ "background": true })), Reply::say("Too soon."), done()]);
    let running = scratch.pillion(&["exec", "go"]).spawn().unwrap();
    until_asked(&a, 1);
    scratch.wait_for_history("Too soon.");
    gate.open();
    assert_eq!(pillion_testkit::Run::of(running).exits(0).stdout, "Finished.\n");
    assert_has!(scratch.model.last().told(), "The subagent a reports:\nWrote x.");
    assert_eq!(scratch.read("x"), "late\n");
}

#[test]
fn an_editor_is_told_of_the_wait_between_two_replies() {
    let (scratch, a, _) = with_helpers(&[], "");
    let gate = Gate::default();
    a.script([done().hold(&gate)]);
    scratch.model.script([agent("a", json!({ "background": true })), Reply::say("Soon."), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    client.until(|client| client.said().contains("Waiting"));
    gate.open();
    client.finish(turn);
    assert_eq!(client.said(), "Soon.\n\n> Waiting for the subagent a\n\nFinished.");
}

#[test]
fn it_is_messaged_stopped_and_continued_after_a_restart() {
    let (scratch, a, _) = with_helpers(&[("x", "1\n")], "");
    let (started, messaged, stalled) = (Gate::default(), Gate::default(), Gate::default());
    let again = |task: &str| json!({ "name": "a", "task": task });
    let opening = |gate: &Gate, reply: Reply| {
        let gate = gate.clone();
        Reply::given(move |_| (gate.open(), reply).1)
    };
    a.script([opening(&started, read("x").hold(&messaged)), opening(&stalled, Reply::say("Half").stall())]);
    let mut message = again("Look at y too");
    message["background"] = true.into();
    let said = results(
        &scratch,
        [
            agent("a", json!({ "background": true })),
            Reply::tool("agent", message).hold(&started),
            opening(&messaged, Reply::tool("agent", json!({ "action": "list" }))),
            Reply::tool("agent", json!({ "action": "stop", "name": "a" })).hold(&stalled),
        ],
    );
    assert_eq!(said[2], "a: running, model a/one, mode full-auto\n");
    assert_has!(said[3], "The subagent a was stopped.");
    assert_eq!(a.last().contents("user"), ["The task of a", "Look at y too"]);

    a.script([Reply::say("All done.")]);
    scratch.model.script([Reply::tool("agent", again("Finish")), done()]);
    scratch.run(&["exec", "--continue", "go on"]).exits(0);
    assert_eq!(a.last().contents("tool"), ["1\t1\n"]);
    assert_eq!(scratch.model.last().result(), "The subagent a reports:\nAll done.");

    // A fork has its own copy, which outlives the first.
    let first = scratch.session_id();
    scratch.run(&["sessions", "fork", &first]).exits(0);
    scratch.run(&["sessions", "delete", &first]).exits(0);
    a.script([Reply::say("Still here.")]);
    scratch.model.script([Reply::tool("agent", again("Once more")), done()]);
    scratch.run(&["exec", "--continue", "go on"]).exits(0);
    assert_has!(a.last().contents("assistant").concat(), "All done.");
}

#[test]
fn one_that_a_crash_cut_off_comes_back() {
    let (scratch, a, _) = with_helpers(&[("x", "1\n")], "");
    a.script([read("x"), Reply::say("Half").stall()]);
    scratch.model.script([agent("a", json!({ "scope": "x" }))]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.begin("go");
    until_asked(&a, 2);
    client.wire.kill();

    a.script([edit("x", "1", "2"), write("y", ""), done()]);
    scratch.model.script([Reply::tool("agent", json!({ "name": "a", "task": "Go on" })), done()]);
    scratch.run(&["exec", "--continue", "go on"]).exits(0);
    assert_has!(scratch.model.last().told(), "The subagent a was interrupted.");
    assert_eq!(scratch.read("x"), "2\n");
    assert_has!(a.last().result(), "outside of your scope");
}

#[test]
fn a_scope_binds_its_commands_and_is_shared_with_no_sibling() {
    let (scratch, a, b) = with_helpers(&[("src/x", ""), ("docs/y", "")], "");
    let gate = Gate::default();
    let opener = gate.clone();
    a.script([
        write("src/new", "a\n"),
        write("docs/new", "a\n"),
        shell("echo a > src/made; echo a > docs/made; echo a > made"),
        done().hold(&gate),
    ]);
    b.script([
        write("src/other", "b\n"),
        write("docs/other", "b\n"),
        Reply::given(move |_| (opener.open(), done()).1),
    ]);
    let said = results(
        &scratch,
        [
            agent("a", json!({ "scope": ["src/**"], "background": true })),
            agent("b", json!({ "scope": ["src/x"] })).call("agent", task("b", json!({ "scope": [".."] }))),
            agent("b", json!({})).call("agent", json!({ "action": "wait", "name": "a" })),
        ],
    );
    assert_has!(said[1], "`src/x` overlaps the scope of the subagent a.");
    assert_has!(said[2], "outside of where you may write");
    assert_has!(b.last().contents("tool")[0], "the subagent a is working on that file");
    let names = ["src/new", "src/made", "docs/other", "docs/new", "docs/made", "made", "src/other"];
    assert_eq!(names.map(|name| scratch.path(name).exists()), [true, true, true, false, false, false, false]);
}

#[test]
fn it_only_loses_authority() {
    let (scratch, a, b) = with_helpers(&[], "agents.max_depth = 2");
    a.script([write("x", ""), shell("touch y"), agent("b", json!({ "mode": "full-auto" })), done()]);
    b.script([
        write("z", ""),
        agent("a", json!({})),
        Reply::tool("plan", json!({ "summary": "All" })),
        done(),
    ]);
    let stranger = json!({ "task": "go", "model": "openai/any" });
    let said = results_in(
        "plan",
        &scratch,
        [agent("a", json!({ "mode": "full-auto" })), Reply::tool("agent", stranger)],
    );
    assert_has!(said[1], "openai");
    let (of_a, of_b) = (a.last(), b.last());
    for refused in [of_a.contents("tool")[0], of_a.contents("tool")[1], of_b.contents("tool")[0]] {
        assert_has!(refused, "Forbidden: plan mode");
    }
    assert_has!(of_b.contents("tool")[1], "`agents.max_depth`");
    assert_has!(of_b.contents("tool")[2], "Nobody is there");
    assert!(of_a.tools().contains(&"agent") && !of_b.tools().contains(&"agent"));
    assert_eq!(scratch.project.read_dir().unwrap().count(), 0);
}

#[test]
fn it_cannot_reach_another_ones_task_nor_pass_the_count() {
    let (scratch, a, _) = with_helpers(&[], "agents.max_running = 1");
    a.script([Reply::tool("task", json!({ "action": "list" })), done()]);
    let shell = shell_with("cat", json!({ "background": true, "stdin": true }));
    let said = results(&scratch, [shell, both(json!({}), json!({}))]);
    assert_eq!(a.last().result(), r#"{"tasks":[]}"#);
    assert_has!(said[2], "`agents.max_running`");
}

#[test]
fn their_approvals_reach_the_user_and_a_cancel_ends_them() {
    let (scratch, a, b) = with_helpers(&[], "");
    a.script([shell("touch from-a"), shell("touch never")]);
    b.script([shell("touch from-b")]);
    scratch.model.script([both(json!({}), json!({}))]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let mut asked = [client.question(), client.question()];
    asked.sort_by_key(|question| question["params"]["toolCall"]["title"].to_string());
    let field = |name: &str| asked.clone().map(|question| question["params"]["toolCall"][name].clone());
    assert_eq!(field("title"), ["[a] touch from-a", "[b] touch from-b"]);
    assert_ne!(field("toolCallId")[0], field("toolCallId")[1]);
    client.choose(&asked[0], "allow_once");
    client.question();
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    assert_eq!(client.wire.params("$/cancel_request").len(), 2);
    assert_eq!(["from-a", "from-b", "never"].map(|name| scratch.path(name).exists()), [true, false, false]);
    let ended =
        client.updates("tool_call_update").into_iter().filter(|update| update["status"] != "in_progress");
    let ids = |updates: Vec<&Value>| {
        std::collections::BTreeSet::from_iter(updates.iter().map(|update| update["toolCallId"].to_string()))
    };
    assert_eq!(ids(ended.collect()), ids(client.updates("tool_call")));
}

#[test]
fn their_edits_join_the_review_and_outlast_a_message_that_steers() {
    let (scratch, a, _) = with_helpers(&[("x", "1\n"), ("y", "1\n")], "");
    let gate = Gate::default();
    a.script([read("x"), edit("x", "1", "a").hold(&gate), Reply::say("Proposed.")]);
    scratch.model.script([
        agent("a", json!({})),
        read("y"),
        edit("y", "1", "main"),
        Reply::say("Mine is done."),
        done(),
    ]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    until_asked(&a, 2);
    editor.prompt("and y");
    editor.hunks_at("y", &[0]);
    scratch.wait_for_history("Mine is done.");
    editor.prompt("/agents a Keep it short");
    editor.hear("It gets that at its next step.");
    gate.open();
    editor.hear("Done. 2 hunks to review. Finished.");
    assert_has!(a.last().told(), "Keep it short");
    editor.wire.close();

    let mut editor = Editor::start(&scratch, "suggest");
    assert_eq!(editor.hunks_at("x", &[0]), ["Proposed: a"]);
    assert_lacks!(scratch.read("x"), "a");
}

#[test]
fn a_message_does_not_cost_it_its_report_which_can_be_had_again() {
    let (scratch, a, _) = with_helpers(&[], "");
    let gate = Gate::default();
    a.script([Reply::say("The findings.").hold(&gate), Reply::say("You are welcome.")]);
    scratch.model.script([
        agent("a", json!({})),
        Reply::tool("agent", json!({ "action": "wait", "name": "a" })),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    until_asked(&a, 1);
    client.prompt("/agents a thanks");
    gate.open();
    client.finish(turn);
    let last = scratch.model.last();
    assert_has!(last.contents("tool")[0], "The findings.\n\nYou are welcome.");
    assert_has!(last.result(), "has ended. Its last words:\nYou are welcome.");
}

#[test]
fn the_first_report_wakes_the_model_and_a_scope_ends_with_its_tasks() {
    let (scratch, a, b) = with_helpers(&[("x", "")], "");
    let (waiting, woken) = (Gate::default(), Gate::default());
    a.script([crate::background("exec sleep 600"), Reply::say("Quick.").hold(&waiting)]);
    b.script([Reply::say("Slow.").hold(&woken)]);
    let start = both(json!({ "background": true, "scope": "x" }), json!({ "background": true }));
    scratch.model.script([start, Reply::say("Waiting."), Reply::say("Still waiting."), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|client| client.said().contains("Waiting."));
    waiting.open();
    client.until(|client| client.said().contains("Still waiting."));
    eventually(|| {
        scratch
            .processes()
            .iter()
            .all(|(_, command)| !command.contains("sleep 600"))
            .then_some(())
            .ok_or("its task".to_owned())
    });
    assert_has!(scratch.model.last().told(), "Quick.");
    woken.open();
    client.finish(turn);
}

#[test]
fn one_no_at_the_cap_is_enough_and_a_model_with_no_price_does_not_get_round_it() {
    let (scratch, a, b) = with_helpers(&[("x", "")], "max_cost = 1");
    scratch.model.script([both(json!({}), json!({}))]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let (turn, question) = (client.begin("go"), client.question());
    client.choose(&question, "reject_once");
    client.finish(turn);
    assert_eq!((client.wire.params("session/request_permission").len(), b.requests().len()), (1, 0));

    let (scratch, _, _) =
        with_helpers(&[("x", "")], &format!("max_cost = 9\nproviders.c.base_url = '{}'", a.base_url()));
    a.script([read("x")]);
    assert_has!(results(&scratch, [agent("c", json!({}))])[0], "the price of c/one is unknown");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_scope_opens_nothing_that_is_closed_to_the_session() {
    let files = [("old/a", ""), (".pillion/hooks/a", ""), ("src/a", "")];
    let (scratch, a, _) =
        with_helpers(&files, "permissions.deny = ['write(old/**)']\nsandbox.backend = 'bubblewrap'");
    let (scratch, names) = (scratch.in_git(), ["old/a", ".pillion/hooks/a", ".git/config", "src/a"]);
    scratch.write("try.sh", format!("for name in {}; do echo '# changed' >> $name; done", names.join(" ")));
    a.script([shell("sh try.sh"), done()]);
    results(&scratch, [agent("a", json!({ "scope": names }))]);
    assert_eq!(names.map(|name| scratch.read(name).contains("changed")), [false, false, false, true]);
}

#[test]
fn under_a_cap_they_still_run_together_if_the_model_has_no_price() {
    let scratch = Scratch::with(&[]);
    scratch.configure("max_cost = 9");
    let gate = Gate::default();
    let named = |name| json!({ "name": name, "task": "Report." });
    let held = || Reply::say("Reported.").hold(&gate);
    scratch.model.script([
        Reply::tool("agent", named("a")).call("agent", named("b")),
        held(),
        held(),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    until_asked(&scratch.model, 3);
    gate.open();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "end_turn");
}

#[test]
fn the_spending_cap_stops_them() {
    let (scratch, a, _) = with_helpers(&[("x", "")], "");
    a.script([read("x"), read("x")]);
    scratch.model.script([agent("a", json!({}))]);
    let receipt = scratch.run(&["exec", "--max-cost", "3", "--output", "json", "go"]).exits(1).json();
    assert_eq!((&receipt["status"], &receipt["cost_usd"]), (&json!("cost_limit"), &json!(3.0)));
}
