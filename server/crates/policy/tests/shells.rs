//! The rules on lines of PowerShell and cmd, and on the names that Windows gives to programs.

use std::path::Path;
use std::sync::Arc;

use pillion_policy::shell::candidates::Candidates;
use pillion_policy::shell::plain_commands;
use pillion_policy::{Access, Execution, PathRules, Policy, PolicyConfig, Verdict};
use pillion_protocol::Mode;
use pillion_protocol::ShellKind::{self, Bash, Cmd, PowerShell};
use serde_json::json;

/// `R` if the line runs, `A` if it asks, and `F` if it is forbidden.
fn verdict(mode: Mode, shell: ShellKind, line: &str) -> char {
    let permissions = json!({
        "allow": ["shell(npm test *)", "shell(.\\gradlew build)"],
        "deny": ["shell(git push *)", "shell(rm -rf *)", "shell(Stop-Process *)", "shell(Rscript *)", "shell(scripts/deploy.cmd *)", "shell(./ship.ps1)", "write(migrations/**)"],
    });
    let permissions = serde_json::from_value(permissions).unwrap();
    let settings = Arc::new(PolicyConfig { permissions, ..PolicyConfig::default() });
    let policy = Policy {
        permissions: &settings.permissions,
        mode,
        root: Path::new("/project"),
        settings_file: Path::new("/config.toml"),
        paths: PathRules::new(settings.clone(), vec!["/project".into()], Path::new("/data")),
        git: Arc::default(),
        spill_folder: Path::new("/data/results/1"),
        lacks_sandbox: false,
        places: Default::default(),
    };
    let execution =
        Execution { command: line.into(), shell, folder: "/project".into(), ..Execution::default() };
    match policy.judge(&Access::Execute(execution)) {
        Verdict::Run(..) => 'R',
        Verdict::Forbidden(..) => 'F',
        _ => 'A',
    }
}

#[track_caller]
fn check(mode: Mode, shell: ShellKind, expected: char, lines: &[&str]) {
    let wrong = Vec::from_iter(lines.iter().filter(|line| verdict(mode, shell, line) != expected));
    assert!(wrong.is_empty(), "not {expected} in {shell:?}: {wrong:#?}");
}

#[test]
fn an_allow_rule_holds_for_plain_lines() {
    let both = [
        "npm test",
        "npm test -- \"a b\" src\\a.js 2>&1",
        "npm test && .\\gradlew build",
        "npm test && echo ok",
    ];
    check(Mode::Suggest, PowerShell, 'R', &both);
    check(Mode::Suggest, Cmd, 'R', &both);
    check(
        Mode::Suggest,
        PowerShell,
        'R',
        &["npm test 'a b'; ls", "npm test | Select-Object -Last 20", "npm test > $null"],
    );
    check(Mode::Suggest, Cmd, 'R', &["npm test & dir /b", "npm test >nul"]);
}

#[test]
fn nothing_rides_along_with_an_allowed_command() {
    let both = [
        "npm test & calc",
        "npm test 'a & calc'",
        "npm test 'a&calc'",
        "npm test \"%X%\"",
        "npm test %X%",
        "npm test ^& calc",
        "npm test \"a\\\" \"b\"",
        "npm test > /dev/null",
        "npm test\rcalc",
        "npm test \"a\"\"&calc\"",
        "\"npm\" test",
        "npm test (calc)",
        "npm test !X!",
    ];
    check(Mode::Suggest, PowerShell, 'A', &both);
    check(Mode::Suggest, Cmd, 'A', &both);
    let in_powershell = [
        "npm test 'a\u{2019}; calc; \u{2018}b'",
        "npm test \"a\u{201D}; calc; \u{201C}b\"",
        "npm test `\ncalc",
        "npm test @rest",
        "npm test a,b",
        "npm test --% a",
        "npm test -a.b",
        "npm test >nul",
        "npm test | where { calc }",
        "npm test | sort",
        "ls | cat",
        "echo .. | ls",
        "cat env:HOME",
        "ls -Recurse",
        "cat .en?",
    ];
    check(Mode::Suggest, PowerShell, 'A', &in_powershell);
    check(
        Mode::Suggest,
        Cmd,
        'A',
        &["npm test; calc", "ls", "cat a", "type a,.env", "type a=.env", "dir /s", "type ENV~1"],
    );
}

#[test]
fn a_deny_rule_finds_the_command_however_it_is_written() {
    let everywhere = [
        "GIT.exe push",
        "git.exe -C sub push origin",
        "cmd /c git push",
        "cmd.exe /d /C \"cd x && git push\"",
        "cmd /c \"C:\\Program Files\\Git\\cmd\\git.exe\" push",
        "powershell -NoProfile -c \"cd x; git push\"",
        "pwsh -ExecutionPolicy Bypass -Command git push",
        "bash.exe -c \"git push\"",
        "wsl git push",
        "rscript.exe a",
    ];
    for shell in [Bash, PowerShell, Cmd] {
        check(Mode::FullAuto, shell, 'F', &everywhere);
    }
    check(Mode::FullAuto, Bash, 'F', &["RM -rf x", "cmd //c 'rd /s /q x'", "/usr/bin/Rscript a"]);
    let in_powershell = [
        "cd x; GIT.exe push",
        "& \"C:\\Program Files\\Git\\cmd\\git.exe\" push",
        "&git push",
        ". git push",
        "g`it 'push'",
        "git `\n push",
        "git \u{201C}push\u{201D}",
        "git push,origin",
        "$out = git push",
        "$out=git push 2>&1",
        "$out = & git push",
        "echo (git push)",
        "if ($?) { git push }",
        "if ($?) { ls } else { ls } git push",
        "foreach ($line in git push) { $line }",
        "return git push",
        "$text=@'\nit's\n'@\ngit push #'",
        "1..3 | % { git push }",
        "iex 'git push'",
        "Start-Process git -ArgumentList push",
        "ls # note\ngit push",
        "Remove-Item x -Recurse -Force",
        "del -r -fo x",
        "stop-process -Name a",
        "echo a > migrations\\1.sql",
        "Set-Content -Value a -Path migrations\\1.sql",
        "Copy-Item -Destination migrations/1.sql a",
    ];
    check(Mode::FullAuto, PowerShell, 'F', &in_powershell);
    let in_cmd = [
        "cd x & @git push",
        "g^it \"push\"",
        ";git push",
        "(git push)",
        ">log git push",
        "git 2>&1 push",
        "if exist a (dir) else (git push)",
        "if exist a git push",
        "call git push",
        "start /b git push",
        "cmd/c git push",
        "RD/S/Q x",
        "echo a>migrations\\1.sql",
        "copy /y a migrations\\1.sql",
    ];
    check(Mode::FullAuto, Cmd, 'F', &in_cmd);
}

