//! Runs a provider's `api_key_command`.

use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use pillion_process::{Environment, LoginShell, first_program, system};
use pillion_text::one_line;
use pillion_workspace::search_path_outside;
use tokio::io::{AsyncRead, AsyncReadExt};

/// A password manager may ask for a fingerprint first.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const MOST_PRINTED_BYTES: u64 = 64 << 10;

/// Each message completes "The command …".
#[derive(Debug, thiserror::Error)]
pub enum KeyCommandError {
    #[error("could not start: {0}")]
    Start(std::io::Error),
    #[error("did not end within {} s", TIME_LIMIT.as_secs())]
    TimedOut,
    #[error("failed: {0}")]
    Wait(std::io::Error),
    #[error("failed ({status}): {}", one_line(stderr, 200))]
    Failed { status: ExitStatus, stderr: String },
    #[error("printed nothing")]
    NoOutput,
}

/// Returns the first line that the command prints. The command neither starts in the workspace nor finds programs
/// there, since those files may be anybody's.
pub(super) async fn run(
    command: &str,
    workspace: &Path,
    environment: &Environment,
) -> Result<String, KeyCommandError> {
    let login_shell = LoginShell::new(environment, workspace);
    if let Some(program) = first_program(command) {
        login_shell.look_for(program, Path::new("/")).await;
    }
    let environment = login_shell.environment();
    let shell = system::shell(command);
    let shells_own = Vec::from_iter(
        shell.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))),
    );
    let mut shell = tokio::process::Command::from(shell);
    shell.env_clear().envs(environment.iter()).envs(shells_own);
    shell.env("PATH", search_path_outside(environment.get("PATH").unwrap_or_default(), workspace));
    shell.current_dir("/").kill_on_drop(true);
    let child = shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(KeyCommandError::Start)?;
    let stdout = start_of(child.stdout.take());
    let stderr = start_of(child.stderr.take());
    let ended = tokio::time::timeout(TIME_LIMIT, async { tokio::join!(stdout, stderr, child.wait()) }).await;
    let (stdout, stderr, status) = ended.map_err(|_| KeyCommandError::TimedOut)?;
    let status = status.map_err(KeyCommandError::Wait)?;
    if !status.success() {
        return Err(KeyCommandError::Failed { status, stderr });
    }
    let first_line = stdout.lines().map(str::trim).find(|line| !line.is_empty());
    first_line.map(str::to_owned).ok_or(KeyCommandError::NoOutput)
}

async fn start_of(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(MOST_PRINTED_BYTES).read_to_end(&mut bytes).await;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
