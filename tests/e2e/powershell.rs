//! Commands in the real PowerShell, which the setting `shell` chooses. `tests/run sandbox` installs it.

use pillion_scripted_model::{Reply, report_in};
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, shell, shell_with, write};

const SETTING: &str = "shell = \"powershell\"";

fn with_powershell(more: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::with(files);
    scratch.configure(&format!("{SETTING}\n{more}"));
    scratch
}

/// The results of these calls. PowerShell is told to contact nobody.
fn results_in(mode: &str, scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    scratch.model.script(replies.into_iter().chain([done()]));
    let offline = [("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")];
    scratch.run_with_variables(&["exec", "--mode", mode, "go"], &offline).exits(0);
    scratch.model.last().contents("tool").into_iter().map(str::to_owned).collect()
}

fn results(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    results_in("full-auto", scratch, replies)
}

#[test]
fn the_model_is_told_of_a_shell_other_than_bash() {
    let scratch = Scratch::with(&[]);
    results(&scratch, []);
    assert_has!(scratch.model.last().body, "Run bash in a fresh shell");
    assert_has!(scratch.model.last().body, "System: linux\\nMode");
    scratch.configure(SETTING);
    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "go"]).exits(0);
    assert_has!(scratch.model.last().body, "Run PowerShell in a fresh shell");
    assert_has!(scratch.model.last().body, "Shell: PowerShell");
    assert_has!(scratch.model.last().body, "$env:TMPDIR");
    assert_lacks!(scratch.model.last().body, "Run bash");
}

#[test]
fn a_project_chooses_no_shell_until_it_is_trusted() {
    let scratch = Scratch::with(&[(".pillion/config.toml", SETTING)]);
    assert_has!(results(&scratch, [shell("echo $0")])[0], "bash");
}

#[test]
fn a_shell_that_this_system_lacks_is_an_error_and_bash_does_not_stand_in() {
    let scratch = Scratch::with(&[]);
    scratch.configure("shell = \"cmd\"");
    assert_has!(results(&scratch, [shell("touch mark")])[0], "only Windows has cmd");
    assert!(!scratch.path("mark").exists());
}

#[test]
#[ignore = "needs PowerShell"]
fn a_line_arrives_whole_and_gives_plain_output_and_its_exit_code() {
    let scratch = with_powershell("", &[]);
    scratch.write("../.config/powershell/profile.ps1", "echo profile");
    let lines = [
        "$a = 'é \"b\" 100% \\'\nWrite-Progress x; echo \"$a$env:PILLION_COMMAND\" # note",
        "[pscustomobject]@{ Name = 'row' }; sh -c 'exit 7'",
        "Get-Item absent",
        "echo (",
    ];
    let wait = json!({ "wait_ms": 60_000 });
    let results = results(&scratch, lines.map(|line| shell_with(line, wait.clone())));
    let reports = Vec::from_iter(results.iter().map(|result| report_in(result).expect(result)));
    assert_eq!(Vec::from_iter(reports.iter().map(|report| report["exit_code"].clone())), [0, 7, 1, 1]);
    assert_eq!(reports[0]["output"].as_str().unwrap().trim_end(), "é \"b\" 100% \\");
    assert_has!(reports[1]["output"], "row");
    assert_has!(reports[2]["output"], "Get-Item: Cannot find path");
    assert_lacks!(reports[2]["output"], "CLIXML");
    assert_lacks!(reports[2]["output"], "\u{1b}");
}

#[test]
#[ignore = "needs PowerShell"]
fn the_rules_read_powershell() {
    let rules = "[permissions]\nallow = [\"shell(touch *)\"]\ndeny = [\"shell(git push *)\"]";
    let scratch = with_powershell(rules, &[("sub/a.txt", "first\nlast\n"), (".env", "KEY=sesame-123456\n")]);
    let lines = [
        "cd sub; Get-Content a.txt -Tail 1",
        "touch 'a b'",
        // To bash this is one argument of `touch`.
        "touch 'a\u{2019}; New-Item mark; echo \u{2018}b'",
        "cd sub; & 'GIT.exe' push",
        "Get-Content .\\.env",
    ];
    let results =
        results_in("suggest", &scratch, lines.map(|line| shell_with(line, json!({ "wait_ms": 60_000 }))));
    assert_has!(results[0], "last");
    assert_lacks!(results[0], "first");
    assert!(scratch.path("a b").exists());
    assert!(results[2].starts_with("Denied") && !scratch.path("mark").exists(), "{}", results[2]);
    assert_has!(results[3], "shell(git push *)");
    assert_has!(results[4], "secret");
}

#[test]
fn what_no_rewind_brings_back_asks_in_each_shells_spelling() {
    let scratch = Scratch::with(&[("src/a", "")]).in_git();
    scratch.git("init -q vendor/lib");
    let cases = [
        ("powershell", "Remove-Item -Recurse -Force vendor\\lib", "the repository vendor/lib"),
        ("powershell", "sl vendor; ri -r -Path lib", "the repository vendor/lib"),
        ("powershell", "rm * -Recurse -Force", "the repository"),
        ("powershell", "& GIT.exe stash drop", "stashed changes"),
        ("cmd", "if exist vendor rd /s /q vendor", "the repository vendor/lib"),
        ("cmd", "del /s /q vendor\\*.*", "the repository vendor/lib"),
        ("bash", "cmd //c 'rmdir /s vendor'", "the repository vendor/lib"),
    ];
    for (name, line, lost) in cases {
        scratch.configure(&format!("shell = {name:?}"));
        let result = &results(&scratch, [shell(line)])[0];
        assert!(result.starts_with("Denied") && result.contains(lost), "`{line}` gave: {result}");
    }
}

#[test]
#[ignore = "needs PowerShell"]
fn hooks_the_check_a_terminal_and_python_work_beside_it() {
    let settings = r#"
check.command = "Get-Content -LiteralPath {files}; exit 3"
[[hooks.turn_start]]
command = "$message = [Console]::In.ReadLine() | ConvertFrom-Json; @{ context = 'Heard ' + $message.prompt } | ConvertTo-Json"
"#;
    let scratch = with_powershell(settings, &[]);
    let in_terminal = shell_with("[Console]::IsOutputRedirected", json!({ "tty": true, "wait_ms": 60_000 }));
    let python = Reply::tool("repl", json!({ "code": "6 * 7" }));
    let results = results(&scratch, [write("it's $a.txt", "checked text\n"), in_terminal, python]);
    assert_has!(scratch.model.requests()[0].body, "Heard go");
    assert_has!(scratch.model.requests()[1].body, "exited with code 3");
    assert_has!(results[1], "False");
    assert_eq!(results[2], "42");
}
