//! Which files a path and a glob lead to, and the reason when they lead to none.

use std::os::unix::fs::symlink;

use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::{grep, list};
use crate::{done, read, results, shell};

/// Projects below a folder that ignores everything, with and without a repository at each level.
fn below_an_ignoring_folder() -> impl Iterator<Item = Scratch> {
    [&[][..], &["."], &[".."], &[".", ".."]].into_iter().map(|repositories| {
        let scratch = Scratch::with(&[
            ("../.gitignore", "*\n"),
            ("../.ignore", "*.rs\n"),
            (".gitignore", "*.o\n"),
            ("src/a/b/c/d.rs", "hit\n"),
            ("src/a.o", "hit\n"),
        ]);
        repositories.iter().for_each(|folder| drop(scratch.git(&format!("init -q {folder}"))));
        scratch
    })
}

#[test]
fn an_ignore_file_above_the_repository_does_not_count() {
    for scratch in below_an_ignoring_folder() {
        let calls = [
            list(json!({})),
            list(json!({ "path": "src", "pattern": "*" })),
            grep(json!({ "pattern": "hit" })),
            grep(json!({ "pattern": "hit", "path": "src" })),
        ];
        let found = "src/a/b/c/d.rs:1:hit\n";
        assert_eq!(results(&scratch, calls), [".gitignore\nsrc/\n", "src/a/b/c/d.rs\n", found, found]);

        let mut editor = Editor::start(&scratch, "suggest");
        let offered = editor.ask("_pillion/mentions", json!({ "query": "src" })).to_string();
        assert_has!(offered, "src/a/b/c/d.rs");
        assert_lacks!(offered, "a.o");
    }
}

#[test]
fn an_ignore_file_above_the_repository_hides_nothing_from_the_guard_of_commands() {
    for scratch in below_an_ignoring_folder() {
        std::fs::File::create(scratch.path("src/big.bin")).unwrap().set_len(33 << 20).unwrap();
        assert_has!(results(&scratch, [shell("rm src/big.bin")])[0], "cannot be undone");
        scratch.model.script([shell("echo new > src/a/b/c/d.rs"), done()]);
        let receipt = scratch.run(&["exec", "--mode", "full-auto", "--output", "json", "go"]).exits(0).json();
        assert_has!(receipt["changes"].to_string(), "d.rs");
    }
}

#[test]
fn ignore_files_count_from_the_top_of_the_repository_down_to_the_next() {
    let scratch =
        Scratch::with(&[("../.gitignore", "*.log\n"), ("a.log", "hit\n"), ("inner/b.log", "hit\n")]);
    scratch.git("init -q ..");
    scratch.git("init -q inner");
    assert_eq!(results(&scratch, [grep(json!({ "pattern": "hit" }))]), ["inner/b.log:1:hit\n"]);
}

#[test]
fn brackets_in_a_glob_also_stand_for_themselves() {
    let scratch =
        Scratch::with(&[("app/[slug]/page.tsx", "hit\n"), ("app/[user-id].ts", "hit\n"), ("a.c", "hit\n")]);
    let globs = ["app/[slug]/*.tsx", "**/[slug]/**", "[user-id].ts", "*.[ch]", "!*.{ts,tsx}"];
    let expected = ["app/[slug]/page.tsx\n", "app/[slug]/page.tsx\n", "app/[user-id].ts\n", "a.c\n", "a.c\n"];
    assert_eq!(results(&scratch, globs.map(|glob| list(json!({ "pattern": glob })))), expected);
    let search = grep(json!({ "pattern": "hit", "glob": globs[0] }));
    assert_eq!(results(&scratch, [search]), ["app/[slug]/page.tsx:1:hit\n"]);

    scratch.configure("permissions.deny = ['read(app/[slug]/**)']");
    assert_has!(results(&scratch, [read("app/[slug]/page.tsx")])[0], "Forbidden");
}

