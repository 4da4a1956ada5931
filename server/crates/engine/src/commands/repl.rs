//! Evaluates code in a thread's Python process, which starts with its first use.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use pillion_config::Config;
use pillion_policy::Execution;
use pillion_process::system::Shell;
use pillion_process::{Confinement, Input, Owned, Spec, State, Task};
use pillion_protocol::ShellKind;
use pillion_text::{PathStyle, slashed};
use serde::Serialize;

use super::quote::quote;
use super::spec::{SpecError, observer, spec};
use crate::thread::Thread;
use crate::{random_id, trials};

/// With `-I`, no `json.py` of the project's can stand in for the driver's own imports.
const COMMAND: &str = r#"exec python3 -I -u -X utf8 -c "$PILLION_REPL""#;
/// What Python runs on Windows, where the driver could not pass through a shell's command line.
const LOADER: &str = "import os;exec(os.environ.pop('PILLION_REPL'))";
/// How much longer than its limit code may run that ignores the driver's alarm.
const GRACE: Duration = Duration::from_secs(2);
/// How much of the output is searched for the mark, since what a thread or a child prints may follow it.
const SEARCHED_BYTES: usize = 16 << 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplError {
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("Cannot start Python: {0}.")]
    NotStarted(io::Error),
    /// The code raised an exception. The output ends with its traceback.
    #[error("{output}")]
    Raised { output: String },
    #[error("{}", format!("{output}\n[Python {how}, and its variables are lost.]").trim_start())]
    Ended { output: String, how: String },
}

/// What the driver reads from its input. It prints `mark` when the code is done, and then `+` or `-`.
#[derive(Serialize)]
struct Order<'a> {
    code: &'a str,
    mark: &'a str,
    seconds: f64,
}

/// Returns what the code printed. The future holds the process, so a cancel ends it.
pub(crate) async fn evaluate(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
    execution: &Execution,
    code: &str,
    limit: Duration,
) -> Result<String, ReplError> {
    let (process, is_replacement) =
        match thread.repl.take(thread.shared.project.client().id, execution.is_trial) {
            Some(process) => (process, false),
            None => start(thread, config, execution).await?,
        };
    thread.repl.set_evaluating(true);
    let task = process.0.clone();
    let mark = format!("<{}>", random_id(16));
    let order = serde_json::to_string(&Order { code, mark: &mark, seconds: limit.as_secs_f64() })
        .expect("plain data");
    let sign = tokio::time::timeout(limit + GRACE, sign_after_mark(&task, &order, &mark)).await;
    let output =
        task.take_unread(usize::MAX).text.replace(&format!("{mark}+"), "").replace(&format!("{mark}-"), "");
    let lead = if is_replacement { "[This is a new process, without the earlier variables.]\n" } else { "" };
    let output = format!("{lead}{}", output.trim_end());
    let Ok(Some(sign)) = sign else {
        let how = sign.map_or("timed out".to_owned(), |_| task.status().to_string());
        return Err(ReplError::Ended { output, how });
    };
    thread.repl.set_evaluating(false);
    thread.repl.put_back(process);
    match sign {
        '+' if output.is_empty() => Ok("[It printed nothing.]".to_owned()),
        '+' => Ok(output),
        _ => Err(ReplError::Raised { output }),
    }
}

/// Sends the order, and waits for the character after its mark. `None` if the process ends first.
async fn sign_after_mark(task: &Task, order: &str, mark: &str) -> Option<char> {
    // If the process has ended, its output says why.
    let _ = task.write(format!("{order}\n").as_bytes()).await;
    let mut changes = task.watch();
    loop {
        let is_running = changes.borrow_and_update().state == State::Running;
        let recent = task.recent(SEARCHED_BYTES).text;
        let sign = recent.rsplit_once(mark).and_then(|(_, after)| after.chars().next());
        if sign.is_some() || !is_running || changes.changed().await.is_err() {
            return sign;
        }
    }
}

/// The line that starts the driver, and its shell. A wrapper leads to a Unix system.
fn command_for(spec: &Spec, shell: ShellKind) -> io::Result<(ShellKind, String)> {
    if PathStyle::NATIVE == PathStyle::Unix || matches!(spec.confinement, Confinement::Wrapper(_)) {
        return Ok((ShellKind::Bash, COMMAND.to_owned()));
    }
    let python = Shell::python_on_windows(&spec.inherited)
        .ok_or_else(|| io::Error::other("neither python.exe nor py.exe is on PATH"))?;
    let program =
        if shell == ShellKind::Bash { slashed(&python) } else { python.to_string_lossy().into_owned() };
    let misread = || io::Error::other(format!("{} would misread the path {program}", shell.name()));
    let (program, loader) = quote(shell, &program).zip(quote(shell, LOADER)).ok_or_else(misread)?;
    let call = if shell == ShellKind::PowerShell { "& " } else { "" };
    Ok((shell, format!("{call}{program} -I -u -X utf8 -c {loader}")))
}

/// Returns the process, and whether it takes the place of an earlier one.
async fn start(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
    execution: &Execution,
) -> Result<(Owned, bool), ReplError> {
    let mut spec = spec(thread, config, execution).await?;
    let (shell, line) = command_for(&spec, execution.shell).map_err(ReplError::NotStarted)?;
    spec.shell = Some(shell);
    spec.command = line;
    spec.input = Input::Pipe;
    spec.lifetime = Duration::from_millis(config.tasks.background_timeout_ms.get());
    spec.variables.push(("PILLION_REPL".to_owned(), include_str!("repl.py").to_owned()));
    let observer = (!execution.is_trial).then(|| observer(thread));
    let is_replacement = thread.repl.mark_started(observer.as_ref());
    spec.observer = observer.map(|observer| observer as _);
    let task = Task::start(String::new(), spec).map_err(ReplError::NotStarted)?;
    trials::follow_process(thread, &task, execution);
    Ok((Owned(task), is_replacement))
}
