//! Commands that destroy what no rewind brings back ask first, in every mode.

use pillion_scripted_model::{Model, Reply};
use pillion_testkit::{Scratch, assert_has, assert_lacks};

use crate::{decisions, done, results, results_in, shell};

/// A repository with build output, a nested repository and a file that is too large to keep.
fn project() -> Scratch {
    let files = [(".gitignore", "build/\n"), ("src/a", "a\n"), ("src/a.pyc", "")];
    let scratch = Scratch::with(&files).in_git();
    scratch.git("branch old");
    for repository in ["vendor/lib", "build/dependency", "node_modules/package"] {
        scratch.git(&format!("init -q {repository}"));
    }
    for name in ["data/big.bin", "build/big.bin", "node_modules/big.bin"] {
        scratch.write(name, "");
        let file = std::fs::File::options().write(true).open(scratch.path(name)).unwrap();
        file.set_len(33 << 20).unwrap();
    }
    scratch
}

#[track_caller]
fn check_asks(scratch: &Scratch, lost: &str, commands: &[&str]) {
    let results = results(scratch, commands.iter().map(|command| shell(command)));
    assert_eq!(results.len(), commands.len());
    for (command, result) in commands.iter().zip(results) {
        let asks = result.starts_with("Denied") && result.contains("cannot be undone");
        assert!(asks && result.contains(lost), "`{command}` gave: {result}");
    }
}

#[test]
fn gits_destroying_forms_ask_in_full_auto_and_name_the_loss() {
    let scratch = project();
    let cleaning = ["git clean -fdx", "git -C src clean -f -X", "git submodule foreach 'git clean -xf'"];
    check_asks(&scratch, "ignored files", &cleaning);
    check_asks(&scratch, "nested repositories", &["git clean -ffd src", "git clean -f --force src"]);
    check_asks(&scratch, "stash", &["git stash drop", "true && sh -c 'timeout 5 git stash clear'"]);
    let deleting =
        ["git branch -D old", "git branch --delete --force old", "echo old | xargs git branch -df"];
    check_asks(&scratch, "branch", &deleting);
    check_asks(&scratch, "reflog", &["git reflog expire --expire=now --all"]);
    check_asks(&scratch, "commits", &["git gc --prune=now", "git prune"]);
    check_asks(&scratch, "uncommitted", &["git worktree remove --force x", "git submodule deinit -f x"]);
    assert_has!(scratch.git("branch"), "old");
}

#[test]
fn removing_a_repository_or_a_large_file_asks_however_it_is_reached() {
    let scratch = project();
    let nested = [
        "rm -rf vendor/lib",
        "rm -r vendor",
        "rm -rf v*/l?b",
        "rm -rf {src,vendor}",
        "cd src && cd ../vendor && env A=1 rm -rf lib",
        "(cd build && ls); bash -c 'cd vendor; rm -rf ./*'",
        "cd missing; rm -rf vendor",
        "mv vendor ../elsewhere",
        "find vendor -delete",
        "find vendor \\( -name a -o -name .git \\) -prune -exec rm -r {} \\;",
        "find vendor -name .git -exec rm -rf {} +",
    ];
    check_asks(&scratch, "the repository vendor/lib", &nested);
    let large = [
        "rm data/big.bin",
        "rm -rf \"$PWD/data\"",
        "mv src/a data/big.bin",
        "cp src/a data/big.bin",
        "truncate -s 0 data/*.bin",
        "cd data && echo > big.bin",
        "find . -name '*.bin' -delete",
        "git clean -fd",
        "git -C data clean -fd",
    ];
    check_asks(&scratch, "data/big.bin", &large);
    check_asks(&scratch, "history", &["rm -rf .git", "rm -rf .[a-z]*", "find . -type f -delete"]);
    assert_eq!(scratch.path("data/big.bin").metadata().unwrap().len(), 33 << 20);
    assert!(scratch.path("vendor/lib/.git/HEAD").exists());
}

