//! What a command costs in each sandbox, and what a flood of output does to the server.

use std::time::{Duration, Instant};

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch};
use serde_json::json;

use crate::{median, milliseconds};

const COMMANDS: usize = 100;
const FLOOD_BYTES: u64 = 500_000_000;
const ROUNDS: usize = 5;

/// From a call's start to its result, as a client sees them.
fn command_cost(settings: &str, folders: usize) -> f64 {
    let scratch = Scratch::with(&[(".env", "")]);
    scratch.configure(settings);
    (0..folders * 10).for_each(|file| scratch.write(&format!("{}/{}/{file}", file / 500, file / 10), ""));
    // A folder that has just changed is read again for every command.
    std::thread::sleep(Duration::from_secs(if folders > 0 { 3 } else { 0 }));
    let calls = (0..COMMANDS).map(|_| Reply::tool("shell", json!({ "command": "exit 0" })));
    scratch.model.script(calls.chain([Reply::say("Finished.")]));
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let mut next = |field: &str, value: &str| {
        while !client.wire.receive().is_some_and(|message| message["params"]["update"][field] == value) {}
        Instant::now()
    };
    let mut cost = |_| {
        let started = next("sessionUpdate", "tool_call");
        next("status", "completed");
        milliseconds(started, Instant::now())
    };
    let costs = (0..COMMANDS).map(&mut cost).collect();
    client.finish(turn);
    median(costs)
}

/// The server's peak memory in MB, and how long a cancel takes in mid-flood, with a client that follows.
fn flood() -> [f64; 2] {
    let scratch = Scratch::with(&[]);
    scratch
        .model
        .script([Reply::tool("shell", json!({ "command": "yes 'a line of output'", "wait_ms": 30_000 }))]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let mut is_followed = false;
    loop {
        let task = client.call("_pillion/task/list", json!({}))["result"]["tasks"][0].clone();
        if task.is_object() && !std::mem::replace(&mut is_followed, true) {
            client.call("_pillion/task/follow", json!({ "taskId": task["taskId"] }));
        }
        if task["outputBytes"].as_u64() > Some(FLOOD_BYTES) {
            break;
        }
        client.wire.received.clear();
    }
    let cancelled = Instant::now();
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    let took = milliseconds(cancelled, Instant::now());
    let status = std::fs::read_to_string(format!("/proc/{}/status", client.wire.child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    [peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1000.0, took]
}

pub fn run() {
    println!("One command that does nothing, median of {COMMANDS}\n\n| Sandbox | Time |\n|---|---|");
    let cases = [
        ("off", "sandbox.level = 'off'", 0),
        ("Landlock", "sandbox.backend = 'landlock'", 0),
        ("full", "sandbox.backend = 'bubblewrap'", 0),
        ("full, with 20,000 files in 2,000 folders", "sandbox.backend = 'bubblewrap'", 2000),
    ];
    for (name, settings, folders) in cases {
        println!("| {name} | {:.1} ms |", command_cost(settings, folders));
    }
    let rounds: Vec<_> = (0..ROUNDS).map(|_| flood()).collect();
    let [memory, cancel] = [0, 1].map(|figure| rounds.iter().map(|round| round[figure]).collect::<Vec<_>>());
    let most = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
    println!(
        "\nAfter 500 MB of output, in {ROUNDS} rounds: at most {:.1} MB of memory. A cancel took {:.1} ms, and at most {:.1} ms.",
        most(&memory),
        median(cancel.clone()),
        most(&cancel)
    );
}
