//! The process that stands between Pillion and one command.
//!
//! A process group is not enough: it outlives a `kill -9` of Pillion, and `setsid` escapes it. The
//! supervisor is a subreaper, so every descendant stays below it, and it ends them all when its
//! control socket closes, which the kernel does however Pillion dies.
//!
//! Its stdin and stdout are the command's. Its stderr is the control socket, on which it is sent the
//! tracer's socket if the command is to be traced. It then reads one `Order` and writes one `Report`. It exits
//! when the last descendant has.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{let_go_of_input, shell};
use crate::launch::{Guard, Order};
use crate::sandbox::system;
use crate::{Program, descriptors, trace};

/// How long a command gets between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_millis(500);
/// How long a process may outlive its command before it counts as left running.
const LEFTOVER_GRACE: Duration = Duration::from_millis(50);
/// The shell that leads a terminal tells of a signal by adding this to its number.
const SIGNAL_BASE: i32 = 128;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// The command has ended, but processes that it started have not.
    pub leftovers: bool,
}

/// The namespaces to enter come first on the control socket.
pub(super) fn supervise_in_sandbox() -> std::io::Result<()> {
    system::enter_namespaces(descriptors::receive(std::io::stderr())?)?;
    supervise()
}

pub(super) fn supervise() -> std::io::Result<()> {
    let trace_socket = descriptors::receive(std::io::stderr())?.pop().map(UnixStream::from);
    let (control, signals, line) = take_order()?;
    let order: Order = serde_json::from_str(&line)?;
    if let Guard::Namespaces { layout, temporary } = &order.guard {
        system::confine(layout, temporary)?;
    }
    let shell = match trace_socket {
        Some(socket) => trace::with_filter(socket, || shell::start(&order))?,
        None => shell::start(&order)?,
    };
    let shell = Pid::from_child(&shell);
    attend(control, signals, shell, order.in_terminal)
}

/// The order is a `Program`, and the pipe for its stderr comes first.
pub(super) fn supervise_program() -> std::io::Result<()> {
    let socket = UnixStream::from(std::io::stderr().as_fd().try_clone_to_owned()?);
    let mut errors = File::from(descriptors::receive(&socket)?.pop().ok_or(ErrorKind::InvalidInput)?);
    let (control, signals, line) = take_order()?;
    match serde_json::from_str::<Program>(&line)?.spawn(errors.try_clone()?) {
        Ok(child) => {
            // So that Pillion sees the end of the output when the program closes it.
            rustix::stdio::dup2_stdout(File::create("/dev/null")?)?;
            attend(control, signals, Pid::from_child(&child), false)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => writeln!(errors, "the command was not found"),
        Err(error) => writeln!(errors, "{error}"),
    }
}

fn take_order() -> std::io::Result<(UnixStream, Signals, String)> {
    // Without a terminal nothing can wait on /dev/tty, and the user's Ctrl-C reaches only Pillion.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let control = UnixStream::from(std::io::stderr().as_fd().try_clone_to_owned()?);
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;

    let mut line = String::new();
    BufReader::new(&control).read_line(&mut line)?;
    Ok((control, signals, line))
}

/// With `is_passed_on`, the child tells of a signal through its exit code.
fn attend(
    mut control: UnixStream,
    mut signals: Signals,
    shell: Pid,
    is_passed_on: bool,
) -> std::io::Result<()> {
    let_go_of_input()?;

    // A signal to the supervisor counts as the socket closing, so that nothing is left without one.
    let closing = control.try_clone()?;
    std::thread::spawn(move || signals.forever().next().map(|_| closing.shutdown(Shutdown::Read)));
    let mut watched = control.try_clone()?;
    std::thread::spawn(move || {
        let _ = watched.read(&mut [0]);
        signal_all(shell, Signal::TERM);
        std::thread::sleep(GRACE);
        loop {
            signal_all(shell, Signal::KILL);
            std::thread::sleep(Duration::from_millis(50));
        }
    });

    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == shell => {
                let exit_code = status.exit_status();
                let passed_on =
                    exit_code.map(|code| code - SIGNAL_BASE).filter(|n| is_passed_on && (1..32).contains(n));
                let report = Report {
                    exit_code,
                    signal: status.terminating_signal().or(passed_on),
                    leftovers: any_lasting_child(),
                };
                let _ = control.write_all((serde_json::to_string(&report)? + "\n").as_bytes());
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => break,
        }
    }
    // Without a subreaper, orphans are out of sight; the group is all that can still be reached.
    #[cfg(not(target_os = "linux"))]
    signal_all(shell, Signal::KILL);
    Ok(())
}

/// Git leaves a process that looks for housekeeping to do, and that is gone a moment later.
fn any_lasting_child() -> bool {
    let deadline = Instant::now() + LEFTOVER_GRACE;
    while any_child() {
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

fn signal_all(group: Pid, signal: Signal) {
    if cfg!(not(target_os = "linux")) {
        let _ = kill_process_group(group, signal);
    }
    for pid in descendants().into_iter().filter_map(Pid::from_raw) {
        let _ = kill_process(pid, signal);
    }
}

fn descendants() -> Vec<i32> {
    let parent_of = |entry: std::fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // "pid (name) state parent ...", where the name may hold anything.
        let parent: i32 =
            String::from_utf8_lossy(&stat).rsplit(')').next()?.split_whitespace().nth(1)?.parse().ok()?;
        Some((pid, parent))
    };
    let processes: Vec<_> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_of).collect();
    let mut found = vec![std::process::id() as i32];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        found.extend(processes.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| pid));
        next += 1;
    }
    found.split_off(1)
}
