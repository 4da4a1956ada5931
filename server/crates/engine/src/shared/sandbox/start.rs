//! Starts the best sandbox that works here. Only a lasting failure leads to a weaker one.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pillion_config::Config;
use pillion_policy::Backend;
use pillion_process::{
    Bounds, Confinement, Sandbox, Spec, Task, TemporaryFolder, is_shortage, landlock_sandbox,
    namespace_sandbox,
};
use pillion_text::one_line;

use super::protection::Protection;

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

/// `had_namespaces` says that the full sandbox has worked for this session, so that no failure of it is lasting.
pub(super) async fn start(
    config: &Config,
    temporary: Arc<TemporaryFolder>,
    had_namespaces: bool,
) -> Result<Started, StartError> {
    let backend = config.sandbox.backend;
    let started = |protection, sandbox| Ok(Started { backend, protection, sandbox });
    let mut why_not_namespaces = None;
    if backend != Backend::Landlock {
        match try_namespaces(config, temporary.clone()).await {
            Ok(sandbox) => return started(Protection::Namespaces, Some(sandbox)),
            Err(Failure::Passing(error)) => return Err(error),
            Err(Failure::Lasting(why)) if had_namespaces => return Err(StartError(why)),
            Err(Failure::Lasting(why)) if backend == Backend::Bubblewrap => {
                return started(Protection::Missing(why), None);
            }
            Err(Failure::Lasting(why)) => why_not_namespaces = Some(why),
        }
    }
    match landlock_sandbox(temporary).map_err(|error| error.to_string()) {
        Ok(sandbox) => started(Protection::Landlock(why_not_namespaces), Some(sandbox)),
        Err(error) if is_shortage(&error) => Err(StartError(error)),
        Err(error) => {
            let both: Vec<_> = why_not_namespaces.into_iter().chain([error]).collect();
            started(Protection::Missing(both.join(", and ")), None)
        }
    }
}

async fn try_namespaces(
    config: &Config,
    temporary: Arc<TemporaryFolder>,
) -> Result<Arc<dyn Sandbox>, Failure> {
    let failed = |error: std::io::Error| Failure::of_namespaces(&error.to_string());
    let sandbox = namespace_sandbox(temporary).await.map_err(failed)?;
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
