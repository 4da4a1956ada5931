//! What a `WriteObserver` hears of real commands, in the full sandbox and under Landlock.
//!
//! These need both sandboxes, git, make, a C compiler and Python, so they run only with `--ignored`, which
//! `tests/run sandbox` passes. Any other word selects the cases that have it in their names.

mod cases;
mod project;

use std::process::ExitCode;

use pillion_process::SandboxKind;

use crate::project::Project;

fn main() -> ExitCode {
    if let Some(exit) = pillion_process::run_helper() {
        return exit;
    }
    let (options, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    if options == ["--run"] {
        return run_one_command(&words[0], &words[1]);
    }
    if !options.iter().any(|option| option == "--ignored" || option == "--include-ignored") {
        println!("{} cases ignored: they need a sandbox", cases::ALL.len());
        return ExitCode::SUCCESS;
    }
    let mut exit = ExitCode::SUCCESS;
    for (name, case) in cases::ALL {
        if !words.is_empty() && !words.iter().any(|word| name.contains(word)) {
            continue;
        }
        for backend in [SandboxKind::Namespaces, SandboxKind::Landlock] {
            let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
            let passed = std::panic::catch_unwind(|| case(&Project::new(backend, folder.path()))).is_ok();
            println!("test {name} ({backend:?}) ... {}", if passed { "ok" } else { "FAILED" });
            if !passed {
                exit = ExitCode::FAILURE;
            }
        }
    }
    exit
}

/// Stands in for a second Pillion, which a case can kill or nest. It prints what its observer heard.
fn run_one_command(backend: &str, command: &str) -> ExitCode {
    let backend = if backend == "Namespaces" { SandboxKind::Namespaces } else { SandboxKind::Landlock };
    println!("{:?}", Project::new(backend, ".".as_ref()).run(command));
    ExitCode::SUCCESS
}
