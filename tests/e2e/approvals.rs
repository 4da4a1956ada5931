//! What an approval shows, who may answer it, and what the rules let through.

use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{decisions, done, results, results_in, shell, shell_with, write};

#[test]
fn a_question_shows_the_exact_command_its_folder_and_what_is_at_stake() {
    let scratch = Scratch::with(&[("sub/a", "")]);
    let hiding = format!("true \x1b]; rm a\x07\u{202e}{}; touch end", " ".repeat(300));
    scratch.model.script([shell_with(&hiding, json!({ "cwd": "sub", "unsandboxed": true })), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let question = client.question();
    let call = &question["params"]["toolCall"];
    let shown: String = call["content"]
        .as_array()
        .unwrap()
        .iter()
        .map(|part| part["content"]["text"].as_str().unwrap())
        .collect();
    for part in [r"true \u{1b}]; rm a\u{7}\u{202e}", "; touch end", "projét/sub", "all of your rights"] {
        assert_has!(shown, part);
    }
    assert_has!(call["title"], "more characters");
    assert_has!(question["params"]["options"][0]["name"], "Allow once (outside the sandbox");
    let refusal =
        json!({ "outcome": "selected", "optionId": "reject_once", "_meta": { "reason": "too odd" } });
    client.wire.respond(&question, json!({ "outcome": refusal }));
    client.finish(turn);
    assert_eq!(scratch.model.last().result(), "Denied: too odd");
}

#[test]
fn always_saves_one_narrow_rule_which_can_be_taken_back() {
    let scratch = Scratch::with(&[(".gitignore", "*.tmp\n"), ("a.tmp", ""), ("b.txt", "")]);
    scratch.configure("# mine\npermissions.allow = ['shell(make)']");
    scratch.model.script([shell("ls && rm a.tmp"), shell("rm a.tmp"), shell("rm b.txt"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let question = client.question();
    assert_eq!(question["params"]["options"][0]["name"], "Allow once (cannot be undone)");
    assert_eq!(question["params"]["options"][1]["name"], "Always allow shell(rm a.tmp)");
    client.choose(&question, "allow_always");
    let question = client.question();
    assert_eq!(question["params"]["toolCall"]["title"], "rm b.txt");
    client.choose(&question, "reject_once");
    client.finish(turn);
    let saved = || std::fs::read_to_string(scratch.settings_file()).unwrap();
    assert_lacks!(saved(), "rm a.tmp");
    assert_eq!(decisions(&scratch), ["allowed by user", "allowed by rule", "denied by user"]);

    client.prompt("/rules");
    assert_has!(client.said(), "allow shell(rm a.tmp)");
    client.prompt("/revoke shell(rm a.tmp)");
    client.prompt("/revoke shell(make)");
    assert_has!(saved(), "# mine\npermissions.allow = []");
    assert_has!(results_in("suggest", &scratch, [shell("rm a.tmp")])[0], "Denied");
}

#[test]
fn nothing_rides_along_with_an_allowed_command_or_dodges_a_rule() {
    let scratch = Scratch::with(&[]);
    scratch.configure(
        "[permissions]\nallow = [\"shell(ls *)\", \"shell(git *)\", \"shell(env *)\", \"shell(sh *)\", \"shell(rm *)\"]\n\
         ask = [\"shell(git commit *)\"]\ndeny = [\"shell(rm *)\"]",
    );
    let asking = [
        "ls > ../mark",
        "ls; touch mark",
        "ls $(touch mark)",
        "ls 'open",
        "A=1 git commit",
        "env git commit",
        "sh -c 'git commit'",
    ];
    let results =
        results_in("auto-edit", &scratch, asking.into_iter().chain(["A=1 rm x", "ls && ls"]).map(shell));
    results[..7].iter().for_each(|result| assert_has!(result, "Denied: nobody"));
    assert_has!(results[7], "Forbidden: the user's rule `shell(rm *)`");
    assert_has!(results[8], "\"exit_code\":0");
    assert!(!scratch.path("mark").exists() && !scratch.top.join("mark").exists());
    assert_eq!(decisions(&scratch)[6..], ["denied by nobody", "forbidden by rule", "allowed by built_in"]);
}

#[test]
fn no_mode_grants_the_network_or_a_way_out_of_the_sandbox() {
    let scratch = Scratch::with(&[]);
    scratch.configure("permissions.allow = [\"shell(*)\"]");
    let leaving = || shell_with("touch ../mark", json!({ "unsandboxed": true }));
    let denied = results(&scratch, [leaving(), shell_with("make", json!({ "network": true }))]);
    assert_has!(denied[0], "--allow 'unsandboxed(touch ../mark)'");
    assert_has!(denied[1], "--allow 'network(make)'");
    assert!(!scratch.top.join("mark").exists());
    scratch.model.script([leaving(), done()]);
    scratch.run(&["exec", "--allow", "unsandboxed(touch *)", "go"]).exits(0);
    assert!(scratch.top.join("mark").exists());
}

#[test]
fn running_with_unsaved_files_does_not_stand_for_leaving_the_sandbox() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let leaving = shell_with("touch ../mark", json!({ "unsandboxed": true }));
    scratch.model.script([crate::read("a"), crate::edit("a", "1", "2"), leaving, done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    editor.prompt("go");
    editor.hear("first save a");
    editor.pick("a", 0, "Run as is");
    editor.hear("Allow (outside the sandbox)?");
    editor.prompt("/deny stay in");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().result(), "Denied: stay in");
}

#[test]
fn two_questions_at_once_both_show_and_a_dismissed_one_is_found_again() {
    let scratch = Scratch::with(&[("a", "")]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    editor.open("a");
    let mut turns = Vec::new();
    for command in ["touch one", "touch two"] {
        scratch.model.script([shell(command)]);
        let session =
            editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"]
                .clone();
        let prompt = json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "go" }] });
        turns.push((session, editor.wire.request("session/prompt", prompt)));
        editor.until(|editor| editor.wire.params("session/request_permission").len() == turns.len());
    }
    let first =
        editor.wire.received.iter().find(|sent| sent["method"] == "session/request_permission").cloned();
    editor.wire.respond(&first.unwrap(), json!({ "outcome": { "outcome": "cancelled" } }));
    let allowing = |editor: &mut Editor| {
        editor.titles("a", 0).into_iter().filter(|title| title.starts_with("Allow")).count()
    };
    assert_eq!(allowing(&mut editor), 2);

    scratch.model.script([done()]);
    editor.pick("a", 0, "Allow once: Run `touch one`");
    editor.wire.notify("session/cancel", json!({ "sessionId": turns[1].0 }));
    editor.until(|editor| turns.iter().all(|(_, turn)| editor.wire.response(*turn).is_some()));
    assert_eq!(
        (allowing(&mut editor), scratch.path("one").exists(), scratch.path("two").exists()),
        (0, true, false)
    );
    assert_eq!(editor.wire.params("_pillion/permission_withdrawn").pop().unwrap()["sessionId"], turns[1].0);
}

#[test]
fn what_says_what_may_run_is_never_written_unasked() {
    let scratch = Scratch::with(&[("a", "")]).in_git();
    scratch.configure("permissions.allow = [\"write(**)\", \"shell(*)\"]");
    let own = [scratch.settings_file(), scratch.home.join("trusted.json")];
    let paths = [".git/hooks/x", ".pillion/config.toml"]
        .into_iter()
        .chain(own.iter().map(|path| path.to_str().unwrap()));
    let calls = paths.flat_map(|path| [write(path, "x"), shell(&format!("echo x > '{path}'"))]);
    for result in results(&scratch, calls) {
        assert!(result.starts_with("Denied") || result.contains("Read it"), "{result}");
    }
    assert_lacks!(std::fs::read_to_string(scratch.settings_file()).unwrap(), "\nx");
}

#[test]
fn a_command_gets_no_key_but_those_that_it_names_and_the_settings_list() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.api_key_env = \"OWN_KEY\"\npermissions.env_keys = [\"DEPLOY\"]\nsandbox.level = \"off\"");
    let show = "echo \"[$OWN_KEY|$OPENAI_API_KEY|${DEPLOY:0:6}|$DEPLOY|$PLAIN]\"";
    let naming = |key| shell_with(show, json!({ "env_keys": [key] }));
    let from_pillion = shell("tr '\\0' '\\n' < /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ | grep ^OWN");
    scratch.model.script([shell(show), naming("DEPLOY"), naming("OWN_KEY"), from_pillion, done()]);
    let variables = [
        ("OWN_KEY", "own-dummy-key"),
        ("OPENAI_API_KEY", "other-dummy"),
        ("DEPLOY", "deploy-dummy"),
        ("PLAIN", "plain"),
    ];
    Run::of(scratch.pillion(&["exec", "--mode", "full-auto", "go"]).envs(variables).spawn().unwrap())
        .exits(0);
    let request = scratch.model.last();
    let expected = [
        "[||||plain]",
        "[||deploy|[DEPLOY][masked]|plain]",
        "not in the user's `permissions.env_keys`",
        "OWN_KEY=[OWN_KEY][masked]",
    ];
    request.contents("tool").iter().zip(expected).for_each(|(result, part)| assert_has!(result, part));
}

#[test]
fn a_network_rule_holds_where_every_command_has_the_network() {
    let scratch = Scratch::with(&[]);
    scratch.configure("sandbox.network = true\npermissions.deny = [\"network(touch *)\"]");
    assert_has!(results(&scratch, [shell("touch mark")])[0], "Forbidden");
}
