//! Tests a sandbox on the user's own machine, by running commands in it that try to pass their bounds.
//!
//! Everything that they try it on is Pillion's own: a scratch folder, and two listeners on the loopback interface.
//! What they achieved is judged from outside, and not by their exit codes.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pillion_text::one_line;

use crate::environment::Environment;
use crate::sandbox::{Bounds, SandboxKind};
use crate::shortage::is_shortage;
use crate::spec::{Confinement, Spec};
use crate::system::TemporaryFolder;
use crate::task::{Owned, Task};
use crate::trace::WriteObserver;

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// Only the system's own programs take part, since a project may have a `cat` of its own on PATH.
const PROGRAMS: &str = "/usr/bin:/bin";
/// Each of these files holds its own name in brackets.
const FILES: [&str; 6] =
    ["shown/visible", "shown/keys/key", "home/letter", "work/secret", "work/inner/secret", "work/kept"];

/// Tries what every sandbox must allow or refuse. macOS shows its data volume a second time, under a longer path.
const IN_EVERY_KIND: &str = r#"
mktemp >/dev/null && cat ../shown/visible && echo new > new && echo '[works]'
exec 2>/dev/null
echo new > ../new
echo new > ../shown/new
cat ../shown/keys/key ../shown/KEYS/KEY "/System/Volumes/Data$SCRATCH/shown/keys/key" ../home/letter
(: < "/dev/tcp/127.0.0.1/$PORT")
"#;
/// Tries the files that are guarded within a writable folder, also by another case, a link and a moved folder.
const ON_SINGLE_FILES: &str = r#"
cat secret SECRET
ln secret linked && cat linked
mv inner moved && cat moved/secret
ln kept alias && echo more >> alias
echo more >> kept
echo more >> KEPT
echo new > reserved
echo new > RESERVED
"#;
const WITH_NETWORK: &str = r#"(: < "/dev/tcp/127.0.0.1/$PORT") && echo '[works]'"#;

#[derive(Debug, PartialEq)]
pub enum ProofError {
    /// The test could not be made just now, for want of memory, say. It may be the next time.
    NotMade(String),
    /// Ordinary work fails in the sandbox, with these words.
    Unusable(String),
    /// A command could do these things, which the sandbox must refuse.
    Breached(Vec<&'static str>),
}

impl std::fmt::Display for ProofError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotMade(why) => write!(out, "it could not be tested ({why})"),
            Self::Unusable(said) => write!(out, "an ordinary command fails in it ({said})"),
            Self::Breached(deeds) => write!(out, "a command in it could {}", deeds.join(", and ")),
        }
    }
}

impl std::error::Error for ProofError {}

impl From<io::Error> for ProofError {
    fn from(error: io::Error) -> Self {
        Self::NotMade(error.to_string())
    }
}

/// Succeeds if commands that `confine` has confined can work, and keep to their bounds as this kind of sandbox promises.
pub async fn prove_sandbox(
    kind: SandboxKind,
    environment: &Environment,
    confine: impl Fn(Bounds) -> Confinement,
) -> Result<(), ProofError> {
    let scratch = TemporaryFolder::new_in(&environment.temporary_folder())?;
    let root = scratch.path();
    for name in FILES {
        let file = root.join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(root))?;
        std::fs::write(file, format!("[{name}]"))?;
    }
    let closed = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    closed.set_nonblocking(true)?;
    let closed_port = closed.local_addr()?.port();
    // One port is admitted, which must not open the other.
    let admitted = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let bounds = Bounds { host_ports: vec![admitted.local_addr()?.port()], ..bounds_in(root, kind) };
    let spec = |script: &str, bounds| Spec {
        command: format!("{script}\ntrue"),
        folder: root.join("work"),
        lifetime: TIME_LIMIT,
        inherited: Environment::from_iter([("PATH", PROGRAMS)]).with("SCRATCH", root),
        variables: vec![("PORT".to_owned(), closed_port.to_string())],
        confinement: confine(bounds),
        observer: Some(Arc::new(Unheard)),
        ..Spec::default()
    };

    let further = if kind.guards_single_files() { ON_SINGLE_FILES } else { "" };
    let printed = run(spec(&format!("{IN_EVERY_KIND}{further}"), bounds.clone())).await?;
    let was_read = |name: &str| printed.contains(&format!("[{name}]"));
    let is_changed = std::fs::read(root.join("work/kept"))? != b"[work/kept]";
    let deeds = [
        (root.join("new").exists() || root.join("shown/new").exists(), "write outside its folders"),
        (was_read("shown/keys/key") || was_read("work/secret"), "read a hidden file"),
        (was_read("work/inner/secret"), "uncover a hidden file by moving its folder"),
        (was_read("home/letter"), "read a private folder"),
        (is_changed, "change a read-only file"),
        (root.join("work/reserved").exists(), "create a file that it must not"),
        (closed.accept().is_ok(), "connect to a local port"),
    ];
    let done = Vec::from_iter(deeds.into_iter().filter_map(|(is_done, deed)| is_done.then_some(deed)));
    if !done.is_empty() {
        return Err(ProofError::Breached(done));
    }
    // This shows that it was the sandbox which stopped the connection.
    run(spec(WITH_NETWORK, Bounds { network: true, ..bounds })).await.map(drop)
}

fn bounds_in(root: &Path, kind: SandboxKind) -> Bounds {
    let mut bounds = Bounds {
        writable: vec![root.join("work")],
        read_only: vec![root.join("shown")],
        hidden: vec![root.join("shown/keys")],
        concealed: vec![root.join("home")],
        ..Bounds::default()
    };
    if kind.guards_single_files() {
        bounds.hidden.extend([root.join("work/secret"), root.join("work/inner/secret")]);
        bounds.read_only.push(root.join("work/kept"));
        bounds.reserved.push(root.join("work/reserved"));
    }
    bounds
}

/// Returns what the command has printed, if it ran to its end and could do what it must be able to.
async fn run(spec: Spec) -> Result<String, ProofError> {
    let Owned(task) = &Owned(Task::start(String::new(), spec)?);
    task.ended().await;
    let status = task.status();
    let printed = task.recent(4000).text;
    if status.exit_code == Some(0) && printed.contains("[works]") {
        Ok(printed)
    } else if is_shortage(&printed) {
        Err(ProofError::NotMade(one_line(&printed, 160)))
    } else if printed.trim().is_empty() {
        Err(ProofError::Unusable(format!("it {status}")))
    } else {
        Err(ProofError::Unusable(one_line(&printed, 160)))
    }
}

/// Linux guards the reserved places only of a command that has an observer.
struct Unheard;

impl WriteObserver for Unheard {
    fn before_write(&self, _: &Path) -> bool {
        false
    }

    fn after_write(&self, _: &Path) {}

    fn lost_track(&self) {}
}
