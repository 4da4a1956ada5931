use std::path::Path;
use std::sync::Arc;

use pillion_protocol::Mode;
use serde_json::json;

use super::*;

fn verdict(mode: Mode, access: Access) -> Verdict {
    let permissions = json!({
        "allow": ["shell(ls *)", "shell(cargo test *)", "shell(git *)", "network(npm install *)", "unsandboxed(docker ps)", "write(notes/**)"],
        "ask": ["shell(git push *)", "write(Cargo.toml)"],
        "deny": ["shell(rm -rf *)", "write(migrations/**)", "read(private)", "network(curl *)"],
        "secrets": ["*.tfstate"],
        "read_roots": ["/library"],
    });
    let permissions = serde_json::from_value(permissions).unwrap();
    let settings = Arc::new(PolicyConfig { permissions, ..PolicyConfig::default() });
    Policy {
        permissions: &settings.permissions,
        mode,
        root: Path::new("/project"),
        settings_file: Path::new("/project/config.toml"),
        paths: PathRules::new(settings.clone(), vec!["/project".into()], Path::new("/project/data")),
        git: Arc::default(),
        spill_folder: Path::new("/project/data/results/1"),
        lacks_sandbox: false,
        places: Default::default(),
    }
    .judge(&access)
}

fn letter(verdict: Verdict) -> char {
    match verdict {
        Verdict::Run(..) => 'R',
        Verdict::Propose => 'P',
        Verdict::Ask(_) => 'A',
        Verdict::Forbidden(..) => 'F',
    }
}

fn shell(command: &str) -> Access {
    Access::Execute(execution(command))
}

fn execution(command: &str) -> Execution {
    Execution { command: command.into(), folder: "/project".into(), ..Execution::default() }
}

/// `expected` has one letter for each of plan, suggest, auto-edit and full-auto.
#[track_caller]
fn check(access: Access, expected: &str) {
    assert_eq!(
        String::from_iter(Mode::ALL.map(|mode| letter(verdict(mode, access.clone())))),
        expected,
        "{access:?}"
    );
}

#[test]
fn files() {
    let target = |path: &str| Target { resolved: path.into(), named: path.into() };
    let (read, write) = (|path| Access::Read(target(path)), |path| Access::Write(vec![target(path)]));
    let through_link = |named: &str| Target { named: named.into(), ..target("/project/real") };
    check(Access::Read(through_link("/project/.env")), "FFFF");
    check(Access::Write(vec![through_link("/project/migrations/1.sql")]), "FFFF");
    check(Access::Write(vec![through_link("/project/notes/a")]), "FPRR");
    check(read("/project/a.rs"), "RRRR");
    check(read("/project/.env.example"), "RRRR");
    check(read("/library/a.rs"), "RRRR");
    check(read("/project-two/a.rs"), "AAAA");
    for hidden in ["/project/deep/.env", "/project/a.tfstate", "/project/x/private/a", "/elsewhere/id_rsa"] {
        check(read(hidden), "FFFF");
    }
    check(write("/project/a.rs"), "FPRR");
    check(write("/project/notes/a.md"), "FRRR");
    check(write("/project/migrations/1.sql"), "FFFF");
    for asked in [
        "/library/a.rs",
        "/project/Cargo.toml",
        "/project/.git/config",
        "/project/config.toml",
        "/project/data/trusted.json",
    ] {
        check(write(asked), "FAAA");
    }
}

#[test]
fn every_part_of_a_command_must_be_allowed() {
    for allowed in ["ls", "ls && ls -l 'a b' | ls", "cargo test -q 2>&1", "ls > /dev/null"] {
        check(shell(allowed), "FRRR");
    }
    for other in
        ["make", "ls > mark", "ls; touch mark", "ls $(touch mark)", "A=1 ls", "./ls", "lsof", "ls\ntouch x"]
    {
        check(shell(other), "FAAR");
    }
    check(Access::Execute(Execution { folder: "/".into(), ..execution("ls") }), "FAAA");
}

#[test]
fn wrappers_do_not_dodge_a_rule() {
    for denied in
        ["rm -rf x", "A=1 rm -rf x", "env -i /bin/rm -rf x", "sh -c 'ls; rm -rf x'", "ls $(r\\m '-rf' x)"]
    {
        check(shell(denied), "FFFF");
    }
    for asked in
        ["git push", "sudo bash -lc \"git push\"", "$RM -rf x", "echo x | sh", "ls 'open", "r\\\nm -rf x"]
    {
        check(shell(asked), "FAAA");
    }
}

#[test]
fn always_is_offered_only_as_exact_rules() {
    let offered = |command| match verdict(Mode::Suggest, shell(command)) {
        Verdict::Ask(Ask { always, .. }) => always.iter().map(Rule::to_string).collect::<Vec<_>>(),
        other => panic!("{other:?}"),
    };
    assert_eq!(offered("ls && rm a.tmp"), ["shell(rm a.tmp)"]);
    for none in ["rm *", "rm 'a b'", "make > log", "git push"] {
        assert_eq!(offered(none), [""; 0], "{none}");
    }
}

