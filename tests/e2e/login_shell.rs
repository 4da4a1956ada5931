//! Programs that only the user's login or interactive shell puts on PATH.

use std::os::unix::fs::{PermissionsExt, symlink};

use pillion_mcp_server::STDIO_SCRIPT;
use pillion_scripted_model::Reply;
use pillion_testkit::{Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::sandbox::under;
use crate::{done, shell, write};

/// Like Debian's, it ends at once in a shell that is not interactive. It logs where it runs and with what key.
const BASHRC: &str = r#"case $- in *i*) ;; *) return ;; esac
echo "Welcome"; echo "$PWD $OPENAI_API_KEY" >> ~/asked
export PATH="$HOME/my projét/bin:$HOME/tools/v1/bin:$PATH" ONLY_IN_SHELL=hidden
"#;

fn program(scratch: &Scratch, name: &str, script: &str) {
    scratch.write(name, script);
    std::fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Installs `greet`, which needs a file beside its folder, and `runner`, which is a shell.
fn with_tools(scratch: Scratch) -> Scratch {
    scratch.write("../.bashrc", BASHRC);
    scratch.write("../tools/v1/lib/words", "hello there\n");
    program(&scratch, "../tools/v1/bin/greet", "#!/bin/sh\ncat ~/tools/v1/lib/words\n");
    program(&scratch, "../tools/v1/bin/runner", "#!/bin/sh\nexec sh \"$@\"\n");
    scratch
}

fn run(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Run {
    scratch.model.script(replies.into_iter().chain([done()]));
    let variables = [("SHELL", "/bin/bash"), ("OPENAI_API_KEY", "sesame-123")];
    scratch.run_with_variables(&["exec", "--mode", "full-auto", "go"], &variables).exits(0)
}

#[test]
fn a_command_finds_the_program_and_gets_nothing_else_from_the_shell() {
    let scratch = with_tools(Scratch::with(&[("sub/a", "")]));
    program(&scratch, "bin/own", "#!/bin/sh\necho planted\n");
    run(&scratch, [shell("cd sub && greet"), shell("echo $ONLY_IN_SHELL; own")]);
    let last = scratch.model.last();
    assert_has!(last.contents("tool")[0], "hello there");
    assert_has!(last.result(), "own: command not found");
    assert_lacks!(last.result(), "hidden");
    assert_eq!(scratch.read("../asked"), "/ \n");
}

#[test]
fn an_ordinary_command_does_not_start_the_shell() {
    let scratch = with_tools(Scratch::with(&[("log", "sh: 1: greet: not found\n")]));
    let lines = ["cat log", "export A=1; ls absent", "own () { :; }; own", "A=1 ./absent", "./absent"];
    run(&scratch, lines.map(shell));
    assert!(!scratch.top.join("asked").exists());
}

#[test]
fn a_program_that_a_script_lacks_gets_a_hint_and_is_then_found() {
    let scratch = with_tools(Scratch::with(&[("build.sh", "greet\n")]));
    let run = run(&scratch, [shell("sh build.sh"), shell("sh ./build.sh")]);
    let hint = "`greet` was only on the login shell's PATH.";
    assert_has!(scratch.model.requests()[1].body, hint);
    assert_has!(run.stderr, hint);
    assert_has!(scratch.model.last().result(), "hello there");
}

#[test]
fn hooks_the_check_keys_and_mcp_servers_find_it_too() {
    let echo = Reply::tool("mcp__own__echo", json!({ "text": "hello there" }));
    let hook = r#"#!/usr/bin/env runner
echo '{"context": "hello there"}'"#;
    for (settings, reply) in [
        ("hooks.turn_start = [{ command = './hook' }]", shell("true")),
        ("check.command = 'greet'", write("a", "new\n")),
        ("mcp.own = { command = 'runner', args = ['serve.sh'] }", echo),
    ] {
        let scratch = with_tools(Scratch::with(&[("serve.sh", STDIO_SCRIPT)]));
        program(&scratch, "hook", hook);
        scratch.configure(settings);
        run(&scratch, [reply]);
        let last = scratch.model.last();
        assert_has!([last.contents("user"), last.contents("tool")].concat().concat(), "hello there");
    }
    let scratch = with_tools(Scratch::with(&[]));
    scratch.configure("providers.script.api_key_command = 'runner -c \"echo a-key\"'");
    run(&scratch, []);
}

#[test]
#[ignore = "needs Python"]
fn repl_finds_a_python_that_only_the_shell_has() {
    let scratch = with_tools(Scratch::with(&[]));
    let real = |name: &str| which::which(name).unwrap();
    let python = format!("#!/bin/sh\nOWN=marked exec {} \"$@\"\n", real("python3").display());
    program(&scratch, "../tools/v1/bin/python3", &python);
    // `/etc/profile` may put the system's Python on the login shell's PATH, so the user's own must come first there.
    scratch.write("../.profile", ". ~/.bashrc\n");
    std::fs::create_dir(scratch.top.join("few")).unwrap();
    symlink(real("bash"), scratch.top.join("few/bash")).unwrap();
    let code = Reply::tool("repl", json!({ "code": "import os; print(os.environ['OWN'])" }));
    scratch.model.script([code, done()]);
    let variables = [("SHELL", "/bin/bash"), ("PATH", &scratch.top.join("few").display().to_string())];
    let mut pillion = scratch.command(std::env::var_os("CARGO_BIN_EXE_pillion").unwrap());
    Run::of(pillion.args(["exec", "--mode", "full-auto", "go"]).envs(variables).spawn().unwrap()).exits(0);
    assert_has!(scratch.model.last().result(), "marked");
}

#[test]
fn a_shell_that_hangs_is_ended_and_the_hint_names_the_cure() {
    let scratch = Scratch::with(&[]);
    scratch.write("../.bashrc", "sleep 1000\n");
    run(&scratch, [shell("greet")]);
    assert_has!(scratch.model.last().body, "start the editor from a terminal");
    scratch.wait_for_processes(0);
}

#[test]
fn start_files_that_lead_into_the_project_are_not_run() {
    let scratch = Scratch::with(&[("bashrc", BASHRC)]);
    symlink(scratch.path("bashrc"), scratch.top.join(".bashrc")).unwrap();
    run(&scratch, [shell("greet")]);
    assert_has!(scratch.model.last().body, "start the editor from a terminal");
    assert!(!scratch.top.join("asked").exists());
}

#[test]
fn nor_are_those_in_any_other_folder_that_commands_may_write() {
    let mcp = "mcp.x = { command = 'greet', cwd = 'sub' }";
    let cases: [(&str, &str, &[&str]); 3] = [
        ("dot", "", &["--add-dir", "../dot"]),
        ("dot", "sandbox.writable = ['~/dot']", &[]),
        ("my projét", mcp, &[]),
    ];
    for (folder, setting, flags) in cases {
        let scratch = Scratch::with(&[("sub/a", "")]);
        scratch.configure(setting);
        scratch.write(&format!("../{folder}/bashrc"), BASHRC);
        symlink(scratch.top.join(folder).join("bashrc"), scratch.top.join(".bashrc")).unwrap();
        scratch.model.script([shell("greet"), done()]);
        let arguments = [&["exec", "--mode", "full-auto", "go"], flags].concat();
        scratch.run_with_variables(&arguments, &[("SHELL", "/bin/bash")]).exits(0);
        assert!(!scratch.top.join("asked").exists(), "{setting} {flags:?}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn the_sandbox_shows_the_program_and_what_stands_beside_it() {
    for backend in ["bubblewrap", "landlock"] {
        let scratch = with_tools(under(backend, "", &[]));
        run(&scratch, [shell("greet")]);
        assert_has!(scratch.model.last().result(), "hello there");
    }
}
