//! The process that stands between Pillion and one command or program.
//!
//! A process group is not enough: it outlives a `kill -9` of Pillion, and `setsid` escapes it. The supervisor
//! keeps hold of every descendant, and ends them all when its control socket closes. The kernel closes that
//! socket however Pillion dies.
//!
//! The supervisor's stdin and stdout are the command's, and its stderr is the control socket. There it reads
//! one line of JSON, the order, which says what to run. (As an argument, the command would make `pkill -f`
//! match the supervisor.) It writes one `Exit`, and exits when the last descendant has.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::net::RecvFlags;
use rustix::process::{Pid, Signal, WaitOptions, wait};
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::spawner::{Exit, Input, Program, ShellCommand};
use crate::system::unix::descriptors;

/// How long a command gets between SIGTERM and SIGKILL.
pub(crate) const GRACE: Duration = Duration::from_millis(500);
/// How long a process may outlive its command before it counts as left running.
const LEFTOVER_GRACE: Duration = Duration::from_millis(50);
/// The shell that leads a terminal tells of a signal by adding this to its number.
const SIGNAL_BASE: i32 = 128;

/// How a supervisor keeps hold of its descendants, which differs among Unix systems. The provided methods are those
/// of a system where a descendant that loses its parent becomes the supervisor's child.
pub(crate) trait ProcessTree {
    /// Called before the supervisor starts its child.
    fn prepare() -> io::Result<()>;

    /// Called once the child has started.
    fn follow(_child: Pid) {}

    fn signal_all(signal: Signal);

    /// Whether a descendant is left, when the supervisor has no child.
    fn has_orphans() -> bool {
        false
    }

    fn wait_for_orphans() {}
}

/// The order is a command and a `Confinement`, from which `start` starts the shell.
pub(crate) fn supervise_command<Tree: ProcessTree, Confinement: DeserializeOwned>(
    start: impl FnOnce(&ShellCommand, Confinement) -> io::Result<Child>,
) -> io::Result<()> {
    let (control, signals, order) = take_order::<Tree>()?;
    let (command, confinement): (ShellCommand, Confinement) = serde_json::from_str(&order)?;
    let shell = Pid::from_child(&start(&command, confinement)?);
    supervise::<Tree>(control, signals, shell, command.input == Input::Terminal)
}

/// The order is a `Program`, and the pipe for its stderr is sent before that.
pub(super) fn supervise_program<Tree: ProcessTree>() -> io::Result<()> {
    let errors =
        descriptors::receive(io::stderr(), RecvFlags::empty())?.pop().ok_or(ErrorKind::InvalidInput)?;
    fcntl_setfd(&errors, FdFlags::CLOEXEC)?;
    let mut errors = File::from(errors);
    let (control, signals, order) = take_order::<Tree>()?;
    match start_program(&serde_json::from_str(&order)?, errors.try_clone()?) {
        Ok(child) => {
            // With this copy of stdout closed, Pillion sees the end of the output when the program closes its own.
            rustix::stdio::dup2_stdout(File::create("/dev/null")?)?;
            supervise::<Tree>(control, signals, Pid::from_child(&child), false)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => writeln!(errors, "the command was not found"),
        Err(error) => writeln!(errors, "{error}"),
    }
}

fn start_program(program: &Program, errors: File) -> io::Result<Child> {
    if !program.folder.is_dir() {
        return Err(io::Error::other(format!("the folder {} does not exist", program.folder.display())));
    }
    let mut command = Command::new(&program.command);
    command.args(&program.arguments).envs(program.variables.iter().cloned()).current_dir(&program.folder);
    command.stderr(errors).process_group(0).spawn()
}

/// Closes this helper's copy of the command's stdin. While it is open, a write to a command that has closed
/// its input waits instead of failing.
pub(crate) fn close_stdin() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdin(File::open("/dev/null")?)?)
}

fn take_order<Tree: ProcessTree>() -> io::Result<(UnixStream, Signals, String)> {
    // Without a terminal nothing can wait on /dev/tty, and the user's Ctrl-C reaches only Pillion.
    rustix::process::setsid()?;
    Tree::prepare()?;
    let control = UnixStream::from(io::stderr().as_fd().try_clone_to_owned()?);
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;

    let mut line = String::new();
    BufReader::new(&control).read_line(&mut line)?;
    Ok((control, signals, line))
}

/// Returns when no descendant is left. With `is_passed_on`, the child reports a signal through its exit code.
fn supervise<Tree: ProcessTree>(
    mut control: UnixStream,
    mut signals: Signals,
    shell: Pid,
    is_passed_on: bool,
) -> io::Result<()> {
    Tree::follow(shell);
    close_stdin()?;

    // A signal to the supervisor counts as the socket closing, so that nothing is left without one.
    let closing = control.try_clone()?;
    std::thread::spawn(move || signals.forever().next().map(|_| closing.shutdown(Shutdown::Read)));
    let mut watched = control.try_clone()?;
    std::thread::spawn(move || {
        let _ = watched.read(&mut [0]);
        Tree::signal_all(Signal::TERM);
        std::thread::sleep(GRACE);
        loop {
            Tree::signal_all(Signal::KILL);
            std::thread::sleep(Duration::from_millis(50));
        }
    });

    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == shell => {
                let exit_code = status.exit_status();
                let passed_on =
                    exit_code.map(|code| code - SIGNAL_BASE).filter(|n| is_passed_on && (1..32).contains(n));
                let exit = Exit {
                    exit_code,
                    signal: status.terminating_signal().or(passed_on),
                    leftovers: any_lasting_descendant::<Tree>(),
                };
                let _ = control.write_all((serde_json::to_string(&exit)? + "\n").as_bytes());
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => break,
        }
    }
    Tree::wait_for_orphans();
    Ok(())
}

/// Whether a descendant outlasts a short wait. Git, for one, leaves a process that is gone a moment later.
fn any_lasting_descendant<Tree: ProcessTree>() -> bool {
    let deadline = Instant::now() + LEFTOVER_GRACE;
    while any_child() || Tree::has_orphans() {
        if Instant::now() > deadline {
            return true;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    false
}

fn any_child() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(None) => return true,
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Err(_) => return false,
        }
    }
}
