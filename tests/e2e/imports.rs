//! `@` imports in files of instructions.

use std::os::unix::fs::symlink;

use pillion_testkit::{Run, Scratch, assert_has, assert_lacks};

use crate::{done, read};

/// The system prompt of a new session, and what the user was told.
fn system_and_warnings(scratch: &Scratch) -> (String, String) {
    scratch.model.script([done()]);
    let run = scratch.run(&["exec", "go"]).exits(0);
    (scratch.model.last().contents("system").concat(), run.stderr)
}

#[test]
fn they_are_followed_from_the_file_that_has_them_and_each_is_given_once() {
    let prose = "Follow @docs/rules.md, and (@\"docs/more rules.md\").\n\
                 Ask @alice or bob@unread.md about @types/node. Type `@unread.md`.\n~~~\n@unread.md\n~~~\n";
    let scratch = Scratch::with(&[
        ("AGENTS.md", prose),
        ("docs/rules.md", "\u{feff}Use tabs.\r\n@style/names.md\r\n"),
        ("docs/more rules.md", "Test first. @style/names.md"),
        ("docs/style/names.md", "Long names. @../../LICENSE"),
        ("style/names.md", "Not this one."),
        ("LICENSE", "Be free."),
        ("unread.md", "Not this one."),
        ("types/node/index.d.ts", ""),
    ]);
    let (system, warnings) = system_and_warnings(&scratch);
    let parts =
        ["(AGENTS.md)\nFollow", "(docs/rules.md)\nUse tabs.\n", "Long names.", "Be free.", "Test first."];
    assert!(parts.map(|part| system.find(part).expect(part)).is_sorted(), "{system}");
    assert_eq!(system.matches("Long names.").count(), 1);
    assert_lacks!(system, "Not this one.");
    assert_lacks!(warnings, "not followed");
}

#[test]
fn one_that_is_not_followed_is_said_with_its_cause() {
    let cases = [
        ("docs/gone.md", "there is no such file"),
        ("./docs", "it is a folder"),
        ("../outside.md", "it leads out of the project"),
        ("~/outside.md", "it leads out of the project"),
        ("link.md", "it leads out of the project"),
        ("linked/outside.md", "it leads out of the project"),
        (".env", "the model may not read that file"),
        ("to-env.md", "the model may not read that file"),
        ("docs/denied.md", "the model may not read that file"),
        ("docs/denied-link.md", "the model may not read that file"),
        ("docs/asked.md", "the model may not read that file"),
        ("AGENTS.md", "it leads back to a file that imports it"),
        ("large.md", "a file of instructions has at most 32000 characters with all its imports"),
        ("picture.png", ""),
    ];
    let listed: String = cases.iter().map(|(name, _)| format!("- @{name}\n")).collect();
    let scratch = Scratch::with(&[("AGENTS.md", &format!("{listed}- @1.md"))]);
    for name in ["../outside.md", ".env", "docs/denied.md", "docs/asked.md", "plain.md"] {
        scratch.write(name, "Withheld.");
    }
    scratch.write("large.md", "Withheld.".repeat(3550));
    scratch.write("picture.png", b"\x89PNG\0\0\0Withheld.");
    let links = [
        ("../outside.md", "link.md"),
        ("..", "linked"),
        (".env", "to-env.md"),
        ("../plain.md", "docs/denied-link.md"),
    ];
    links.iter().for_each(|(target, name)| symlink(target, scratch.path(name)).unwrap());
    (1..=6)
        .for_each(|level| scratch.write(&format!("{level}.md"), format!("Level {level}. @{}.md", level + 1)));
    scratch.configure("permissions.deny = ['read(docs/denied*)']\npermissions.ask = ['read(docs/asked.md)']");

    let (system, warnings) = system_and_warnings(&scratch);
    for (name, cause) in cases {
        assert_has!(warnings, &format!("@{name} in AGENTS.md is not followed: {cause}"));
    }
    assert_has!(warnings, "@6.md in 5.md is not followed: imports go at most 5 levels deep.");
    assert_has!(system, "Level 5.");
    assert_lacks!(system, "Level 6.");
    assert_lacks!(system, "Withheld.");
    scratch.model.encore("OK");
    assert_has!(scratch.run(&["doctor"]).stdout, "@docs/gone.md in AGENTS.md is not followed");
}

