//! `/review [BASE] [FOCUS]`, its findings, and `@diff:BASE`.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::comments::listed;
use crate::{decide_all, done, edit, read, turn};

const FINDINGS: &str =
    "Two problems.\n\n1. `src/a:2`: Divides by zero.\n2. `b:1` Leaks.\n3. Fails at 12:30 in `gone:4`.";

/// On a branch with a commit of its own, while `main` has gone on.
fn on_branch() -> Scratch {
    let scratch =
        Scratch::with(&[("src/a", "one\ntwo\n"), ("other", "1\n"), ("Cargo.lock", "v1\n")]).in_git();
    scratch.git("branch topic");
    scratch.write("other", "only on main\n");
    scratch.git("commit -qam onward");
    scratch.git("checkout -q topic");
    scratch.write("src/a", "one\ndivide\n");
    scratch.write("b", "open\n");
    scratch.write("Cargo.lock", "pinned anew\n");
    scratch.git("add .");
    scratch.git("commit -qm work");
    scratch
}

fn review(scratch: &Scratch, editor: &mut Editor, answer: &str) {
    scratch.model.script([Reply::say(answer)]);
    editor.prompt("/review main");
    editor.hear("Done.");
}

#[test]
fn a_committed_branch_is_reviewed_against_its_merge_base() {
    let scratch = on_branch();
    for prompt in ["/review main the arithmetic", "Look at the arithmetic in @diff:main."] {
        scratch.model.script([done()]);
        scratch.run(&["exec", prompt]).exits(0);
        let told = scratch.model.last().told();
        ["-two\n+divide", "+open", "the arithmetic", "as lock files: Cargo.lock"]
            .into_iter()
            .for_each(|part| assert_has!(told, part));
        ["only on main", "pinned anew"].into_iter().for_each(|part| assert_lacks!(told, part));
    }
}

#[test]
fn a_lock_file_is_named_and_not_sent() {
    let scratch = on_branch();
    scratch.write("Cargo.lock", "pinned again\n");
    scratch.write("b", "open\nclose\n");
    scratch.model.script([done()]);
    let run = scratch.run(&["exec", "/review error handling"]).exits(0);
    let told = scratch.model.last().told();
    assert_lacks!(told, "pinned again");
    ["+close", "Dwell on this: error handling"].into_iter().for_each(|part| assert_has!(told, part));
    assert_has!(run.stderr, "from the last commit. Left out as lock files: Cargo.lock.");
}

#[test]
fn no_request_is_made_when_nothing_differs() {
    let scratch = on_branch();
    let answer = |prompt| scratch.run(&["exec", prompt]).exits(0).stdout;
    assert_eq!(answer("/review"), "Nothing differs from the last commit.\n");
    assert_eq!(answer("/review topic"), "Nothing differs from the merge base with `topic`.\n");
    scratch.write("Cargo.lock", "pinned again\n");
    assert_has!(answer("/review"), "that can be reviewed. Left out as lock files: Cargo.lock.");
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("/review");
    editor.hear("Nothing differs");
    assert!(scratch.model.requests().is_empty());
}

#[test]
fn a_bad_base_is_an_error_that_names_the_cause() {
    let failure = |scratch: &Scratch, prompt| scratch.run(&["exec", prompt]).exits(2).stderr;
    let scratch = on_branch();
    assert_has!(failure(&scratch, "/review nonesuch"), "git knows no branch, tag or commit `nonesuch`.");
    scratch.write("b", "changed\n");
    assert_has!(failure(&scratch, "/review mian"), "`mian`. Did you mean `main`?");
    assert_has!(failure(&scratch, "/review origin/main the locking"), "commit `origin/main`.");
    assert_has!(failure(&scratch, "/review HEAD~9"), "commit `HEAD~9`.");
    scratch.git("checkout -q --orphan alone");
    assert_has!(failure(&scratch, "/review main"), "the current branch has no commit yet");
    scratch.git("commit -qam alone");
    assert_has!(failure(&scratch, "/review main"), "`main` and HEAD have no merge base");
    for prompt in ["/review", "/review main"] {
        assert_has!(
            failure(&Scratch::with(&[]), prompt),
            "Cannot review: the workspace is in no git repository."
        );
    }
    assert!(scratch.model.requests().is_empty());

    scratch.model.script([done()]);
    let run = scratch.run(&["exec", "See @diff:--all"]).exits(0);
    assert_has!(run.stderr, "@diff:--all is not attached: git knows no branch");
}