#[test]
fn nothing_rides_along_with_an_allowed_command() {
    let lines = [
        "ls\n\\touch f",
        "ls ==\ntouch f",
        "ls \\ #; touch f",
        "ls \x0c#; touch f",
        "ls & touch f",
        "ls >/dev/nullx",
        "ls \"`touch f`\"",
    ];
    for line in lines {
        assert_eq!(letter(verdict(Mode::Suggest, shell(line))), 'A', "{line:?}");
    }
}

#[test]
fn a_rule_holds_in_full_auto_however_the_command_is_written() {
    let denied = [
        "bash -euo pipefail -c 'rm -rf x'",
        "rm >/dev/null -rf x",
        "rm 2>log -rf x",
        "trap 'rm -rf x' EXIT",
        "coproc rm -rf x",
        &format!("env {}rm -rf x", "A=1 ".repeat(40)),
    ];
    let unclear = [
        "rm $FLAGS x",
        "rm {-rf,x}",
        "env $C -rf x",
        "env -S 'rm -rf x'",
        "a | bash -s b",
        ". <(a)",
        "cat <<E\n`a`\nE",
    ];
    let ordinary =
        ["echo $HOME > log", "sh test.sh", ". venv/bin/activate", "cat > a <<'E'\n`a`\nE", "grep rm -rf x"];
    for (lines, expected) in [(&denied[..], 'F'), (&unclear, 'A'), (&ordinary, 'R')] {
        lines
            .iter()
            .for_each(|line| assert_eq!(letter(verdict(Mode::FullAuto, shell(line))), expected, "{line:?}"));
    }
}

#[test]
fn only_a_rule_of_its_own_kind_lets_a_command_reach_further() {
    let online = |command| Access::Execute(Execution { network: true, ..execution(command) });
    let outside = |command| Access::Execute(Execution { unsandboxed: true, ..execution(command) });
    check(online("cargo test"), "FAAA");
    check(online("npm install left-pad | tail -3"), "FRRR");
    check(online("npm install && cargo test"), "FAAA");
    check(shell("npm install"), "FRRR");
    check(outside("npm install"), "FAAA");
    check(outside("docker ps"), "FRRR");
    check(shell("curl localhost"), "FAAR");
    for denied in [online("env curl x"), outside("curl x"), outside("rm -rf x")] {
        check(denied, "FFFF");
    }
}

#[test]
fn a_command_that_sets_out_to_change_what_may_run_asks() {
    let changes = [
        "echo x > .git/hooks/pre-commit",
        "cat a >> sub/../.pillion/config.toml",
        "cp a config.toml",
        "ls | tee .git/config",
        "sed -i s/a/b/ .git/config",
        "git config core.fsmonitor x",
        "git remote add origin x",
    ];
    changes.into_iter().for_each(|line| check(shell(line), "FAAA"));
    for harmless in ["cp .git/config a", "sed -n 1p .git/config", "find . -not -path './.git/*' > files"] {
        check(shell(harmless), "FAAR");
    }
    check(shell("git config user.name"), "FRRR");
}

#[test]
fn a_question_says_what_cannot_be_undone() {
    let why = |command| match verdict(Mode::Suggest, shell(command)) {
        Verdict::Ask(ask) => ask.why.join("; "),
        other => panic!("{other:?}"),
    };
    assert_eq!(why("make && sudo npm publish"), "cannot be undone");
    assert_eq!(why("git push"), "an ask rule covers it; cannot be undone");
    assert_eq!(why("make rm"), "");
}

#[test]
fn a_rule_for_files_holds_for_what_a_command_names() {
    for denied in ["echo x > migrations/2.sql", "cd migrations && touch 2.sql", "cp -t migrations/old a"] {
        check(shell(denied), "FFFF");
    }
    check(shell("sed -i s/a/b/ Cargo.toml"), "FAAA");
    check(shell("cd .git/hooks && echo x > pre-commit"), "FAAA");
    check(shell("git -C . config core.hooksPath x"), "FAAA");
    check(shell("git -C sub --no-pager push"), "FAAA");
}

#[test]
fn harmless_lines_do_not_look_like_dodges() {
    for line in
        ["bash -n a.sh", "bash --version", "find . -name sh", "command -v rm -rf", "sed -i '/.git/d' a"]
    {
        check(shell(line), "FAAR");
    }
    check(shell("find . -name x -exec rm -rf {} +"), "FFFF");
}

#[test]
fn a_guard_matches_as_its_writer_meant() {
    let catches =
        |rule: &str, line| rule.parse::<Rule>().unwrap().catches(&shell::candidates::Candidates::of(line));
    assert!(
        catches("shell(git push:*)", "git push origin")
            && catches("shell(npm run test:*)", "npm run test:unit")
    );
    assert!(catches("shell(mkdir 'a b')", "mkdir \"a b\""));
    assert!("shell(make && make install)".parse::<Rule>().is_err());
}
