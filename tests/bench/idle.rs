//! What sleeping tasks and sessions that nobody uses cost the server.

use std::time::Duration;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch};
use serde_json::json;

/// Ports are looked for more often just after a task's start.
const SETTLING: Duration = Duration::from_secs(5);
const MEASURED: Duration = Duration::from_secs(30);
const SLEEPER: &str = "sleep 600";
const SERVER: &str = "python3 -m http.server --bind 127.0.0.1 0";

/// Includes the time of threads that have ended, which the scheduler's figures for each thread do not.
fn processor_time(pid: u32) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    // The 12th and 13th fields after the name are the time in user and kernel mode, in ticks of 10 ms.
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    let ticks: u64 = fields.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
    Duration::from_millis(10 * ticks)
}

/// The share of one core, in percent, that the server uses while these commands run as tasks.
fn processor_share(commands: &[&str]) -> f64 {
    let scratch = Scratch::with(&[]);
    let start = |command| Reply::tool("shell", json!({ "command": command, "background": true }));
    scratch.model.script(commands.iter().map(start).chain([Reply::say("Finished.")]));
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("go");
    std::thread::sleep(SETTLING);
    let before = processor_time(client.wire.child.id());
    std::thread::sleep(MEASURED);
    let used = processor_time(client.wire.child.id()) - before;
    100.0 * used.as_secs_f64() / MEASURED.as_secs_f64()
}

/// The server's descriptors and processes after this many sessions have each run a command.
fn held_by(sessions: usize) -> (usize, usize) {
    let scratch = Scratch::with(&[]);
    let mut client = AcpClient::connect(&scratch, &["--mode", "full-auto"], json!({}));
    for _ in 0..sessions {
        scratch
            .model
            .script([Reply::tool("shell", json!({ "command": "seq 20000" })), Reply::say("Finished.")]);
        client.new_session();
        client.prompt("go");
    }
    std::thread::sleep(Duration::from_secs(1));
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", client.wire.child.id())).unwrap().count();
    (descriptors, scratch.processes().len())
}

pub fn run() {
    println!("| Tasks | Share of a core |\n|---|---|");
    let cases = [
        ("1 that sleeps", vec![SLEEPER]),
        ("64 that sleep", vec![SLEEPER; 64]),
        ("63 that sleep, and a server", [vec![SLEEPER; 63], vec![SERVER]].concat()),
    ];
    for (name, commands) in cases {
        println!("| {name} | {:.2}% |", processor_share(&commands));
    }
    println!("\n| Idle sessions that have run a command | Descriptors | Processes |\n|---|---|---|");
    for sessions in [1, 10, 100] {
        let (descriptors, processes) = held_by(sessions);
        println!("| {sessions} | {descriptors} | {processes} |");
    }
}