#[test]
fn findings_are_diagnostics_that_follow_their_lines_and_go_when_those_change() {
    let scratch = on_branch();
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("src/a");
    review(&scratch, &mut editor, FINDINGS);
    editor.until_hunks_say("src/a", &["Divides by zero."]);
    editor.until_hunks_say("b", &["Leaks."]);
    editor.replace("src/a", "one\ndivide", "zero\none\n  divide");
    assert_eq!(listed(&mut editor), ["3 Divides by zero.", "1 Leaks."]);

    scratch.model.script([edit("src/a", "divide", "check"), done()]);
    editor.pick("src/a", 2, "Fix finding: Divides");
    editor.hear("Done.");
    assert_has!(scratch.model.last().told(), "Fix this at src/a:3: Divides by zero.");
    editor.until_hunks_say("src/a", &["Proposed: check", "Divides by zero."]);
    decide_all(&mut editor, "accept");
    editor.until_hunks_say("src/a", &[]);

    review(&scratch, &mut editor, "- b:1: Still leaks.\n- a:1: Odd.");
    editor.until_hunks_say("b", &["Still leaks."]);
    editor.pick("src/a", 0, "Dismiss finding: Odd.");
    editor.until_hunks_say("src/a", &[]);
    editor.prompt("/findings clear");
    editor.until_hunks_say("b", &[]);
}

#[test]
fn a_finding_below_a_proposal_is_on_the_users_line() {
    let scratch = on_branch();
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [read("src/a"), edit("src/a", "one", "1\n1\n1")]);
    review(&scratch, &mut editor, "- `src/a:4` Divides by zero.");
    assert_eq!(listed(&mut editor), ["2 Divides by zero."]);
}

#[test]
fn an_acp_editor_gets_each_finding_with_its_location() {
    let scratch = on_branch();
    let mut client = AcpClient::start(&scratch, "suggest");
    scratch.model.script([Reply::say(FINDINGS)]);
    client.prompt("/review main");
    let calls = client.updates("tool_call");
    assert_eq!(calls.len(), 2);
    assert_eq!(calls[0]["locations"], json!([{ "path": scratch.path("src/a"), "line": 2 }]));
    assert_has!(calls[0]["content"], "Divides by zero.");
}

/// Stores `*.lfs` as Git LFS does, and `*.turned` in ROT13. It leaves a mark each time that it runs.
const FILTER: &str = r#"touch "$HOME/filter-ran"
case $1 in
*.lfs) printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\n' "$(sha256sum | cut -c1-64)" ;;
*) tr a-z n-za-m ;;
esac"#;

#[test]
fn a_file_that_was_only_touched_is_not_called_changed() {
    let files = [
        ("app/plain", "one\n"),
        ("app/binary", "\0\u{1}"),
        ("app/\"é\nwin\".bat", "one\r\n"),
        ("app/model.lfs", "\0weights"),
        ("app/notes.turned", "one\n"),
        (".gitattributes", "app/*.bat text eol=crlf\n*.lfs filter=lfs\n*.turned filter=a=b\n"),
    ];
    let scratch = Scratch::with(&files);
    std::os::unix::fs::symlink("plain", scratch.path("app/link")).unwrap();
    scratch.write("../filter", FILTER);
    scratch.git("init -q");
    for name in ["lfs", "a=b"] {
        scratch.git(&format!("config filter.{name}.clean sh\t{}\t%f", scratch.top.join("filter").display()));
        scratch.git(&format!("config filter.{name}.required true"));
    }
    scratch.git("add .");
    scratch.git("commit -qm first");
    std::fs::remove_file(scratch.top.join("filter-ran")).unwrap();
    let index = std::fs::read(scratch.path(".git/index")).unwrap();
    let run = |program: &str, arguments: &[&str]| {
        Run::of(scratch.command(program).args(arguments).current_dir(scratch.path("app")).spawn().unwrap())
            .exits(0)
    };
    let summary = || {
        scratch.model.script([done()]);
        run("pillion", &["exec", "go"]);
        scratch.model.last().contents("system").concat()
    };

    run("sh", &["-c", "touch -h -d 2001-01-01 *.bat plain binary model.lfs link"]);
    assert_has!(summary(), "Uncommitted: nothing\n");
    assert_eq!(run("pillion", &["exec", "/review"]).stdout, "Nothing differs from the last commit.\n");

    run(
        "sh",
        &["-c", "echo two > plain; echo > model.lfs; chmod +x binary; touch -d 2001-01-01 notes.turned"],
    );
    assert_has!(summary(), "Uncommitted: binary, model.lfs, plain\nChanged or only touched: notes.turned\n");
    scratch.model.script([done()]);
    assert_has!(run("pillion", &["exec", "/review"]).stderr, "as changed or only touched: notes.turned.");
    scratch.write("app/notes.turned", "longer\n");
    assert_has!(summary(), "Uncommitted: binary, model.lfs, notes.turned, plain\n");
    assert!(!scratch.top.join("filter-ran").exists());
    assert_eq!(std::fs::read(scratch.path(".git/index")).unwrap(), index);
}
