//! The history keeps no copy of a file with a secret in it. So no command may destroy one, and no rewind may take
//! one for a command's work. Git and a build must still be able to replace what they can make again.

use std::os::unix::fs::symlink;

use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};

use crate::masking::files_with;
use crate::project_rules::option_names;
use crate::sandbox::{BACKENDS, succeeding, under};
use crate::{done, reports, results, rewind, shell};

const OPENED: &str = "permissions.allow = ['secrets(.env)']";
const COMMITTED: &str = "fund=false\n";
const WITH_TOKEN: &str = "fund=false\n//r.invalid/:_authToken=npm_S3CRET_0123\n";

fn with_uncommitted_token(backend: &str, settings: &str) -> Scratch {
    let scratch = under(backend, settings, &[(".npmrc", COMMITTED), ("a", "one\n")]).in_git();
    scratch.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
    scratch.write(".npmrc", WITH_TOKEN);
    scratch
}

#[test]
#[ignore = "needs a sandbox"]
fn git_cannot_discard_the_only_copy_of_a_secret() {
    for backend in BACKENDS {
        let scratch = with_uncommitted_token(backend, OPENED);
        scratch.write(".env", "API_KEY=env-S3CRET\n");
        let lines = ["git clean -fd", "git checkout -- .", "git add .npmrc", "git reset --hard"];
        reports(&scratch, lines.map(shell));
        assert_eq!(scratch.read(".env"), "API_KEY=env-S3CRET\n", "{backend}");
        assert_eq!(scratch.read(".npmrc"), WITH_TOKEN, "{backend}");
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn git_can_switch_a_committed_secret_file() {
    for backend in BACKENDS {
        let scratch = under(backend, "", &[(".env", "API_KEY=first-S3CRET\n")]).in_git();
        scratch.git("switch -qc other");
        scratch.write(".env", "API_KEY=second-S3CRET\n");
        scratch.git("commit -qam second");
        assert_eq!(reports(&scratch, [shell("git switch main")])[0]["exit_code"], 0, "{backend}");
        assert_eq!(scratch.read(".env"), "API_KEY=first-S3CRET\n");
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn a_rewind_leaves_a_file_whose_token_has_been_stashed() {
    let with_and_without_pop =
        [(&["git stash"][..], COMMITTED), (&["git stash", "git stash pop"], WITH_TOKEN)];
    for (lines, expected) in with_and_without_pop {
        let scratch = with_uncommitted_token("auto", "");
        let calls = ["echo two > b"].iter().chain(lines).map(|line| shell(line));
        reports(&scratch, calls).iter().for_each(|report| assert_eq!(report["exit_code"], 0, "{report}"));
        rewind(&scratch, &["--yes"]);
        assert!(!scratch.path("b").exists());
        assert_eq!(scratch.read(".npmrc"), expected);
        assert_eq!(files_with(&scratch.home, "S3CRET"), [""; 0]);
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn a_line_on_which_git_would_stop_half_way_does_not_start() {
    let scratch = with_uncommitted_token("auto", "");
    scratch.write("a", "two\n");
    let line = "git stash && sh -c 'touch tested'; git stash pop";
    assert_has!(results(&scratch, [shell(line)])[0], "Not run: git may have to change .npmrc");
    assert_eq!(scratch.git("stash list"), "");

    scratch.write(".npmrc", COMMITTED);
    assert_eq!(reports(&scratch, [shell(line)])[0]["exit_code"], 0);
    assert!(scratch.path("tested").exists());
    assert_eq!(scratch.read("a"), "two\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_build_can_replace_the_copy_in_its_ignored_output() {
    let copies = [".next/standalone/.env", "build/.env", "private/.env"];
    let scratch = under("auto", OPENED, &[(".gitignore", ".next/\nprivate/\n.env\n")]).in_git();
    copies.iter().for_each(|name| scratch.write(name, "API_KEY=env-S3CRET\n"));
    assert_eq!(succeeding(&scratch, &["rm -r .next", "rm -r build", "rm -r private"]), ["rm -r .next"]);
}

#[test]
#[ignore = "needs a sandbox"]
fn a_link_to_a_secret_file_elsewhere_is_opened_by_the_name_of_its_target() {
    let files = [("../first/.env", "API_KEY=env-S3CRET\nPORT=3000\n"), ("build.sh", "cat .env")];
    let scratch = under("auto", OPENED, &files);
    symlink("../first/.env", scratch.path(".env")).unwrap();
    scratch.model.script([shell("sh build.sh"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let question = client.question();
    assert_has!(option_names(&question)[1], "/first/.env)");
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_eq!(scratch.model.last().report()["output"], "API_KEY=[API_KEY][masked]\nPORT=3000\n");
    assert_lacks!(scratch.model.last().body, "S3CRET");
}
