//! What it costs to know what a command changes in a large repository, in time and in the history.

use std::time::{Duration, Instant};

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch};
use rusqlite::Connection;
use serde_json::json;

use crate::{median, milliseconds};

const FILES: usize = 20_000;
const COMMANDS: usize = 41;

fn name(file: usize) -> String {
    format!("{}/{}/{file}.txt", file / 500, file / 10)
}

fn text(file: usize, kind: &str) -> String {
    (0..50).map(|line| format!("Line {line} of the {kind} file number {file}.\n")).collect()
}

fn repository(files: usize) -> Scratch {
    let scratch = Scratch::with(&[]);
    (0..files).for_each(|file| scratch.write(&name(file), text(file, "committed")));
    let scratch = scratch.in_git();
    // Git and Pillion both compare a file that has only just been written by its bytes.
    std::thread::sleep(Duration::from_secs(3));
    scratch.git("status");
    scratch
}

/// The time of each command of one session, from its start to its result. Each changes one line of one file.
fn commands(scratch: &Scratch, count: usize, mut between: impl FnMut()) -> Vec<f64> {
    let mut client = AcpClient::start(scratch, "full-auto");
    let mut command = |_| {
        let command = format!("sed -i '1s/.*/Changed to {}./' {}", fastrand::u64(..), name(0));
        scratch.model.script([Reply::tool("shell", json!({ "command": command })), Reply::say("Finished.")]);
        let turn = client.begin("go");
        let mut next = |field: &str, value: &str| {
            while !client.wire.receive().is_some_and(|message| message["params"]["update"][field] == value) {}
            Instant::now()
        };
        let took = milliseconds(next("sessionUpdate", "tool_call"), next("status", "completed"));
        client.finish(turn);
        assert!(client.said().contains("(+1 -1)"), "{}", client.said());
        client.wire.received.clear();
        between();
        took
    };
    let times = (0..count).map(&mut command).collect();
    client.wire.close();
    times
}

fn history_kilobytes(scratch: &Scratch) -> f64 {
    let sql = "SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let history = Connection::open(scratch.home.join("history.db")).unwrap();
    history.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap() as f64 / 1000.0
}

pub fn run() {
    let (small, large) = (repository(1), repository(FILES));
    println!(
        "| Sandbox | 1 file | {FILES} files | The difference | `git status` | Ratio | A session's first |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (sandbox, settings) in [("off", "sandbox.level = 'off'"), ("full", "sandbox.backend = 'bubblewrap'")]
    {
        [&small, &large].iter().for_each(|scratch| scratch.configure(settings));
        let mut statuses = Vec::new();
        let time_status = || {
            let started = Instant::now();
            large.git("--no-optional-locks status");
            statuses.push(milliseconds(started, Instant::now()));
        };
        let (in_small, in_large) =
            (commands(&small, COMMANDS, || {}), commands(&large, COMMANDS, time_status));
        let (first, base, whole, status) =
            (in_large[0], median(in_small), median(in_large), median(statuses));
        let (cost, ratio) = (whole - base, (whole - base) / status);
        println!(
            "| {sandbox} | {base:.1} ms | {whole:.1} ms | {cost:.1} ms | {status:.1} ms | {ratio:.2} | {first:.0} ms |"
        );
    }

    println!("\n| A session with | The history grows by |\n|---|---|");
    let growth = |title: &str, scratch: &Scratch, count| {
        let before = history_kilobytes(scratch);
        commands(scratch, count, || {});
        println!("| {title} | {:.0} KB |", history_kilobytes(scratch) - before);
    };
    growth("100 commands, in the repository of 1 file", &small, 100);
    growth(&format!("100 commands, in the repository of {FILES} files"), &large, 100);
    (1..=1000).for_each(|file| large.write(&name(file), text(file, "uncommitted")));
    let kilobytes = (1..=1000).map(|file| text(file, "uncommitted").len()).sum::<usize>() / 1000;
    growth(&format!("1 command, once 1,000 files of {kilobytes} KB in all are uncommitted"), &large, 1);
    growth("1 command, in the next session there", &large, 1);
}