#[test]
fn what_is_ignored_is_found_by_its_name_or_given_as_the_reason() {
    let scratch = Scratch::with(&[
        (".gitignore", "dist/\ncache/*\n.env\n"),
        ("dist/app.js", "hit\n"),
        ("dist/.env", "hit\n"),
        ("cache/a", "hit\n"),
        ("src/app.ts", ""),
    ]);
    let cases = [
        (list(json!({ "pattern": "dist/app.js" })), "dist/app.js\n"),
        (list(json!({ "pattern": "dist/**" })), "dist/app.js\n"),
        (grep(json!({ "pattern": "hit", "glob": "dist/*.js" })), "dist/app.js:1:hit\n"),
        (grep(json!({ "pattern": "hit", "path": "dist" })), "dist/app.js:1:hit\n"),
        (list(json!({ "pattern": "app.js" })), "No files. Only ignored files fit: dist/app.js."),
        (list(json!({ "path": "cache" })), "No files. Only ignored files fit: cache/a."),
        (
            grep(json!({ "pattern": "hit", "glob": "*.js" })),
            "No matches. Only ignored files fit: dist/app.js.",
        ),
        (grep(json!({ "pattern": "hit" })), "No matches. Ignored files were left out."),
        (grep(json!({ "pattern": "hit", "glob": "*.go" })), "No matches. No file fits the glob."),
        (list(json!({ "pattern": "src" })), "No files. Only folders fit: src."),
        (list(json!({ "pattern": ".en?" })), "No files. Secret and denied files are left out."),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_eq!(results(&scratch, calls), expected);
}

#[test]
fn a_glob_goes_through_a_linked_folder_as_far_as_a_path_may() {
    let scratch = Scratch::with(&[("packages/ui/a.ts", "hit\n"), ("../outside/b.ts", "hit MARKER\n")]);
    symlink("packages/ui", scratch.path("shared")).unwrap();
    symlink("../outside", scratch.path("away")).unwrap();
    let calls = [
        list(json!({ "pattern": "shared/*.ts" })),
        grep(json!({ "pattern": "hit", "glob": "shared/**/*.ts" })),
        list(json!({ "pattern": "**/shared/*.ts" })),
        grep(json!({ "pattern": "hit", "glob": "away/*.ts" })),
        grep(json!({ "pattern": "hit", "glob": "../outside/*.ts" })),
    ];
    let found = results(&scratch, calls);
    assert_eq!(found[..2], ["packages/ui/a.ts\n", "packages/ui/a.ts:1:hit\n"]);
    assert_eq!(found[2], "No files. No link is followed unless `path` names it: away, shared.");
    found[3..].iter().for_each(|result| assert_has!(result, "outside the workspace"));
    assert_lacks!(scratch.model.last().body, "MARKER");
}

#[test]
fn a_missing_name_gets_the_nearest_one_that_may_be_seen() {
    let names = [
        "Shot 9.41\u{202f}AM.txt",
        "cafe\u{301}.md",
        "README.md",
        "src/parser.ts",
        "private/plans.txt",
        ".env",
    ];
    let scratch = Scratch::with(&names.map(|name| (name, "")));
    scratch.configure("permissions.deny = ['read(private/**)']");
    symlink(".env", scratch.path("settings")).unwrap();
    let cases = [
        ("Shot 9.41 AM.txt", "Did you mean `Shot 9.41\u{202f}AM.txt` (in JSON, \"Shot 9.41\\u202fAM.txt\")?"),
        ("café.md", "Did you mean `cafe\u{301}.md` (in JSON, \"cafe\\u0301.md\")?"),
        ("readme.md", "Did you mean `README.md`?"),
        ("src/praser.ts", "Did you mean `src/parser.ts`?"),
        ("scr/parser.ts", "Did you mean `src/parser.ts`?"),
        ("src/parser.js", "Did you mean `src/parser.ts`?"),
        ("lib/parser.ts", "Did you mean `src/parser.ts`?"),
        ("plans.txt", "Find it with `list`."),
        (".evn", "Find it with `list`."),
        ("setings", "Find it with `list`."),
    ];
    let found = results(&scratch, cases.map(|(path, _)| grep(json!({ "pattern": "x", "path": path }))));
    assert_eq!(found, cases.map(|(path, advice)| format!("There is no file {path}. {advice}")));

    let globs = ["scr/**/*.ts", "**/praser.ts", "Parser.ts"];
    let found = results(&scratch, globs.map(|glob| list(json!({ "pattern": glob }))));
    assert_eq!(
        found,
        ["src", "src/parser.ts", "src/parser.ts"].map(|name| format!("No files. Did you mean `{name}`?"))
    );

    scratch.model.script([done()]);
    let run = scratch.run(&["exec", "See @src/praser.ts."]).exits(0);
    let said = "@src/praser.ts is not attached: there is no such file. Did you mean `src/parser.ts`?";
    assert_has!(run.progress(), said);
    assert_has!(scratch.model.last().told(), said);
}
