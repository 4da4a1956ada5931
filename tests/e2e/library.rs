//! Instructions, skills, commands from files, and the memory.

use std::os::unix::fs::symlink;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, read, results, results_in, shell};

fn skill_file(name: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}.\n---\nThe steps of {name}.\n")
}

fn skill(arguments: Value) -> Reply {
    Reply::tool("skill", arguments)
}

/// Of a new session.
fn system(scratch: &Scratch) -> String {
    results(scratch, []);
    scratch.model.last().contents("system").concat()
}

#[test]
fn instructions_come_from_the_user_the_repository_and_the_folders_that_are_touched() {
    let files = [
        ("AGENTS.md", "At the top."),
        ("app/CLAUDE.md", "In the app."),
        ("app/ui/AGENTS.md", "In the UI."),
        ("app/ui/deep/a", ""),
        ("app/db/AGENTS.md", "In the database."),
    ];
    let scratch = Scratch::with(&files).in_git();
    scratch.write("../home/AGENTS.md", "Of the user.");
    scratch.write("app/new", "");
    scratch.write("app/.env", "");
    scratch.model.script([read("ui/deep/a"), read("ui/deep/a"), done(), done()]);
    let exec = |more: &[&str]| {
        let mut command = scratch.pillion(&[&["exec", "go"], more].concat());
        pillion_testkit::Run::of(command.current_dir(scratch.path("app")).spawn().unwrap()).exits(0);
    };
    exec(&[]);
    let requests = scratch.model.requests();
    let system = requests[0].contents("system").concat();
    let places =
        ["Of the user.", "At the top.", "In the app.", "Branch: main\nUncommitted: new\n", " first\n"];
    assert!(places.map(|part| system.find(part).expect(part)).is_sorted(), "{system}");
    assert_lacks!(requests[0].body, "In the UI.");
    assert_has!(requests[1].told(), "within ui/ (ui/AGENTS.md)\nIn the UI.");

    scratch.write("app/CLAUDE.md", "In the");
    std::fs::remove_file(scratch.path("AGENTS.md")).unwrap();
    exec(&["--continue"]);
    let last = scratch.model.last();
    assert!(last.extends(&requests[2]));
    assert_has!(last.told(), "AGENTS.md no longer holds.");
    assert_has!(last.told(), "(CLAUDE.md)\nIn the\n</pillion>");
    assert_eq!(
        ["In the UI.", "Of the user.", "In the database."].map(|part| last
            .body
            .to_string()
            .matches(part)
            .count()),
        [1, 1, 0]
    );
}

#[test]
fn skills_are_listed_loaded_and_kept_through_a_compaction() {
    let scratch = Scratch::with(&[]);
    scratch.write("../home/skills/deploy/SKILL.md", skill_file("deploy"));
    scratch.write("../home/skills/deploy/scripts/go.sh", "echo deployed");
    scratch.write("../.agents/skills/group/lint/SKILL.md", skill_file("lint").replace('\n', "\r\n"));
    scratch.write(
        "../.claude/skills/mine/SKILL.md",
        skill_file("mine").replacen("---\n", "---\ndisable-model-invocation: true\n", 1),
    );
    let script = scratch.home.join("skills/deploy/scripts/go.sh").display().to_string();
    let todo = Reply::tool("todo", json!({ "todos": [{ "content": "Ship it", "status": "pending" }] }));
    let said = results(
        &scratch,
        [
            skill(json!({ "name": "deploy" })),
            read(&script),
            shell(&format!("sh {script}")),
            skill(json!({ "name": "mine" })),
            todo,
        ],
    );
    let first = &scratch.model.requests()[0].body.to_string();
    assert_has!(first, r"- deploy: About deploy.\n- lint: About lint.\n");
    assert!(!first.contains("The steps") && !first.contains("About mine"));
    assert_has!(said[0], "The steps of deploy.\n\nIts files are in ");
    assert_has!(said[1], "echo deployed");
    assert_has!(said[2], "}\ndeployed\n");
    assert_has!(said[3], "There is no skill `mine`.");

    scratch.model.script([done(), Reply::say("A summary."), done()]);
    for prompt in ["/mine now", "/compact", "next"] {
        scratch.run(&["exec", "--continue", prompt]).exits(0);
    }
    for part in ["A summary.", "The steps of deploy.", "The steps of mine.", "Ship it"] {
        assert_has!(scratch.model.last().told(), part);
    }
}

