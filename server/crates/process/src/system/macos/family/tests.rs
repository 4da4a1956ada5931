//! Runs a real supervisor that is no subreaper, with Linux's `/proc` or macOS's own calls as its table.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use super::{Family, Identity, ProcessEntry, ProcessTable, Tracked};
use crate::spawner::Exit;
#[cfg(target_os = "macos")]
use crate::system::macos::native::libproc::Processes;
use crate::system::unix::helper::shell;
use crate::system::unix::helper::supervisor::supervise_command;

/// Set for the test's binary when it has been started as a supervisor.
const IS_SUPERVISOR: &str = "PILLION_TEST_IS_SUPERVISOR";

#[cfg(target_os = "linux")]
struct Processes;

#[cfg(target_os = "linux")]
impl ProcessTable for Processes {
    fn ids() -> Vec<i32> {
        let entries = std::fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn entry(id: i32) -> Option<ProcessEntry> {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let fields = Vec::from_iter(stat.rsplit(')').next()?.split_whitespace());
        (*fields.first()? != "Z").then_some(ProcessEntry {
            identity: Identity { id, started_at: fields[19].parse().ok()? },
            parent: fields[1].parse().ok()?,
            session: fields[3].parse().ok()?,
        })
    }
}

struct Supervisor {
    process: Child,
    control: BufReader<UnixStream>,
}

impl Supervisor {
    /// Starts this binary again, for the running test alone. There this call supervises the line, and never returns.
    fn start(line: &str) -> Self {
        if std::env::var_os(IS_SUPERVISOR).is_some() {
            // `env` stands in for `sandbox-exec`.
            let start = |command: &_, (): ()| shell::start_through(command, "/usr/bin/env", &["LANG=C"]);
            supervise_command::<Tracked<Processes>, ()>(start).unwrap();
            std::process::exit(0);
        }
        let (mut control, theirs) = UnixStream::pair().unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", std::thread::current().name().unwrap()]).env(IS_SUPERVISOR, "1");
        let process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(OwnedFd::from(theirs)).spawn();
        let order =
            serde_json::json!([{"line": line, "folder": "/", "input": "Pipe", "variables": []}, null]);
        writeln!(control, "{order}").unwrap();
        Self { process: process.unwrap(), control: BufReader::new(control) }
    }

    fn exit(&mut self) -> Exit {
        let mut line = String::new();
        self.control.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// The id that the line has printed after `server=`.
    fn server(&mut self) -> i32 {
        let mut lines = BufReader::new(self.process.stdout.as_mut().unwrap()).lines();
        lines.find_map(|line| line.unwrap().split_once("server=")?.1.parse().ok()).unwrap()
    }
}

fn outlives_its_shell_and_ends_with_its_task(line: &str) {
    let mut supervisor = Supervisor::start(line);
    let server = supervisor.server();
    assert!(supervisor.exit().leftovers);
    let entry = Processes::entry(server).expect("the server has ended with its shell");
    assert_ne!(entry.parent, supervisor.process.id() as i32, "the supervisor has adopted it");

    // However Pillion ends, the supervisor finds its socket closed.
    drop(supervisor.control);
    supervisor.process.wait().unwrap();
    assert!(Processes::entry(server).is_none());
}

#[test]
fn a_server_outlives_its_shell_and_ends_with_its_task() {
    outlives_its_shell_and_ends_with_its_task("sleep 600 & echo server=$!");
}

#[test]
fn so_does_one_in_another_process_group_that_ignores_the_request_to_end() {
    outlives_its_shell_and_ends_with_its_task("set -m; trap '' TERM; (sleep 600 & echo server=$!)");
}

#[test]
fn the_supervisor_ends_with_the_last_orphan() {
    let mut supervisor = Supervisor::start("cat <&0 & echo server=$!");
    assert!(supervisor.exit().leftovers);
    drop(supervisor.process.stdin.take());
    assert_eq!(supervisor.control.read(&mut [0]).unwrap(), 0);
    assert!(supervisor.process.wait().unwrap().success());
}

#[test]
fn a_command_that_leaves_nothing_has_no_leftovers() {
    let mut supervisor = Supervisor::start("true | true; exit 3");
    let exit = supervisor.exit();
    assert_eq!((exit.exit_code, exit.leftovers), (Some(3), false));
    assert!(supervisor.process.wait().unwrap().success());
}

fn process(id: i32, parent: i32, session: i32) -> ProcessEntry {
    ProcessEntry { identity: Identity { id, started_at: 0 }, parent, session }
}

#[test]
fn a_session_that_a_member_began_is_followed_until_it_ends() {
    let mut family = Family::of(10);
    let strangers = [process(5, 1, 5), process(6, 5, 5), process(10, 5, 10)];
    let mut look = |own: &[ProcessEntry]| family.look(&[&strangers, own].concat());
    assert_eq!(look(&[process(12, 11, 10), process(11, 10, 10)]), [12, 11]);
    // The process 12 has begun a session, started 13 in it, and ended.
    assert_eq!(look(&[process(13, 1, 12)]), [13]);
    assert!(look(&[]).is_empty());
    assert!(look(&[process(12, 1, 12), process(13, 12, 12)]).is_empty());
}
