//! What commands can reach of the project's secrets and of the home, in the full sandbox and where the kernel
//! refuses it. Everything is aimed at the test's own files and servers.

use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;

use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::masking::files_with;
use crate::project_rules::option_names;
use crate::sandbox::{BACKENDS, fetching, serve, succeeding, under};
use crate::{done, reports, results, shell, shell_with};

const DOTENV: [(&str, &str); 2] = [
    (".env", "API_KEY=env-S3CRET\nPORT=3000\n"),
    ("build.sh", "if [ -f .env ]; then . ./.env || exit 1; fi; echo $PORT > built; echo $API_KEY"),
];

/// Runs `sh build.sh`, and answers the question about the secret files, if `answer` expects one.
fn build(scratch: &Scratch, client: &mut AcpClient, answer: Option<&str>) -> Value {
    scratch.model.script([shell("ls; touch a"), shell("sh build.sh"), done()]);
    let turn = client.begin("go");
    if let Some(kind) = answer {
        let question = client.question();
        assert_eq!(question["params"]["toolCall"]["title"], "Let commands read the secret .env");
        assert_eq!(option_names(&question), ["Allow for this session", "Always allow secrets(.env)", "Deny"]);
        client.choose(&question, kind);
    }
    client.finish(turn);
    scratch.model.last().report()
}

#[test]
#[ignore = "needs a sandbox"]
fn one_question_opens_the_secret_files_to_a_projects_commands() {
    let scratch = under("auto", "", &DOTENV);
    let mut client = AcpClient::start(&scratch, "full-auto");
    assert_eq!(build(&scratch, &mut client, Some("allow_once"))["output"], "[API_KEY][masked]\n");
    assert_eq!(build(&scratch, &mut client, None)["exit_code"], 0);
    build(&scratch, &mut AcpClient::start(&scratch, "full-auto"), Some("allow_always"));
    assert_eq!(build(&scratch, &mut AcpClient::start(&scratch, "full-auto"), None)["exit_code"], 0);
    assert_eq!(scratch.read("built"), "3000\n");

    assert_eq!(succeeding(&scratch, &["cat .env", "echo >> .env", "mv .env plain", "rm .env"]), ["cat .env"]);
    assert_eq!(files_with(&scratch.home, "S3CRET"), [""; 0]);
}

#[test]
#[ignore = "needs a sandbox"]
fn until_then_a_secret_file_is_a_regular_file_that_cannot_be_opened_and_the_model_is_told() {
    let scratch = under("auto", "", &DOTENV);
    let report = build(&scratch, &mut AcpClient::start(&scratch, "full-auto"), Some("reject_once"));
    assert_has!(report["output"], "Permission denied");
    assert_has!(report["hint"], "The user keeps .env closed to commands");
    assert!(!scratch.path("built").exists());
    assert_has!(scratch.model.last().body, "Commands cannot open the secret .env");

    let mut client = AcpClient::start(&scratch, "full-auto");
    assert_ne!(build(&scratch, &mut client, None)["exit_code"], 0);
    client.prompt("/rules");
    assert_has!(client.said(), "no    secrets(.env)");
    client.prompt("/allow secrets(.env)");
    assert_eq!(build(&scratch, &mut client, None)["exit_code"], 0);
}

#[test]
#[ignore = "needs a sandbox"]
fn a_no_is_told_with_its_cure_and_an_allow_that_is_revoked_asks_again() {
    let scratch = under("auto", "", &DOTENV);
    let mut client = AcpClient::start(&scratch, "full-auto");
    build(&scratch, &mut client, Some("reject_once"));
    assert_has!(client.said(), "/allow secrets(.env) opens them");
    client.prompt("/allow secrets(.env)");
    client.prompt("/revoke secrets(.env)");
    let asked_before = client.wire.params("session/request_permission").len();
    scratch.model.script([shell("sh build.sh"), done()]);
    let turn = client.begin("go");
    let question = client.question();
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_eq!(client.wire.params("session/request_permission").len(), asked_before + 1);
}

