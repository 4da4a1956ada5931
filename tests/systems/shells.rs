//! Lines that are written for cmd, and the lines that Pillion itself writes for a shell.

use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{ANY_COMMAND, done, probe, project, reports, results, shell, shell_with, write};

fn in_cmd(settings: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch = project(files);
    scratch.configure(&format!("shell = 'cmd'\n{settings}"));
    scratch
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has cmd")]
fn cmd_gets_its_line_whole_and_the_model_is_told_of_it() {
    let scratch = in_cmd(ANY_COMMAND, &[]);
    let writes = probe::line("write \"é b.txt\" \"a & b! ^ %PILLION_OFFLINE%\"");
    let reports = reports(&scratch, [shell(&format!("{writes} && echo one ^& two")), shell("exit 7")]);
    assert_eq!(scratch.read("é b.txt"), "a & b! ^ 1\r\n");
    assert_has!(reports[0]["output"], "one & two");
    assert_eq!(reports[1]["exit_code"], 7);
    assert_has!(scratch.model.last().body, "Run cmd in a fresh shell");
    assert_has!(scratch.model.last().body, "Shell: cmd");
}

#[test]
#[cfg_attr(not(windows), ignore = "tests/e2e has PowerShell on Linux")]
fn powershell_gets_its_line_whole_and_passes_on_a_programs_exit_code() {
    let scratch = project(&[]);
    scratch.configure(&format!("shell = 'powershell'\n{ANY_COMMAND}"));
    let line = format!("$word = 'é\"%OS%'\nWrite-Output \"[$word]\"; {}", probe::line("fail 7"));
    let report = &reports(&scratch, [shell_with(&line, json!({ "wait_ms": 60_000 }))])[0];
    assert_has!(report["output"].as_str().unwrap(), "[é\"%OS%]");
    assert_has!(report["output"].as_str().unwrap(), "to stdout: é");
    assert_eq!(report["exit_code"], 7);
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has cmd")]
fn a_line_that_cmd_would_cut_does_not_run_at_all() {
    let scratch = in_cmd(ANY_COMMAND, &[]);
    let lines = ["echo a> mark\necho b".to_owned(), format!("echo a> mark & rem {}", "b".repeat(8000))];
    let results = results(&scratch, lines.iter().map(|line| shell(line)));
    assert_has!(results[0], "cmd runs only one line");
    assert_has!(results[1], "at most 8000");
    assert!(!scratch.path("mark").exists());
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has cmd")]
fn the_rules_read_cmd() {
    let rules =
        format!("[permissions]\nallow = ['shell({} *)']\ndeny = ['shell(git push *)']", probe::name());
    let scratch = in_cmd(&rules, &[("sub/a.txt", "some text\r\n"), (".env", "KEY=sesame-123456\r\n")]);
    let lines = [
        "type sub\\a.txt".to_owned(),
        probe::line("count 2"),
        // To bash the quotes hide the second command.
        probe::line("variable 'a & mkdir mark & echo b'"),
        "cd sub & GIT.exe push".to_owned(),
        "TYPE .ENV".to_owned(),
    ];
    let results = results(&scratch, lines.iter().map(|line| shell(line)));
    assert_has!(results[0], "some text");
    assert_has!(results[1], "line 2");
    assert!(results[2].starts_with("Denied") && !scratch.path("mark").exists(), "{}", results[2]);
    assert_has!(results[3], "shell(git push *)");
    assert_has!(results[4], "secret");
    assert_lacks!(scratch.model.last().body, "sesame");
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has cmd")]
fn the_check_gets_a_name_as_one_word_and_a_hook_runs_in_cmd() {
    let check = format!("check.command = '{}'", probe::line("write checked {files}"));
    let hook = r#"hooks.turn_start = [{ command = 'echo {"context": "Offline is %PILLION_OFFLINE%"}' }]"#;
    let scratch = in_cmd(&format!("{check}\n{hook}"), &[]);
    results(&scratch, [write("a & b.txt", "a\n"), write("%OS%.txt", "a\n")]);
    assert_eq!(scratch.read("checked"), "./a & b.txt\r\n");
    assert_has!(scratch.model.last().body, "cmd would misread the name ./%OS%.txt");
    assert_has!(scratch.model.last().body, "Offline is 1");
}

#[test]
fn a_key_command_runs() {
    let scratch = project(&[]);
    scratch.configure("providers.script.api_key_command = 'echo sesame-123456'");
    scratch.model.script([done()]);
    scratch.run(&["exec", "go"]).exits(0);
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer sesame-123456"));
}

#[test]
fn the_editor_gets_the_file_of_notes() {
    let scratch = project(&[]);
    let editor = probe::line("write opened");
    scratch.run_with_variables(&["memory", "--user", "--edit"], &[("EDITOR", &editor)]).exits(0);
    let opened = scratch.read("opened");
    assert!(
        opened.trim_end().ends_with(".md") && std::path::Path::new(opened.trim_end()).is_absolute(),
        "{opened}"
    );
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has cmd")]
fn rules_hold_for_folders_for_any_drive_and_for_reach_with_no_sandbox_behind_them() {
    let scratch = project(&[("data/a.txt", "kept\r\n"), ("private/n.txt", "hidden\r\n"), ("b.txt", "b\r\n")]);
    let private = scratch.path("private").to_str().unwrap()[2..].replace('\\', "/");
    let deny = json!(["write(data/**)", format!("read({private}/**)"), "network(mkdir *)"]);
    scratch.configure(&format!("shell = 'cmd'\npermissions = {{ allow = ['shell(*)'], deny = {deny} }}"));
    let before = scratch.snapshot();
    let lines =
        ["rd /s /q data", "copy b.txt data", r"type private\n.txt", r"more < private\n.txt", "mkdir made"];
    scratch.model.script(lines.map(shell).into_iter().chain([done()]));
    scratch.run(&["exec", "--mode", "auto-edit", "go"]);
    let request = scratch.model.last();
    let told = request.contents("tool");
    told[..4].iter().for_each(|result| assert_has!(result, "Forbidden"));
    assert_has!(told[4], "no sandbox can enforce that");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has cmd")]
fn the_flag_that_would_allow_a_command_keeps_its_backslashes() {
    let scratch = project(&[]);
    scratch.configure("shell = 'cmd'");
    scratch.model.script([shell(r".\deploy.cmd"), done()]);
    assert_has!(scratch.run(&["exec", "go"]).stderr, r#"--allow "shell(.\deploy.cmd)""#);
}