#[test]
fn what_a_rewind_or_a_build_brings_back_does_not_ask() {
    let scratch = project();
    let commands = [
        "git clean -ndx",
        "git clean -fd -e data -e node_modules",
        "git clean -f",
        "git branch -d old",
        "git stash list && git gc",
        "git checkout .",
        "git reset --hard",
        "echo 'git stash drop' >> data/big.bin",
        "find . -name '*.pyc' -delete",
        "find . -name .git -prune -o -name '*.orig' -exec rm -rf {} +",
        "find . -type d -empty -name tmp -delete",
        "mkdir out; cd out; rm -rf *",
        "find src vendor -type d -name __pycache__ -exec rm -rf {} +",
        "ln -s vendor link && rm -f vendor/*",
        "rm -rf link",
        "mv data/big.bin data/moved.bin",
        "mkdir -p build && cd build && rm -rf *",
        "rm -rf build node_modules src",
        "rm data/moved.bin.tmp",
    ];
    results(&scratch, commands.map(shell));
    let asked: Vec<_> =
        commands.iter().zip(decisions(&scratch)).filter(|(_, by)| by.contains("denied")).collect();
    assert_eq!(asked, []);
    assert!(!scratch.path("build").exists() && scratch.path("data/moved.bin").exists());
}

#[test]
fn only_a_rule_that_names_the_destroying_form_allows_it() {
    let scratch = project();
    let run = |mode: &str, rule: &str, command: &str| {
        scratch.model.script([shell(command), done()]);
        scratch.run(&["exec", "--mode", mode, "--allow", rule, "go"]).exits(0);
        scratch.model.last().result().to_owned()
    };
    for broad in ["shell(*)", "shell(git *)", "shell(git branch *)", "shell(git branch -* old)"] {
        assert_has!(run("full-auto", broad, "git branch -D old"), "--allow 'shell(git branch -D old)'");
    }
    assert_has!(run("suggest", "shell(rm -rf *)", "rm -rf vendor"), "--allow 'shell(rm -rf vendor)'");
    assert_has!(run("full-auto", "shell(rm -rf *)", "rm -rf *"), "Denied");
    assert_has!(run("full-auto", "shell(git branch -D *)", "git branch -D old; git stash clear"), "Denied");

    run("suggest", "shell(git branch -D *)", "git branch -D old");
    assert_lacks!(scratch.git("branch"), "old");
    run("suggest", "shell(rm -rf vendor)", "rm -rf vendor");
    run("full-auto", "shell(sh -c 'rm data/big.bin')", "sh -c 'rm data/big.bin'");
    assert!(!scratch.path("vendor").exists() && !scratch.path("data/big.bin").exists());
}

#[test]
fn the_reviewer_is_not_asked() {
    let scratch = project();
    let reviewer = Model::lenient(|_| Reply::say(r#"{"decision":"allow","reason":"Fine."}"#));
    let url = reviewer.base_url();
    scratch.configure(&format!("providers.second.base_url = {url:?}\nreviewer.model = \"second/small\""));
    results_in("auto-edit", &scratch, [shell("git branch -D old"), shell("rm src/a")]);
    assert_eq!(decisions(&scratch), ["denied by nobody", "allowed by reviewer"]);
}

#[test]
fn a_question_says_cannot_be_undone_only_where_no_rewind_helps() {
    let scratch = project();
    let rewindable = [
        "rm src/a",
        "rm -r src",
        "git reset --hard",
        "git checkout .",
        "git clean -f src",
        "find src -delete",
    ];
    for result in results_in("suggest", &scratch, rewindable.map(shell)) {
        assert_has!(result, "Denied");
        assert_lacks!(result, "cannot be undone");
    }
    for result in results_in("suggest", &scratch, ["rm -r build", "rm $FILE", "git push"].map(shell)) {
        assert_has!(result, "cannot be undone");
    }
}
