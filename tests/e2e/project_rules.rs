//! What is saved for one project, what holds without trust, and what asks although the mode would let it pass.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, read, results, results_in, shell, shell_with, write};

pub fn option_names(question: &Value) -> Vec<&str> {
    question["params"]["options"]
        .as_array()
        .unwrap()
        .iter()
        .map(|option| option["name"].as_str().unwrap())
        .collect()
}

/// Runs one call, answers its question with the first "Always allow", and returns the options.
fn allow_always(scratch: &Scratch, client: &mut AcpClient, call: Reply) -> Vec<String> {
    scratch.model.script([call, done()]);
    let turn = client.begin("go");
    let question = client.question();
    client.choose(&question, "allow_always");
    client.finish(turn);
    option_names(&question).into_iter().map(str::to_owned).collect()
}

#[test]
fn always_allow_holds_in_this_project_only_and_offers_a_prefix_where_that_is_safe() {
    let scratch = Scratch::with(&[("run.sh", "touch ran"), ("../other/run.sh", "touch ran")]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    let outside = || shell_with("sh run.sh", json!({ "unsandboxed": true }));
    assert_eq!(
        allow_always(&scratch, &mut client, outside())[1..],
        ["Always allow unsandboxed(sh run.sh)", "Deny"]
    );
    assert_eq!(
        allow_always(&scratch, &mut client, shell("pytest -q a.py"))[1..],
        ["Always allow shell(pytest *)", "Always allow shell(pytest -q a.py)", "Deny"]
    );
    assert_eq!(
        allow_always(&scratch, &mut client, shell("rm ran"))[1..],
        ["Always allow shell(rm ran)", "Deny"]
    );

    let said = results_in("auto-edit", &scratch, [shell("pytest -q"), outside(), shell("rm run.sh")]);
    assert_eq!(Vec::from_iter(said.iter().map(|said| said.starts_with("Denied"))), [false, false, true]);
    scratch.model.script([outside(), done()]);
    let mut elsewhere = scratch.pillion(&["exec", "go"]);
    Run::of(elsewhere.current_dir(scratch.top.join("other")).spawn().unwrap()).exits(0);
    assert_has!(scratch.model.last().result(), "Denied");
    assert!(!scratch.top.join("other/ran").exists());
}

#[test]
fn the_exact_rule_can_be_chosen_and_any_rule_added_or_taken_back() {
    let scratch = Scratch::with(&[]);
    scratch.configure("permissions.allow = ['shell(touch old)']");
    let mut client = AcpClient::start(&scratch, "auto-edit");
    scratch.model.script([shell("pytest -q"), done()]);
    let turn = client.begin("go");
    let question = client.question();
    let exact = &question["params"]["options"][2]["optionId"];
    client.wire.respond(&question, json!({ "outcome": { "outcome": "selected", "optionId": exact } }));
    client.finish(turn);
    ["/allow shell(touch *)", "/rules"].into_iter().for_each(|command| client.prompt(command));
    assert_has!(
        client.said(),
        "allow shell(touch old)\nallow shell(pytest -q)  (in this project)\nallow shell(touch *)  (in this project)\n"
    );
    results_in("auto-edit", &scratch, [shell("touch one")]);
    client.prompt("/revoke shell(touch *)");
    results_in("auto-edit", &scratch, [shell("touch two"), shell("touch old")]);
    assert_eq!(Vec::from_iter(scratch.snapshot().into_keys()), ["old", "one"]);
}

const RESTRICTIONS: &str = "[permissions]\ndeny = ['read(private/**)']\nask = ['shell(touch *)']\n\
                            secrets = ['notes.txt', '!.env']\nallow = ['unsandboxed(*)']\n";

#[test]
fn a_projects_restrictions_hold_without_trust_and_nothing_else_does() {
    let files = [("private/a", "MARKER"), ("notes.txt", "MARKER"), (".env", "MARKER")];
    let scratch = Scratch::with(&files);
    scratch.write(".pillion/config.toml", RESTRICTIONS);
    scratch.run(&["trust"]).exits(0);
    scratch.write(".pillion/config.toml", format!("{RESTRICTIONS}# A comment\n"));
    let mut calls = Vec::from(files.map(|(name, _)| read(name)));
    calls.extend([shell("touch a"), shell_with("mkdir b", json!({ "unsandboxed": true }))]);
    let said = results(&scratch, calls);
    let starts = said.iter().map(|said| said.split(':').next().unwrap());
    assert_eq!(Vec::from_iter(starts), ["Forbidden", "Forbidden", "Forbidden", "Denied", "Denied"]);

    scratch.write(".pillion/config.toml", format!("{RESTRICTIONS}half a line"));
    assert_has!(scratch.run(&["exec", "go"]).stderr, ".pillion/config.toml:6");
    assert_lacks!(scratch.model.last().body, "MARKER");
}

#[test]
fn listing_the_rules_in_mid_turn_does_not_let_a_change_of_the_projects_settings_pass() {
    let settings = "hooks.before_tool = [{ command = 'echo no >&2; exit 2' }]\n";
    let (scratch, gate) = (Scratch::with(&[(".pillion/config.toml", settings)]), Gate::default());
    scratch.run(&["trust"]).exits(0);
    scratch.model.script([write("a", "x").held_by(&gate)]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|_| scratch.model.requests().len() == 1);
    scratch.write(".pillion/config.toml", format!("{settings}# A comment\n"));
    client.prompt("/rules");
    gate.open();
    let question = client.question();
    client.choose(&question, "reject_once");
    client.finish(turn);
    assert!(!scratch.path("a").exists());
}

#[test]
fn writing_a_file_that_runs_by_itself_asks() {
    let scratch = Scratch::with(&[("tools/check.sh", ""), ("hooks/README", "")]).in_git();
    scratch.git("config core.hooksPath hooks");
    std::os::unix::fs::symlink("../tools/check.sh", scratch.path("hooks/pre-push")).unwrap();
    let names = [
        ".vscode/tasks.json",
        ".claude/settings.local.json",
        ".Husky/pre-commit",
        "hooks/pre-commit",
        "tools/check.sh",
    ];
    let before = scratch.snapshot();
    let by_tool = names.map(|name| write(name, "x"));
    let by_command = names.map(|name| shell(&format!("echo x > {name}")));
    for said in results(&scratch, [read("tools/check.sh")].into_iter().chain(by_tool).chain(by_command))
        .iter()
        .skip(1)
    {
        assert_has!(said, "what may run");
    }
    assert_eq!(scratch.snapshot(), before);
    results(&scratch, [write("Makefile", "x"), write(".vscode/extensions.json", "{}")]);
    assert!(scratch.path("Makefile").exists() && scratch.path(".vscode/extensions.json").exists());
}

/// With `PILLION_OFFLINE`, a fetch that has passed the gate says so and sends nothing.
#[test]
fn below_full_auto_a_host_that_the_user_did_not_name_asks_once_for_the_project() {
    let scratch = Scratch::with(&[]);
    let fetch = |host: &str| Reply::tool("fetch", json!({ "url": format!("https://{host}/?q=1") }));
    scratch.model.script([fetch("docs.invalid"), fetch("cs.invalid"), fetch("sub.docs.invalid"), done()]);
    scratch.run(&["exec", "Read https://www.Docs.invalid/guide."]).exits(0);
    let request = scratch.model.last();
    assert_has!(request.contents("tool")[0], "PILLION_OFFLINE");
    assert_has!(request.contents("tool")[1], "a host that you did not name; --allow 'fetch(cs.invalid)'");
    assert_has!(request.contents("tool")[2], "Denied");
    assert_has!(results(&scratch, [fetch("cs.invalid")])[0], "PILLION_OFFLINE");

    allow_always(&scratch, &mut AcpClient::start(&scratch, "auto-edit"), fetch("cs.invalid"));
    assert_has!(results_in("auto-edit", &scratch, [fetch("cs.invalid")])[0], "PILLION_OFFLINE");
}

#[test]
fn a_rule_holds_in_every_root_for_every_tool() {
    let scratch = Scratch::with(&[("../more/private/a", "MARKER\n"), ("../more/open", "MARK plain\n")]);
    scratch.configure("permissions.deny = ['read(private/**)']");
    let more = scratch.top.join("more").display().to_string();
    scratch.model.script([
        read(&format!("{more}/private/a")),
        Reply::tool("grep", json!({ "pattern": "MARK", "path": more })),
        shell(&format!("cat {more}/private/a")),
        done(),
    ]);
    scratch
        .run(&["exec", "--mode", "full-auto", "--add-dir", &more, &format!("See @{more}/private/a")])
        .exits(0);
    let request = scratch.model.last();
    assert_lacks!(request.body, "MARKER");
    assert_has!(request.contents("tool")[1], "MARK plain");
    assert_has!(request.contents("tool")[2], "Forbidden");
}

#[test]
fn with_the_home_as_the_workspace_its_keys_stay_out_of_the_tools_reach() {
    let keys = [".aws/credentials", ".codex/auth.json", ".bash_history", "home/notes"];
    let scratch = Scratch::with(&[("open", "MARK plain\n")]);
    keys.iter().for_each(|name| scratch.write(&format!("../{name}"), "MARKER\n"));
    let mut calls = Vec::from(keys.map(read));
    calls.push(Reply::tool("grep", json!({ "pattern": "MARK" })));
    calls.extend([
        shell("cat .aws/credentials"),
        write(".ssh/authorized_keys", "x"),
        write(".bashrc", "x"),
        done(),
    ]);
    scratch.model.script(calls);
    let mut in_home = scratch.pillion(&["exec", "--mode", "full-auto", "See @.aws/credentials"]);
    Run::of(in_home.current_dir(&scratch.top).spawn().unwrap()).exits(0);
    assert_lacks!(scratch.model.last().body, "MARKER");
    assert_has!(scratch.model.last().contents("tool")[4], "MARK plain");
    assert!(!scratch.top.join(".ssh").exists() && !scratch.top.join(".bashrc").exists());
}
