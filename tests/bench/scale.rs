//! Pillion in a large tree, with a large history, and in a long session.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use pillion_scripted_model::Reply;
use pillion_testkit::{Run, Scratch};
use rusqlite::{Connection, params};
use serde_json::json;

use crate::agent::Agent;
use crate::peers::Peer;
use crate::{cpu_nanoseconds, median, milliseconds};

const ROUNDS: usize = 11;
const RARE_WORD: &str = "marmalade";

fn done() -> Reply {
    Reply::say("Finished.")
}

fn timed(mut command: Command) -> (f64, String) {
    let started = Instant::now();
    let output = Run::of(command.spawn().unwrap()).stdout;
    (milliseconds(started, Instant::now()), output)
}

/// Measures in turns, so that a noisy moment falls on both.
fn compare(name: &str, mut both: impl FnMut() -> [f64; 2]) {
    let rounds = [(); ROUNDS].map(|()| both());
    let [base, ours] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side]).collect()));
    println!("| {name} | {base:.1} ms | {ours:.1} ms | {:.2} |", ours / base);
}

/// In `PILLION_BENCH_TREE`, or else in the sources of the crates that cargo has fetched.
pub fn search() {
    let cargo =
        std::env::var_os("CARGO_HOME").map_or(dirs::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let mut scratch = Scratch::with(&[]);
    scratch.project =
        std::env::var_os("PILLION_BENCH_TREE").map_or(cargo.join("registry/src"), PathBuf::from);
    let mut agent = Agent::start(Peer::Pillion, &scratch);
    let ripgrep = |argument: &str| {
        let mut command = scratch.command("rg");
        command.args(["--hidden", "--no-require-git", "--line-number", argument, "."]);
        timed(command)
    };
    println!(
        "{} files\n\n| | ripgrep | Pillion | Ratio |\n|---|---|---|---|",
        ripgrep("--files").1.lines().count()
    );
    for pattern in [RARE_WORD, r"(?i)fn \w+_zigzag\w*\("] {
        compare(&format!("`grep` for `{pattern}`"), || {
            let (theirs, found) = ripgrep(pattern);
            assert!(found.lines().count() < 200, "Pillion would stop early");
            [theirs, agent.turn([Reply::tool("grep", json!({ "pattern": pattern })), done()]).gaps()[0]]
        });
    }
    for query in ["s", "srclibrs"] {
        compare(&format!("`rg --files`, and ranking them for `@{query}`"), || {
            let (theirs, started) = (ripgrep("--files").0, Instant::now());
            let (ended, ranked) = agent.call("_pillion/mentions", json!({ "query": query }));
            assert_eq!(ranked["incomplete"], false);
            [theirs, milliseconds(started, ended)]
        });
    }
}

/// With sessions of 100 entries: prompts, replies and results, in the words of Pillion's docs.
fn filled(sessions: usize) -> Scratch {
    let scratch = Scratch::with(&[]);
    Agent::start(Peer::Pillion, &scratch).turn([done()]);
    let words = Vec::from_iter(
        concat!(include_str!("../../docs/architecture.md"), include_str!("../../docs/security.md"))
            .split_whitespace(),
    );
    let mut random = fastrand::Rng::with_seed(1);
    let mut connection = Connection::open(scratch.home.join("history.db")).unwrap();
    let transaction = connection.transaction().unwrap();
    let mut add =
        transaction.prepare("INSERT INTO entries (session, created_at, body) VALUES (?, 0, ?)").unwrap();
    for session in 0..sessions {
        let (id, workspace) = (format!("{:012x}", random.u64(..1 << 48)), scratch.project.to_str());
        let sql = "INSERT INTO sessions VALUES (?1, ?2, 'A title', ?3, ?3, NULL)";
        transaction.execute(sql, params![id, workspace, session as i64]).unwrap();
        for entry in 0..100 {
            let mut text = Vec::from_iter((0..20).map(|_| words[random.usize(..words.len())])).join(" ");
            text.extend((entry == 10 && session % (sessions / 3) == 1).then_some(RARE_WORD));
            let body = match entry % 10 {
                0 => json!({ "type": "prompt", "text": text }),
                odd if odd % 2 == 1 => json!({ "type": "reply", "text": text }),
                _ => json!({ "type": "result", "call_id": "call", "status": "done", "content": text }),
            };
            add.execute(params![id, body.to_string()]).unwrap();
        }
    }
    drop(add);
    transaction.commit().unwrap();
    scratch
}

pub fn history() {
    let both = [1000, 10_000].map(filled);
    println!("| | 1,000 sessions | 10,000 sessions | Ratio |\n|---|---|---|---|");
    let start = |scratch| {
        let mut agent = Agent::start(Peer::Pillion, scratch);
        milliseconds(agent.spawned, agent.turn([done()]).steps[0].arrived)
    };
    compare("spawn to the first request", || both.each_ref().map(start));
    for (arguments, lines) in
        [(["sessions", "list", "--limit=100"], 100), (["sessions", "search", RARE_WORD], 3)]
    {
        let run = |scratch: &Scratch| {
            let (time, output) = timed(scratch.pillion(&arguments));
            assert!(output.lines().count() >= lines, "{output}");
            time
        };
        compare(&format!("`pillion {}`", arguments.join(" ")), || both.each_ref().map(run));
    }
}

pub fn long_session() {
    let scratch = Scratch::with(&[]);
    let name = |file: usize| scratch.path(&format!("{file}.txt"));
    (0..1010).for_each(|file| {
        std::fs::write(name(file), format!("A line of the file {file}.\n").repeat(30)).unwrap()
    });
    // A file that has just been written is compared by its text, and an older one by its time.
    std::thread::sleep(Duration::from_secs(3));
    let reads = (0..1010).map(|file| Peer::Pillion.read(&name(file)));
    let turn = Agent::start(Peer::Pillion, &scratch).turn(reads.chain([done()]));
    println!("| Step | Request | Time | For each 100 KB |\n|---|---|---|---|");
    for step in [10, 100, 300, 1000] {
        let (time, size) =
            (median(turn.gaps()[step - 9..step + 10].to_vec()), turn.steps[step].bytes as f64 / 1000.0);
        println!("| {step} | {size:.0} KB | {time:.2} ms | {:.2} ms |", time / size * 100.0);
    }

    println!("\n| Request and memory at turn | 40 | 80 | 120 | 160 | 200 |\n|---|---|---|---|---|---|");
    let converse = |title: &str, compacts: bool| {
        let (mut agent, mut row) = (Agent::start(Peer::Pillion, &scratch), format!("| {title} |"));
        for number in 1..=200 {
            let turn =
                agent.turn([Peer::Pillion.read(&name(number)), Peer::Pillion.shell("echo hello"), done()]);
            if number % 40 == 0 {
                row += &format!(" {} KB, {:.1} MB |", turn.steps[2].bytes / 1000, agent.megabytes());
            }
            if compacts && number % 20 == 0 {
                agent.compact();
            }
        }
        println!("{row}");
        agent
    };
    converse("compacted every 20 turns", true);
    let agent = converse("never compacted", false);
    // By then the threads that it no longer needs have ended.
    std::thread::sleep(Duration::from_secs(15));
    let before = cpu_nanoseconds(agent.id());
    std::thread::sleep(Duration::from_secs(20));
    println!("\nProcessor time in 20 idle seconds after that: {} ns", cpu_nanoseconds(agent.id()) - before);
}
