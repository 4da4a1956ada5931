//! Starts the best sandbox that works here. Only a lasting failure leads to a weaker one.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pillion_config::Config;
use pillion_policy::Backend;
use pillion_process::{
    Bounds, Confinement, ProofError, SANDBOX_KINDS, Sandbox, SandboxKind, Spec, Task, TemporaryFolder,
    is_shortage, prove_sandbox, start_sandbox,
};
use pillion_text::one_line;

use super::protection::Protection;

const NONE_HERE: &str = "Pillion has none for this system";

/// What the settings asked for, and what came of it.
#[derive(Clone)]
pub(super) struct Started {
    pub backend: Backend,
    pub protection: Protection,
    pub sandbox: Option<Arc<dyn Sandbox>>,
}

/// The sandbox could not start this time, for want of descriptors or memory, say. It may the next time.
#[derive(Debug, thiserror::Error)]
#[error("The sandbox could not start: {0}.")]
pub(crate) struct StartError(pub String);

enum Failure {
    /// That kind of sandbox does not work on this system.
    Lasting(String),
    /// The failure may pass, so the same kind is tried again for the next command.
    Passing(StartError),
}

impl Failure {
    fn of_namespaces(said: &str) -> Self {
        if is_shortage(said) {
            Self::Passing(StartError(one_line(said, 160)))
        } else {
            Self::Lasting(format!("the system refuses its namespaces ({})", one_line(said, 160)))
        }
    }
}

/// `had_strongest` says that the system's best sandbox has worked for this session, so that no failure of it is lasting.
pub(super) async fn start(
    config: &Config,
    temporary: Arc<TemporaryFolder>,
    had_strongest: bool,
) -> Result<Started, StartError> {
    let backend = config.sandbox.backend;
    let mut reasons = Vec::new();
    for kind in SANDBOX_KINDS.iter().copied().filter(|kind| is_allowed(*kind, backend)) {
        let temporary = temporary.clone();
        let (outcome, protection) = match kind {
            SandboxKind::Namespaces => (try_namespaces(config, temporary).await, Protection::Namespaces),
            SandboxKind::Landlock => {
                (try_landlock(temporary).await, Protection::Landlock(reasons.first().cloned()))
            }
            SandboxKind::Seatbelt => (try_seatbelt(config, temporary).await, Protection::Seatbelt),
        };
        match outcome {
            Ok(sandbox) => return Ok(Started { backend, protection, sandbox: Some(sandbox) }),
            Err(Failure::Passing(error)) => return Err(error),
            Err(Failure::Lasting(why)) if had_strongest && protection.guards_single_files() => {
                return Err(StartError(why));
            }
            Err(Failure::Lasting(why)) => reasons.push(why),
        }
    }
    let why = if reasons.is_empty() { NONE_HERE.to_owned() } else { reasons.join(", and ") };
    Ok(Started { backend, protection: Protection::Missing(why), sandbox: None })
}

/// `sandbox.backend` chooses between the two kinds of Linux. Settings that are shared with another system do no harm there.
fn is_allowed(kind: SandboxKind, backend: Backend) -> bool {
    !matches!(
        (kind, backend),
        (SandboxKind::Namespaces, Backend::Landlock) | (SandboxKind::Landlock, Backend::Bubblewrap)
    )
}

async fn try_landlock(temporary: Arc<TemporaryFolder>) -> Result<Arc<dyn Sandbox>, Failure> {
    start_sandbox(SandboxKind::Landlock, temporary).await.map_err(|error| match error.to_string() {
        said if is_shortage(&said) => Failure::Passing(StartError(said)),
        said => Failure::Lasting(said),
    })
}

/// Apple does not document Seatbelt's rules, and may change them. So it counts only once it has passed a test here.
async fn try_seatbelt(config: &Config, temporary: Arc<TemporaryFolder>) -> Result<Arc<dyn Sandbox>, Failure> {
    let kind = SandboxKind::Seatbelt;
    let sandbox = start_sandbox(kind, temporary)
        .await
        .map_err(|error| Failure::Passing(StartError(error.to_string())))?;
    match prove_sandbox(kind, &config.environment, |bounds| Confinement::Sandbox(sandbox.clone(), bounds))
        .await
    {
        Ok(()) => Ok(sandbox),
        Err(error @ ProofError::NotMade(_)) => Err(Failure::Passing(StartError(error.to_string()))),
        Err(error) => Err(Failure::Lasting(format!("that of macOS failed Pillion's test, since {error}"))),
    }
}

async fn try_namespaces(
    config: &Config,
    temporary: Arc<TemporaryFolder>,
) -> Result<Arc<dyn Sandbox>, Failure> {
    let failed = |error: std::io::Error| Failure::of_namespaces(&error.to_string());
    let sandbox = start_sandbox(SandboxKind::Namespaces, temporary).await.map_err(failed)?;
    // A command needs namespaces within those, which a system may refuse.
    let spec = Spec {
        folder: PathBuf::from("/"),
        lifetime: Duration::from_secs(10),
        inherited: config.environment_without_keys(),
        confinement: Confinement::Sandbox(sandbox.clone(), Bounds::default()),
        ..Spec::default()
    };
    let probe = Task::start(String::new(), spec).map_err(failed)?;
    probe.ended().await;
    let status = probe.status();
    let said = probe.recent(1000).text;
    if status.exit_code == Some(0) {
        Ok(sandbox)
    } else if status.exit_code.is_none() && said.trim().is_empty() {
        // A refusal comes with a message. This one was killed or starved, as happens when memory runs out.
        Err(Failure::Passing(StartError(format!("its first command {status}"))))
    } else {
        Err(Failure::of_namespaces(&said))
    }
}
