//! What to run and how, and the order that a supervisor gets for it.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio::process::Child;

use crate::helper::Role;
use crate::sandbox::{Layout, Network};
use crate::trace::Trace;
use crate::{Bounds, Input, Limits, Sandbox, WriteObserver, descriptors};

/// Nobody is there to answer a pager, an editor or a password prompt.
const UNATTENDED: [(&str, &str); 13] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("PSQL_PAGER", "cat"),
    ("AWS_PAGER", ""),
    ("SYSTEMD_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

#[derive(Default)]
pub struct Spec {
    /// For bash, or for sh if there is none.
    pub command: String,
    pub folder: PathBuf,
    pub input: Input,
    pub lifetime: Duration,
    pub limits: Limits,
    /// Variables that the command must not inherit.
    pub withheld: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// A file for stderr, which is otherwise part of the output.
    pub errors: Option<PathBuf>,
    /// Whether secret values in the output are masked as it arrives, before anything can cut one in two.
    pub masks_output: bool,
    pub confinement: Confinement,
    /// Hears which files the command writes. Only a command in a sandbox can be traced.
    pub observer: Option<Arc<dyn WriteObserver>>,
}

#[derive(Default)]
pub enum Confinement {
    #[default]
    None,
    /// A program and its arguments, which run the words that follow them somewhere else.
    Wrapper(Vec<String>),
    Sandbox(Arc<Sandbox>, Bounds),
}

/// The first line on a supervisor's control socket. As an argument, the command would make `pkill -f`
/// match the supervisor.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub command: String,
    pub folder: PathBuf,
    pub in_terminal: bool,
    pub variables: Vec<(String, String)>,
    pub errors: Option<PathBuf>,
    pub guard: Guard,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Guard {
    None,
    Wrapper(Vec<String>),
    Namespaces { layout: Layout, temporary: PathBuf },
    Landlock { layout: Layout, temporary: PathBuf, network: Network },
}

/// A supervisor that has been started, and waits for its order.
pub(crate) struct Launched {
    pub supervisor: Child,
    /// Pillion's end of the control socket.
    pub control: UnixStream,
    pub order: String,
    pub trace: Trace,
}

impl Spec {
    /// None unless the command runs in Pillion's own sandbox.
    pub fn bounds(&self) -> Option<&Bounds> {
        if let Confinement::Sandbox(_, bounds) = &self.confinement { Some(bounds) } else { None }
    }

    fn order(&self) -> Order {
        let in_terminal = self.input == Input::Terminal;
        let kind = ("TERM", if in_terminal { "xterm-256color" } else { "dumb" });
        let mut variables: Vec<_> =
            UNATTENDED.into_iter().chain([kind]).map(|(name, value)| (name.into(), value.into())).collect();
        let guard = match &self.confinement {
            Confinement::None => Guard::None,
            Confinement::Wrapper(words) => Guard::Wrapper(words.clone()),
            Confinement::Sandbox(sandbox, bounds) => {
                variables.extend(sandbox.variables(bounds));
                sandbox.guard(bounds)
            }
        };
        variables.extend(self.variables.iter().cloned());
        let (command, folder, errors) = (self.command.clone(), self.folder.clone(), self.errors.clone());
        Order { command, folder, in_terminal, variables, errors, guard }
    }

    pub(crate) fn spawn(&self, streams: [Stdio; 2]) -> io::Result<Launched> {
        let namespaces = match &self.confinement {
            Confinement::Sandbox(sandbox, bounds) => sandbox.namespaces(bounds),
            _ => &[],
        };
        let role = if namespaces.is_empty() { Role::Supervise } else { Role::SuperviseInSandbox };
        let (supervisor, control) = role.start(namespaces, &self.withheld, streams)?;
        // The order's layout takes a look at the disk, which is done while the supervisor starts.
        let order = serde_json::to_string(&self.order())?;

        let sockets = self.can_be_traced().then(std::os::unix::net::UnixStream::pair).and_then(Result::ok);
        let (our_socket, their_socket) = sockets.unzip();
        if descriptors::send(&control, their_socket.as_slice()).is_err() {
            // The supervisor expects this message even if it is empty. If it has ended, its output says why.
            let _ = descriptors::send(&control, &[] as &[UnixStream]);
        }
        let trace = match self.observer.clone() {
            Some(observer) => {
                let reserved = self.bounds().map(|bounds| bounds.reserved.clone()).unwrap_or_default();
                Trace::start(observer, our_socket, supervisor.id().unwrap_or_default(), reserved)
            }
            None => Trace::Finished,
        };
        Ok(Launched { supervisor, control, order: order + "\n", trace })
    }

    /// The filter needs `no_new_privs`, which a sandbox sets anyway and which would break `sudo` outside one.
    /// The tracer leaves out `/dev`, so it would miss the writes to a workspace in `/dev/shm`.
    fn can_be_traced(&self) -> bool {
        self.observer.is_some() && self.bounds().is_some() && !self.folder.starts_with("/dev")
    }
}