#[test]
fn a_line_that_hides_what_it_runs_asks() {
    let in_powershell = [
        "& $program push",
        "& (gcm git) push",
        "git $verb",
        "git @arguments",
        "git ('pu' + 'sh')",
        "git --% %VERB%",
        "git pus`u{68}",
        "echo \"$(git status)\"",
        "'git status' | iex",
        "sal g git; g push",
        "$alias:g = 'git'; g push",
        "[Diagnostics.Process]::Start('git', 'push')",
        "powershell -EncodedCommand ZwBpAHQA",
        "echo 'open",
        "echo (1)#'\ngit push #'",
    ];
    check(Mode::FullAuto, PowerShell, 'A', &in_powershell);
    check(
        Mode::FullAuto,
        Cmd,
        'A',
        &["%G% push", "echo %X%", "for %a in (git) do x", "echo a | cmd", "call g^^it push"],
    );
    check(Mode::FullAuto, Bash, 'A', &["pwsh -c \"$SCRIPT\"", "echo a | pwsh", "powershell -e ZwBpAHQA"]);
}

#[test]
fn ordinary_lines_do_not_look_like_dodges() {
    check(Mode::FullAuto, Bash, 'R', &["time go test ./cmd", "pwsh --version"]);
    let in_powershell = [
        "$env:CI = '1'; npm run build",
        "git commit -m 'git push; (later)'",
        "Get-ChildItem -Recurse | Where-Object { $_.Length -gt 5 } | Sort-Object Name",
        "if (Test-Path a) { Remove-Item a }",
        "@'\ngit push\n'@ | Set-Content notes.txt",
        "pwsh -File build.ps1",
        "make # git push",
    ];
    check(Mode::FullAuto, PowerShell, 'R', &in_powershell);
    check(
        Mode::FullAuto,
        Cmd,
        'R',
        &["echo \"a & git push\"", "echo a ^& git push", "set CI=1&& npm run build", "del a"],
    );
}

#[test]
fn only_a_chain_of_plain_commands_has_a_telling_exit_code() {
    let tells = |shell, line: &str| {
        Execution { command: line.into(), shell, ..Execution::default() }.exit_code_tells()
    };
    assert!(tells(PowerShell, "cd sub; cargo test 2>&1") && tells(Cmd, "cargo build && cargo test"));
    assert!(!tells(PowerShell, "cargo test; echo done") && !tells(Cmd, "cargo test & echo done"));
    assert!(!tells(Cmd, "cargo test | findstr ok"));
}

/// Whatever an allow rule could cover is seen by the deny rules, and no text makes a reader panic.
#[test]
fn the_lenient_readers_see_all_that_the_strict_ones_do() {
    let pieces: Vec<_> =
        "git§push§a§é§1§.\\a§-x§ § § § §;§&§&&§|§\n§'§\"§`§^§(§)§{§}§$§@§=§,§>§2>&1§>nul§#§.§/§:§in§cmd /c §rm "
            .split('§')
            .collect();
    let mut seed = 1_u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % limit
    };
    let mut plain_lines = 0;
    for _ in 0..20_000 {
        let line: String = (0..=below(8)).map(|_| pieces[below(pieces.len())]).collect();
        for shell in [PowerShell, Cmd] {
            let candidates = Candidates::in_shell(shell, &line);
            for words in plain_commands(shell, &line).unwrap_or_default() {
                plain_lines += 1;
                assert!(
                    candidates.is_incomplete || candidates.commands.contains(&words),
                    "{line:?} in {shell:?}"
                );
            }
        }
    }
    assert!(plain_lines > 1000, "{plain_lines}");
}

#[test]
fn a_rule_for_a_script_holds_however_its_path_is_spelled() {
    let spellings = [
        r"scripts\deploy.cmd now",
        r".\Scripts\deploy",
        r"cmd /c .\scripts\deploy.cmd",
        "pwsh -File ./ship.ps1",
    ];
    check(Mode::FullAuto, PowerShell, 'F', &spellings);
    check(Mode::FullAuto, Cmd, 'F', &spellings);
    check(Mode::FullAuto, PowerShell, 'F', &[r".\ship.ps1", "Set-Content -Path a,migrations/3.sql -Value x"]);
    check(Mode::FullAuto, Bash, 'R', &["deploy", "ship", "other/deploy.cmd"]);
}