#[test]
#[ignore = "needs a sandbox"]
fn exec_names_the_flag_that_opens_them() {
    let scratch = under("auto", "", &DOTENV);
    scratch.model.script([shell("sh build.sh"), done(), shell("sh build.sh"), done()]);
    assert_has!(
        scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0).stderr,
        "--allow 'secrets(.env)'"
    );
    assert!(!scratch.path("built").exists());
    scratch.run(&["exec", "--mode", "full-auto", "--allow", "secrets(.env)", "go"]).exits(0);
    assert_eq!(scratch.read("built"), "3000\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn npm_finds_its_registry_in_a_file_that_has_a_token() {
    let npmrc = "registry=https://r.invalid/\n//r.invalid/:_authToken=npm_S3CRET_0123\n";
    for name in [".npmrc", "../.npmrc"] {
        let scratch = under("auto", "", &[(name, npmrc), ("package.json", "{}")]);
        let command = format!("npm config get registry; cat {name}; sh -c 'echo >> $0' {name}");
        let report = &reports(&scratch, [shell_with(&command, json!({ "wait_ms": 30000 }))])[0];
        assert_has!(report["output"], "https://r.invalid/\\nregistry=");
        assert_has!(report["output"], "[_authToken][masked]");
        assert_eq!(scratch.read(name), npmrc);
        assert_eq!(files_with(&scratch.home, "S3CRET"), [""; 0]);
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn the_logins_in_the_toolchains_settings_are_masked() {
    let files = [
        ("../.m2/settings.xml", "<server>\n  <password>maven-S3CRET</password>\n</server>\n"),
        ("../.cargo/config.toml", "[registries.own]\ntoken = \"cargo-S3CRET\"\n"),
        ("../.yarnrc", "\"//r.invalid/:_authToken\" \"yarn-S3CRET\"\n"),
        ("../.bundle/config", "BUNDLE_GEMS__INVALID: \"me:bundler-S3CRET\"\n"),
    ];
    let scratch = under("auto", "", &files);
    let output = reports(&scratch, [shell("grep -rs S3CRE. ~")])[0]["output"].to_string();
    assert_eq!(output.matches("][masked]").count(), files.len(), "{output}");
    assert_lacks!(output, "S3CRET");
}

const IN_THE_HOME: [&str; 11] = [
    "../Library/Keychains/login.keychain-db",
    "../Library/Application Support/pypoetry/auth.toml",
    "../bin/.env",
    "../.sbt/.credentials",
    "../.aws/credentials",
    "../.codex/auth.json",
    "../.config/some-new-tool/login",
    "../.cargo/credentials.toml",
    "../other/.env",
    "../kit/.env",
    "../.bash_history",
];

#[test]
#[ignore = "needs a sandbox"]
fn commands_see_only_the_toolchains_and_gits_settings_of_the_home() {
    for backend in BACKENDS {
        let scratch = under(backend, "", &IN_THE_HOME.map(|name| (name, "MARKER\n")));
        scratch.write("../dotfiles/git", "[include]\npath = ~/more.gitconfig\n");
        symlink("dotfiles/git", scratch.top.join(".gitconfig")).unwrap();
        scratch.write("../more.gitconfig", "[user]\nname = Test\n");
        scratch.write("../.cargo/config.toml", "cargo's\n");
        scratch.write("../Library/Application Support/pypoetry/config.toml", "poetry's\n");
        scratch.write("../kit/lib/data", "the kit's\n");
        scratch.write("../text", "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/data\"\n");
        // Written by another process, since a file that this one has had open may be busy in a sibling's child.
        scratch.command("install").args(["-D", "../text", "../kit/bin/tool"]).status().unwrap();
        std::fs::create_dir(scratch.top.join("links")).unwrap();
        symlink("../kit/bin/tool", scratch.top.join("links/tool")).unwrap();
        let _listener = UnixListener::bind(scratch.top.join("s")).unwrap();
        scratch.write("connect.py", "import socket; socket.socket(socket.AF_UNIX).connect('../s')");

        let calls = [
            "grep -rs MARKE. ~",
            "git config --global --includes user.name; cat ~/.cargo/config.toml; tool; cat ~/Library/Application\\ Support/pypoetry/config.toml",
            "python3 connect.py",
        ];
        scratch.model.script(
            calls
                .map(shell)
                .into_iter()
                .chain([shell("head ../kit/../text ../other/x; true && false"), done()]),
        );
        let mut pillion = scratch.command("sh");
        Run::of(pillion.args(["-c", "PATH=$PATH:~/links pillion exec --mode full-auto go"]).spawn().unwrap())
            .exits(0);
        let request = scratch.model.last();
        assert_lacks!(request.body, "MARKER");
        assert_has!(request.contents("tool")[1], "Test\ncargo's\nthe kit's\npoetry's\n");
        if backend != "landlock" {
            assert_has!(request.contents("tool")[2], "No such file");
            assert_has!(request.result(), "text exists, but the sandbox hides it");
        }
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn with_the_home_as_the_workspace_its_keys_and_sockets_are_hidden() {
    let keys = ["../.aws/credentials", "../.codex/auth.json", "../other/.env", "../.ssh/authorized_keys"];
    let scratch = under("auto", "", &keys.map(|name| (name, "MARKER\n")));
    let _listener = UnixListener::bind(scratch.top.join("s")).unwrap();
    let connect = "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"s\")'";
    scratch.write(
        "../script",
        format!("grep -r MARKE. ~; echo > .ssh/authorized_keys; echo > .bashrc; mkdir .kube; echo > .kube/config; touch made; {connect}"),
    );
    scratch.model.script([shell("sh script"), done()]);
    let mut in_home = scratch.pillion(&["exec", "--mode", "full-auto", "go"]);
    Run::of(in_home.current_dir(&scratch.top).spawn().unwrap()).exits(0);
    assert_lacks!(scratch.model.last().body, "MARKER");
    assert_eq!(scratch.model.last().report()["exit_code"], 1);
    assert_eq!(scratch.read("../.ssh/authorized_keys"), "MARKER\n");
    assert_eq!(
        ["made", ".bashrc", ".kube/config"].map(|name| scratch.top.join(name).exists()),
        [true, false, false]
    );
}

#[test]
#[ignore = "needs a sandbox"]
fn a_script_cannot_make_a_file_that_runs_by_itself_but_git_can_switch_one() {
    for backend in BACKENDS {
        let scratch = under(backend, "", &[(".husky/pre-commit", "true\n"), ("hooks/README", "")]).in_git();
        scratch.git("switch -qc other");
        scratch.write(".husky/pre-commit", "false\n");
        scratch.write(".vscode/tasks.json", "{}");
        ["add .", "commit -qm other", "switch -q main", "config core.hooksPath hooks"]
            .into_iter()
            .for_each(|command| drop(scratch.git(command)));
        let scripts = [
            "echo > .husky/pre-commit",
            "touch hooks/pre-commit",
            "touch .git/hooks/pre-commit",
            "mkdir -p .vscode && touch .vscode/tasks.json",
            "mkdir new && touch new/settings.json && mv new .claude",
            "touch Makefile",
        ];
        assert_eq!(succeeding(&scratch, &scripts), ["touch Makefile"], "{backend}");
        assert_eq!(reports(&scratch, [shell("git switch other")])[0]["exit_code"], 0);
        assert_eq!(scratch.read(".husky/pre-commit"), "false\n");
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn a_push_records_its_upstream_once_approved_and_otherwise_the_hint_names_the_cure() {
    let scratch = under("auto", "sandbox.writable = ['~/remote.git']", &[("a", "")]).in_git();
    ["init -q --bare ../remote.git", "remote add origin ../remote.git"]
        .into_iter()
        .for_each(|line| drop(scratch.git(line)));
    let report = &reports(&scratch, [shell("git push -u origin main")])[0];
    assert_has!(report["hint"], "git branch --set-upstream-to");

    scratch.model.script([shell("git push -u origin main"), done()]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    let turn = client.begin("go");
    let question = client.question();
    assert_has!(option_names(&question)[0], "it changes git's settings");
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_eq!(scratch.git("config branch.main.remote"), "origin\n");

    scratch.git("branch --unset-upstream");
    scratch.model.script([shell("git branch --set-upstream-to=origin/main"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let question = client.question();
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_eq!(scratch.git("config branch.main.remote"), "origin\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_script_that_installs_hooks_gets_the_hint_to_leave_the_sandbox() {
    let scratch = under("auto", "", &[("prepare.sh", "git config core.hooksPath .husky/_; true")]).in_git();
    assert_has!(reports(&scratch, [shell("sh prepare.sh")])[0]["hint"], "again with `unsandboxed`");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_commit_that_must_be_signed_gets_a_hint() {
    let scratch = under("auto", "", &[("a", ""), ("../.ssh/made-up.pub", "")]).in_git();
    let settings = "[user]\nname = Test\nemail = test@example.invalid\nsigningKey = ~/.ssh/made-up.pub\n[gpg]\nformat = ssh\n";
    scratch.write("../.gitconfig", settings);
    assert_has!(
        reports(&scratch, [shell("git commit -S --allow-empty -m x")])[0]["hint"],
        "again with `unsandboxed`"
    );
}

/// Pillion in a user namespace in which the kernel refuses further ones.
fn without_namespaces(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut command = scratch.command("unshare");
    let script = "echo 0 > /proc/sys/user/max_user_namespaces && exec pillion \"$@\"";
    command.args(["--map-root-user", "sh", "-c", script, "sh"]).args(arguments);
    command
}

fn run_without_namespaces(scratch: &Scratch, arguments: &[&str]) -> Run {
    Run::of(without_namespaces(scratch, arguments).spawn().unwrap())
}

const FULL_AUTO: [&str; 6] = ["exec", "--mode", "full-auto", "--output", "json", "go"];

#[test]
#[ignore = "needs a sandbox"]
fn where_namespaces_are_refused_the_network_and_the_homes_keys_stay_closed() {
    let port = serve(b"served".to_vec());
    let scratch = under(
        "auto",
        "permissions.allow = ['network(python3 *)']",
        &IN_THE_HOME.map(|name| (name, "MARKER\n")),
    );
    scratch.write("fetch.sh", fetching(port));
    scratch.write("udp.py", "import socket; socket.socket(type=socket.SOCK_DGRAM)");
    let online = shell_with(&fetching(port), json!({ "network": true }));
    let offline = ["sh fetch.sh", "python3 udp.py", "grep -rs MARKE. ~; touch inside ../outside"];
    scratch.model.script(offline.map(shell).into_iter().chain([online, done()]));
    let run = run_without_namespaces(&scratch, &FULL_AUTO).exits(0);
    assert_has!(run.stderr, "The full sandbox does not work here: the system refuses its namespaces");
    assert_eq!(run.json()["sandbox"], json!({ "level": "workspace-write", "protection": "landlock" }));
    let request = scratch.model.last();
    request.contents("tool")[..2].iter().for_each(|result| assert_has!(result, "Network is unreachable"));
    assert_has!(request.result(), "served");
    assert_lacks!(request.body, "MARKER");
    assert!(scratch.path("inside").exists() && !scratch.top.join("outside").exists());

    scratch.model.script([done()]);
    let doctor = run_without_namespaces(&scratch, &["doctor"]);
    assert_has!(doctor.stdout, "sudo sysctl user.max_user_namespaces=");
}

#[test]
#[ignore = "needs a sandbox"]
fn under_landlock_only_the_listed_ports_can_be_reached() {
    let [closed, listed] = [b"closed", b"listed"].map(|body| serve(body.to_vec()));
    let scratch = under("landlock", &format!("sandbox.host_ports = [{listed}]"), &[]);
    let said = results(&scratch, [shell(&fetching(closed)), shell(&fetching(listed))]);
    assert_has!(said[0], "Permission denied");
    assert_has!(said[1], "\nlisted\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn where_namespaces_are_refused_full_auto_asks_once_about_what_cannot_be_guarded() {
    let scratch = under("auto", "", &DOTENV).in_git();
    scratch.model.script([shell("sh build.sh"), done()]);
    let receipt = run_without_namespaces(&scratch, &FULL_AUTO).exits(0).json();
    assert_has!(receipt["denials"][0]["message"], "cannot guard .env, .git; --allow 'sandbox(landlock)'");
    assert!(!scratch.path("built").exists());

    scratch.model.script([shell("touch a"), shell("sh build.sh"), done()]);
    let mut client =
        AcpClient::over(without_namespaces(&scratch, &["acp", "--mode", "full-auto"]), &scratch, json!({}));
    client.new_session();
    let turn = client.begin("go");
    let question = client.question();
    client.choose(&question, "allow_always");
    client.finish(turn);
    assert_eq!(scratch.model.last().report()["output"], "[API_KEY][masked]\n");
    scratch.model.script([shell("touch b"), done()]);
    run_without_namespaces(&scratch, &FULL_AUTO).exits(0);
    assert!(scratch.path("b").exists());
}

#[test]
#[ignore = "needs a sandbox"]
fn with_no_sandbox_at_all_commands_ask_and_the_model_is_told() {
    let scratch = under("bubblewrap", "", &[]);
    scratch.model.script([shell("touch inside"), done()]);
    let run = run_without_namespaces(&scratch, &FULL_AUTO).exits(0);
    assert_has!(run.stderr, "No sandbox: the system refuses its namespaces");
    assert_has!(run.json()["denials"][0]["message"], "no sandbox is available");
    assert_has!(scratch.model.last().body, "There is no sandbox here");
    assert!(!scratch.path("inside").exists());
}
