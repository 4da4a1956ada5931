//! A project's own settings.

use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};

use crate::{done, results, results_in, shell, turn};

const SETTINGS: &str = ".pillion/config.toml";
const HOOK: &str = ".pillion/hooks/start.sh";

fn project() -> Scratch {
    let settings = "permissions.allow = [\"shell(touch *)\"]\n[[hooks.turn_start]]\ncommand = \"sh .pillion/hooks/start.sh\"\n";
    Scratch::with(&[(SETTINGS, settings), (HOOK, "echo >> hooked\n"), ("a", "")])
}

/// Whether the project's rule and its hook each had their effect in one run.
fn has_effect(scratch: &Scratch) -> [bool; 2] {
    results_in("auto-edit", scratch, [shell("touch allowed")]);
    ["allowed", "hooked"].map(|name| std::fs::remove_file(scratch.path(name)).is_ok())
}

#[test]
fn they_have_an_effect_only_while_they_are_as_they_were_trusted() {
    let scratch = project();
    assert_eq!(has_effect(&scratch), [false; 2]);
    scratch.model.script([done()]);
    assert_has!(
        scratch.run(&["exec", "go"]).exits(0).stderr,
        "only their restrictions hold until `pillion trust`"
    );
    for changed in [SETTINGS, HOOK, ".pillion/hooks/new/file", ".mcp.json"] {
        assert_has!(scratch.run(&["trust"]).exits(0).stdout, "shell(touch *)");
        assert_eq!(has_effect(&scratch), [true; 2]);
        let text = std::fs::read_to_string(scratch.path(changed)).unwrap_or_default();
        scratch.write(changed, text + "# more\n");
        assert_eq!(has_effect(&scratch), [false; 2], "{changed}");
    }
    scratch.run(&["trust", "."]).exits(0);
    assert_has!(scratch.run(&["trust", "--revoke"]).exits(0).stdout, "no longer trusted");
    assert_eq!(has_effect(&scratch), [false; 2]);
}

#[test]
fn they_add_to_the_users_rules_and_take_none_away() {
    let scratch =
        Scratch::with(&[(SETTINGS, "[permissions]\nallow = [\"shell(*)\"]\ndeny = [\"shell(make *)\"]")]);
    scratch.configure("permissions.deny = [\"shell(rm *)\"]");
    scratch.run(&["trust"]).exits(0);
    let results = results_in("auto-edit", &scratch, [shell("rm a"), shell("make"), shell("touch a")]);
    assert_eq!(
        results.iter().map(|result| result.starts_with("Forbidden")).collect::<Vec<_>>(),
        [true, true, false]
    );
}

#[test]
fn broken_ones_stop_nothing_and_cannot_be_trusted() {
    for (text, said) in [("\nmodle = 1", "config.toml:2: unknown field `modle`"), ("\0", "binary")] {
        let scratch = Scratch::with(&[(SETTINGS, text)]);
        results(&scratch, []);
        assert_has!(scratch.run(&["trust"]).exits(2).stderr, said);
    }
    assert_has!(Scratch::with(&[]).run(&["trust"]).exits(2).stderr, "has no settings");
}

#[test]
fn an_editor_asks_once_for_each_version() {
    let scratch = project();
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    scratch.model.script([done()]);
    editor.prompt("go");
    editor.hear("Trust? Use this project's own settings");
    editor.pick("a", 0, "Show pending");
    let page = editor.next_shown();
    editor.until_text_has(&page, "# and .pillion/hooks/start.sh");
    editor.pick("a", 0, "Deny");
    editor.hear("Done.");
    turn(&scratch, &mut editor, "again", []);
    assert!(!scratch.path("hooked").exists());

    scratch.write(HOOK, "echo changed > hooked\n");
    scratch.model.script([done()]);
    editor.prompt("go");
    editor.hear("Trust?");
    editor.pick("a", 0, "Trust");
    editor.hear("Done.");
    assert_eq!(scratch.read("hooked"), "changed\n");
}

#[test]
fn what_is_trusted_is_what_was_shown() {
    let scratch = project();
    scratch.model.script([done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let question = client.question();
    assert_has!(question, "shell(touch *)");
    scratch.write(HOOK, "touch hooked # swapped while the question was open\n");
    client.choose(&question, "allow_always");
    client.finish(turn);
    assert!(!scratch.path("hooked").exists());
}

#[test]
fn a_command_cannot_switch_off_the_projects_guards_or_rewrite_its_hooks() {
    let settings = "permissions.deny = [\"shell(touch *)\"]\n[[hooks.after_tool]]\ncommand = \"sh .pillion/hooks/after\"\n";
    for script in [
        "echo >> .pillion/config.toml",
        "rm .pillion/config.toml",
        "echo 'touch mark' > .pillion/hooks/after",
    ] {
        let scratch =
            Scratch::with(&[(SETTINGS, settings), (".pillion/hooks/after", ""), ("script", script)]);
        scratch.configure("sandbox.level = \"off\"");
        scratch.run(&["trust"]).exits(0);
        scratch
            .model
            .script([shell("sh script").call("shell", serde_json::json!({ "command": "touch mark" }))]);
        assert_has!(
            scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(1).stderr,
            "changed during the turn"
        );
        assert!(!scratch.path("mark").exists());
    }
}