#[test]
fn a_projects_skills_need_trust_and_a_faulty_one_costs_only_itself() {
    let scratch = Scratch::with(&[
        (".claude/skills/good/SKILL.md", &skill_file("good")),
        (".claude/skills/odd/SKILL.md", &skill_file("Odd Name")),
        (".agents/skills/bare/SKILL.md", "---\nname: bare\n---\n"),
        (".agents/skills/broken/SKILL.md", "---\nname: a\n  b: c\n---\n"),
    ]);
    scratch.write("../private.md", skill_file("private"));
    std::fs::create_dir(scratch.path(".agents/skills/linked")).unwrap();
    symlink(scratch.top.join("private.md"), scratch.path(".agents/skills/linked/SKILL.md")).unwrap();
    assert_lacks!(system(&scratch), "About good");
    assert_has!(scratch.run(&["trust"]).exits(0).stdout, "the skills in .claude/skills");

    scratch.write(".pillion/skills/later/SKILL.md", skill_file("later"));
    scratch.model.script([done()]);
    let warnings = scratch.run(&["exec", "go"]).exits(0).stderr;
    for part in [
        ".agents/skills/bare/SKILL.md is not used: its front matter has no `description`.",
        ".agents/skills/broken/SKILL.md is not used: its front matter is not valid YAML at line 3",
        ".agents/skills/linked/SKILL.md is not used: it leads to a file that the model may not read.",
        ".claude/skills/odd/SKILL.md is loaded as `odd-name`",
    ] {
        assert_eq!(warnings.matches(part).count(), 1, "{part} in {warnings}");
    }
    assert_has!(
        scratch.model.last().contents("system")[0],
        "- later: About later.\n- good: About good.\n- odd-name:"
    );
}