#[test]
fn there_are_at_most_fifty() {
    let scratch = Scratch::with(&[]);
    (1..=60).for_each(|number| scratch.write(&format!("{number}.md"), format!("Rule {number}.")));
    scratch.write("AGENTS.md", String::from_iter((1..=60).map(|number| format!("@{number}.md\n"))));
    let (system, warnings) = system_and_warnings(&scratch);
    assert_eq!(system.matches("Rule ").count(), 50);
    assert_eq!(warnings.matches("is not followed").count(), 1);
    assert_has!(
        warnings,
        "@51.md in AGENTS.md is not followed: a file of instructions has at most 50 imports"
    );
}

#[test]
fn the_users_file_imports_from_the_users_folders_and_a_projects_does_not() {
    let scratch = Scratch::with(&[("AGENTS.md", "@~/.claude/private.md")]);
    scratch.write("../home/AGENTS.md", "@mine.md @~/.claude/shared.md @config.toml @~/diary.md");
    scratch.write("../home/mine.md", "Be brief.");
    scratch.write("../.claude/shared.md", "Be kind.");
    scratch.write("../.claude/private.md", "Withheld.");
    scratch.write("../diary.md", "Withheld.");
    let (system, warnings) = system_and_warnings(&scratch);
    assert_has!(system, "mine.md)\nBe brief.");
    assert_has!(system, "shared.md)\nBe kind.");
    assert_lacks!(system, "Withheld.");
    assert_lacks!(system, "base_url");
    for cause in ["only Markdown and text files", "out of your own folders", "out of the project"] {
        assert_has!(warnings, cause);
    }
}

#[test]
fn a_change_comes_as_a_note_and_a_folders_imports_come_with_it() {
    let scratch = Scratch::with(&[
        ("docs/rules.md", "Use tabs."),
        ("docs/old.md", "Old rule."),
        ("docs/web.md", "Use HTML."),
        ("app/CLAUDE.md", "At the top. @../docs/rules.md @../docs/old.md"),
        ("app/ui/AGENTS.md", "@../../docs/rules.md @../../docs/web.md"),
        ("app/ui/a", ""),
        ("app/site/AGENTS.md", "@../../docs/web.md"),
        ("app/site/a", ""),
    ])
    .in_git();
    let exec = |more: &[&str]| {
        let mut command = scratch.pillion(&[&["exec", "go"], more].concat());
        Run::of(command.current_dir(scratch.path("app")).spawn().unwrap()).exits(0);
        scratch.model.last()
    };
    scratch.model.script([read("ui/a"), read("site/a"), done(), done()]);
    let first = exec(&[]);
    assert_has!(first.told(), "docs/web.md)\nUse HTML.");

    scratch.write("docs/rules.md", "Use spaces.");
    std::fs::remove_file(scratch.path("docs/old.md")).unwrap();
    let last = exec(&["--continue"]);
    assert!(last.extends(&first));
    assert_has!(last.told(), "docs/rules.md)\nUse spaces.\n</pillion>");
    assert_has!(last.told(), "docs/old.md no longer holds.");
    let body = last.body.to_string();
    let counts =
        ["At the top.", "Use tabs.", "Use spaces.", "Use HTML."].map(|part| body.matches(part).count());
    assert_eq!(counts, [1, 1, 1, 2]);
}

#[test]
fn outside_the_workspace_only_the_repositorys_own_files_are_imported() {
    // The folder above the project is the home. The second project is in a repository below that.
    for (top, workspace) in [("..", "."), (".", "app")] {
        let scratch = Scratch::with(&[]);
        scratch.git(&format!("init -q {top}"));
        scratch.write(&format!("{top}/.gitignore"), "private/\n");
        scratch.write(&format!("{top}/private/diary.md"), "MARKER");
        scratch.write(&format!("{top}/docs/rules.md"), "Use tabs.");
        scratch.write(&format!("{workspace}/AGENTS.md"), "@../private/diary.md @../docs/rules.md");
        scratch.model.script([done()]);
        let mut pillion = scratch.pillion(&["exec", "go"]);
        let run = Run::of(pillion.current_dir(scratch.path(workspace)).spawn().unwrap()).exits(0);
        let system = scratch.model.last().contents("system").concat();
        assert_lacks!(system, "MARKER");
        assert_has!(run.stderr, "diary.md");
        assert_eq!(system.contains("Use tabs."), top == ".");
    }
}