#[test]
fn skills_are_installed_from_a_folder_or_a_repository_and_removed() {
    let scratch = Scratch::with(&[
        ("all/one/SKILL.md", &skill_file("one")),
        ("all/one/.env", "KEY=1"),
        ("all/two/SKILL.md", &skill_file("two")),
    ]);
    scratch.write("../private", "");
    symlink(scratch.top.join("private"), scratch.path("all/one/link")).unwrap();
    let scratch = scratch.in_git();
    let names = || {
        let listed = scratch.run(&["skills", "list", "--json"]).json();
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|skill| skill["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let url = format!("file://{}#all/one", scratch.project.display());
    assert_has!(scratch.run(&["skills", "install", &url]).exits(0).stderr, "link is not used");
    assert_eq!(scratch.home.join("skills/one").read_dir().unwrap().count(), 1);
    assert_has!(scratch.run(&["skills", "install", "all"]).exits(1).stderr, "`one` is installed already");
    assert_eq!(names(), "one");
    scratch.run(&["skills", "install", "--force", "all"]).exits(0);
    assert_eq!(names(), "one two");
    scratch.run(&["skills", "remove", "one"]).exits(0);
    for (arguments, message) in [
        (["remove", ".."], "There is no skill `..`"),
        (["install", "missing"], "neither a folder nor a git URL"),
        (["install", ".git"], "There is no skill in .git"),
        (["install", &url.replace("all/one", "../..")], "has no folder"),
        (["install", &format!("file://{}", scratch.home.display())], "git clone exited with code 128"),
    ] {
        assert_has!(scratch.run(&[&["skills"], &arguments[..]].concat()).exits(1).stderr, message);
    }
    assert_eq!(scratch.home.join("skills").read_dir().unwrap().count(), 1);

    // The agent asks in every mode.
    let install = || skill(json!({ "install": "all/one" }));
    assert_has!(results(&scratch, [install()])[0], "Denied: nobody is there");
    scratch.model.script([install(), skill(json!({ "name": "one" })), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let (turn, question) = (client.begin("go"), client.question());
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_has!(scratch.model.last().result(), "The steps of one.");
    assert_has!(client.updates("available_commands_update").pop().unwrap(), r#""name":"one""#);
}

#[test]
fn a_file_is_a_slash_command_at_every_door() {
    let scratch = Scratch::with(&[
        (".claude/commands/fix-issue.md", "---\ndescription: Fix one\nargument-hint: [id] [how]\n---\nFix $1 by $2 ($ARGUMENTS), for $100. See @notes"),
        (".pillion/commands/git/log.md", "# Sum up the log"),
        (".pillion/commands/empty.md", "---\ndescription: x\n---\n"),
        (".pillion/commands/mode.md", "Hidden"),
        ("notes", "the notes\n"),
    ])
    .in_git();
    scratch.model.script([done(), done(), done()]);
    let run = scratch.run(&["exec", "/fix-issue 7 \"being $2\""]).exits(0);
    assert_has!(run.stderr, ".pillion/commands/empty.md is not used: it has no prompt.");
    assert_has!(
        scratch.model.last().told(),
        "Fix 7 by being $2 (7 \"being $2\"), for $100. See @notes\n<file"
    );
    assert_eq!(scratch.entries("prompt")[0]["text"], "/fix-issue 7 \"being $2\"");

    let mut client = AcpClient::start(&scratch, "suggest");
    client.prompt("/git:log");
    assert_has!(scratch.model.last().told(), "# Sum up the log");
    assert_has!(
        client.updates("available_commands_update")[0],
        r#"{"name":"fix-issue","description":"Fix one","input":{"hint":"[id] [how]"}}"#
    );
    client.prompt("/help");
    assert_has!(client.said(), ".pillion/commands/mode.md is not used");

    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("notes");
    editor.replace("notes", "the", "unsaved");
    editor.prompt("/review the wording");
    editor.hear("Done.");
    for part in ["/review the wording", "as a careful colleague", "+unsaved notes"] {
        assert_has!(scratch.model.last().told(), part);
    }
}

#[test]
fn notes_last_across_sessions_and_the_user_can_change_them() {
    let scratch = Scratch::with(&[]);
    let memory = |arguments: Value| Reply::tool("memory", arguments);
    let said = results(
        &scratch,
        [
            memory(json!({ "add": "Tests run with\nmake check" })),
            memory(json!({ "add": "The port is 80" })),
            memory(json!({ "add": "The port is 81", "remove": "port is 80" })),
            memory(json!({ "remove": "e" })),
            memory(json!({ "add": "Everywhere", "scope": "user" })),
        ],
    );
    assert_has!(said[3], "2 notes on this project have that text");
    assert_has!(said[4], "Denied");
    assert_has!(results_in("plan", &scratch, [memory(json!({ "add": "No" }))])[0], "Forbidden");
    assert_has!(
        system(&scratch),
        "# Your notes on this project\n- Tests run with make check\n- The port is 81\n\n"
    );

    results(&scratch, [memory(json!({ "add": "The port is 81", "remove": "", "scope": "" }))]);
    assert_has!(scratch.model.last().result(), "are changed");
    scratch.run_with_variables(&["memory", "--edit"], &[("EDITOR", "sed -i s/81/82/")]).exits(0);
    let mut client = AcpClient::start(&scratch, "plan");
    ["/memory --user Be brief", "/memory --forget make check", "/memory"]
        .into_iter()
        .for_each(|text| client.prompt(text));
    assert_has!(client.said(), "```\n- The port is 82\n```");
    assert_eq!(scratch.run(&["memory", "--user"]).exits(0).stdout, "- Be brief\n");

    let mut elsewhere = scratch.pillion(&["exec", "go"]);
    scratch.model.script([done()]);
    pillion_testkit::Run::of(elsewhere.current_dir(&scratch.top).spawn().unwrap()).exits(0);
    assert_has!(scratch.model.last().body, "Be brief");
    assert_lacks!(scratch.model.last().body, "The port");
}
